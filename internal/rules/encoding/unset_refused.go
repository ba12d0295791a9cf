package encoding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

const linkType = "\n\ntype Link struct {\n\t// +required\n\tName string `json:\"name,omitempty\"`\n}"

func unsetRefused() rules.Rule {
	return rules.Rule{
		Name: "unset-refused", Group: rules.Silent, Severity: report.Warning,
		Summary: "Go writes an optional field that is unset, and the server refuses what it writes.",
		Details: "`omitempty` does nothing on a struct, and a field without it is always written. If the zero value breaks the schema or a rule, " +
			"no controller can update an object that leaves the field out, even to add a finalizer. If the field has a default, it is creating such an object from Go that fails. For the root `spec`, see `optional-spec`.",
		Hardening: "a field of the status; one that is neither marked `+optional` nor has a default; and a dependency's spec, such as a `PodTemplateSpec`, without which an object is of no use.",
		Bad:       "// +optional\nPeer Link `json:\"peer,omitempty\"`" + linkType,
		Good:      "// +optional\nPeer Link `json:\"peer,omitzero\"`" + linkType,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				if isRootField := f.Struct.Version != nil; !isRootField || isExtraRootFieldInUpdates(f) {
					checkUnsetIsAccepted(p, f)
				}
			}
		}),
	}
}

func optionalSpec() rules.Rule {
	spec := func(tag string) string {
		return example.KindWith("Spec Link `json:\""+tag+"\"`") + linkType
	}
	return rules.Rule{
		Name: "optional-spec", Group: rules.Conventions, Severity: report.Warning,
		Summary: "A kind's `spec` is optional, but an empty one is refused.",
		Details: "The server stores an object with no spec, and so skips all that the spec requires. Go then writes an empty one, and cannot update the object.",
		Bad:     spec("spec,omitempty"),
		Good:    spec("spec"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				if f.Struct.Version == nil || f.JSONName != "spec" || f.Required() {
					continue
				}
				p.ReportIfProven(f.Place(), p.Prover.At(f.Node).RoundTrip(solver.Absent).ExampleIf(prover.Rejected), rules.Finding{
					Message: "spec is optional, so the server stores a " + f.Struct.Name + " without one, which Go then cannot update",
					Hint:    "mark it +required",
					Fix:     edit.Unsafe("makes the CRD refuse objects without a spec", edit.RemoveMarkers(f.Markers.AllActive(markers.Optional)...), edit.AddMarkers(&f.Decl, "+required")),
				})
			}
		}),
	}
}

// isExtraRootFieldInUpdates reports whether a top-level field of a kind is sent with every update and is neither spec nor
// metadata. The status counts only if it is not a subresource.
func isExtraRootFieldInUpdates(f *api.Field) bool {
	return f.JSONName != "spec" && f.JSONName != "metadata" && (f.JSONName != "status" || !f.Struct.Markers.Has(markers.Status))
}

// isSentWhenUnset reports whether Go writes a field that has its zero value.
func isSentWhenUnset(f *api.Field) bool {
	return !f.Tag.Has("omitzero") && (!f.Tag.Has("omitempty") || f.IsStructValue())
}

// isMeantToBeLeftOut reports whether the API invites users to leave a field out. Many a struct is optional only because it has
// omitempty by habit.
func isMeantToBeLeftOut(p *rules.Pass, f *api.Field) bool {
	t := f.Expr.Struct()
	isSpecOfDependency := t != nil && !t.Pkg.Own && strings.HasSuffix(t.Name, "Spec")
	return f.Markers.Has(markers.Optional) && !isSpecOfDependency && slices.Collect(walk.UsesOutsideStatus(p, &f.Decl)) != nil
}

