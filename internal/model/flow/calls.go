package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// Callee returns the function that a call runs, or nil if that is unknown or not in p.Functions. The parameters of the
// result correspond one to one to call.Common().Args.
func (p *Program) Callee(call ssa.CallInstruction) *ssa.Function {
	if call.Common().IsInvoke() {
		return nil
	}
	function := p.FunctionOf(call.Common().Value)
	if function == nil || len(function.Params) != len(call.Common().Args) { // a method value has a bound receiver, which is not in Args
		return nil
	}
	return function
}

// Callers returns the calls whose Callee is the function.
func (p *Program) Callers(function *ssa.Function) []ssa.CallInstruction { return p.callers[function] }

// MayBeInvoked reports whether the code calls a method of the same name through an interface.
func (p *Program) MayBeInvoked(method *ssa.Function) bool { return p.invokes[method.Name()] != nil }

// FunctionOf returns the member of p.Functions that a function value or closure refers to, or nil.
func (p *Program) FunctionOf(v ssa.Value) *ssa.Function {
	place := p.AccessPathOf(v)
	if place.Steps != nil {
		return nil
	}
	switch root := place.Root.(type) {
	case *ssa.Function:
		return p.sourceFunction(root)
	case *ssa.MakeClosure:
		return p.sourceFunction(root.Fn.(*ssa.Function))
	}
	return nil
}

// CalledObject returns the function, method or package variable that a call names, or nil.
func CalledObject(call ssa.CallInstruction) types.Object {
	common := call.Common()
	if common.IsInvoke() {
		return common.Method
	}
	if function := common.StaticCallee(); function != nil {
		return function.Object()
	}
	if global, ok := LoadedFrom(common.Value).(*ssa.Global); ok {
		return global.Object()
	}
	return nil
}

// IsCallTo reports whether the CalledObject of a call is declared in the package with the import path, or in a package
// below that path. If names are given, the object must also have one of them.
func IsCallTo(call ssa.CallInstruction, path string, names ...string) bool {
	target := CalledObject(call)
	return target != nil && IsInOrBelow(target.Pkg(), path) && (names == nil || slices.Contains(names, target.Name()))
}

// IsInOrBelow reports whether a package has the given import path, or a path below it. The package may be nil.
func IsInOrBelow(pkg *types.Package, path string) bool {
	if pkg == nil {
		return false
	}
	// The rules ask this about every call, so it builds no strings.
	rest, hasPrefix := strings.CutPrefix(pkg.Path(), path)
	return hasPrefix && (rest == "" || rest[0] == '/')
}

// CalledName returns the name of the function or method that is called, such as Update or len, or "" if there is no
// CalledObject.
func CalledName(call ssa.CallInstruction) string {
	if builtin, ok := call.Common().Value.(*ssa.Builtin); ok {
		return builtin.Name()
	}
	if target := CalledObject(call); target != nil {
		return target.Name()
	}
	return ""
}

// AsBuiltinCall returns v as a call if v is a call of the named built-in function, such as append. Otherwise it returns nil.
func AsBuiltinCall(v ssa.Value, name string) *ssa.Call {
	if call, ok := v.(*ssa.Call); ok {
		if builtin, ok := call.Call.Value.(*ssa.Builtin); ok && builtin.Name() == name {
			return call
		}
	}
	return nil
}

// Receiver returns the value whose method is called, or nil.
func Receiver(call ssa.CallInstruction) ssa.Value {
	switch common := call.Common(); {
	case common.IsInvoke():
		return common.Value
	case common.Signature().Recv() != nil:
		return common.Args[0]
	}
	return nil
}

// Arguments returns the arguments of a call, without the receiver.
func Arguments(call ssa.CallInstruction) []ssa.Value {
	common := call.Common()
	if !common.IsInvoke() && common.Signature().Recv() != nil {
		return common.Args[1:]
	}
	return common.Args
}

// ArgumentFor returns what a static call passes for a parameter of the function that it calls. The parameter may be the receiver.
func ArgumentFor(call ssa.CallInstruction, parameter *ssa.Parameter) ssa.Value {
	return call.Common().Args[slices.Index(parameter.Parent().Params, parameter)]
}

// LoadedFrom returns the address p if v is the load *p, and otherwise nil.
func LoadedFrom(v ssa.Value) ssa.Value {
	if load, ok := v.(*ssa.UnOp); ok && load.Op == token.MUL {
		return load.X
	}
	return nil
}

// IsNil reports whether a value is the constant nil.
func IsNil(v ssa.Value) bool {
	fixed, ok := v.(*ssa.Const)
	return ok && fixed.IsNil()
}

// IsTrue reports whether a value is the constant true.
func IsTrue(v ssa.Value) bool {
	fixed, ok := v.(*ssa.Const)
	return ok && fixed.Value != nil && fixed.Value.Kind() == constant.Bool && constant.BoolVal(fixed.Value)
}

// IsError reports whether a type is the interface error.
func IsError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

// MakesError reports whether a value is the result of errors.New, fmt.Errorf or their namesakes in github.com/pkg/errors.
func MakesError(v ssa.Value) bool {
	call, ok := v.(*ssa.Call)
	return ok && (IsCallTo(call, "fmt", "Errorf") || IsCallTo(call, "errors", "New") || IsCallTo(call, "github.com/pkg/errors", "New", "Errorf"))
}

// Precedes reports whether every path to an instruction passes through another one of the same function first.
func Precedes(first, second ssa.Instruction) bool {
	if block := first.Block(); block == second.Block() {
		return slices.Index(block.Instrs, first) < slices.Index(block.Instrs, second)
	}
	return first.Parent() == second.Parent() && first.Block().Dominates(second.Block())
}

// IndirectArguments returns the arguments that calls through interfaces and function values may pass for a parameter. A call
// through an interface counts if the method's name, the number of arguments and the type of this argument all match. A call of
// a function value counts if it has the same signature.
func (p *Program) IndirectArguments(parameter *ssa.Parameter) (arguments []ssa.Value) {
	function := parameter.Parent()
	index := slices.Index(function.Params, parameter)
	if function.Signature.Recv() == nil {
		for _, call := range p.valueCalls {
			if types.Identical(call.Common().Signature(), function.Signature) {
				arguments = append(arguments, call.Common().Args[index])
			}
		}
		return arguments
	}
	for _, call := range p.invokes[function.Name()] {
		if passed := call.Common().Args; index > 0 && len(passed) == len(function.Params)-1 && types.Identical(passed[index-1].Type(), parameter.Type()) {
			arguments = append(arguments, passed[index-1])
		}
	}
	return arguments
}
