// Package walk has the iterators with which rules loop over the declarations, fields, versions and markers of an API.
//
// Each iterator takes the rule's Pass and filters out what a rule should not report on: code in dependencies, which the
// user cannot edit, and types that no kind uses, which are in no CRD.
//
// The iterators in walk.go yield each Go declaration or marker once. One declaration can appear at many places in the
// schemas, for example when several fields have the same struct type. Each such schema node is called a use of the
// declaration, and the iterators in uses.go yield those.
package walk

import (
	"iter"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
)

// Decls yields the types and fields in the user's own code that some kind uses, directly or indirectly.
func Decls(p *rules.Pass) iter.Seq[*api.Decl] {
	return func(yield func(*api.Decl) bool) {
		for _, d := range p.Decls {
			if d.Pkg.Own && !yield(d) {
				return
			}
		}
	}
}

// Fields yields the fields in the user's own code that appear in a generated schema. It skips a field if crdlint had to
// substitute a placeholder type or guess a JSON name to get past a fault.
func Fields(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for _, f := range p.Fields {
			if f.Node != nil && !f.HasPlaceholderOrGuessedName() && !yield(f) {
				return
			}
		}
	}
}

// Versions yields the API versions that are declared in the user's own code and appear in a generated CRD.
func Versions(p *rules.Pass) iter.Seq[*api.Version] {
	return func(yield func(*api.Version) bool) {
		for _, kind := range p.Kinds {
			for _, v := range kind.Versions {
				if v.Type.Pkg.Own && v.Root != nil && v.CRDVersion() != nil && !yield(v) {
					return
				}
			}
		}
	}
}

// MarkersWithNodes yields the markers in the user's own code that have one of the keywords, each with the schema node that
// it applies to. A keyword includes its items: form, so MaxLength also yields items:MaxLength markers, with the node of
// the list's items. Markers that controller-gen could not apply are skipped.
func MarkersWithNodes(p *rules.Pass, keywords ...markers.Keyword) iter.Seq2[*markers.Marker, *api.Node] {
	var both []markers.Keyword
	for _, keyword := range keywords {
		both = append(both, keyword, keyword.OnItems())
	}
	return func(yield func(*markers.Marker, *api.Node) bool) {
		for d := range Decls(p) {
			if d.Node == nil {
				continue
			}
			for _, m := range d.Markers.AllActive(both...) {
				node := d.Node
				if _, onItems := m.Keyword.CutItemsPrefix(); onItems {
					node = node.Items()
				}
				if node != nil && !yield(m, node) {
					return
				}
			}
		}
	}
}

// TagEncodedFields is like Fields, but skips the fields of structs that have a custom marshaler. For the remaining fields,
// the json tag decides what encoding/json writes.
func TagEncodedFields(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for f := range Fields(p) {
			if f.Struct.MarshalMethod() == api.Plain && !yield(f) {
				return
			}
		}
	}
}
