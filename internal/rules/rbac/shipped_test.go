package rbac_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

type edits = []testkit.Edit

const (
	roles, manager, controller, mainFile = "chart/templates/rbac.yaml", "chart/templates/manager.yaml", "controller/controller.go", "cmd/manager/main.go"

	configMapRule = "  - apiGroups: [\"\"]\n    resources: [configmaps]\n    verbs: [create]\n"
	create        = "return ctrl.Result{}, r.Create(ctx, &corev1.ConfigMap{})"
)

func replace(file, old, now string) testkit.Edit { return testkit.Edit{File: file, Old: old, New: now} }
func write(file, content string) testkit.Edit    { return testkit.Edit{File: file, New: content} }

// beforeCreate adds statements to Reconcile.
func beforeCreate(code string) testkit.Edit { return replace(controller, create, code+"\n"+create) }

func marker(arguments string) testkit.Edit {
	return replace(controller, "type Reconciler", "// +kubebuilder:rbac:"+arguments+"\n\ntype Reconciler")
}

func allMarkers() testkit.Edit {
	return marker("groups=example.com,resources=widgets,verbs=get;list;watch\n// +kubebuilder:rbac:groups=\"\",resources=configmaps,verbs=create")
}

func lacksConfigMaps() testkit.Edit { return replace(roles, configMapRule, "") }

func inOneNamespace() testkit.Edit {
	return replace(roles, "kind: ClusterRoleBinding", "kind: RoleBinding")
}

func limitedCache() edits {
	return edits{
		replace(mainFile, "import \"flag\"", "import \"flag\"\n\nimport \"sigs.k8s.io/controller-runtime/pkg/cache\""),
		replace(mainFile, "Options{", "Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{flag.Arg(0): {}}}, "),
	}
}

const hook = `apiVersion: batch/v1
kind: Job
metadata: {name: cleanup, annotations: {helm.sh/hook: pre-delete}}
spec: {template: {spec: {serviceAccountName: cleanup}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cleanup}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: cleanup}]
`

