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

// LiveUses yields the nodes that one of the author's declarations shapes, in versions that are served. It leaves
// out deprecated versions and fields, which nobody would tighten.
func LiveUses(p *rules.Pass, d *api.Decl) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for _, n := range p.Uses(d) {
			if isLive(n) && !yield(n) {
				return
			}
		}
	}
}

func isLive(n *api.Node) bool {
	for at := n; at != nil; at = at.Parent {
		if at.Field != nil && strings.Contains("\n"+at.Field.Doc().Text(), "\nDeprecated:") {
			return false
		}
	}
	return n.Version.Served() && !n.Version.Spec().Deprecated
}

// UserWritten yields the LiveUses outside the status, which only controllers write.
func UserWritten(p *rules.Pass, d *api.Decl) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for n := range LiveUses(p, d) {
			if !n.InStatus() && !yield(n) {
				return
			}
		}
	}
}

// UsesToTry yields the uses of a field at which a change to it may break a rule above it. If the field's own
// constraints are in doubt, its first use comes too.
func UsesToTry(p *rules.Pass, d *api.Decl, withFirst bool) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for _, n := range p.Uses(d) {
			if !withFirst && !isWatched(p, n) || !isLive(n) {
				continue
			}
			withFirst = false
			if !yield(n) {
				return
			}
		}
	}
}

// isWatched reports whether a node's parent counts its fields, or a rule above it looks at it or compares something
// that holds it.
func isWatched(p *rules.Pass, n *api.Node) bool {
	if n.Parent.Schema.MinProperties != nil || n.Parent.Schema.MaxProperties != nil {
		return true
	}
	var below schemapath.Path
	for ; n.Parent != nil; n = n.Parent {
		below = slices.Insert(below, 0, n.Step)
		for _, rule := range n.Parent.Schema.XValidations {
			// To parse every rule would cost more than all the trials.
			mayLook := strings.Contains(rule.Rule, "oldSelf") || celexpr.MayName(rule.Rule, below[0].Name)
			if mayLook && p.Prover.CEL.Facts(rule.Rule, n.Parent.Schema).DependsOn(below) {
				return true
			}
		}
	}
	return false
}
