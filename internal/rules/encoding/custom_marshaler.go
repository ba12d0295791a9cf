package encoding

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/prover"
)

func customMarshaler() rules.Rule {
	const level = "type WidgetSpec struct {\n\tLevel Level `json:\"level\"`\n}\n\n%stype Level int32\n\n" +
		"func (l Level) MarshalJSON() ([]byte, error) { return json.Marshal(fmt.Sprint(\"L\", int32(l))) }"
	return rules.Rule{
		Name: "custom-marshaler", Group: rules.Silent, Severity: report.Warning,
		Summary: "A type's `MarshalJSON` writes something that its schema does not describe.",
		Details: "The generator follows the Go definition unless the type has a `Type` marker. The rule reads what the method returns; " +
			"where it cannot tell, it is silent, except on numbers and booleans. It also reports `json.Number`, and a type such as " +
			"`type Size resource.Quantity`, which gets the schema of `Quantity` but not its JSON methods, and a marshaler with a pointer receiver on the values of a map, " +
			"which Go does not call. crdlint never runs your marshalers, so a finding about one has no example.",
		Bad:  fmt.Sprintf(level, ""),
		Good: fmt.Sprintf(level, "// +kubebuilder:validation:Type=string\n"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, t := range p.Types {
				schemaIgnoresMarshaler := t.MarshalMethod() == api.MarshalsJSON && !t.OpaqueToGenerator() && !t.IsAlias()
				if t.Node != nil && schemaIgnoresMarshaler && !slices.ContainsFunc(t.DeclAndFieldDecls(), (*api.Decl).HasPlaceholderOrGuessedName) {
					checkMarshaler(p, t)
				}
			}
			for d := range walk.Decls(p) {
				checkSchemaOfNamedType(p, d)
				checkMapValueMarshalers(p, d)
			}
		}),
	}
}

// losesMarshaler reports whether a definition such as "type Size resource.Quantity" gives the defined type (Size) the
// schema of the source type (Quantity), but not the marshaler that the schema describes. Go does not copy methods.
func losesMarshaler(defined, source *api.Type) bool {
	if defined == nil || defined.IsAlias() || defined.MarshalMethod() != api.Plain {
		return false
	}
	return source.OpaqueToGenerator() && source.MarshalMethod() != api.Plain
}

// checkSchemaOfNamedType reports a declaration that gets its schema from a named type, although Go writes different
// JSON for it. The two cases are json.Number, and a defined type that loses a marshaler (see losesMarshaler).
func checkSchemaOfNamedType(p *rules.Pass, d *api.Decl) {
	leaf := d.Expr.Leaf()
	if d.Node == nil || d.HasPlaceholderOrGuessedName() || leaf == nil || leaf.Shape != api.Named {
		return
	}
	switch source := leaf.Type; {
	case source.Is("encoding/json", "Number") && (d.Field == nil || !d.Field.Tag.Has("string")) && d.Markers.AllIncludingInactive(markers.Type) == nil:
		p.ReportIfProven(d.PlaceOf(leaf.Syntax), p.Prover.At(d.Node.Leaf()).RoundTrip("1").ExampleIf(prover.Rejected), rules.Finding{
			Message: "Go writes a json.Number as a number, but the schema says a string, so the server refuses objects from Go",
			Hint:    "use int64 or string",
		})
	case leaf == d.Expr && losesMarshaler(d.Type, source) && api.WireType(d.GoType()) == "object":
		p.ReportIfProven(d.PlaceOf(leaf.Syntax), p.Prover.At(d.Node).ExampleLostInRoundTrip(), rules.Finding{
			Message: fmt.Sprintf("%s has the schema of %s but not its methods, so Go writes an object that the server refuses, and cannot read what it accepts", d.Name, leaf),
			Hint:    fmt.Sprintf("use %s itself, or embed it in a struct", leaf),
		})
	}
}

// checkMapValueMarshalers reports a map whose values contain a type with a marshaler on a pointer receiver. Map values are not
// addressable, so encoding/json does not call the marshaler, and writes JSON that does not match the type's schema.
func checkMapValueMarshalers(p *rules.Pass, d *api.Decl) {
	for e := range d.Expr.Levels() {
		if e.Shape != api.Map || d.HasPlaceholderOrGuessedName() || d.Owner().MarshalMethod() != api.Plain {
			continue
		}
		mapType, _ := e.Go.Underlying().(*types.Map)
		if mapType == nil {
			continue
		}
		if skipped := skippedMarshaler(mapType.Elem(), e.Elem, map[*api.Type]bool{}); skipped != nil {
			p.Report(d.PlaceOf(e.Syntax), rules.Finding{
				Message: fmt.Sprintf("the marshaler of %s has a pointer receiver, which Go does not call inside a map's value, so it writes %s that the schema does not describe",
					skipped.Name, phrase.TypeWithArticle(api.WireType(skipped.DeclaredGoType()))),
				Hint:    "make the map's values pointers, or give the method a value receiver",
				Related: p.RelatedAt(skipped.Place(), "the type with the marshaler"),
			})
		}
	}
}

