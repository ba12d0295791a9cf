package shipped_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

type edits = []testkit.Edit

const crd, types = "chart/templates/widgets.yaml", "v1/types.go"

func replace(file, old, now string) testkit.Edit { return testkit.Edit{File: file, Old: old, New: now} }
func write(file, content string) testkit.Edit    { return testkit.Edit{File: file, New: content} }

func entry(settings string) testkit.Edit {
	return replace(".crdlint.yaml", "[chart]", "[{path: chart, "+settings+"}]")
}

func TestCharts(t *testing.T) {
	t.Parallel()
	newField := replace(types, "	// Color is", "	Size *int32 `json:\"size,omitempty\"`\n\n	// Color is")
	needsValue := replace("chart/templates/manager.yaml", "widgets:1.0.0", `{{ required "no image" .Values.image.name }}`)
	gadget := write("v2/types.go", "type Gadget struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n}\n"+
		"\n// +kubebuilder:skip\ntype notWidget struct{} // Widget struct\n")
	runtest.CheckScenarios(t, run.Check, map[string]runtest.Scenario{
		"a healthy chart":                  {},
		"a new field":                      {Edits: edits{newField}, Rules: "shipped-drift", Says: `see: chart/templates/widgets.yaml:25:13:`},
		"a CRD that the values switch off": {Edits: edits{newField, replace("chart/values.yaml", "crds: true", "crds: false")}, Rules: "shipped-drift"},
		"a value in the schema": {
			Edits: edits{entry("values: [ci.yaml]"), write("ci.yaml", "scope: Cluster\n"), replace(crd, "Namespaced", "{{ .Values.scope }}")}, Rules: "shipped-drift", Says: "the scope Cluster",
		},
		"a chart that does not render": {
			Edits: edits{newField, needsValue, write("chart/values.yaml", "image: {}\n")}, Rules: "shipped-drift", Says: `manager.yaml:22: no image \(the value image.name is required\)`,
		},
		"an action in the crds folder": {
			Edits: edits{write("chart/crds/other.yaml", "kind: CustomResourceDefinition\nmetadata:\n  name: {{ .Values.name }}\n")}, Rules: "invalid-crd", Says: `crds/other.yaml:3:9: error: Helm never renders`,
		},
		"a kind in its own package, in an exact copy": {
			Edits: edits{gadget, entry("exact: true"), replace(".crdlint.yaml", "[./v1]", "[./v1, ./v2]")}, Rules: "shipped-drift", Says: "gadgets.example.com is not among",
		},
	})
}

func TestExactCopies(t *testing.T) {
	t.Parallel()
	exact, bound := entry("exact: true"), replace(crd, "                type: string", "                maxLength: 9\n                type: string")
	runtest.CheckScenarios(t, run.Check, map[string]runtest.Scenario{
		"other descriptions":     {Edits: edits{exact}},
		"a bound in a plain one": {Edits: edits{bound}},
		"a bound that Go lacks":  {Edits: edits{exact, bound}, Rules: "shipped-drift", Says: "has maxLength 9 on spec.color, which Go does not ask for"},
		"a requirement that Go lacks": {
			Edits: edits{exact, replace(types, `"color"`, `"color,omitempty"`)}, Rules: "shipped-drift", Says: "requires spec.color, which Go does not",
		},
		"a kind that is gone": {
			Edits: edits{exact, write("chart/crds/old.yaml", "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: olds.example.com}\nspec: {group: example.com, names: {kind: Old}}\n")},
			Rules: "shipped-drift", Says: "crds/old.yaml:3:12: warning: chart still has olds.example.com",
		},
		"a new short name": {
			Edits: edits{exact, replace(types, "type Widget ", "// +kubebuilder:resource:shortName=wd\ntype Widget ")}, Rules: "shipped-drift", Says: "lacks the short name wd",
		},
		"stale descriptions with write": {
			Edits: edits{entry("write: true")}, Rules: "shipped-drift shipped-drift", Says: `another description of spec.color(?s:.*)fix: run crdlint generate\n`,
		},
	})
}

func TestWhatTheServerAccepts(t *testing.T) {
	t.Parallel()
	runtest.CheckScenarios(t, run.Check, map[string]runtest.Scenario{
		"short-name-conflict": {Edits: edits{replace(crd, "    singular:", "    shortNames: [wd, widget]\n    singular:")}, Rules: "short-name-conflict"},
		"required-undeclared": {Edits: edits{replace(crd, "[color]", "[color, finish]")}, Rules: "required-undeclared"},
		"a required key of an open object": {
			Edits: edits{replace(crd, "required: [color]", "required: [color, finish]\n            x-kubernetes-preserve-unknown-fields: true")},
		},
		"dropped-key": {Edits: edits{replace(crd, "  scope:", "  preserveUnknownFields: false\n  scope:")}, Rules: "dropped-key"},
	})
}

func TestConversion(t *testing.T) {
	t.Parallel()
	twoVersions := edits{
		replace(".crdlint.yaml", "[./v1]", "[./v1, ./v2]"), replace(types, "type Widget ", "// +kubebuilder:storageversion\ntype Widget "),
		write("v2/types.go", "Paint string `json:\"paint\"`\n\nfunc (*Widget) ConvertTo() {}\n"),
		replace(crd, "    storage: true\n", "    storage: true\n  - name: v2\n    served: true\n    storage: false\n    schema:\n      openAPIV3Schema:\n"+
			"        {type: object, required: [spec], properties: {spec: {type: object, required: [paint], properties: {paint: {type: string}}}}}\n"),
	}
	with := func(more ...testkit.Edit) edits {
		return append(twoVersions[:len(twoVersions):len(twoVersions)], more...)
	}
	webhook := func(clientConfig string) string {
		return "  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig:\n        " + clientConfig + "\n"
	}
	const service, group = "service: {name: widgets-webhook, namespace: default}", "  group: example.com\n"
	runtest.CheckScenarios(t, run.Check, map[string]runtest.Scenario{
		"shipped-conversion":           {Edits: twoVersions, Rules: "shipped-conversion"},
		"a webhook":                    {Edits: with(replace(crd, group, webhook(service)+group))},
		"a webhook that a value adds":  {Edits: with(replace(crd, group, "  {{- if .Values.extra }}\n"+webhook(service)+"  {{- end }}\n"+group))},
		"a webhook that the code adds": {Edits: with(write("certs/certs.go", "package certs\n\n// It sets WebhookConversion{ClientConfig: config}.\n"))},
		"a webhook that a Job adds":    {Edits: with(write("chart/templates/patch.yaml", "apiVersion: v1\nkind: ConfigMap\ndata:\n  widgets.yaml: |\n  "+strings.ReplaceAll(webhook(service), "\n", "\n  ")))},
		"another Service": {
			Edits: with(replace(crd, group, webhook("service: {name: converter, namespace: default}")+group)), Rules: "shipped-conversion", Says: "the Service converter, which chart does not have",
		},
		"another Service, and one version": {Edits: edits{replace(crd, group, webhook("service: {name: converter, namespace: default}")+group)}, Rules: "shipped-conversion?"},
		"invalid-ca-bundle":                {Edits: with(replace(crd, group, webhook("caBundle: Cg==\n        "+service)+group)), Rules: "invalid-ca-bundle"},
	})
}
