// Package flow is the author's code in SSA form: who calls what, and where a value comes from.
package flow

import (
	"fmt"
	"go/ast"
	"go/types"
	"iter"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
)

// Program is the functions of the author's packages that compile. It never changes.
type Program struct {
	// Functions holds those written by hand, in source order, each followed by its function literals.
	Functions []*ssa.Function
	// Failures says why a package has none.
	Failures map[*load.Package]error

	ssa     *ssa.Program
	inSight map[*ssa.Function]bool
	callers map[*ssa.Function][]ssa.CallInstruction
	// invokes holds the calls through interfaces, by the name of the method.
	invokes  map[string][]ssa.CallInstruction
	closures map[*ssa.Function]*ssa.MakeClosure
	stores   map[cell][]*ssa.Store
}

// Build converts the code.
func Build(code *load.Code) *Program {
	p := &Program{
		Failures: maps.Clone(code.Failures), inSight: map[*ssa.Function]bool{}, callers: map[*ssa.Function][]ssa.CallInstruction{},
		closures: map[*ssa.Function]*ssa.MakeClosure{}, stores: map[cell][]*ssa.Store{}, invokes: map[string][]ssa.CallInstruction{},
	}
	for done := false; !done; {
		done = p.convert(code)
	}
	for _, pkg := range code.Packages {
		if p.Failures[pkg] == nil {
			p.collect(pkg)
		}
	}
	for _, function := range p.Functions {
		for closure := range Instructions[*ssa.MakeClosure](function) {
			p.closures[closure.Fn.(*ssa.Function)] = closure
		}
	}
	for _, function := range p.Functions {
		p.index(function)
	}
	return p
}

// convert reports whether it got through. A package that uses the types of a broken one can pass the type check and
// still make go/ssa panic, after which the whole program is unusable.
func (p *Program) convert(code *load.Code) bool {
	p.ssa = ssa.NewProgram(code.Fset, ssa.BareInits)
	sound := slices.DeleteFunc(slices.Clone(code.Packages), func(pkg *load.Package) bool { return p.Failures[pkg] != nil })
	for _, pkg := range sound {
		p.ssa.CreatePackage(pkg.Types, pkg.Syntax, pkg.TypesInfo, false)
	}
	for _, pkg := range sound {
		for _, imported := range pkg.Types.Imports() {
			if p.ssa.Package(imported) == nil {
				p.ssa.CreatePackage(imported, nil, nil, false)
			}
		}
	}
	for _, pkg := range sound {
		err := task.Guard(func() error {
			p.ssa.Package(pkg.Types).Build()
			return nil
		})
		if err != nil {
			p.Failures[pkg] = fmt.Errorf("%w: it uses the types of a package that is broken", load.ErrTypes)
			return false
		}
	}
	return true
}

func (p *Program) collect(pkg *load.Package) {
	var add func(*ssa.Function)
	add = func(function *ssa.Function) {
		if function == nil || function.Blocks == nil {
			return
		}
		p.Functions, p.inSight[function] = append(p.Functions, function), true
		for _, literal := range function.AnonFuncs {
			add(literal)
		}
	}
	// The initializer would show the variables of a generated package, but not what its functions do with them.
	if !slices.ContainsFunc(pkg.Syntax, func(file *ast.File) bool { return !ast.IsGenerated(file) && len(file.Decls) > 0 }) {
		return
	}
	add(p.ssa.Package(pkg.Types).Func("init")) // which sets the package's variables
	for _, file := range slices.DeleteFunc(slices.Clone(pkg.Syntax), ast.IsGenerated) {
		for _, decl := range file.Decls {
			if declared, ok := decl.(*ast.FuncDecl); ok {
				object, _ := pkg.TypesInfo.Defs[declared.Name].(*types.Func)
				add(p.ssa.FuncValue(object))
			}
		}
	}
}

func (p *Program) index(function *ssa.Function) {
	for call := range Instructions[ssa.CallInstruction](function) {
		if callee := p.Callee(call); callee != nil {
			p.callers[callee] = append(p.callers[callee], call)
		} else if call.Common().IsInvoke() {
			p.invokes[Name(call)] = append(p.invokes[Name(call)], call)
		}
	}
	for store := range Instructions[*ssa.Store](function) {
		if c := p.cellAt(store.Addr); c != (cell{}) {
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
	return slices.DeleteFunc(slices.Clone(p.Functions), func(f *ssa.Function) bool {
		return f.Signature.Recv() == nil || !slices.Contains(names, f.Name())
	})
}

// Method returns a type's method, or nil if it has none in sight.
func (p *Program) Method(t types.Type, name string) *ssa.Function {
	object, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	method, _ := object.(*types.Func)
	return p.declared(method)
}

func (p *Program) declared(object *types.Func) *ssa.Function {
	if object == nil {
		return nil
	}
	if function := p.ssa.FuncValue(object.Origin()); p.inSight[function] {
		return function
	}
	return nil
}

// Reachable returns some functions and all that they may run, in source order. A type's methods count once a value of
// it is put in an interface.
func (p *Program) Reachable(entries []*ssa.Function) []*ssa.Function {
	return p.closure(entries, true)
}

// Called is Reachable without the calls through interfaces.
func (p *Program) Called(entries []*ssa.Function) []*ssa.Function {
	return p.closure(entries, false)
}

func (p *Program) closure(entries []*ssa.Function, throughInterfaces bool) []*ssa.Function {
	reached := map[*ssa.Function]bool{}
	var reach func(*ssa.Function)
	reach = func(function *ssa.Function) {
		if function == nil || reached[function] {
			return
		}
		reached[function] = true
		for instruction := range Instructions[ssa.Instruction](function) {
			for _, operand := range instruction.Operands(nil) {
				if named, ok := (*operand).(*ssa.Function); ok {
					reach(p.written(named))
				}
			}
			if boxed, ok := instruction.(*ssa.MakeInterface); ok && throughInterfaces && !IsAny(boxed.Type()) {
				for method := range p.ssa.MethodSets.MethodSet(boxed.X.Type()).Methods() {
					reach(p.declared(method.Obj().(*types.Func)))
				}
			}
		}
	}
	for _, entry := range entries {
		reach(entry)
	}
	return slices.DeleteFunc(slices.Clone(p.Functions), func(f *ssa.Function) bool { return !reached[f] })
}

// written returns the function in sight that another is, instantiates or wraps, or nil.
func (p *Program) written(function *ssa.Function) *ssa.Function {
	if p.inSight[function] {
		return function
	}
	object, _ := function.Object().(*types.Func)
	return p.declared(object)
}

// IsAny reports whether a type is the empty interface.
func IsAny(t types.Type) bool {
	anything, ok := t.Underlying().(*types.Interface)
	return ok && anything.Empty()
}
