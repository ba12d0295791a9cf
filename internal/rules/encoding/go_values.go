package encoding

import (
	"fmt"
	"go/types"
	"math"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/prover"
)

// isUint8Slice reports whether a type such as []uint8 is a list in the schema, although Go writes it as a base64
// string.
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
		Check: rules.OnAPI(func(p *rules.Pass) {
			for d := range walk.Decls(p) {
				for e := range d.Expr.Levels() {
					if isUint8Slice(e) && d.Owner().MarshalMethod() == api.Plain && !d.Markers.Has(markers.Type) {
						p.ReportIfProven(d.PlaceOf(e.Syntax), p.Prover.At(d.Node).ExampleLostInRoundTrip(), rules.Finding{
							Message: fmt.Sprintf("Go writes %s as a base64 string, but the schema wants a list, so the server refuses objects from Go", e),
							Hint:    "use []byte for bytes, or []int32 for a list of numbers",
						})
					}
				}
			}
		}),
	}
}

func unsignedMinimum() rules.Rule {
	return rules.Rule{
		Name: "unsigned-minimum", Group: rules.Silent, Severity: report.Warning,
		Summary:   "An unsigned field accepts negative numbers.",
		Details:   "The generator adds no minimum. The server stores a negative value, and every Go client that lists the kind then fails to decode it.",
		Hardening: "a field of the status, and one whose kinds all pass through a Go webhook with `failurePolicy=fail` on create and update.",
		Bad:       "Size uint32 `json:\"size\"`",
		Good:      "// +kubebuilder:validation:Minimum=0\nSize uint32 `json:\"size\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				if n := f.Node.Leaf(); !f.Inline() && isUnsignedWithoutMinimum(n) {
					reportMissingMinimum(p, f, n)
				}
			}
		}),
	}
}

func isUnsignedWithoutMinimum(n *api.Node) bool {
	e := n.Expr.Resolved()
	if e == nil || n.Schema.Type != "integer" || !api.IsBasic(e.Go, types.Uint, types.Uint8, types.Uint16, types.Uint32, types.Uint64) {
		return false
	}
	isByte := n.Step.Edge == schemapath.Items && isUint8Slice(n.Parent.Expr.Resolved())
	return !isByte && schemapath.TightestBound(n.Schema, markers.Minimum).OnIntegers().Limit < 0 && !n.HasInactiveMarker(markers.Minimum, markers.Enum)
}

func reportMissingMinimum(p *rules.Pass, f *api.Field, n *api.Node) {
	d := &f.Decl
	if chain := n.Expr.NamedTypeChain(); chain != nil && chain[len(chain)-1].Pkg.Own {
		d = &chain[len(chain)-1].Decl
	}
	finding := rules.Finding{
		Message: d.Name + " is unsigned, but the schema accepts negative numbers, and one such object breaks every Go client that lists the kind",
		Hint:    "give the values a named type with " + markers.Minimum.MarkerText() + "=0",
	}
	if keyword := d.LeafKeyword(markers.Minimum); keyword != "" && (d.Type != nil || n.Expr == d.Expr.Leaf()) {
		lines, effect := []string{keyword.MarkerText() + "=0"}, "makes the CRD refuse negative numbers"
		// The smallest integer format of a schema is int32, so a uint8 or uint16 needs an explicit maximum too.
		largest := map[types.BasicKind]int{types.Uint8: math.MaxUint8, types.Uint16: math.MaxUint16}[n.Expr.Resolved().Go.Underlying().(*types.Basic).Kind()]
		if largest > 0 && !schemapath.TightestBound(n.Schema, markers.Maximum).Exists() {
			lines, effect = append(lines, fmt.Sprint(d.LeafKeyword(markers.Maximum).MarkerText(), "=", largest)), effect+", and those too large for Go"
		}
		finding.Hint = "add " + report.Series(lines, "and")
		if !d.Markers.Has(keyword) {
			finding.Fix = edit.Unsafe(effect, edit.AddMarkers(d, lines...))
		}
	}
	example := p.Prover.At(n).RoundTrip(int64(-1)).ExampleIf(prover.Unreadable)
	finding.Hardening = example != nil && !mayStoreUnreadableValue(p, d)
	p.ReportIfProven(d.Place(), example, finding)
}

// mayStoreUnreadableValue reports whether a user can store a value for a declaration that Go cannot decode, in a kind that the
// project's code reads. A webhook that decodes every write would reject it first.
func mayStoreUnreadableValue(p *rules.Pass, d *api.Decl) bool {
	for n := range walk.UsesOutsideStatus(p, d) {
		if !p.Usage.DecodesEveryWrite(n.Version) && !p.Usage.IsLegacy(n.Version) {
			return true
		}
	}
	return false
}
