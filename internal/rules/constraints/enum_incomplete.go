package constraints

import (
	"fmt"
	"go/ast"
	"regexp"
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
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func enumIncomplete() rules.Rule {
	return rules.Rule{
		Name: "enum-incomplete", Group: rules.Silent, Severity: report.Warning,
		Summary: "An enum leaves out one of its type's constants.",
		Details: "The server then refuses the value when Go sends it. `+k8s:enum` takes only the constants that are written as a plain string literal. " +
			"Three cases are not reported: an empty or zero constant, which usually means unset; a deprecated or unexported constant, which is probably never sent; and an `Enum` on a field outside the status, which may allow a subset on purpose.",
		Hardening: "constants that no function of the project uses, or whose comment says that they are not supported.",
		Bad:       example.SpecWithEnum(`Fast      = Mode("Fast")`),
		Good:      example.SpecWithEnum(`Fast Mode = "Fast"`),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, t := range p.Types {
				switch {
				case t.Node == nil:
				case t.K8sEnumMarker() != nil:
					checkNonLiteralConstants(p, t)
				default:
					checkEnumCoversConstants(p, t)
				}
			}
		}),
	}
}

// checkNonLiteralConstants reports the constants of a +k8s:enum type that controller-gen leaves out of the enum, because
// their value is not written as a string literal.
func checkNonLiteralConstants(p *rules.Pass, t *api.Type) {
	constants, inEnum := t.Constants(), map[any]bool{}
	for _, c := range constants {
		if _, isLiteral := c.Written.(*ast.BasicLit); isLiteral {
			inEnum[c.Value] = true
		}
	}
	for _, c := range constants {
		if _, isText := c.Value.(string); isText && !inEnum[c.Value] {
			p.ReportIfProven(t.PlaceOf(c.Name), p.Prover.At(t.Node).ExampleGoValueRejected(c.Value), rules.Finding{
				Message: fmt.Sprintf("+k8s:enum leaves out %s, which is not a plain string literal, so the server refuses %q", c.Name, c.Value),
				Hint:    fmt.Sprintf("write it as %s %s = %q", c.Name, t.Name, c.Value),
			})
		}
	}
}

var saysUnsupported = regexp.MustCompile(`(?i)\b(?:not (?:yet |currently )?(?:supported|implemented|allowed)|unsupported|reserved|internal)\b`)

// checkEnumCoversConstants reports the constants of the type t that an Enum marker rejects at every place where t is used.
func checkEnumCoversConstants(p *rules.Pass, t *api.Type) {
	if t.Node.Schema.Enum == nil || !schemapath.IsScalar(t.Node.Schema) || api.HasCustomJSON(t.DeclaredGoType()) {
		return
	}
	uses := slices.Collect(walk.SupportedUses(p, &t.Decl))
	n, m := t.Node, t.Markers.Get(markers.Enum)
	if m == nil {
		// The Enum marker is on a field, not on the type. Outside the status, it may limit users to a subset on
		// purpose. The status is written by the controller, which may send any constant, so check only a use in the
		// status.
		i := slices.IndexFunc(uses, (*api.Node).InStatus)
		if i < 0 {
			return
		}
		n, m = uses[i], uses[i].Markers(markers.Enum).Get(markers.Enum, markers.Enum.OnItems())
	}
	// If none of the constants is in the enum, the marker itself is malformed, and other rules report that.
	constants := t.Constants()
	if m == nil || !slices.ContainsFunc(constants, func(c api.Constant) bool { return solver.InEnum(n.Schema, c.Value) }) {
		return
	}
	var missing []api.Constant
	var names, values []string
	for _, c := range constants {
		accepts := func(use *api.Node) bool {
			return use.Schema.Enum == nil || solver.InEnum(use.Schema, c.Value)
		}
		isInUse := c.Value != solver.Zero(n.Schema) && c.Name.IsExported() && !strings.Contains(c.Comment, "Deprecated")
		if isInUse && !slices.ContainsFunc(uses, accepts) && !slices.Contains(values, markers.FormatEnumValue(c.Value)) {
			missing, names, values = append(missing, c), append(names, c.Name.Name), append(values, markers.FormatEnumValue(c.Value))
		}
	}
	if missing == nil || uses == nil {
		return
	}
	used := slices.IndexFunc(missing, func(c api.Constant) bool {
		return !saysUnsupported.MatchString(c.Comment) && p.Usage.UsesConstant(t.Pkg, c.Name.Name)
	})
	shown := missing[max(used, 0)]
	f := rules.Finding{
		Hardening: used < 0,
		Message:   fmt.Sprintf("the enum lacks the value of %s, so the server refuses %s from Go", report.Series(phrase.ShortenList(names, 3), "and"), prover.ShortJSON(shown.Value)),
		Hint:      "add " + strings.Join(values, ";") + " to it; or, if Go never sends that, give the constant another type",
		Related:   p.RelatedAt(t.PlaceOf(shown.Name), "the constant"),
	}
	if _, stray := splitStrayText(m.Argument(), true); stray != "" {
		return // stray-text reports it
	}
	if !strings.HasPrefix(m.Argument(), "{") {
		f.Fix = edit.Unsafe("makes the CRD accept "+report.Series(phrase.ShortenList(values, 3), "and"), edit.RewriteMarker(m, strings.TrimSuffix(m.Text, ";")+";"+strings.Join(values, ";")))
	}
	if proof := p.Prover.At(n).ExampleGoValueRejected(shown.Value); proof != nil {
		p.ReportIfProven(p.PlaceOf(m), proof, f)
	}
}
