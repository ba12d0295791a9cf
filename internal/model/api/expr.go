package api

import (
	"go/ast"
	"go/types"
	"iter"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Shape is the category in which controller-gen puts a type expression.
type Shape int

// The shapes. Unusable is a type that has no schema, Bytes is []byte, and Named is a reference to a declared type.
const (
	Unusable Shape = iota
	Scalar
	Bytes
	List
	Map
	Struct
	Named
)

// Expr is a type expression with its pointers removed. For example, *[]*Port is a List whose Elem is the Named type Port.
type Expr struct {
	Shape  Shape
	Syntax ast.Expr
	Go     types.Type
	// Elem is the element of a List or Map.
	Elem *Expr
	// Type is what a Named expression refers to, or the type that a Struct defines.
	Type *Type
	// SkippedAlias is set if the expression names an alias that controller-gen resolves directly to its target. Markers on
	// such an alias have no effect.
	SkippedAlias *Type
	// RefType is the JSON type that controller-gen writes next to the $ref for a named type, or "" if it writes none.
	RefType string

	// Unsupported is the reason why controller-gen cannot handle the expression, or else Supported.
	Unsupported Unsupported
	// Placeholder means that controller-gen is given a type that accepts any value instead of this one, so that it gets
	// past a fault. It is set only in the model that schema.Compile returns.
	Placeholder bool
}

// WithoutPlaceholder returns the expression with Placeholder cleared, so that its methods describe the type in the source.
func (e *Expr) WithoutPlaceholder() *Expr {
	if e == nil || !e.Placeholder {
		return e
	}
	written := *e
	written.Placeholder = false
	return &written
}

// String returns the expression as it is written.
func (e *Expr) String() string { return types.ExprString(e.Syntax) }

// Levels yields the expression and then its elements, outermost first.
func (e *Expr) Levels() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		for at := e; at != nil && yield(at); {
			at = at.Elem
		}
	}
}

// Leaf returns the innermost element, or nil.
func (e *Expr) Leaf() *Expr {
	for e != nil && e.Elem != nil {
		e = e.Elem
	}
	return e
}

// Steps returns the path from the expression to its leaf.
func (e *Expr) Steps() schemapath.Path {
	var path schemapath.Path
	for level := range e.Levels() {
		switch level.Shape {
		case List:
			path = append(path, schemapath.Step{Edge: schemapath.Items})
		case Map:
			path = append(path, schemapath.Step{Edge: schemapath.Values})
		}
	}
	return path
}

// NamedTypeChain returns the named types that lead from the expression to its definition. Given "type A B" and "type B string", the
// chain of A is A, B.
func (e *Expr) NamedTypeChain() []*Type {
	var chain []*Type
	for e != nil && e.Shape == Named && !e.Placeholder && !slices.Contains(chain, e.Type) {
		chain = append(chain, e.Type)
		e = e.Type.Expr
	}
	return chain
}

// Resolved follows named types to their definition, such as a struct or a scalar. It returns nil for a placeholder, and
// for a type whose definition controller-gen does not read (see Type.OpaqueToGenerator).
func (e *Expr) Resolved() *Expr {
	if chain := e.NamedTypeChain(); chain != nil {
		e = chain[len(chain)-1].Expr
	}
	if e == nil || e.Placeholder || e.Shape == Named {
		return nil
	}
	return e
}

// Struct returns the struct that the expression resolves to, or nil.
func (e *Expr) Struct() *Type {
	e = e.Resolved()
	if e != nil && e.Shape == Struct {
		return e.Type
	}
	return nil
}

// Is reports whether any type in the expression's NamedTypeChain has the import path and name.
func (e *Expr) Is(path, name string) bool {
	return slices.ContainsFunc(e.NamedTypeChain(), func(t *Type) bool { return t.Is(path, name) })
}

// IsDuration reports whether the expression resolves to metav1.Duration, or to a struct that only embeds metav1.Duration.
func (e *Expr) IsDuration() bool {
	return slices.ContainsFunc(e.NamedTypeChain(), func(t *Type) bool {
		return t.Is(MetaV1, "Duration") || len(t.AllFields) == 1 && t.EmbedsMetaV1("Duration")
	})
}

// JSONType returns the type of the expression's schema, or "" if it has none.
func (e *Expr) JSONType() string {
	for _, t := range e.NamedTypeChain() {
		switch marked := MarkedType(t.Markers, markers.Type); {
		case t.BuiltIn != nil:
			return t.BuiltIn.Type
		case marked != "":
			return marked
		case t.MarshalMethod() == MarshalsText:
			return "string"
		}
	}
	e = e.Resolved()
	if e == nil || e.Shape == Unusable {
		return ""
	}
	if e.Shape == List {
		return "array" // also for []uint8, which WireType calls a string
	}
	return WireType(e.Go)
}

// WireType returns the JSON type that encoding/json gives a Go type with no marshaler of its own, or "".
func WireType(t types.Type) string {
	switch t := Deref(t).Underlying().(type) {
	case *types.Basic:
		for flag, name := range map[types.BasicInfo]string{
			types.IsBoolean: "boolean", types.IsString: "string", types.IsInteger: "integer", types.IsFloat: "number",
		} {
			if t.Info()&flag != 0 {
				return name
			}
		}
	case *types.Slice:
		if IsBasic(t.Elem(), types.Uint8) && MarshalMethodOf(t.Elem()) == Plain {
			return "string"
		}
		return "array"
	case *types.Array:
		return "array"
	case *types.Map, *types.Struct:
		return "object"
	}
	return ""
}

// IsBasic reports whether a type's underlying type is one of the basic kinds.
func IsBasic(t types.Type, kinds ...types.BasicKind) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && slices.Contains(kinds, basic.Kind())
}

// HasCustomJSON reports whether a type has an UnmarshalJSON, MarshalJSON or MarshalText method.
func HasCustomJSON(t types.Type) bool {
	t = Deref(t)
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, "UnmarshalJSON")
	return method != nil || MarshalMethodOf(t) != Plain
}
