package encoding

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

var (
	// mentionsZero matches a 0 on its own, and not one in 1.0 or 0.0.0.0. mentionsFalse is the same for a boolean.
	mentionsZero  = regexp.MustCompile(`(?i)(?:^|[^\w.:/-])(?:0s?|zero)(?:$|[^\w.:/-]|[.:]\s|[.:]$)`)
	mentionsFalse = regexp.MustCompile(`(?i)\bfalse\b`)
	excludesZero  = regexp.MustCompile(`(?i)(?:(?:greater|more|larger) than|above|>|not be|cannot be) (?:0|zero)\b|non-?zero`)
)

// isZeroMeant reports whether the API shows that users are meant to write a field's false or 0. The evidence is a bound or an enum
// that allows it, a rule that compares the field with it, or a comment that mentions it.
func isZeroMeant(p *rules.Pass, n *api.Node) bool {
	zero := solver.Zero(n.Schema)
	isAllowedOnPurpose := schemapath.TightestBound(n.Schema, markers.Minimum).Exists() || n.Schema.Enum != nil
	return isAllowedOnPurpose || commentMentions(n.Field, zero) || isComparedWith(p, n, zero)
}

func commentMentions(f *api.Field, zero any) bool {
	prose := strings.Join(strings.Fields(f.Prose()), " ")
	if zero == false {
		return mentionsFalse.MatchString(prose)
	}
	return mentionsZero.MatchString(excludesZero.ReplaceAllString(prose, ""))
}

// isComparedWith reports whether a CEL rule on a node or above it compares the node with a value.
func isComparedWith(p *rules.Pass, n *api.Node, value any) bool {
	for above := n; above != nil; above = above.Parent {
		below := n.Path()[len(above.Path()):]
		compares := func(field, other celexpr.Operand) bool {
			isValue := func(literal any) bool { return solver.Equal(literal, value) }
			return field.Value != nil && slices.Equal(field.Value.Path, below) && slices.ContainsFunc(other.Literals, isValue)
		}
		for _, rule := range above.Schema.XValidations {
			for _, c := range p.Prover.CEL.Analyze(rule.Rule, above.Schema).Comparisons {
				if compares(c.Left, c.Right) || compares(c.Right, c.Left) {
					return true
				}
			}
		}
	}
	return false
}