func checkUnsetIsAccepted(p *rules.Pass, f *api.Field) {
	if f.Required() || f.Inline() || !isSentWhenUnset(f) {
		return
	}
	zero := p.Prover.Go.ZeroValueJSON(f.GoType())
	if zero == nil && !f.Node.Schema.Nullable {
		return // the server drops a null
	}
	fits := apiserver.Fits(f.Node.Schema, zero, p.Release)
	if f.Node.Schema.Default != nil {
		// The server fills in the default before it stores an object, so Go never reads the field as unset. Only an
		// object that Go creates can have the zero value.
		for n := range walk.UsesOutsideStatus(p, &f.Decl) {
			if !fits && zero != nil {
				p.ReportIfProven(f.Place(), p.Prover.At(n).ExampleGoValueRejected(solver.Absent), explainUnset(f, zero, true))
			}
			break
		}
		return
	}
	for n := range walk.UsesToSimulate(p, &f.Decl, !fits || triggersCELRule(f.Node.Schema, zero)) {
		for _, siblings := range append([][]solver.Setting{nil}, siblingSettings(p, n)...) {
			trip := p.Prover.At(n).RoundTrip(solver.Absent, siblings...)
			if trip.Outcome == prover.Rejected && trip.IsRejectedUnchanged {
				p.Dismiss(f.Place()) // what Go sends is not the cause, and cel-unguarded or cel-rejects-unchanged reports what is
			} else if trip.Outcome == prover.Rejected && !isRejectedForNullInStatus(n, trip) {
				finding := explainUnset(f, zero, n.Path().Contains(trip.Refusal.Node))
				finding.Hardening = !isMeantToBeLeftOut(p, f)
				p.ReportIfProven(f.Place(), trip.Example, finding)
				return
			}
		}
	}
}

// siblingSettings returns up to four settings, each of which sets one sibling of n that may not be allowed together
// with n. These are the siblings in a CEL rule of the parent that also mentions n, as for ExactlyOneOf, or any siblings
// if the parent has maxProperties.
func siblingSettings(p *rules.Pass, n *api.Node) (settings [][]solver.Setting) {
	const maxSettings = 4
	var names []string
	for _, rule := range n.Parent.Schema.XValidations {
		for _, value := range p.Prover.CEL.Analyze(rule.Rule, n.Parent.Schema).Values() {
			if len(value.Path) > 0 && strings.Contains(rule.Rule, n.Step.Name) {
				names = append(names, value.Path[0].Name)
			}
		}
	}
	if n.Parent.Schema.MaxProperties != nil {
		names = schemapath.PropertyNames(n.Parent.Schema)
	}
	for i, name := range names {
		if name != n.Step.Name && slices.Index(names, name) == i && len(settings) < maxSettings {
			settings = append(settings, []solver.Setting{{Path: n.Parent.Path().Join(schemapath.Step{Name: name}), Value: solver.Present}})
		}
	}
	return settings
}

// triggersCELRule reports whether validating value against schema runs a CEL rule, on the value itself or on a field that it
// contains.
func triggersCELRule(schema *schemapath.Schema, value any) bool {
	fields, _ := value.(map[string]any)
	for name, field := range fields {
		if child := (schemapath.Step{Name: name}).In(schema); child != nil && triggersCELRule(child, field) {
			return true
		}
	}
	return schema.XValidations != nil
}

// isRejectedForNullInStatus reports whether the server rejected the round trip for a null in a status field below n. The rule
// null-status reports that inner field.
func isRejectedForNullInStatus(n *api.Node, trip prover.RoundTripResult) bool {
	path, inner := n.Path(), n.Version.Root.Descend(trip.Refusal.Node)
	isInside := len(trip.Refusal.Node) > len(path) && inner.Field != nil && inner.Field.Pkg.Own
	return n.InStatus() && isInside && solver.Get(trip.Sent, trip.Refusal.Node[len(path):]) == nil
}

// explainUnset returns the finding for a field whose zero value Go sends. isInvalid says that the field's own schema
// rejects that value. The hint suggests omitempty or omitzero only if that loses nothing: if users could store a
// meaningful zero value, Go would then drop it, so the hint suggests a pointer.
func explainUnset(f *api.Field, zero any, isInvalid bool) rules.Finding {
	finding := rules.Finding{
		Message: fmt.Sprintf("%s is optional, but Go sends %s for it when it is unset, and the server refuses that", f.Name, phrase.Abbreviate(prover.ShortJSON(zero))),
		Hint:    "make the field a pointer, with omitempty",
	}
	const effect = "makes Go leave the field out while it is unset"
	switch {
	case f.IsStructValue() && isInvalid && f.Pkg.HasOmitZero():
		finding.Hint = "add omitzero to its tag, since omitempty does nothing on a struct; or make it a pointer"
		finding.Fix = edit.Unsafe(effect, edit.SetJSONTag(f, f.Tag.Value+",omitzero"))
	case !f.IsStructValue() && (isInvalid || zero == "" || zero == nil):
		finding.Hint, finding.Fix = "add omitempty to its tag", edit.Unsafe(effect, edit.SetJSONTag(f, f.Tag.Value+",omitempty"))
	}
	return finding
}
