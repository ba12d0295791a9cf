package policy_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestReleasedSuppressionsStayQuiet holds code with the suppressions that the released crdlint needed. None may be
// called unused, and none may fail to hide the convention that its finding has become.
func TestReleasedSuppressionsStayQuiet(t *testing.T) {
	t.Parallel()
	ignore := func(rule string) string { return "// +crdlint:ignore " + rule + " it is meant\n" }
	projects := runtest.NewProjects(t)
	for _, c := range []struct{ rule, becomes, code string }{
		{"required-pointer", "implicit-required-pointer", "%sSize *int32 `json:\"size\"`"},
		{"marker-typo", "idle-marker", "%s// +Optional\nNote string `json:\"note,omitempty\"`"},
		{"marker-misplaced", "idle-marker", "%sNote string `json:\"note\"` // +required"},
		{"cel-unguarded", "cel-implicit-required", "%s// +kubebuilder:validation:XValidation:rule=\"self.size > 0\"\ntype WidgetSpec struct {\nSize *int32 `json:\"size,omitempty\"`\n}"},
		{"null-status", "nested-null-status", example.KindWithStatus("status,omitempty", "Coats []Coat `json:\"coats,omitempty\"`", markers.StatusLine) +
			"\n\ntype Coat struct {\n%sAt metav1.Time `json:\"at\"`\n}"},
		{"default-replaces-zero", "default-replaces-zero", "%s// +kubebuilder:default=4\nWorkers int32 `json:\"workers,omitempty\"`"},
		{"pruned-data", "", "%s// +kubebuilder:pruning:PreserveUnknownFields\nAll []unstructured.Unstructured `json:\"all\"`"},
		{"unsigned-minimum", "", "%sSize uint32 `json:\"size\"`\n\nfunc (*WidgetSpec) UnmarshalJSON([]byte) error { return nil }"},
		{"bool-default", "", "%s// +kubebuilder:default=true\n// +kubebuilder:validation:Enum=true\nOn bool `json:\"on,omitempty\"`"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			t.Parallel()
			check := func(suppression string, enable ...string) *run.Outcome {
				plan := runtest.EnableAndDisable(t, projects.Plan(t, testkit.CompleteFragment(fmt.Sprintf(c.code, suppression))), enable, nil)
				return runtest.Must(run.Check(t.Context(), plan))(t)
			}
			for _, suppression := range []string{"", ignore(c.rule)} {
				if r := check(suppression); len(r.Findings) > 0 {
					t.Errorf("with %q: %v", suppression, r.Findings)
				}
			}
			if c.becomes == "" {
				return
			}
			shown := check("", c.becomes)
			if runtest.CountFindings(shown, c.becomes) != 1 {
				t.Fatalf("want a finding of %s, got %v", c.becomes, shown.Findings)
			}
			if r := check(ignore(c.rule), c.becomes); len(r.Findings) > 0 {
				t.Errorf("the old suppression leaves %v", r.Findings)
			}

			shown.Findings[0].Rule = c.rule
			file := filepath.Join(t.TempDir(), "baseline.json")
			testkit.Write(t, file, policy.EncodeNewBaseline(filepath.Dir(file), shown.Report))
			plan := runtest.EnableAndDisable(t, projects.Plan(t, testkit.CompleteFragment(fmt.Sprintf(c.code, ""))), []string{c.becomes}, nil)
			plan.Policy.Baseline = runtest.Must(policy.ReadBaseline(file))(t)
			if r := runtest.Must(run.Check(t.Context(), plan))(t); len(r.Findings) > 0 {
				t.Errorf("the old baseline leaves %v", r.Findings)
			}
		})
	}
}
