package constraints_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestAConstantMustBeUsed(t *testing.T) {
	t.Parallel()
	api := func(comment string) string {
		return "Stage Stage ‹stage›\n\n%VEnum=Queued\ntype Stage string\n\nconst (\nQueued Stage = \"Queued\"\n" + comment + "Dropped Stage = \"Dropped\"\n)"
	}
	const writer = "func f(w *v1.Widget) { w.Spec.Stage = v1.Dropped }"
	runtest.CheckEvidence(t, []runtest.Variant{
		{"unused", api(""), "enum-incomplete?"},
		{"written", runtest.WithController(api(""), writer), "enum-incomplete"},
		{"not supported", runtest.WithController(api("// Dropped is not supported yet.\n"), writer), "enum-incomplete?"},
		{"of another package", runtest.WithController(api(""), "func f(w *v1.Widget) { _ = other.Dropped }"), "enum-incomplete?"},
	})
}

func TestReferences(t *testing.T) {
	t.Parallel()
	runtest.CheckVariants(t, []runtest.Variant{
		{"optional", "Secret *corev1.LocalObjectReference ‹secret,omitempty›", ""},
		{"with a rule", "%VXValidation:rule=\"self.name != \\\"\\\"\"\nSecret corev1.LocalObjectReference ‹secret›", ""},
		{"required", "Secret corev1.LocalObjectReference ‹secret›", "empty-reference"},
	})
}

func TestAnchorsAreNotAddedAgainstADocumentedValue(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	for comment, wantFix := range map[string]bool{
		`// Hours is "always" or an hour, such as 9.`: true,
		`// Hours may be a range, such as 9-17.`:      false,
		"// Hours may be `always on`.":                false,
		`// +kubebuilder:example="9-17"`:              false,
		`// +kubebuilder:default="9-17"`:              false,
	} {
		plan := projects.Plan(t, testkit.CompleteFragment(comment+"\n// +kubebuilder:validation:Pattern=`^(always)|([0-9]+)$`\nHours string `json:\"hours,omitempty\"`"))
		findings := runtest.Must(run.Check(t.Context(), plan))(t).Findings
		if len(findings) != 1 || (findings[0].Fix != nil) != wantFix || strings.Contains(findings[0].Hint, "would reject") == wantFix {
			t.Errorf("%s: got %+v", comment, findings)
		}
	}
}
