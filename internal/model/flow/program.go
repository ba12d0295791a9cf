package flow

import (
	"fmt"
	"go/ast"
	"go/types"
	"iter"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
)

// Program holds the SSA form of the user's own packages that compile, with indexes of its calls and stores. It is
// immutable.
type Program struct {
	// Functions holds the functions that are not in generated files, in source order, each followed by its function
	// literals. The analyses of this package look inside these functions only.
	Functions []*ssa.Function
	// Failures holds the reason for each package that could not be converted to SSA, and so has no Functions.
	Failures map[*load.Package]error

	ssa         *ssa.Program
	inFunctions map[*ssa.Function]bool
	callers     map[*ssa.Function][]ssa.CallInstruction
	// invokes holds the calls through interfaces, by the name of the method.
	invokes map[string][]ssa.CallInstruction
	// valueCalls holds the calls of function values whose function is not known.
	valueCalls []ssa.CallInstruction
	// methodsUsedIndirectly holds the names of the methods that are taken as values, or that an interface is converted to another for.
	methodsUsedIndirectly map[string]bool
	closures              map[*ssa.Function]*ssa.MakeClosure
	stores                map[storeLocation][]*ssa.Store
}

// Build converts the code to SSA form and indexes it.
func Build(code *load.Code) *Program {
	p := &Program{
		Failures: maps.Clone(code.Failures), inFunctions: map[*ssa.Function]bool{}, callers: map[*ssa.Function][]ssa.CallInstruction{},
		closures: map[*ssa.Function]*ssa.MakeClosure{}, stores: map[storeLocation][]*ssa.Store{}, invokes: map[string][]ssa.CallInstruction{},
		methodsUsedIndirectly: map[string]bool{},
	}
	for done := false; !done; {
		done = p.tryBuildSSA(code)
	}
	for _, pkg := range code.Packages {
		if p.Failures[pkg] == nil {
			p.collectFunctions(pkg)
		}
	}
	for _, function := range p.Functions {
		for closure := range Instructions[*ssa.MakeClosure](function) {
			p.closures[closure.Fn.(*ssa.Function)] = closure
			if method := closure.Fn.(*ssa.Function).Object(); method != nil {
				p.methodsUsedIndirectly[method.Name()] = true
			}
		}
		for conversion := range Instructions[*ssa.ChangeInterface](function) {
			for method := range conversion.Type().Underlying().(*types.Interface).Methods() {
				p.methodsUsedIndirectly[method.Name()] = true
			}
		}
	}
	for _, function := range p.Functions {
		p.indexCallsAndStores(function)
	}
	return p
}

// tryBuildSSA builds the SSA form of the packages that have no failure, and reports whether it succeeded. A package that uses
// the types of a broken package can pass the type check and still make go/ssa panic, which leaves the whole ssa.Program
// unusable. tryBuildSSA then records a failure for that package, and the caller must try again.
func (p *Program) tryBuildSSA(code *load.Code) bool {
	p.ssa = ssa.NewProgram(code.Fset, ssa.BareInits)
	compiling := lists.Filter(code.Packages, func(pkg *load.Package) bool { return p.Failures[pkg] == nil })
	for _, pkg := range compiling {
		p.ssa.CreatePackage(pkg.Types, pkg.Syntax, pkg.TypesInfo, false)
	}
	for _, pkg := range compiling {
		for _, imported := range pkg.Types.Imports() {
			if p.ssa.Package(imported) == nil {
				p.ssa.CreatePackage(imported, nil, nil, false)
			}
		}
	}
	for _, pkg := range compiling {
		err := task.CatchPanic(func() error {
			p.ssa.Package(pkg.Types).Build()
			return nil
		})
		if err != nil {
			p.Failures[pkg] = fmt.Errorf("%w: it uses types from another package that does not compile", load.ErrTypes)
			return false
		}
	}
	return true
}

func (p *Program) collectFunctions(pkg *load.Package) {
	var add func(*ssa.Function)
	add = func(function *ssa.Function) {
		if function == nil || function.Blocks == nil {
			return
		}
		p.Functions, p.inFunctions[function] = append(p.Functions, function), true
		for _, literal := range function.AnonFuncs {
			add(literal)
		}
	}
	// Skip even the initializer of a package that is entirely generated. Including it would show how the package's
	// variables are set, but not how the generated functions use them.
	if !slices.ContainsFunc(pkg.Syntax, func(file *ast.File) bool { return !ast.IsGenerated(file) && len(file.Decls) > 0 }) {
		return
	}
	add(p.ssa.Package(pkg.Types).Func("init")) // the initializer of the package's variables
	for _, file := range lists.Filter(pkg.Syntax, func(file *ast.File) bool { return !ast.IsGenerated(file) }) {
		for _, decl := range file.Decls {
			if declared, ok := decl.(*ast.FuncDecl); ok {
				object, _ := pkg.TypesInfo.Defs[declared.Name].(*types.Func)
				add(p.ssa.FuncValue(object))
			}
		}
	}
}

func (p *Program) indexCallsAndStores(function *ssa.Function) {
	for call := range Instructions[ssa.CallInstruction](function) {
		if callee := p.Callee(call); callee != nil {
			p.callers[callee] = append(p.callers[callee], call)
		} else if call.Common().IsInvoke() {
			p.invokes[CalledName(call)] = append(p.invokes[CalledName(call)], call)
		} else if CalledName(call) == "" {
			p.valueCalls = append(p.valueCalls, call)
		}
	}
	for store := range Instructions[*ssa.Store](function) {
		if c := p.storeLocationAt(store.Addr); c != (storeLocation{}) {
			p.stores[c] = append(p.stores[c], store)
		}
	}
}

// Instructions yields a function's instructions of one type.
func Instructions[I ssa.Instruction](function *ssa.Function) iter.Seq[I] {
	return func(yield func(I) bool) {
		for _, block := range function.Blocks {
			for _, instruction := range block.Instrs {
				if typed, ok := instruction.(I); ok && !yield(typed) {
					return
				}
			}
		}
	}
}

// Methods returns the methods with one of the names.
func (p *Program) Methods(names ...string) []*ssa.Function {
	return lists.Filter(p.Functions, func(f *ssa.Function) bool {
		return f.Signature.Recv() != nil && slices.Contains(names, f.Name())
	})
}

// Method returns the method of a type with the given name, or nil if that method is not in p.Functions.
func (p *Program) Method(t types.Type, name string) *ssa.Function {
	object, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	method, _ := object.(*types.Func)
	return p.functionForObject(method)
}

func (p *Program) functionForObject(object *types.Func) *ssa.Function {
	if object == nil {
		return nil
	}
	if function := p.ssa.FuncValue(object.Origin()); p.inFunctions[function] {
		return function
	}
	return nil
}

// sourceFunction returns the member of p.Functions that a function stands for, or nil. That is the function itself, the
// generic function that it instantiates, or the method that it wraps.
func (p *Program) sourceFunction(function *ssa.Function) *ssa.Function {
	if p.inFunctions[function] {
		return function
	}
	object, _ := function.Object().(*types.Func)
	return p.functionForObject(object)
}

// IsAny reports whether a type is the empty interface.
func IsAny(t types.Type) bool {
	anything, ok := t.Underlying().(*types.Interface)
	return ok && anything.Empty()
}
