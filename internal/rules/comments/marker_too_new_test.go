package comments_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestMarkersOfLaterReleases(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	for _, c := range []struct {
		release, code string
		want          int
	}{
		{"", "// +k8s:maximum=3\nSize int32 `json:\"size\"`", 0},
		{"v0.23.0", "// +k8s:maximum=3\nSize int32 `json:\"size\"`", 0},
		{"v0.22.9", "// +k8s:maximum=3\nSize int32 `json:\"size\"`", 1},
		{"v0.9.2", "// +k8s:maximum=3\nSize int32 `json:\"size\"`", 1},
		{"v0.22.0", "// +k8s:maximum=3\n// +kubebuilder:validation:Maximum=3\nSize int32 `json:\"size\"`", 0},
		{"v0.19.0", "// +k8s:optional\nSize int32 `json:\"size\"`", 1},
		{"v0.19.0", "// +k8s:optional\nSize int32 `json:\"size,omitempty\"`", 0},
		{"v0.19.0", "// +k8s:required\nSize int32 `json:\"size\"`", 0},
		{"v0.19.0", "// +k8s:required\nSize *int32 `json:\"size,omitempty\"`", 1},
	} {
		plan := projects.Plan(t, testkit.CompleteFragment(c.code))
		plan.Top.Generator.Release = c.release
		if r := runtest.Must(run.Check(t.Context(), plan))(t); runtest.CountFindings(r, "marker-too-new") != c.want {
			t.Errorf("under %q, want %d for:\n%s\ngot:\n%s", c.release, c.want, c.code, runtest.ReportText(t, plan, r))
		}
	}
}
