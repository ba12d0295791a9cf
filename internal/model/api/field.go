package api

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/crdlint/crdlint/internal/base/jsontag"
	"github.com/crdlint/crdlint/internal/markers"
)

// Field is one field of a struct.
type Field struct {
	Decl
	Struct   *Type
	Syntax   *ast.Field
	Embedded bool
	Tag      Tag
	// JSONName is the field's name in the schema, or "" for an inline field. If the field has no json tag, the name is
	// guessed from the Go name.
	JSONName string
	// Guessed means that the tag has no name that controller-gen can use. To get past that fault, controller-gen is given
	// the field as an optional one named JSONName.
	Guessed bool

	written ast.Expr
}

// Tag is a field's json tag.
type Tag struct {
	// Literal is the syntax of the whole struct tag, or nil if the field has no tag.
	Literal *ast.BasicLit
	jsontag.Tag
}

// StructTag returns the whole struct tag, unquoted.
func (t Tag) StructTag() string { return string(loader.ParseAstTag(t.Literal)) }

// OptionsWithoutInline returns the tag's options other than inline, each with its leading comma, as in ",omitempty".
func (t Tag) OptionsWithoutInline() string { return strings.TrimPrefix(t.Without("inline"), t.Name) }

// ParseTag reads the json key of a struct tag, which may be nil, as the generator does.
func ParseTag(literal *ast.BasicLit) Tag {
	return Tag{Literal: literal, Tag: jsontag.Parse(loader.ParseAstTag(literal))}
}

func newFields(owner *Type, syntax *ast.Field) []*Field {
	tag := ParseTag(syntax.Tag)
	var fields []*Field
	add := func(name string, ident ast.Node) {
		f := &Field{Struct: owner, Syntax: syntax, Embedded: syntax.Names == nil, Tag: tag, Guessed: !tag.Present, written: syntax.Type}
		f.Decl = Decl{Name: name, Pkg: owner.Pkg, File: owner.File, Markers: owner.Pkg.Markers.On(syntax), Field: f, ident: ident}
		f.JSONName = f.jsonName()
		fields = append(fields, f)
	}
	for _, name := range syntax.Names {
		add(name.Name, name)
	}
	if syntax.Names == nil {
		name, _, _ := strings.Cut(types.ExprString(syntax.Type), "[")
		add(name[strings.LastIndexAny(name, ".*")+1:], syntax.Type)
	}
	return fields
}

func (f *Field) jsonName() string {
	switch {
	case f.Tag.Has("inline"):
		return ""
	case f.Tag.Present:
		return f.Tag.Name
	case f.Embedded && (f.Name == "ObjectMeta" || f.Name == "ListMeta"):
		return "metadata"
	case f.Embedded && f.HoldsStruct():
		return ""
	}
	return LowerCamel(f.Name)
}

// TagPlace returns the place of the field's tag, or of the field if it has none.
func (f *Field) TagPlace() Place {
	if f.Tag.Literal == nil {
		return f.Place()
	}
	return f.PlaceOf(f.Tag.Literal)
}

// Exported reports whether encoding/json can see the field.
func (f *Field) Exported() bool { return ast.IsExported(f.Name) || f.Embedded && f.HoldsStruct() }

// HoldsStruct reports whether the field is a struct or a pointer to one. A type that is not resolved counts as one.
func (f *Field) HoldsStruct() bool {
	t := Deref(f.GoType()).Underlying()
	_, isStruct := t.(*types.Struct)
	return isStruct || t == types.Typ[types.Invalid]
}

// IsStructValue reports whether the field is a struct and not a pointer. The option omitempty has no effect on such a
// field.
func (f *Field) IsStructValue() bool { return f.HoldsStruct() && !f.Pointer() }

// Pointer reports whether the field is a pointer.
func (f *Field) Pointer() bool {
	_, ok := f.GoType().Underlying().(*types.Pointer)
	return ok
}

// OmitsFalseOrZero reports whether the field is a plain boolean or number that Go leaves out while it is false or 0.
func (f *Field) OmitsFalseOrZero() bool {
	basic, ok := f.GoType().Underlying().(*types.Basic)
	return ok && basic.Info()&(types.IsBoolean|types.IsNumeric) != 0 && f.Tag.OmitsEmptyOrZero()
}

// Deref removes the pointers from a type.
func Deref(t types.Type) types.Type {
	for {
		pointer, ok := types.Unalias(t).(*types.Pointer)
		if !ok {
			return t
		}
		t = pointer.Elem()
	}
}

// Inline reports whether the generator merges the field's schema into that of its struct.
func (f *Field) Inline() bool { return f.JSONName == "" }

// DroppedFromSchema reports whether the field is left out of the schema. That happens to a field with no json tag if it is
// unexported or in a dependency. Other fields with no tag get a guessed name.
func (f *Field) DroppedFromSchema() bool { return !f.Tag.Present && (!f.Exported() || !f.Pkg.Own) }

// Required reports whether the schema requires the field. Releases of controller-gen differ in this, so the generated schema
// decides if there is one. Otherwise the answer is that of the built-in release.
func (f *Field) Required() bool {
	if n := f.Node; n != nil && n.Field == f {
		return slices.Contains(n.Parent.Schema.Required, f.JSONName)
	}
	if m := f.Markers.Optionality(); m != nil {
		return m.Keyword == markers.Required
	}
	return !f.Pkg.DefaultsToOptional() && !f.Inline() && !f.Tag.OmitsEmptyOrZero() && !f.Guessed
}

// LowerCamel turns a Go name into the JSON name that the API conventions ask for: HTTPPort becomes httpPort.
func LowerCamel(name string) string {
	runes := []rune(name)
	upper := 0
	for upper < len(runes) && unicode.IsUpper(runes[upper]) {
		upper++
	}
	// The last capital of an initialism starts the next word, unless only a plural s follows.
	if upper > 1 && upper < len(runes) && unicode.IsLower(runes[upper]) && string(runes[upper:]) != "s" {
		upper--
	}
	return strings.ToLower(string(runes[:upper])) + string(runes[upper:])
}