func TestShippedRoles(t *testing.T) {
	t.Parallel()
	recordsEvents := replace(controller, "	return ctrl.NewControllerManagedBy", "	mgr.GetEventRecorder(\"w\").Eventf(nil, nil, \"\", \"\", \"\", \"\")\n	return ctrl.NewControllerManagedBy")
	cleaner := func(use string) edits {
		return edits{beforeCreate("var c cleaner = pods{r.Client}\nfmt.Println(c)\n" + use), replace(controller, "type Defaulter",
			"type cleaner interface{ Clean(context.Context) error }\n\ntype pods struct{ c client.Client }\n\n"+
				"func (p pods) Clean(ctx context.Context) error { return p.c.Delete(ctx, &corev1.Pod{}) }\n\ntype Defaulter")}
	}
	readsNode := beforeCreate("_ = r.Delete(ctx, &corev1.Node{})")
	runtest.CheckScenarios(t, runtest.Controllers, map[string]runtest.Scenario{
		"a healthy chart": {},
		"shipped-rbac":    {Edits: edits{lacksConfigMaps()}, Rules: "shipped-rbac"},
		"the markers lack it too": {
			Edits: edits{lacksConfigMaps(), marker("groups=example.com,resources=widgets,verbs=get;list;watch")},
			Rules: "rbac-missing shipped-rbac", Says: `no role in chart grants it either(?s:.*)\n1 warning`,
		},
		"a create that is limited to a name": {Edits: edits{replace(roles, "verbs: [create]", "verbs: [create]\n    resourceNames: [a]")}, Rules: "shipped-rbac"},
		"a rule that another value adds":     {Edits: edits{replace(roles, configMapRule, "  {{- if .Values.extra }}\n"+configMapRule+"  {{- end }}\n")}},
		"rules from a value that is off": {Edits: edits{
			replace(roles, configMapRule, "  {{- if .Values.extra }}\n  {{- toYaml .Values.more.rules | nindent 2 }}\n  {{- end }}\n"),
			replace("chart/values.yaml", "crds:", "more:\n  rules:\n"+configMapRule+"crds:"),
		}},
		"a verb that only another form of the rule has": {
			Edits: edits{replace(roles, configMapRule, "  {{- if .Values.extra }}\n"+configMapRule+"  {{- else }}\n  - {apiGroups: [''], resources: [configmaps], verbs: [get]}\n  {{- end }}\n")},
			Rules: "shipped-rbac",
		},
		"a rule that only a hook has": {Edits: edits{lacksConfigMaps(), write("chart/templates/hook.yaml", hook)}, Rules: "shipped-rbac"},
		"a group that a value sets":   {Edits: edits{replace(roles, `[""]`, `['{{ .Values.group | default "old.example.com" }}']`)}},
		"a singular in both a marker and the role": {Edits: edits{
			marker("groups=\"\",resources=secret,verbs=create"), allMarkers(), beforeCreate("_ = r.Create(ctx, &unstructured.Unstructured{})"), replace(roles, "[configmaps]", "[configmaps, secret]"),
		}, Rules: "rbac-marker"},
		"another verb that a value adds": {
			Edits: edits{replace(roles, "verbs: [create]", "verbs:\n      - get\n      {{- if .Values.extra }}\n      - delete\n      {{- end }}")}, Rules: "shipped-rbac",
		},
		"roles that are switched off": {
			Edits: edits{replace(roles, "apiVersion", "{{- if .Values.extra }}\napiVersion"), replace(roles, "Namespace }} }\n", "Namespace }} }\n{{- end }}\n")},
			Says:  "the values switch off the roles of chart",
		},
		"a refusal that the code expects": {Edits: edits{beforeCreate("if err := r.Delete(ctx, &corev1.Secret{}); apierrors.IsForbidden(err) {\nreturn ctrl.Result{}, nil\n}")}},
		"a role for an optional feature": {
			Edits: edits{lacksConfigMaps(), write("addons/maps.yaml", "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: maps}\nrules:\n"+configMapRule)},
			Rules: "shipped-rbac?",
		},

		"a cache that watches all namespaces": {Edits: edits{inOneNamespace()}, Rules: "shipped-rbac", Says: "list and watch on widgets only in one namespace"},
		"a cache that can be limited":         {Edits: append(limitedCache(), inOneNamespace())},
		"a cluster-scoped kind in a namespace": {
			Edits: append(limitedCache(), inOneNamespace(), readsNode, replace(roles, configMapRule, configMapRule+"  - {apiGroups: [''], resources: [nodes], verbs: [delete]}\n")),
			Rules: "shipped-rbac", Says: "delete on nodes only in one namespace, but that kind is cluster-scoped",
		},
		"events of the newer recorder": {
			Edits: edits{recordsEvents, replace(roles, "[configmaps]\n    verbs: [create]", "[configmaps, events]\n    verbs: [create, patch]")},
			Rules: "shipped-rbac", Says: "create or patch on events in the group events.k8s.io",
		},

		"leader election that a flag turns on": {Edits: edits{replace(manager, "--verbose", "--ha")}, Rules: "shipped-rbac", Says: "get, create or update on leases"},
		"leader election that is on by default": {
			Edits: edits{replace(mainFile, `"ha", false`, `"ha", true`)}, Rules: "shipped-rbac", Says: "leases",
		},
		"a flag against leader election":        {Edits: edits{replace(mainFile, "Election: elect", "Election: !elect"), replace(manager, "--verbose", "--ha")}},
		"no flag against leader election":       {Edits: edits{replace(mainFile, "Election: elect", "Election: !elect")}, Rules: "shipped-rbac", Says: "leases"},
		"leader election that a flag turns off": {Edits: edits{replace(mainFile, `"ha", false`, `"ha", true`), replace(manager, "--verbose", "--ha=false")}},

		"a marker for an unstructured object": {
			Edits: edits{allMarkers(), marker("groups=cert-manager.io,resources=certificates,verbs=create;delete"), beforeCreate("_ = r.Create(ctx, &unstructured.Unstructured{})")},
			Rules: "shipped-rbac", Says: `grants create on certificates, so`,
		},
		"a marker beside code that does not run": {Edits: edits{
			allMarkers(), beforeCreate("_ = r.Create(ctx, &unstructured.Unstructured{})"),
			write("controller/other.go", "package controller\n\n// +kubebuilder:rbac:groups=cert-manager.io,resources=certificates,verbs=create\n\nfunc SetupOther() {}\n"),
		}},
		"a marker that no request can need": {Edits: edits{allMarkers(), marker("groups=cert-manager.io,resources=certificates,verbs=create")}},

		"a controller that a flag leaves off": {Edits: edits{
			write("controller/nodes.go", "package controller\n\ntype Nodes struct{ client.Client }\n\n"+
				"func (n *Nodes) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, n.Delete(ctx, &corev1.Pod{}) }\n\n"+
				"func (n *Nodes) Setup(mgr ctrl.Manager) error { return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(n) }\n"),
			replace(mainFile, "	_ = controller.SetupWebhook", "	if flag.NArg() > 0 {\n_ = (&controller.Nodes{}).Setup(mgr)\n}\n	_ = controller.SetupWebhook"),
		}},
		"a method that nothing calls":          {Edits: cleaner("_ = c")},
		"a method called on an interface":      {Edits: cleaner("_ = c.Clean(ctx)"), Rules: "shipped-rbac", Says: "delete on pods"},
		"a method that only unused code calls": {Edits: append(cleaner("_ = c"), write("controller/unused.go", "package controller\n\nfunc Unused(c cleaner) { _ = c.Clean(nil) }\n"))},
		"a method taken as a value":            {Edits: cleaner("clean := c.Clean\n_ = clean(ctx)"), Rules: "shipped-rbac", Says: "delete on pods"},
		"a program that the operator installs": {Edits: edits{
			replace(roles, configMapRule, configMapRule+"  - {apiGroups: [''], resources: [pods, secrets, services], verbs: [create]}\n"),
			write("cmd/agent/main.go", "package main\n\nfunc main() {\nmgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})\nc, ctx := mgr.GetClient(), context.TODO()\n"+
				"_, _, _ = c.Create(ctx, &corev1.Pod{}), c.Create(ctx, &corev1.Secret{}), c.Create(ctx, &corev1.Service{})\n"+
				"_, _ = c.Create(ctx, &corev1.ConfigMap{}), c.Delete(ctx, &corev1.Node{})\n}\n"),
		}},
		"a tool beside the operator": {Edits: edits{write("cmd/tool/main.go", "package main\n\nfunc main() {\n"+
			"c, _ := client.New(ctrl.GetConfigOrDie(), client.Options{})\n_ = c.Create(context.TODO(), &corev1.ConfigMap{})\n_ = c.Delete(context.TODO(), &corev1.Pod{})\n}\n")}},
		"neither markers nor roles": {Edits: edits{write(".crdlint.yaml", "version: 1\n"), {File: roles}}, Says: "RBAC was not checked, since the project has neither"},
	})
}

