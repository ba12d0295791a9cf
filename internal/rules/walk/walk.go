// Package walk yields the parts of an API that rules look at: the author's, and only those that a kind reaches.
package walk

import (
	"iter"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Decls yields the author's types and fields that a kind reaches.
func Decls(p *rules.Pass) iter.Seq[*api.Decl] {
	return func(yield func(*api.Decl) bool) {
		for _, d := range p.Decls {
			if d.Pkg.Own && !yield(d) {
				return
			}
		}
	}
}

// Fields yields the author's fields that are in a generated schema, less those that got a placeholder or a guessed name.
func Fields(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for _, f := range p.Fields {
			if f.Node != nil && !f.Replaced() && !yield(f) {
				return
			}
		}
	}
}

// Versions yields the author's versions that are in a generated CRD.
func Versions(p *rules.Pass) iter.Seq[*api.Version] {
	return func(yield func(*api.Version) bool) {
		for _, kind := range p.Kinds {
			for _, v := range kind.Versions {
				if v.Type.Pkg.Own && v.Root != nil && v.Spec() != nil && !yield(v) {
					return
				}
			}
		}
	}
}

// Constraints yields the author's markers with one of the keywords, such as MaxLength and so items:MaxLength too, each
// with the schema node that it shapes. It leaves out those that the generator could not apply.
func Constraints(p *rules.Pass, keywords ...markers.Keyword) iter.Seq2[*markers.Marker, *api.Node] {
	var both []markers.Keyword
	for _, keyword := range keywords {
		both = append(both, keyword, keyword.OnItems())
	}
	return func(yield func(*markers.Marker, *api.Node) bool) {
		for d := range Decls(p) {
			if d.Node == nil {
				continue
			}
			for _, m := range d.Markers.All(both...) {
				node := d.Node
				if _, onItems := m.Keyword.Base(); onItems {
					node = node.Items()
				}
				if node != nil && !yield(m, node) {
					return
				}
			}
		}
	}
}

// PlainFields yields those Fields that are in structs that encoding/json writes field by field.
func PlainFields(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for f := range Fields(p) {
			if f.Struct.Encoding() == api.Plain && !yield(f) {
				return
			}
		}
	}
}

// LiveUses yields the nodes that one of the author's declarations shapes, in versions that are served and not
// deprecated. Nobody would tighten one that is.
func LiveUses(p *rules.Pass, d *api.Decl) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for _, n := range p.Uses(d) {
			if n.Version.Served() && !n.Version.Spec().Deprecated && !yield(n) {
				return
			}
		}
	}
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
		for n := range LiveUses(p, d) {
			if (withFirst || isWatched(p, n)) && !yield(n) {
				return
			}
			withFirst = false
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
			mayLook := strings.Contains(rule.Rule, "oldSelf") || strings.ContainsAny(below[0].Name, "-./_") || strings.Contains(rule.Rule, below[0].Name)
			if mayLook && p.Lab.CEL.Facts(rule.Rule, n.Parent.Schema).DependsOn(below) {
				return true
			}
		}
	}
	return false
}
