package comments_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestMarkersInTheStatus(t *testing.T) {
	t.Parallel()
	inStatus := func(marker string) string {
		return example.KindWithStatus("status,omitempty", marker+"\nStage string ‹stage›", markers.StatusLine)
	}
	runtest.CheckEvidence(t, []runtest.Variant{
		{"of another generator", inStatus("// +k8s:maxLength=8"), "marker-no-effect?"},
		{"a misspelled constraint", inStatus("%VMaxlength=8"), "marker-typo?"},
		{"a misspelled optional", inStatus("// +Optional"), "marker-typo"},
		{"a wrapped sentence", "// The limit comes from the\n// +kubebuilder:validation:Whatever marker below.\nColor string ‹color›", ""},
	})
}

func TestManyUsesOfOneMarker(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	for uses, want := range map[int]string{3: "3 warnings", 4: "1 warning", 10: "no problems"} {
		var fields strings.Builder
		for i := range uses {
			fmt.Fprintf(&fields, "// +immutable\nF%d string `json:\"f%[1]d\"`\n", i)
		}
		plan := projects.Plan(t, testkit.CompleteFragment(fields.String()))
		if text := runtest.ReportText(t, plan, runtest.Must(run.Check(t.Context(), plan))(t)); !strings.Contains(text, want+" in 1 CRD") {
			t.Errorf("%d uses: want %s, got:\n%s", uses, want, text)
		}
	}
}

func TestHintsNameTheMarkerThatWasMeant(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	const member = "// +union\ntype WidgetSpec struct {\n// +immutable\nBucket *string `json:\"bucket,omitempty\"`\nDisk *string `json:\"disk,omitempty\"`\n}"
	for code, want := range map[string]string{
		example.Kind("+kubebuilder:resource,categories={tools}"):                           "write +kubebuilder:resource:categories={tools}",
		example.Kind("+kubebuilder:categories=all"):                                        "write +kubebuilder:resource:categories=all",
		example.Kind("+kubebuilder:categories=all", "+kubebuilder:resource:scope=Cluster"): "add categories=all to +kubebuilder:resource:scope=Cluster",
		"// +kubebuilder:validation:MaxSize=3\nNames []string `json:\"names\"`":            "write +kubebuilder:validation:MaxItems=3",
		"// +kubebuilder:validation:MinSize=3\nName string `json:\"name\"`":                "write +kubebuilder:validation:MinLength=3",
		"// +kubebuilder:deprecatedversion:warning=old\nName string `json:\"name\"`":       "remove it, since a CRD can deprecate only a whole version",
		member: "would forbid changing the union",
	} {
		findings := runtest.Must(run.Check(t.Context(), projects.Plan(t, testkit.CompleteFragment(code))))(t).Findings
		if len(findings) != 1 || !strings.Contains(findings[0].Hint, want) {
			t.Errorf("want the hint %q, got %+v", want, findings)
		}
	}
}
