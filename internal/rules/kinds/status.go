package kinds

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

const readyField = "Ready bool `json:\"ready,omitempty\"`"

// statusOf returns the node of a version's status, or nil.
func statusOf(v *api.Version) *api.Node {
	if n := v.Root.Named("status"); n != nil && n.Field != nil && !n.Field.Guessed {
		return n
	}
	return nil
}

func requiredStatus() rules.Rule {
	return rules.Rule{
		Name: "required-status", Group: rules.Silent, Severity: report.Warning,
		Summary: "A kind's `status` is required.",
		Details: "With the status subresource the server drops `status` from a new object and then misses it, so none can be created. Without, users must write a status themselves.",
		Bad:     example.Status("status", readyField, markers.StatusLine),
		Good:    example.Status("status,omitempty", readyField, markers.StatusLine),
		Check: func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				n, hasSubresource := statusOf(v), v.Type.Markers.Has(markers.Status)
				if n == nil || !n.Field.Required() {
					continue
				}
				usersCanProvide := n.Schema.Default != nil || n.Schema.Type != "object"
				if usersCanProvide && !hasSubresource {
					continue
				}
				consequence := "the server refuses every manifest that does not spell out a status"
				if hasSubresource {
					consequence = "no " + v.Kind.Name + " can be created: the server drops the status of a new object, and then misses it"
				}
				p.ReportOnce(n.Blame().Place(), rules.Finding{
					Message: "status is required, so " + consequence,
					Hint:    "mark it +optional",
					Fix:     edit.MarkOptional(n.Field),
				})
			}
		},
	}
}

func nullStatus() rules.Rule {
	return rules.Rule{
		Name: "null-status", Group: rules.Silent, Severity: report.Warning,
		Summary: "Go sends `null` for a required field of the status.",
		Details: "A zero `metav1.Time` and a nil slice or map are written as `null`, which the server drops. It then misses the field, and refuses " +
			"every status update until the controller sets it. A field marked `+required` in a list's items or behind a pointer is taken to be always set.",
		Bad:  example.Status("status,omitempty", "PaintedAt metav1.Time `json:\"paintedAt\"`", markers.StatusLine),
		Good: example.Status("status,omitempty", "PaintedAt *metav1.Time `json:\"paintedAt,omitempty\"`", markers.StatusLine),
		Check: func(p *rules.Pass) {
			seen := map[*api.Field]bool{}
			for v := range walk.Versions(p) {
				if status := statusOf(v); status != nil {
					status.Walk(func(n *api.Node) bool {
						if n.Field == nil {
							return true
						}
						if !n.Field.Pkg.Own || seen[n.Field] {
							return false
						}
						seen[n.Field] = true
						checkNullInStatus(p, n, status)
						return true
					})
				}
			}
		},
	}
}

// refusesNull reports whether a node is required and the server would miss it after dropping a null.
func refusesNull(n *api.Node) bool {
	return n.Field.Required() && !n.Field.Replaced() && !n.Schema.Nullable && n.Schema.Default == nil &&
		!n.HasInactive(markers.Optional, markers.Nullable, markers.Default) && n.Field.Struct.Encoding() == api.Plain
}

func nullWhileZero(t types.Type) bool {
	return api.IsNamed(t, api.MetaV1, "Time") || api.IsNamed(t, api.MetaV1, "MicroTime") || api.IsNamed(t, "k8s.io/apimachinery/pkg/runtime", "RawExtension") ||
		api.IsNamed(t, "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1", "JSON")
}

func checkNullInStatus(p *rules.Pass, n, status *api.Node) {
	f, goType, zero := n.Field, n.Field.GoType(), ""
	switch goType.Underlying().(type) {
	case *types.Slice, *types.Map:
		if !f.Tag.Omits() && !api.HasCustomJSON(goType) {
			zero = "nil"
		}
	case *types.Struct:
		if nullWhileZero(goType) && !f.Tag.Has("omitzero") {
			zero = "zero"
		}
	}
	if zero == "" || !refusesNull(n) {
		return
	}
	for at := n.Parent; at != status && f.Markers.Optionality() != nil; at = at.Parent {
		if at.Field == nil || at.Field.Pointer() || at.Field.Tag.Has("omitzero") {
			return
		}
	}
	p.Report(f.Place(), rules.Finding{
		Message: fmt.Sprintf("%s is required, but Go sends null while it is %s, so the server refuses such a status", f.Name, zero),
		Hint:    "mark it +optional",
		Fix:     edit.MarkOptional(f),
	})
}

func requiredPointer() rules.Rule {
	return rules.Rule{
		Name: "required-pointer", Group: rules.Silent, Severity: report.Warning,
		Summary: "A pointer is required only because it has neither `omitempty` nor a marker.",
		Details: "A pointer says that the value may be absent, but the schema requires it, and the server refuses the `null` that Go sends for nil.",
		Bad:     "Size *int32 `json:\"size\"`",
		Good:    "Size *int32 `json:\"size,omitempty\"`",
		Check: func(p *rules.Pass) {
			for f := range walk.Fields(p) {
				isStatus := f.JSONName == "status" && f.Struct.Version != nil // which required-status reports
				if !f.Pointer() || f.Inline() || isStatus {
					continue
				}
				if refusesNull(f.Node) && !triesToSayOptionality(p, f) {
					p.Report(f.Place(), rules.Finding{
						Message: f.Name + " is a pointer, but required for want of omitempty, so the server refuses an object in which it is nil or absent",
						Hint:    "mark it +optional, or +required if that is meant",
						Fix:     edit.MarkOptional(f),
					})
				}
			}
		},
	}
}

// triesToSayOptionality reports whether a field has a marker or tag option that says if it is required, or is meant to.
func triesToSayOptionality(p *rules.Pass, f *api.Field) bool {
	return f.Markers.Optionality() != nil || len(f.Tag.Options) > 0 ||
		p.Markers.Misspells(f.Markers, markers.Optional, markers.Required, markers.Default, markers.Nullable)
}

func statusSubresource() rules.Rule {
	return rules.Rule{
		Name: "status-subresource", Group: rules.Silent, Severity: report.Warning,
		Summary: "A kind has a status, but not the status subresource.",
		Details: "`Status().Update` answers 404, anyone who may edit the spec can overwrite the status, and each status change raises `metadata.generation`.",
		Bad:     example.Status("status,omitempty", readyField),
		Good:    example.Status("status,omitempty", readyField, markers.StatusLine),
		Check: func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				n := statusOf(v)
				if n == nil || n.Schema.Type != "object" || !v.Spec().Served {
					continue
				}
				// A marker on the status itself is marker-misplaced's to report.
				if v.Type.Markers.Written(markers.Status) != nil ||
					slices.ContainsFunc(n.Decls(), func(d *api.Decl) bool { return d.Markers.Named(markers.StatusLine[1:]) != nil }) {
					continue
				}
				p.Report(v.Type.Place(), rules.Finding{
					Message: v.Kind.Name + " has a status but no status subresource, so Status().Update answers 404, and whoever edits the spec can overwrite the status",
					Hint:    "add " + markers.StatusLine,
					Fix:     edit.Unsafe("adds the subresource, after which a plain Update no longer saves the status", edit.Add(&v.Type.Decl, markers.StatusLine)),
				})
			}
		},
	}
}
