//go:build e2e

package e2e

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestRenderingAgreesWithHelm compares the objects that crdlint reads from a chart with the output of the real helm template.
func TestRenderingAgreesWithHelm(t *testing.T) {
	t.Parallel()
	secret := func(name string) string { return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\n" }
	files := map[string]string{
		"chart/Chart.yaml": "apiVersion: v2\nname: widgets\nversion: 1.0.0\ndependencies:\n" +
			"- {name: sub, version: 1.0.0, condition: sub.enabled}\n- {name: sub, version: 1.0.0, alias: second, tags: [more]}\n",
		"chart/values.yaml":                 "crds: true\nnames: [a, b]\nglobal: {color: red}\nsub: {enabled: false}\ntags: {more: false}\n",
		"chart/.helmignore":                 "*.old.yaml\n",
		"chart/crds/text.yaml":              secret("in-crds") + "stringData: {text: '{{ .Values.crds }}'}\n",
		"chart/crds/text.old.yaml":          secret("ignored"),
		"chart/files/included.yaml":         secret("included-{{ .Release.Name }}"),
		"chart/templates/NOTES.txt":         "kind: NotAnObject\n",
		"chart/templates/files.yaml":        "{{ tpl (.Files.Get \"files/included.yaml\") . }}\n",
		"chart/templates/glued.yaml":        "{{- range .Values.names }}\n---\n{{- /* no line break */ -}}\n" + secret("{{ . }}") + "stringData:\n  text: '{{ `{{` }} x }}'\n{{- end }}\n",
		"chart/templates/checksum.yaml":     secret(`{{ include (print $.Template.BasePath "/glued.yaml") . | sha256sum | trunc 9 | printf "sum-%s" }}`),
		"chart/charts/sub/Chart.yaml":       "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"chart/charts/sub/templates/a.yaml": secret("{{ .Chart.Name }}-{{ .Values.global.color }}"),
		"on.yaml":                           "sub: {enabled: true}\ntags: {more: true}\nnames: [c]\n",
		"off.yaml":                          "crds: null\nglobal: {color: blue}\n",
	}
	var edits []testkit.Edit
	for name, content := range files {
		edits = append(edits, testkit.Edit{File: name, New: content})
	}
	dir := testkit.Operator(t, edits...)
	asJSON := func(set *objects.Set) []string {
		return slices.Sorted(slices.Values(lists.Map(set.Objects, func(o *objects.Object) string { return compare.CanonicalJSON(o.Object) })))
	}
	for values, count := range map[string]int{"": 12, "on.yaml": 13, "on.yaml off.yaml": 12} {
		entry, arguments := config.Shipped{Path: filepath.Join(dir, "chart"), Exact: true}, []string{"template", "widgets", "chart", "--include-crds"}
		for name := range strings.FieldsSeq(values) {
			entry.Values, arguments = append(entry.Values, filepath.Join(dir, name)), append(arguments, "--values", name)
		}
		ours, err := objects.Load(t.Context(), report.Paths{Dir: dir, Root: dir}, []string{"chart"}, nil, objects.Options{Builds: objects.BuildOnly, Charts: []config.Shipped{entry}})
		check(t, err)
		theirs, err := yamldoc.Read("helm", strings.NewReader(run(t, dir, "helm", arguments...).want(t, 0).stdout))
		check(t, err)
		if got, want := asJSON(ours), asJSON(objects.Parse(theirs)); !slices.Equal(got, want) || len(got) != count {
			t.Errorf("with the values %q, crdlint has %d objects:\n%s\nand helm has %d:\n%s", values, len(got), strings.Join(got, "\n"), len(want), strings.Join(want, "\n"))
		}
	}
}

// TestAChartsRole has a server with RBAC on judge a request that crdlint flags, before and after its hint is pasted into the chart.
func TestAChartsRole(t *testing.T) {
	s := startServer(t, "--authorization-mode", "RBAC")
	const roles, account = "chart/templates/rbac.yaml", "system:serviceaccount:default:widgets-manager"
	dir := testkit.Operator(t, testkit.Edit{File: roles, Old: "    resources: [configmaps]", New: "    resources: [secrets]"})
	// createAs installs the chart's roles, and sends the flagged request until it has the wanted status, since the authorizer
	// learns of a change a moment later.
	createAs := func(status int) (result outcome) {
		rendered := run(t, dir, "helm", "template", "widgets", "chart", "--show-only", "templates/rbac.yaml").want(t, 0).stdout
		testkit.Write(t, filepath.Join(dir, "roles.txt"), []byte(rendered))
		s.kubectl(t, dir, "apply", "-f", "roles.txt").want(t, 0)
		for range 100 {
			isBound := s.kubectl(t, dir, "--as", account, "create", "secret", "generic", "a", "--dry-run=server").status == 0
			if result = s.kubectl(t, dir, "--as", account, "create", "configmap", "a", "--dry-run=server"); isBound && result.status == status {
				return result
			}
		}
		t.Fatalf("the request never has the status %d: %s", status, result)
		return result
	}

	found := crdlint(t, dir, "controllers", "--disable", "manager-scheme", "--format", "json").findings(t)
	if len(found) != 1 || found[0].Rule != "shipped-rbac" {
		t.Fatalf("got %+v", found)
	}
	if said := createAs(1).String(); !strings.Contains(said, `cannot create resource "configmaps"`) {
		t.Errorf("the flagged request fails for another reason: %s", said)
	}
	_, rule, _ := strings.Cut(found[0].Hint, "\n")
	path := filepath.Join(dir, roles)
	testkit.Write(t, path, bytes.Replace(testkit.Read(t, path), []byte("rules:\n"), []byte("rules:\n  "+strings.ReplaceAll(rule, "\n", "\n  ")+"\n"), 1))
	crdlint(t, dir, "controllers", "--disable", "manager-scheme", "--fail-on", "warning").want(t, 0)
	createAs(0)
}

// TestCRDsThatAreAcceptedAndFail confirms what the rules about shipped CRDs say that the server does.
func TestCRDsThatAreAcceptedAndFail(t *testing.T) {
	s, dir := startServer(t), t.TempDir()
	apply := func(plural, names, schema, more string) outcome {
		testkit.Write(t, filepath.Join(dir, "crd.yaml"), []byte("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: "+plural+".example.com}\n"+
			"spec: {group: example.com, scope: Cluster, names: {plural: "+plural+", "+names+"}, "+more+
			"versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, "+schema+"}}}]}\n"))
		return s.kubectl(t, dir, "apply", "-f", "crd.yaml")
	}
	awaitCondition := func(plural, condition string) {
		t.Helper()
		s.kubectl(t, dir, "wait", "--for=condition="+condition, "crd/"+plural+".example.com").want(t, 0)
	}

	apply("widgets", "kind: Widget", "required: [finish]", "preserveUnknownFields: false, ").want(t, 0)
	s.await(t, "/apis/example.com/v1/widgets")
	if spec := s.kubectl(t, dir, "get", "crd/widgets.example.com", "-o", "jsonpath={.spec}").want(t, 0).stdout; strings.Contains(spec, "preserveUnknownFields") {
		t.Errorf("the server keeps the key: %s", spec)
	}
	testkit.Write(t, filepath.Join(dir, "a.yaml"), []byte("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, finish: matt}"))
	if said := s.kubectl(t, dir, "create", "--validate=false", "-f", "a.yaml").want(t, 1).String(); !strings.Contains(said, "finish: Required") {
		t.Errorf("the object fails for another reason: %s", said)
	}
	apply("widgets", "kind: Widget, shortNames: [widget]", "required: [finish]", "").want(t, 0)
	awaitCondition("widgets", "NamesAccepted=false")

	apply("gadgets", "kind: Gadget", "", "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {name: a, namespace: b}}}}, ").want(t, 0)
	s.kubectl(t, dir, "wait", `--for=jsonpath={.status.conditions[?(@.type=="Established")].reason}=InvalidCABundle`, "crd/gadgets.example.com").want(t, 0)
}
