package controllers

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// evaluate walks an expression, which may be nil, and reports the pointers that it dereferences.
func (f *frame) evaluate(e ast.Expr) value {
	switch e := e.(type) {
	case *ast.Ident:
		return f.variables[f.TypesInfo.ObjectOf(e)]
	case *ast.ParenExpr:
		return f.evaluate(e.X)
	case *ast.TypeAssertExpr:
		return value{place: f.evaluate(e.X).place}
	case *ast.SliceExpr:
		return f.evaluate(e.X)
	case *ast.KeyValueExpr:
		return f.evaluate(e.Value)
	case *ast.IndexExpr:
		f.evaluate(e.Index)
		return value{place: f.evaluate(e.X).item()}
	case *ast.StarExpr:
		pointer := f.evaluate(e.X)
		f.dereference(e.X, pointer.place)
		return value{place: place{path: pointer.path, custom: pointer.custom}}
	case *ast.UnaryExpr:
		operand := f.evaluate(e.X)
		if e.Op == token.NOT {
			return value{yes: operand.no, no: operand.yes}
		} else if _, optional := f.optional[operand.field]; e.Op == token.AND && optional {
			f.assumeChecked(operand.place) // whoever gets the address can set the pointer
		}
		return value{place: place{path: operand.path, custom: operand.custom}}
	case *ast.BinaryExpr:
		return f.comparison(e)
	case *ast.SelectorExpr:
		operand := f.evaluate(e.X)
		return value{place: f.selection(e, operand.place), yes: operand.yes, no: operand.no}
	case *ast.CallExpr:
		return f.call(e)
	case *ast.CompositeLit:
		for _, element := range e.Elts {
			f.evaluate(element)
		}
	case *ast.FuncLit:
		inner := &frame{tracer: f.tracer, variables: f.variables, now: f.now}
		inner.statement(e.Body)
		f.now = f.now.and(either(inner.exit, inner.now))
	}
	return value{}
}

// selection returns the place of a field, or of the receiver of a method.
func (f *frame) selection(e *ast.SelectorExpr, at place) place {
	selected := f.TypesInfo.Selections[e]
	if selected == nil || at.path == "" {
		return place{}
	}
	if kind, isKind := f.kindOf(selected.Recv()); isKind && kind.Custom {
		at.custom = true
	}
	if method, ok := selected.Obj().(*types.Func); ok {
		// A method with a pointer receiver may cope with nil.
		if _, takesPointer := method.Signature().Recv().Type().(*types.Pointer); !takesPointer || len(selected.Index()) > 1 {
			f.dereference(e.X, at)
		}
		if method.Pkg() != nil && strings.HasPrefix(method.Pkg().Path(), "k8s.io/apimachinery/") && len(selected.Index()) > 1 {
			return place{} // an accessor of the embedded metadata
		}
		return at
	}
	f.dereference(e.X, at)
	return place{path: at.path + "." + e.Sel.Name, custom: at.custom, field: selected.Obj()}
}

func (f *frame) call(call *ast.CallExpr) value {
	receiver := f.evaluate(call.Fun)
	args := make([]value, len(call.Args))
	for i, arg := range call.Args {
		args[i] = f.evaluate(arg)
	}
	name := ""
	if function := f.callee(call); function != nil {
		name = function.Name()
	}
	switch helper := f.local(call); {
	case f.isBuiltin(call, "panic") || f.calls(call, "os", "Exit") || strings.HasPrefix(name, "Fatal"):
		f.now = nil
	case len(args) == 1 && (f.isBuiltin(call, "len") || f.TypesInfo.Types[call.Fun].IsType()):
		return args[0]
	case f.isBuiltin(call, "append"):
		// An empty list has had nothing appended, so what its parts say when they are empty holds.
		joined := value{yes: known{}, no: known{}}
		for _, arg := range args {
			joined.no = joined.no.and(arg.no)
		}
		return joined
	case name == "DeepCopy" || name == "ToAggregate":
		return receiver
	case !slices.ContainsFunc(append(args, receiver), func(v value) bool { return v.path != "" }):
	case helper != nil && !f.active[helper] && f.budget > 0:
		result, after := f.follow(helper, receiver, args, f.now)
		f.now = after
		return result
	default:
		f.assumeChecked(receiver.place)
		if signature, ok := f.typeOf(call.Fun).Underlying().(*types.Signature); ok && !f.TypesInfo.Types[call.Fun].IsBuiltin() {
			for i, arg := range args {
				if !printsOnly(signature, i) {
					f.assumeChecked(arg.place)
				}
			}
		}
	}
	return value{}
}

// printsOnly reports whether a function takes an argument as any value, as loggers and field errors do.
func printsOnly(signature *types.Signature, index int) bool {
	params := signature.Params()
	if params.Len() == 0 {
		return false
	}
	t := params.At(min(index, params.Len()-1)).Type()
	if rest, ok := t.(*types.Slice); ok && signature.Variadic() && index >= params.Len()-1 {
		t = rest.Elem()
	}
	// A function that answers yes or no, such as reflect.DeepEqual, may be the nil check.
	decides := signature.Results().Len() == 1 && signature.Results().At(0).Type() == types.Typ[types.Bool]
	anything, ok := t.Underlying().(*types.Interface)
	return ok && anything.Empty() && !decides
}

// condition returns what is known if an expression is true, and if it is false.
func (f *frame) condition(e ast.Expr) (yes, no known) {
	if fixed := f.TypesInfo.Types[e].Value; fixed != nil {
		if fixed.String() == "true" {
			return f.now, nil
		}
		return nil, f.now
	}
	v := f.evaluate(e)
	return f.now.and(v.yes), f.now.and(v.no)
}

// comparison evaluates a binary expression.
func (f *frame) comparison(e *ast.BinaryExpr) value {
	if e.Op == token.LAND || e.Op == token.LOR {
		before := f.now
		yes, no := f.condition(e.X)
		f.now = yes
		if e.Op == token.LOR {
			f.now = no
		}
		alsoYes, alsoNo := f.condition(e.Y)
		f.now = before.and(either(yes, no))
		if e.Op == token.LOR {
			return value{yes: either(yes, alsoYes), no: alsoNo}
		}
		return value{yes: alsoYes, no: either(no, alsoNo)}
	}
	left, right := f.evaluate(e.X), f.evaluate(e.Y)
	isEmpty := func(e ast.Expr) bool { return f.isNil(e) || types.ExprString(e) == "0" }
	if isEmpty(e.X) {
		left = right
	} else if !isEmpty(e.Y) {
		return value{}
	}
	tested := value{yes: left.yes, no: left.no}
	if left.path != "" && (f.isNil(e.X) || f.isNil(e.Y)) {
		f.nilTests[e] = left.path
		tested.yes, tested.no = known{left.path: true}.and(f.related[left.path]), maps.Clone(f.related[left.path])
		delete(tested.no, left.path)
	}
	if e.Op == token.EQL {
		tested.yes, tested.no = tested.no, tested.yes
	}
	return tested
}