func TestShippedNames(t *testing.T) {
	t.Parallel()
	const account = "name: {{ .Release.Name }}-manager, namespace"
	runtest.CheckScenarios(t, runtest.Controllers, map[string]runtest.Scenario{
		"shipped-binding":     {Edits: edits{replace(roles, account, "name: {{ .Release.Name }}, namespace")}, Rules: "shipped-binding"},
		"a role that is gone": {Edits: edits{replace(roles, "name: {{ .Release.Name }}-manager}", "name: {{ .Release.Name }}-old}")}, Rules: "shipped-binding", Says: "has no ClusterRole widgets-old"},
		"a role of the platform": {
			Edits: edits{replace(roles, "name: {{ .Release.Name }}-manager}", "name: platform-operators}")}, Says: "binds platform-operators, which it does not contain",
		},
		"an account of another product": {Edits: edits{replace(roles, "subjects:\n", "subjects:\n  - {kind: ServiceAccount, name: prometheus, namespace: monitoring}\n")}},
		"a workload without its account": {
			Edits: edits{replace(manager, "      serviceAccountName: {{ .Release.Name }}-manager\n", "")}, Rules: "shipped-binding", Says: "runs as the service account default",
		},
		"the namespace of a scaffold": {Edits: edits{replace(roles, "{{ .Release.Namespace }}", "system")}, Rules: "shipped-binding", Says: "the bindings name system/widgets-manager"},
		"a role that nothing binds": {
			Edits: edits{replace(roles, "name: {{ .Release.Name }}-manager}", "name: system:auth-delegator}")}, Rules: "shipped-binding", Says: "no workload in chart gets the ClusterRole widgets-manager",
		},
		"a singular, and no more":  {Edits: edits{replace(roles, "[configmaps]", "[configmap]")}, Rules: "unknown-resource", Says: `rbac.yaml:10:17: .*\n.*\n.*\n +fix: write configmaps`},
		"the core group as a word": {Edits: edits{replace(roles, `[""]`, "[core]")}, Rules: "unknown-resource", Says: `written as "", not as core`},
		"a name that is left over": {Edits: edits{replace(roles, "[widgets]", "[widgets, sprockets]")}, Rules: "unknown-resource?"},
	})
}

