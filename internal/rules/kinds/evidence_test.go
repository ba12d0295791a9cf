package kinds_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestAStatusFieldThatTheControllerFills(t *testing.T) {
	t.Parallel()
	with := func(body string) string {
		api := example.KindWithStatus("status,omitempty", "Coats []string ‹coats›", markers.StatusLine)
		return runtest.WithController(api, "func f(c C, w *v1.Widget) {\n"+body+"\n}")
	}
	const fill, write = "w.Status.Coats = []string{}", "c.Status().Update(nil, w)"
	runtest.CheckEvidence(t, []runtest.Variant{
		{"never", with(write), "null-status"},
		{"before the write", with(fill + "\n" + write), "null-status?"},
		{"where it is nil", with("if w.Status.Coats == nil {\n" + fill + "\n}\n" + write), "null-status?"},
		{"in a literal", with("w.Status = v1.WidgetStatus{Coats: coats()}\n" + write), "null-status?"},
		{"after a write", with(write + "\n" + fill), "null-status"},
		{"on one path", with("if ready {\n" + fill + "\n}\n" + write), "null-status"},
		{"in a loop", with("for range 3 {\nw.Status.Coats = append(w.Status.Coats, \"\")\n}\n" + write), "null-status"},
		{"an empty status", example.KindWithStatus("status,omitempty", ""), "status-subresource?"},
		{"a misspelled marker", example.KindWithStatus("status,omitempty", "Up bool ‹up,omitempty›", "+kubebuilder:subresources:status"), "marker-typo"},
	})
}

func TestWhichVersionIsLeftUnconverted(t *testing.T) {
	t.Parallel()
	const color, both = "Color string ‹color›\n\n", "Color string ‹color›\nGlossy *bool ‹glossy,omitempty›\n\n"
	storage := example.Kind("+kubebuilder:storageversion") + "\n"
	const user = "-- controller/controller.go --\npackage controller\n\nvar _ v1.Widget"
	runtest.CheckEvidence(t, []runtest.Variant{
		{"a new version", "-- v1/types.go --\n" + color + storage + "-- v2alpha1/types.go --\n" + both, "unconverted-versions"},
		{"an old version", "-- v1/types.go --\n" + color + "-- v2/types.go --\n" + both + storage, "unconverted-versions?"},
		{"an old version in use", "-- v1/types.go --\n" + color + "-- v2/types.go --\n" + both + storage + user, "unconverted-versions"},
	})
}

func TestAScalePathThroughAStruct(t *testing.T) {
	t.Parallel()
	with := func(field string) string {
		return field + "\n\ntype Pool struct {\n// +kubebuilder:default=1\nReplicas *int32 ‹replicas,omitempty›\n}\n\n" +
			example.KindWith("Spec WidgetSpec ‹spec›\nStatus Pool ‹status,omitempty›", markers.StatusLine,
				"+kubebuilder:subresource:scale:specpath=.spec.pool.replicas,statuspath=.status.replicas")
	}
	runtest.CheckEvidence(t, []runtest.Variant{
		{"optional", with("Pool *Pool ‹pool,omitempty›"), "scale-path"},
		{"with a default", with("// +kubebuilder:default={}\nPool *Pool ‹pool,omitempty›"), ""},
		{"required", with("Pool Pool ‹pool›"), ""},
	})
}
