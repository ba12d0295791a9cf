package kinds

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// This file holds the rules about a required field for which Go sends null.

const paintedAt = "PaintedAt metav1.Time `json:\"paintedAt\"`"

func nullStatus() rules.Rule {
	return rules.Rule{
		Name: "null-status", Group: rules.Silent, Severity: report.Warning,
		Summary: "Go sends `null` for a required field of the status.",
		Details: "A zero `metav1.Time` and a nil slice or map are written as `null`, which the server drops. The required field is then missing, so the server refuses " +
			"every status update until the controller sets it. For a field in a list's items or behind a pointer, see `nested-null-status`.",
		Hardening: "a field that a function of the project sets on every path.",
		Bad:       example.KindWithStatus("status,omitempty", paintedAt, markers.StatusLine),
		Good:      example.KindWithStatus("status,omitempty", "PaintedAt *metav1.Time `json:\"paintedAt,omitempty\"`", markers.StatusLine),
		Check:     rules.OnAPI(func(p *rules.Pass) { checkNullsInStatus(p, true) }),
	}
}

func nestedNullStatus() rules.Rule {
	coats := func(marker string) string {
		return example.KindWithStatus("status,omitempty", "Coats []Coat `json:\"coats,omitempty\"`", markers.StatusLine) + "\n\ntype Coat struct {\n\t" + marker + paintedAt + "\n}"
	}
	return rules.Rule{
		Name: "nested-null-status", Group: rules.Conventions, Severity: report.Warning, SplitFrom: []string{"null-status"},
		Summary: "Go sends `null` for a required field in a list's item or behind a pointer, in the status.",
		Details: "Whoever adds the item has to set the field, or the server refuses the status. A field marked `+required` is taken to be always set.",
		Bad:     coats(""),
		Good:    coats("// +required\n\t"),
		Check:   rules.OnAPI(func(p *rules.Pass) { checkNullsInStatus(p, false) }),
	}
}

// checkNullsInStatus reports the required status fields for which Go sends null. If inEveryStatus is true, it reports the
// fields that every status has. Otherwise it reports those that only some have, such as fields of a list's items.
func checkNullsInStatus(p *rules.Pass, inEveryStatus bool) {
	for f := range walk.TagEncodedFields(p) {
		if f.Pointer() || f.Inline() || !rejectsNull(f.Node) || f.Tag.Has("omitzero") || f.Tag.Has("omitempty") && !f.HoldsStruct() || p.Prover.Go.ZeroValueJSON(f.GoType()) != nil {
			continue
		}
		uses := lists.Filter(p.Uses(&f.Decl), func(n *api.Node) bool { return n.Parent.Parent != nil && n.InStatus() })
		always := slices.IndexFunc(uses, isInEveryStatus)
		isAlwaysSent := always >= 0
		isForOtherRule := isAlwaysSent != inEveryStatus
		isDeliberate := !isAlwaysSent && f.Markers.Optionality() != nil
		switch {
		case len(uses) == 0:
		case isForOtherRule || isDeliberate:
			p.Dismiss(f.Place())
		default:
			zero := "nil"
			if f.HoldsStruct() {
				zero = "zero"
			}
			p.ReportIfProven(f.Place(), p.Prover.At(uses[max(always, 0)]).ExampleGoValueRejected(solver.Absent), rules.Finding{
				Message:   fmt.Sprintf("%s is required, but Go sends null while it is %s, so the server refuses such a status", f.Name, zero),
				Hint:      "mark it +optional, unless the controller sets it before every write",
				Fix:       edit.MarkOptional(f),
				Hardening: inEveryStatus && p.Usage.AlwaysFills(f),
			})
		}
	}
}

// isInEveryStatus reports whether n is in a served version, and Go writes the struct that contains n even for an empty
// status. That is so if no pointer, list, map or omitzero field lies between the status and n.
func isInEveryStatus(n *api.Node) bool {
	for at := n.Parent; at.Parent.Parent != nil; at = at.Parent {
		if at.Field == nil || at.Field.Pointer() || at.Field.Tag.Has("omitzero") {
			return false
		}
	}
	return n.Version.Served() && !slices.ContainsFunc(n.Through, (*api.Field).Pointer)
}

// rejectsNull reports whether the server rejects an object in which n is null: the server drops the null, no default
// replaces it, and the required field is then missing.
func rejectsNull(n *api.Node) bool {
	return n.Field.Required() && !n.Field.HasPlaceholderOrGuessedName() && !n.Schema.Nullable && n.Schema.Default == nil &&
		!n.HasInactiveMarker(markers.Optional, markers.Nullable, markers.Default) && n.Field.Struct.MarshalMethod() == api.Plain
}