func TestHandwrittenRolesAndMarkers(t *testing.T) {
	t.Parallel()
	onlyWidgets, unshipped := marker("groups=example.com,resources=widgets,verbs=get;list;watch"), write(".crdlint.yaml", "version: 1\n")
	wildcard := replace(roles, configMapRule, "  - {apiGroups: ['*'], resources: ['*'], verbs: ['*']}\n")
	const generated = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: manager-role\nrules:\n- apiGroups:\n  - '*'\n  resources:\n  - '*'\n  verbs:\n  - '*'\n"
	runtest.CheckScenarios(t, runtest.Controllers, map[string]runtest.Scenario{
		"a wildcard for the manager":          {Edits: edits{onlyWidgets, wildcard}},
		"a wildcard that is not shipped":      {Edits: edits{onlyWidgets, wildcard, unshipped}},
		"a wildcard in a stale generated one": {Edits: edits{onlyWidgets, wildcard, unshipped, write("config/rbac/role.yaml", generated)}, Rules: "rbac-missing"},
		"a role for users": {
			Edits: edits{onlyWidgets, unshipped, replace(roles, "name: {{ .Release.Name }}-manager\n", "name: widget-editor-role\n")}, Rules: "rbac-missing",
		},
	})
}

func TestABundlesPermissions(t *testing.T) {
	t.Parallel()
	bundle := func(otherModeIsSupported string) edits {
		return edits{write(".crdlint.yaml", "shipped: [bundle]\n"), write("bundle/widgets.clusterserviceversion.yaml", `apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: widgets.v1.0.0}
spec:
  installModes: [{type: AllNamespaces, supported: true}, {type: OwnNamespace, supported: `+otherModeIsSupported+`}]
  webhookdefinitions:
  - {type: MutatingAdmissionWebhook, generateName: w.example.com, webhookPath: /mutate-example-com-v1-widget}
  install:
    spec:
      deployments: [{name: manager, spec: {template: {spec: {serviceAccountName: manager}}}}]
      permissions:
      - serviceAccountName: manager
        rules: [{apiGroups: ["", example.com], resources: [widgets, configmaps], verbs: ["*"]}]
`)}
	}
	runtest.CheckScenarios(t, runtest.Controllers, map[string]runtest.Scenario{
		"only for all namespaces":    {Edits: bundle("false")},
		"beside a chart with a Role": {Edits: append(bundle("false"), write(".crdlint.yaml", "shipped: [bundle, chart]\n"), inOneNamespace()), Rules: "shipped-rbac?"},
		"also for one namespace":     {Edits: bundle("true"), Rules: "shipped-rbac", Says: `clusterserviceversion.yaml:13:\d+: the permissions of manager in bundle`},
	})
}
