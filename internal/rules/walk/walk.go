// Package walk yields the parts of an API that rules look at: the author's, and only those that a kind reaches.
package walk

import (
	"iter"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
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
