package encoding

import (
	"fmt"
	"go/types"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// isUint8Slice reports whether the schema has a list where Go writes base64.
func isUint8Slice(e *api.Expr) bool {
	return e.Shape == api.List && !e.Placeholder && api.WireType(e.Go) == "string"
}

func uint8Slice() rules.Rule {
	return rules.Rule{
		Name: "uint8-slice", Group: rules.Silent, Severity: report.Warning,
		Summary: "A `[]uint8` is a list in the schema, but a string in Go's JSON.",
		Details: "Go writes any slice of 8-bit unsigned integers as base64. The generator does so only where the source says `[]byte`.",
		Bad:     "Weights []uint8 `json:\"weights,omitempty\"`",
		Good:    "Weights []byte `json:\"weights,omitempty\"`",
		Check: func(p *rules.Pass) {
			for d := range walk.Decls(p) {
				for e := range d.Expr.Levels() {
					if isUint8Slice(e) && d.Owner().Encoding() == api.Plain && !d.Markers.Has(markers.Type) {
						p.Report(d.PlaceOf(e.Syntax), rules.Finding{
							Message: fmt.Sprintf("Go writes %s as a base64 string, but the schema wants a list, so the server refuses objects from Go", e),
							Hint:    "use []byte for bytes, or []int32 for a list of numbers",
						})
					}
				}
			}
		},
	}
}

func unsignedMinimum() rules.Rule {
	return rules.Rule{
		Name: "unsigned-minimum", Group: rules.Silent, Severity: report.Warning,
		Summary: "An unsigned field accepts negative numbers.",
		Details: "The generator adds no minimum. The server stores a negative value, and every Go client that lists the kind then fails to decode it.",
		Bad:     "Size uint32 `json:\"size\"`",
		Good:    "// +kubebuilder:validation:Minimum=0\nSize uint32 `json:\"size\"`",
		Check: func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				n := f.Node
				for !f.Inline() && n.Expr.Resolved() != nil && n.Expr.Resolved().Elem != nil && !isUint8Slice(n.Expr.Resolved()) {
					n = n.Child(n.Expr.Resolved().Steps()[0])
					if n == nil {
						break
					}
				}
				if n != nil && acceptsNegative(n) {
					reportUnsigned(p, f, n)
				}
			}
		},
	}
}

func acceptsNegative(n *api.Node) bool {
	e := n.Expr.Resolved()
	if e == nil || n.Schema.Type != "integer" || api.HasCustomJSON(n.Expr.Go) || !api.IsBasic(e.Go, types.Uint, types.Uint8, types.Uint16, types.Uint32, types.Uint64) {
		return false
	}
	if n.Step.Edge != schemapath.Property && n.Parent.Schema.XValidations != nil {
		return false
	}
	constrainedOtherwise := n.Schema.Enum != nil || n.Schema.XValidations != nil || n.HasInactive(markers.Minimum, markers.Enum)
	return schemapath.Tightest(n.Schema, markers.Minimum).OnIntegers().Limit < 0 && !constrainedOtherwise
}

func reportUnsigned(p *rules.Pass, f *api.Field, n *api.Node) {
	d := &f.Decl
	if chain := n.Expr.Chain(); chain != nil && chain[len(chain)-1].Pkg.Own {
		d = &chain[len(chain)-1].Decl
	}
	finding := rules.Finding{
		Message: d.Name + " is unsigned, but the schema accepts negative numbers, and one such object breaks every Go client that lists the kind",
		Hint:    "give the values a named type with " + markers.Minimum.Marker() + "=0",
	}
	if keyword := d.LeafKeyword(markers.Minimum); keyword != "" && (d.Type != nil || n.Expr == d.Expr.Leaf()) {
		finding.Hint = "add " + keyword.Marker() + "=0"
		if !d.Markers.Has(keyword) {
			finding.Fix = edit.Unsafe("makes the CRD refuse negative numbers", edit.Add(d, keyword.Marker()+"=0"))
		}
	}
	p.ReportOnce(d.Place(), finding)
}

func boolDefault() rules.Rule {
	return rules.Rule{
		Name: "bool-default", Group: rules.Silent, Severity: report.Warning,
		Summary: "A plain bool with `omitempty` defaults to true.",
		Details: "Go omits `false`, and the server fills the gap with the default. A Go client cannot turn the field off, and any update from Go turns it on again.",
		Bad:     "// +kubebuilder:default=true\nSealed bool `json:\"sealed,omitempty\"`",
		Good:    "// +kubebuilder:default=true\nSealed *bool `json:\"sealed,omitempty\"`",
		Check: func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				if value := f.Node.Schema.Default; value != nil && string(value.Raw) == "true" && f.Tag.Omits() && api.IsBasic(f.GoType(), types.Bool) {
					p.Report(p.Locate(f.Node, f.Markers.All(markers.Default)), rules.Finding{
						Message: "Go omits false from " + f.Name + " and the default turns it back to true, so an update from Go undoes a user's false",
						Hint:    "make the field a *bool",
					})
				}
			}
		},
	}
}
