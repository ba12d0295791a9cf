package rules

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func customMarshaler() Rule {
	const level = "type WidgetSpec struct {\n\tLevel Level `json:\"level\"`\n}\n\n%stype Level int32\n\n" +
		"func (l Level) MarshalJSON() ([]byte, error) { return json.Marshal(fmt.Sprint(\"L\", int32(l))) }"
	return Rule{
		Rule: report.Rule{
			Name: "custom-marshaler", Group: report.Silent, Severity: report.Warning,
			Summary: "A type's `MarshalJSON` writes something that its schema does not describe.",
			Details: "The generator follows the Go definition unless the type has a `Type` marker. The rule reads what the method returns; " +
				"where it cannot tell, it is silent, except on numbers and booleans.",
			Bad:  fmt.Sprintf(level, ""),
			Good: fmt.Sprintf(level, "// +kubebuilder:validation:Type=string\n"),
		},
		Schema: func(p *Pass) {
			for _, t := range p.Types {
				if t.Node != nil && t.Encoding() == api.MarshalsJSON && !t.Opaque() && !t.IsAlias() && !slices.ContainsFunc(t.Parts(), (*api.Decl).Patched) {
					checkMarshaler(p, t)
				}
			}
		},
	}
}

func checkMarshaler(p *Pass, t *api.Type) {
	method, index, _ := types.LookupFieldOrMethod(t.Object(), true, nil, "MarshalJSON")
	schema := t.Node.Schema
	if method == nil || schema.XIntOrString || t.Markers.Has(markers.PreserveUnknown) && schema.Type == "" {
		return
	}
	if len(index) > 1 {
		// The method of an embedded type takes over the whole struct.
		if index[0] < len(t.AllFields) && (len(t.Fields) > 1 || len(t.Fields) == 1 && !t.Fields[0].Inline()) {
			embedded := t.AllFields[index[0]]
			p.Report(embedded.Place(), Finding{
				Message: fmt.Sprintf("%s inherits MarshalJSON from %s, so Go writes that value alone, and not the object that the schema describes", t.Name, embedded.Name),
				Hint:    "give the field a Go name instead of embedding it",
			})
		}
		return
	}
	written := writtenTypes(t, method.Pos())
	switch mismatch := slices.IndexFunc(written, func(jsonType string) bool {
		return jsonType != "" && jsonType != schema.Type && (jsonType != "integer" || schema.Type != "number")
	}); {
	case mismatch >= 0 && !slices.Contains(written, schema.Type):
		p.Report(t.Place(), Finding{
			Message: fmt.Sprintf("MarshalJSON writes %s as %s, but the schema says %s, so the server refuses objects from Go", t.Name, aType(written[mismatch]), aType(schema.Type)),
			Hint:    "mark the type " + typeMarker(written[mismatch]),
			Fix:     unsafe("changes the type in the schema to the one that Go writes", p.retype(t, written[mismatch])),
		})
	case schema.Type == "object" && schema.Properties == nil && schema.AdditionalProperties == nil && !schemapath.KeepsUnknown(schema):
		p.Report(t.Place(), Finding{
			Message: t.Name + " writes its own JSON, but its schema is an object with no fields, so the server prunes or refuses all of it",
			Hint:    "mark the type with its JSON type, as in " + typeMarker("object") + ", and for an object with " + preserveMarker,
		})
	case !slices.Contains(written, schema.Type) && slices.Contains([]string{"integer", "number", "boolean"}, schema.Type):
		p.Report(t.Place(), Finding{
			Message: fmt.Sprintf("%s writes its own JSON, but the schema says %s, as its Go type does, and the server refuses anything else", t.Name, aType(schema.Type)),
			Hint:    "mark the type with what MarshalJSON writes, as in " + typeMarker("string"),
		})
	}
}

// retype marks a type as a scalar. For a list, map or object a marker is not enough.
func (p *Pass) retype(t *api.Type, jsonType string) edits {
	if jsonType == "array" || jsonType == "object" || t.Expr.Elem != nil {
		return nil
	}
	return p.add(&t.Decl, typeMarker(jsonType))
}

// writtenTypes returns the JSON type of each value that a MarshalJSON method returns, or "" where it cannot tell.
// Function bodies are not type-checked, so it goes by syntax and by the types of the receiver's fields.
func writtenTypes(t *api.Type, method token.Pos) []string {
	var written []string
	for _, file := range t.Pkg.Syntax {
		for _, decl := range file.Decls {
			function, ok := decl.(*ast.FuncDecl)
			if !ok || function.Name.Pos() != method || function.Body == nil {
				continue
			}
			ast.Inspect(function.Body, func(node ast.Node) bool {
				if result, ok := node.(*ast.ReturnStmt); ok && len(result.Results) > 0 {
					written = append(written, encodedType(t, result.Results[0]))
				}
				_, isClosure := node.(*ast.FuncLit)
				return !isClosure
			})
		}
	}
	return written
}

// encodedType returns the JSON type of an expression that holds JSON text.
func encodedType(t *api.Type, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		if strings.HasPrefix(text, "%q") {
			return "string"
		}
		if text == "%d" {
			return "integer"
		}
		return map[string]string{`"`: "string", "[": "array", "{": "object"}[text[:min(len(text), 1)]]
	case *ast.BinaryExpr:
		return encodedType(t, e.X)
	case *ast.CallExpr:
		switch name := types.ExprString(e.Fun); {
		case len(e.Args) == 0:
		case strings.HasSuffix(name, ".Marshal"):
			return valueType(t, e.Args[0])
		case strings.HasSuffix(name, "Quote"):
			return "string"
		case name == "strconv.Itoa" || strings.HasSuffix(name, "Int") || strings.HasSuffix(name, "Uint"):
			return "integer"
		case strings.HasPrefix(name, "strconv.") && strings.HasSuffix(name, "Bool"):
			return "boolean"
		case name == "[]byte" || name == "fmt.Sprintf":
			return encodedType(t, e.Args[0])
		case name == "fmt.Appendf" && len(e.Args) > 1:
			return encodedType(t, e.Args[1])
		}
	}
	return ""
}

// valueType returns the JSON type that json.Marshal gives an expression.
func valueType(t *api.Type, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		return map[token.Token]string{token.STRING: "string", token.INT: "integer"}[e.Kind]
	case *ast.SelectorExpr:
		if _, direct := e.X.(*ast.Ident); direct {
			if i := slices.IndexFunc(t.AllFields, func(f *api.Field) bool { return f.Name == e.Sel.Name }); i >= 0 && !hasCustomJSON(t.AllFields[i].GoType()) {
				return api.WireType(t.AllFields[i].GoType())
			}
		}
	case *ast.CallExpr:
		name := types.ExprString(e.Fun)
		if builtin, ok := types.Universe.Lookup(name).(*types.TypeName); ok {
			return api.WireType(builtin.Type())
		}
		if strings.HasSuffix(name, ".String") || strings.HasSuffix(name, ".Format") || strings.HasPrefix(name, "fmt.Sprint") || name == "strings.Join" {
			return "string"
		}
	}
	return ""
}
