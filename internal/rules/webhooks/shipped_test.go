package webhooks_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestShippedWebhooks(t *testing.T) {
	t.Parallel()
	const file, rule = "chart/templates/webhook.yaml", "shipped-webhook"
	edit := func(old, now string) []testkit.Edit { return []testkit.Edit{{File: file, Old: old, New: now}} }
	noWebhooks := testkit.Edit{File: file}
	setUpSecondHandler := func(condition string) []testkit.Edit {
		return []testkit.Edit{
			{File: "controller/pods.go", New: "package controller\n\ntype Pods struct{}\n\nfunc (Pods) Default(_ context.Context, p *corev1.Pod) error {\np.Name = \"a\"\nreturn nil\n}\n\n" +
				"func SetupPods(mgr ctrl.Manager) error {\nreturn ctrl.NewWebhookManagedBy(mgr, &corev1.Pod{}).WithDefaulter(Pods{}).Complete()\n}\n"},
			{File: "cmd/manager/main.go", Old: "	_ = controller.SetupWebhook(mgr)", New: "if flag.Arg(0) != \"off\" {\n_ = controller.SetupWebhook(mgr)\n}\nif " + condition + " {\n_ = controller.SetupPods(mgr)\n}"},
		}
	}
	runtest.CheckScenarios(t, runtest.Controllers, map[string]runtest.Scenario{
		rule:                          {Edits: edit("com-v1-widget", "com-v1beta1-widget"), Rules: rule},
		"another version":             {Edits: edit("apiVersions: [v1]", "apiVersions: [v2]"), Rules: rule, Says: `write apiVersions: \["v1"\]`},
		"a singular":                  {Edits: edit("resources: [widgets]", "resources: [widget]"), Rules: rule, Says: `write resources: \["widgets"\]`},
		"another Service":             {Edits: edit("-webhook\n        namespace", "-hooks\n        namespace"), Rules: rule, Says: "the Service widgets-hooks, which chart does not have"},
		"another port":                {Edits: edit("        path:", "        port: 9443\n        path:"), Rules: rule, Says: "call one that it has: 443"},
		"no such port name":           {Edits: edit("targetPort: webhook", "targetPort: https"), Rules: rule, Says: "target port https is not a port of Deployment/widgets-manager"},
		"a selector of other pods":    {Edits: edit(`{{- include "labels" . | nindent 4 }}`, "app: other"), Rules: rule, Says: "selector does not match the pods of Deployment/widgets-manager"},
		"the namespace of a scaffold": {Edits: edit("{{ .Release.Namespace }}", "system"), Rules: rule, Says: "in the namespace system"},
		"no webhooks":                 {Edits: []testkit.Edit{noWebhooks}, Rules: rule, Says: "no webhook in chart calls /mutate-example-com-v1-widget"},
		"no webhooks, and a flag for them": {Edits: []testkit.Edit{
			noWebhooks, {File: "cmd/manager/main.go", Old: "	_ = controller.SetupWebhook(mgr)", New: "if flag.NArg() > 0 {\n_ = controller.SetupWebhook(mgr)\n}"},
		}},
		"a handler behind the same switch as one that is called": {Edits: setUpSecondHandler(`flag.Arg(0) != "off"`), Rules: rule, Says: "calls /mutate--v1-pod"},
		"a handler behind a switch of its own":                   {Edits: setUpSecondHandler(`flag.Arg(1) != "off"`)},
		"no webhooks, and a handler that does nothing":           {Edits: []testkit.Edit{noWebhooks, {File: "controller/controller.go", Old: "	w.Spec.Color = \"grey\"\n", New: "\n"}}},
		"webhooks that another value adds": {
			Edits: append(edit("apiVersion: v1", "{{- if .Values.extra }}\napiVersion: v1"), edit("resources: [widgets]\n", "resources: [widgets]\n{{- end }}\n")...),
			Says:  "the values switch off the webhooks of chart",
		},
	})
}
