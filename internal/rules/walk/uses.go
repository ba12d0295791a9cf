package walk

import (
	"iter"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// SupportedUses yields the schema nodes that are generated from a declaration in the user's own code. It skips versions
// that are not served. It also skips deprecated versions and fields, because nobody would add validation to those.
func SupportedUses(p *rules.Pass, d *api.Decl) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for _, n := range p.Uses(d) {
			if isServedAndNotDeprecated(n) && !yield(n) {
				return
			}
		}
	}
}

func isServedAndNotDeprecated(n *api.Node) bool {
	for at := n; at != nil; at = at.Parent {
		if at.Field != nil && strings.Contains("\n"+at.Field.Doc().Text(), "\nDeprecated:") {
			return false
		}
	}
	return n.Version.Served() && !n.Version.CRDVersion().Deprecated
}

// UsesOutsideStatus is like SupportedUses, but skips the nodes in the status. Only controllers write the status, so the
// nodes that remain are the ones that users write by hand.
func UsesOutsideStatus(p *rules.Pass, d *api.Decl) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for n := range SupportedUses(p, d) {
			if !n.InStatus() && !yield(n) {
				return
			}
		}
	}
}

// UsesToSimulate yields the SupportedUses of a field at which it is worth simulating a change of the field's value:
// those where the validation of an enclosing object depends on the field. If withFirst is true, the first supported use
// is yielded in any case. Callers set it when the field's own constraints may reject the change.
func UsesToSimulate(p *rules.Pass, d *api.Decl, withFirst bool) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for _, n := range p.Uses(d) {
			if !withFirst && !affectsAncestorValidation(p, n) || !isServedAndNotDeprecated(n) {
				continue
			}
			withFirst = false
			if !yield(n) {
				return
			}
		}
	}
}

// affectsAncestorValidation reports whether the validation of an enclosing object depends on the node. That is so if
// the parent has minProperties or maxProperties, or if a CEL rule of an ancestor reads the node or compares an object
// that contains it, as self == oldSelf does.
func affectsAncestorValidation(p *rules.Pass, n *api.Node) bool {
	if n.Parent.Schema.MinProperties != nil || n.Parent.Schema.MaxProperties != nil {
		return true
	}
	var below schemapath.Path
	for ; n.Parent != nil; n = n.Parent {
		below = slices.Insert(below, 0, n.Step)
		for _, rule := range n.Parent.Schema.XValidations {
			// Search the text first, because parsing every CEL rule would take longer than the simulations that it
			// saves.
			mayRead := strings.Contains(rule.Rule, "oldSelf") || celexpr.MayMentionField(rule.Rule, below[0].Name)
			if mayRead && p.Prover.CEL.Analyze(rule.Rule, n.Parent.Schema).DependsOn(below) {
				return true
			}
		}
	}
	return false
}

// IsOnlyInStatus reports whether every schema node of a declaration is in a status.
func IsOnlyInStatus(p *rules.Pass, d *api.Decl) bool {
	uses := p.Uses(d)
	return uses != nil && !slices.ContainsFunc(uses, func(n *api.Node) bool { return !n.InStatus() })
}
