package api

import (
	"go/ast"
	"go/types"

	"sigs.k8s.io/controller-tools/pkg/loader"
)

// Unsupported is a reason why the generator fails on a type expression.
type Unsupported int

// The reasons. To predict them, the code in this file mirrors controller-gen's pkg/crd/schema.go case by case.
const (
	Supported Unsupported = iota
	// Undefined is a name that the type checker could not resolve.
	Undefined
	Interface
	// NoJSONForm is a func, a channel, a complex number or an unsafe pointer.
	NoJSONForm
	Generic
	AnonymousStruct
	Parenthesized
	MapKey
	// CompositeAlias is an alias, in the same package, of a slice, map, pointer or struct.
	CompositeAlias
	// RenamedScalar is a scalar type from another package that is used without its package qualifier, as through an alias
	// or a dot import. It makes controller-gen panic or overflow its stack.
	RenamedScalar
	// HiddenType is declared in a package whose types the generator does not read.
	HiddenType
)

func (a *API) newExpr(d *Decl, syntax ast.Expr) *Expr {
	e := &Expr{Syntax: withoutPointers(syntax)}
	e.Go = d.Pkg.TypesInfo.TypeOf(e.Syntax)
	if e.Go == nil {
		e.Go = types.Typ[types.Invalid]
	}
	switch node := e.Syntax.(type) {
	case *ast.Ident:
		a.resolveIdent(e, d.Pkg, node)
	case *ast.SelectorExpr:
		a.resolveSelector(e, d.Pkg)
	case *ast.ArrayType:
		// controller-gen recognises only the spelling []byte, so []uint8 is a list.
		if node.Len == nil && d.Pkg.TypesInfo.TypeOf(node.Elt) == types.Universe.Lookup("byte").Type() {
			e.Shape = Bytes
		} else {
			e.Shape, e.Elem = List, a.newExpr(d, node.Elt)
		}
	case *ast.MapType:
		e.Shape, e.Elem = Map, a.newExpr(d, node.Value)
		if !isUsableMapKey(d.Pkg.TypesInfo.TypeOf(node.Key)) {
			e.Unsupported = MapKey
		}
	case *ast.StructType:
		if d.Type != nil && d.Type.written == node {
			e.Shape, e.Type = Struct, d.Type
		} else {
			e.Unsupported = AnonymousStruct
		}
	case *ast.IndexExpr, *ast.IndexListExpr:
		e.Unsupported = Generic
	case *ast.ParenExpr:
		e.Unsupported = Parenthesized
	default:
		e.Unsupported = unsupportedLiteral(node)
	}
	return e
}

func withoutPointers(syntax ast.Expr) ast.Expr {
	for {
		star, ok := syntax.(*ast.StarExpr)
		if !ok {
			return syntax
		}
		syntax = star.X
	}
}

func unsupportedLiteral(syntax ast.Expr) Unsupported {
	switch syntax.(type) {
	case *ast.InterfaceType:
		return Interface
	case *ast.FuncType, *ast.ChanType:
		return NoJSONForm
	}
	return Supported
}

// isUsableMapKey reports whether controller-gen accepts a type as the key of a map.
func isUsableMapKey(key types.Type) bool {
	if key == nil {
		return true
	}
	// The generator looks through named types, but not through aliases.
	_, isAlias := key.(*types.Alias)
	return !isAlias && IsBasic(key, types.String) || hasMarshalMethod(key, "MarshalText")
}

// declaredType is a named type, an alias or a type parameter.
type declaredType interface {
	types.Type
	Obj() *types.TypeName
}

// throughAlias looks through one alias, as the generator does.
func throughAlias(t types.Type) types.Type {
	if alias, ok := t.(*types.Alias); ok {
		return alias.Rhs()
	}
	return t
}

func (a *API) resolveIdent(e *Expr, pkg *Package, ident *ast.Ident) {
	switch t := throughAlias(e.Go).(type) {
	case *types.Basic:
		switch alias := pkg.Lookup(ident.Name); {
		case t.Kind() == types.Invalid:
			e.Unsupported = Undefined
		case WireType(t) == "":
			e.Unsupported = NoJSONForm
		case t.Name() == ident.Name:
			e.Shape = Scalar
		case alias == nil:
			e.Unsupported = RenamedScalar
		default:
			e.Shape, e.Type, e.RefType = Named, alias, WireType(t)
		}
	case *types.Interface:
		e.Unsupported = Interface
	case *types.Signature, *types.Chan:
		e.Unsupported = NoJSONForm
	case *types.TypeParam:
		e.Unsupported = Generic
	case declaredType:
		a.resolveNamed(e, pkg, t)
		if e.Go != t {
			e.SkippedAlias = pkg.Lookup(ident.Name)
		}
		if _, isScalar := t.Underlying().(*types.Basic); isScalar && e.Unsupported == Supported && e.Type.Pkg != pkg && scalarLookupFails(pkg, t) {
			e.Shape, e.Unsupported = Unusable, RenamedScalar
		}
	default:
		e.Unsupported = CompositeAlias
	}
}

// scalarLookupFails predicts a crash of controller-gen, which looks up a scalar type by its unqualified name in the
// current package, even if another package declares the type. controller-gen panics if the current package has no type of
// that name, and recurses forever if the lookups form a cycle.
func scalarLookupFails(pkg *Package, scalar declaredType) bool {
	for seen := map[*Type]bool{}; ; {
		local := pkg.Lookup(scalar.Obj().Name())
		if local == nil || seen[local] {
			return true
		}
		seen[local] = true
		ident, ok := withoutPointers(local.written).(*ast.Ident)
		if !ok || local.OpaqueToGenerator() {
			return false
		}
		scalar, ok = throughAlias(pkg.TypesInfo.TypeOf(ident)).(declaredType)
		if !ok {
			return false
		}
		if _, ok := scalar.Underlying().(*types.Basic); !ok {
			return false
		}
	}
}

func (a *API) resolveSelector(e *Expr, pkg *Package) {
	switch t, ok := e.Go.(declaredType); {
	case ok:
		a.resolveNamed(e, pkg, t)
	case e.Go == types.Typ[types.Invalid]:
		e.Unsupported = Undefined
	default:
		e.Unsupported = NoJSONForm
	}
}

// resolveNamed makes e a Named reference to t, or sets e.Unsupported if controller-gen cannot follow that reference.
func (a *API) resolveNamed(e *Expr, from *Package, t declaredType) {
	if t.Obj().Pkg() == nil { // error and comparable
		e.Unsupported = Interface
		return
	}
	var target *Type
	if pkg := a.packageOf(t.Obj().Pkg()); pkg != nil {
		target = pkg.Lookup(t.Obj().Name())
	}
	switch {
	case target == nil:
		e.Unsupported = HiddenType
	case target.Pkg != from && from.Imports[loader.NonVendorPath(target.Pkg.PkgPath)] == nil:
		e.Unsupported = RenamedScalar
	case !target.OpaqueToGenerator():
		// A named interface, func or channel type is fine in itself. The fault belongs to this expression, which uses it
		// in a schema.
		e.Unsupported = unsupportedLiteral(target.written)
	}
	if e.Unsupported != Supported {
		return
	}
	e.Shape, e.Type = Named, target
	switch t.Underlying().(type) {
	case *types.Slice:
		e.RefType = "array"
	case *types.Map:
		e.RefType = "object"
	}
}