func requiredPointer() rules.Rule {
	const comment = "// Size is the length of an edge, if it is known.\n"
	return rules.Rule{
		Name: "required-pointer", Group: rules.Silent, Severity: report.Warning,
		Summary: "A pointer that is meant to be optional is required, because it has neither `omitempty` nor a marker.",
		Details: "A pointer counts as meant to be optional if its comment says so, or if a CEL rule tests it with `has()`. For other pointers, see `implicit-required-pointer`.",
		Bad:     comment + "Size *int32 `json:\"size\"`",
		Good:    comment + "Size *int32 `json:\"size,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range implicitlyRequiredPointers(p) {
				evidence := evidenceOfOptional(p, f)
				if evidence == "" {
					p.Dismiss(f.Place())
					continue
				}
				p.ReportIfProven(f.Place(), p.Prover.At(f.Node).ExampleRejected(solver.Absent), rules.Finding{
					Message: fmt.Sprintf("%s is required because it lacks omitempty, though %s, so the server refuses an object in which it is nil or absent", f.Name, evidence),
					Hint:    "mark it +optional, or +required if that is meant",
					Fix:     edit.MarkOptional(f),
				})
			}
		}),
	}
}

func implicitRequiredPointer() rules.Rule {
	return rules.Rule{
		Name: "implicit-required-pointer", Group: rules.Conventions, Severity: report.Warning, SplitFrom: []string{"required-pointer"},
		Summary: "A pointer is required only because it has neither `omitempty` nor a marker.",
		Details: "A pointer suggests that the value may be absent, but the server refuses the `null` that Go sends for nil.",
		Bad:     "Size *int32 `json:\"size\"`",
		Good:    "// +required\nSize *int32 `json:\"size\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range implicitlyRequiredPointers(p) {
				if evidenceOfOptional(p, f) == "" {
					p.ReportIfProven(f.Place(), p.Prover.At(f.Node).ExampleGoValueRejected(solver.Absent), rules.Finding{
						Message: f.Name + " is a pointer, but required because it lacks omitempty, so the server refuses an object in which it is nil or absent",
						Hint:    "mark it +required, or +optional if it may be left out",
					})
				}
			}
		}),
	}
}

// implicitlyRequiredPointers yields the pointer fields that are required only because they have no marker and no tag
// option. It skips a field with a misspelled marker that would have decided the matter.
func implicitlyRequiredPointers(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for f := range walk.Fields(p) {
			isStatus := f.JSONName == "status" && f.Struct.Version != nil // the rule required-status reports this field
			if !f.Pointer() || f.Inline() || isStatus || !rejectsNull(f.Node) || f.Markers.Optionality() != nil || len(f.Tag.Options) > 0 {
				continue
			}
			if !p.Markers.HasNearMiss(f.Markers, markers.Optional, markers.Required, markers.Default, markers.Nullable) && !yield(f) {
				return
			}
		}
	}
}

var (
	saysOptional = regexp.MustCompile(`(?i)\b(?:^optional(?:ly)?|\(optional|(?:is|an) optional|optional[.:)]|` +
		`(?:if|when|unless) (?:it is |this is |this field is |there is |left )?(?:not )?(?:known|set|unset|given|specified|unspecified|provided|present|defined|absent|omitted|nil|null|empty|any|one)\b|` +
		`(?:may|can) be (?:omitted|absent|nil|unset|left)|defaults? (?:to|is)\b|(?:nil|null|unset) means)`)
	saysRequired = regexp.MustCompile(`(?i)\b(?:required|mandatory|not optional|must be (?:set|specified|provided))\b`)
)

// evidenceOfOptional returns a phrase that says why f seems meant to be optional, such as "a rule tests it with has()".
// It returns "" if there is no such evidence.
func evidenceOfOptional(p *rules.Pass, f *api.Field) string {
	var below schemapath.Path
	for n := f.Node; n.Parent != nil; n = n.Parent {
		below = slices.Insert(below, 0, n.Step)
		for _, rule := range n.Parent.Schema.XValidations {
			facts := p.Prover.CEL.Analyze(rule.Rule, n.Parent.Schema)
			requiresField := len(facts.Values()) == 1 && strings.HasPrefix(rule.Rule, "has(")
			if !requiresField && slices.ContainsFunc(facts.Tests, func(tested celexpr.Value) bool { return slices.Equal(tested.Path, below) }) {
				return "a rule tests it with has()"
			}
		}
	}
	comment := strings.Join(strings.Fields(f.Doc().Text()+" "+f.Syntax.Comment.Text()), " ")
	if words := saysOptional.FindString(comment); words != "" && !saysRequired.MatchString(comment) {
		return fmt.Sprintf("its comment says %q", words)
	}
	return ""
}
