package kinds

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

const readyField = "Ready bool `json:\"ready,omitempty\"`"

// statusNode returns the node of a version's status, or nil.
func statusNode(v *api.Version) *api.Node {
	if n := v.Root.ChildNamed("status"); n != nil && n.Field != nil && !n.Field.Guessed {
		return n
	}
	return nil
}

func requiredStatus() rules.Rule {
	return rules.Rule{
		Name: "required-status", Group: rules.Silent, Severity: report.Warning,
		Summary: "A kind's `status` is required.",
		Details: "With the status subresource the server drops `status` from a new object and then rejects the object for lacking it, so none can be created. Without the subresource, users must write a status themselves.",
		Bad:     example.KindWithStatus("status", readyField, markers.StatusLine),
		Good:    example.KindWithStatus("status,omitempty", readyField, markers.StatusLine),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				n, hasSubresource := statusNode(v), v.Type.Markers.Has(markers.Status)
				if n == nil || !n.Field.Required() {
					continue
				}
				usersCanProvide := n.Schema.Default != nil || n.Schema.Type != "object"
				if usersCanProvide && !hasSubresource {
					continue
				}
				consequence := "the server refuses every manifest that does not spell out a status"
				if hasSubresource {
					consequence = "no " + v.Kind.Name + " can be created: the server drops the status of a new object, and then rejects the object for lacking it"
				}
				p.ReportIfProven(n.EditableDecl().Place(), p.Prover.AtKeepingRequiredStatus(n).ExampleRejected(solver.Absent), rules.Finding{
					Message: "status is required, so " + consequence,
					Hint:    "mark it +optional",
					Fix:     edit.MarkOptional(n.Field),
				})
			}
		}),
	}
}

func statusSubresource() rules.Rule {
	return rules.Rule{
		Name: "status-subresource", Group: rules.Silent, Severity: report.Warning,
		Summary:   "A kind has a status, but not the status subresource.",
		Details:   "`Status().Update` answers 404, anyone who may edit the spec can overwrite the status, and each status change raises `metadata.generation`.",
		Hardening: "a status with no fields.",
		Bad:       example.KindWithStatus("status,omitempty", readyField),
		Good:      example.KindWithStatus("status,omitempty", readyField, markers.StatusLine),
		Check: rules.OnAPI(func(p *rules.Pass) {
			someKindHasIt := slices.ContainsFunc(p.Kinds, func(kind *api.Kind) bool { return kind.Markers(markers.Status, "") != nil })
			for v := range walk.Versions(p) {
				n := statusNode(v)
				if n == nil || n.Schema.Type != "object" || !v.CRDVersion().Served {
					continue
				}
				if added := v.CRDVersion().Subresources; added != nil && added.Status != nil {
					continue
				}
				// A marker that is written but has no effect, such as one on the status type, is left to rules such as
				// marker-misplaced.
				isMisspelled := slices.ContainsFunc(v.Type.Markers, func(m *markers.Marker) bool { return p.Markers.IsOrResembles(m.Text, markers.Status, markers.OnType) })
				if isMisspelled || v.Type.Markers.AllIncludingInactive(markers.Status) != nil ||
					slices.ContainsFunc(n.Decls(), func(d *api.Decl) bool { return d.Markers.Named(markers.StatusLine[1:]) != nil }) {
					continue
				}
				f := rules.Finding{
					Message:   v.Kind.Name + " has a status but no status subresource, so Status().Update answers 404, and whoever edits the spec can overwrite the status",
					Hint:      "add " + markers.StatusLine,
					Hardening: len(n.Schema.Properties) == 0 && !schemapath.KeepsUnknown(n.Schema) && n.Schema.AdditionalProperties == nil,
					Fix:       edit.Unsafe("adds the subresource, after which a plain Update no longer saves the status", edit.AddMarkers(&v.Type.Decl, markers.StatusLine)),
				}
				f.Cause = report.SharedCause{Subject: v.Kind.Name, Cause: report.Cause{
					Message: "no kind has the status subresource, so Status().Update answers 404, and whoever edits a spec can overwrite the status",
					Hint:    "add " + markers.StatusLine + " to each; or, if the controllers save the status with Update on purpose, disable this rule",
				}}
				if someKindHasIt {
					f.Cause.Message = "several kinds have" + strings.TrimPrefix(f.Message, v.Kind.Name+" has")
				}
				p.Report(v.Type.Place(), f)
			}
		}),
	}
}