// skippedMarshaler returns the type whose marshaler encoding/json would skip in a map value of type goType, or nil. It
// searches the value and its struct fields. It stops at pointers and slices, whose contents are addressable.
func skippedMarshaler(goType types.Type, e *api.Expr, seen map[*api.Type]bool) *api.Type {
	chain := e.NamedTypeChain()
	if chain == nil || api.Deref(goType) != goType || seen[chain[0]] {
		return nil
	}
	t := chain[0]
	seen[t] = true
	if t.MarshalMethod() != api.Plain {
		methods := types.NewMethodSet(goType)
		onValue := methods.Lookup(nil, "MarshalJSON") != nil || methods.Lookup(nil, "MarshalText") != nil
		if onValue || !t.OpaqueToGenerator() || e.JSONType() == api.WireType(goType) && t.Pkg.Own {
			return nil
		}
		return t
	}
	if holder := e.Struct(); holder != nil {
		for _, f := range holder.Fields {
			if skipped := skippedMarshaler(f.GoType(), f.Expr, seen); skipped != nil {
				return skipped
			}
		}
	}
	return nil
}

func checkMarshaler(p *rules.Pass, t *api.Type) {
	method, index, _ := types.LookupFieldOrMethod(t.DeclaredGoType(), true, nil, "MarshalJSON")
	schema := t.Node.Schema
	if method == nil || schema.XIntOrString || t.Markers.Has(markers.PreserveUnknown) && schema.Type == "" {
		return
	}
	if len(index) > 1 {
		// MarshalJSON is promoted from an embedded field, so Go writes that field alone in place of the whole struct.
		if index[0] < len(t.AllFields) && (len(t.Fields) > 1 || len(t.Fields) == 1 && !t.Fields[0].Inline()) {
			embedded := t.AllFields[index[0]]
			p.Report(embedded.Place(), rules.Finding{
				Message: fmt.Sprintf("%s inherits MarshalJSON from %s, so Go writes that value alone, and not the object that the schema describes", t.Name, embedded.Name),
				Hint:    "give the field a Go name instead of embedding it",
			})
		}
		return
	}
	body := methodBody(t, method.Pos())
	written := returnedJSONTypes(t, body)
	switch mismatch := slices.IndexFunc(written, func(jsonType string) bool {
		return jsonType != "" && jsonType != schema.Type && (jsonType != "integer" || schema.Type != "number")
	}); {
	case mismatch >= 0 && !slices.Contains(written, schema.Type):
		p.Report(t.Place(), rules.Finding{
			Message: fmt.Sprintf("MarshalJSON writes %s as %s, but the schema says %s, so the server refuses objects from Go", t.Name, phrase.TypeWithArticle(written[mismatch]), phrase.TypeWithArticle(schema.Type)),
			Hint:    "mark the type " + markers.TypeMarkerText(written[mismatch]),
			Fix:     edit.Unsafe("changes the type in the schema to the one that Go writes", addTypeMarker(t, written[mismatch])),
		})
	case schemapath.PrunesAllFields(schema):
		p.Report(t.Place(), rules.Finding{
			Message: t.Name + " writes its own JSON, but its schema is an object with no fields, so the server prunes or refuses all of it",
			Hint:    "mark the type with its JSON type, as in " + markers.TypeMarkerText("object") + ", and for an object with " + markers.PreserveLine,
		})
	case !slices.Contains(written, schema.Type) && slices.Contains([]string{"integer", "number", "boolean"}, schema.Type) && !marshalsUnderlyingType(body):
		p.Report(t.Place(), rules.Finding{
			Message: fmt.Sprintf("%s writes its own JSON, but the schema says %s, as its Go type does, and the server refuses anything else", t.Name, phrase.TypeWithArticle(schema.Type)),
			Hint:    "mark the type with what MarshalJSON writes, as in " + markers.TypeMarkerText("string"),
		})
	}
}

// addTypeMarker returns the edit that adds a Type marker for jsonType to t. It returns nil if t is a list or map, or if
// jsonType is not a scalar, because a Type marker alone does not give a correct schema then.
func addTypeMarker(t *api.Type, jsonType string) edit.Edits {
	if jsonType == "array" || jsonType == "object" || t.Expr.Elem != nil {
		return nil
	}
	return edit.AddMarkers(&t.Decl, markers.TypeMarkerText(jsonType))
}
