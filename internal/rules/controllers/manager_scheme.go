package controllers

import (
	"fmt"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

const runtimePackage = "k8s.io/apimachinery/pkg/runtime"

func managerScheme() rules.Rule {
	const example = "-- cmd/main.go --\npackage main\n\nfunc main() {\n\tscheme := runtime.NewScheme()\n%s" +
		"\tmgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Scheme: scheme})\n\t_ = ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(nil)\n}"
	return rules.Rule{
		Name: "manager-scheme", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A controller or webhook is set up for a kind that is never added to the manager's scheme.",
		Details: "The manager then fails as it starts, with \"no kind is registered for the type\". Tests seldom notice, since they fill a scheme of their own. " +
			"The rule looks at each main package with all that it imports, and is silent at any sign that the kind's package is added to any scheme there.",
		Bad: fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "\t_ = corev1.AddToScheme(scheme)\n"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, pkg := range p.Code.Checked() {
				if pkg.Name == "main" {
					checkProgram(p, pkg)
				}
			}
		}),
	}
}

func checkProgram(p *rules.CodePass, main *load.Package) {
	imported := p.Code.ImportClosure(main.Types)
	if slices.ContainsFunc(p.Code.Packages, func(pkg *load.Package) bool { return imported[pkg.PkgPath] && p.Code.Flow.Failures[pkg] != nil }) {
		return
	}
	linked := slices.DeleteFunc(slices.Clone(p.Code.Flow.Functions), func(f *ssa.Function) bool { return !imported[f.Pkg.Pkg.Path()] })
	entries := slices.DeleteFunc(slices.Clone(linked), func(f *ssa.Function) bool { return f.Pkg.Pkg != main.Types })
	var managers, uses []ssa.CallInstruction
	for _, function := range p.Code.Flow.Reachable(entries) {
		for call := range flow.Instructions[ssa.CallInstruction](function) {
			switch {
			case operator.MakesManager(call):
				managers = append(managers, call)
			case neededInScheme(call) != nil:
				uses = append(uses, call)
			}
		}
	}
	if len(managers) == 0 {
		return
	}
	// Of several, it is not known which one runs a controller, so a kind must be missing from all schemes.
	manager, isOnly := managers[0], len(managers) == 1
	added, hint := addedPackages(p.Code, linked), "call that package's AddToScheme with the scheme in the manager's options, before the controllers are set up"
	if isOnly && lacksScheme(p.Code.Flow, manager) && !slices.ContainsFunc(linked, namesDefaultScheme) {
		added, hint = map[string]bool{}, "set Scheme in the manager's options, to a scheme that has it; without one, the manager knows only the built-in kinds"
	}
	for _, use := range uses {
		// The callers of a helper that takes any object may be other programs.
		kind := p.Code.KindOf(flow.Concrete(neededInScheme(use)).Type())
		if kind == nil || added[kind.Pkg().Path()] {
			continue
		}
		// A manager that is given no scheme has client-go's.
		if flow.Below(kind.Pkg(), "k8s.io/api") && (!isOnly || !hasNewScheme(p.Code.Flow, manager)) {
			continue
		}
		added[kind.Pkg().Path()] = true
		p.Report(p.Code.CallSpan(manager), rules.Finding{
			Message: fmt.Sprintf(`%s is never added to this manager's scheme, so it fails to start: "no kind is registered for the type %s.%s"`,
				kind.Pkg().Path(), kind.Pkg().Name(), kind.Name()),
			Hint: hint, Related: p.Code.See(p.Code.CallSpan(use), kind.Name()+" is needed here"),
		})
	}
}

func neededInScheme(call ssa.CallInstruction) ssa.Value {
	if object := operator.Watched(call); object != nil {
		return object
	}
	return operator.WebhookObject(call)
}

// lacksScheme reports whether a manager's options are a literal that sets none.
func lacksScheme(code *flow.Program, manager ssa.CallInstruction) bool {
	argument := flow.Arguments(manager)[1]
	options, ok := flow.Loaded(argument).(*ssa.Alloc)
	return isZero(argument) || ok && options.Comment == "complit" && flow.FieldStores(options, "Scheme") == nil && code.Stores(options) == nil
}

// namesDefaultScheme reports whether a function may add to client-go's scheme, which such a manager uses.
func namesDefaultScheme(function *ssa.Function) bool {
	for load := range flow.Instructions[*ssa.UnOp](function) {
		if global, ok := load.X.(*ssa.Global); ok && global.Name() == "Scheme" && flow.Below(global.Pkg.Pkg, "k8s.io/client-go") {
			return true
		}
	}
	return false
}

func hasNewScheme(code *flow.Program, manager ssa.CallInstruction) bool {
	options, ok := flow.Loaded(flow.Arguments(manager)[1]).(*ssa.Alloc)
	if !ok {
		return false
	}
	stores := flow.FieldStores(options, "Scheme")
	return len(stores) == 1 && !slices.ContainsFunc(code.Sources(stores[0].Val, nil), func(s flow.Source) bool {
		call, ok := s.Value.(*ssa.Call)
		return !ok || !flow.Calls(call, runtimePackage, "NewScheme")
	})
}

// addedPackages returns the import paths of the packages whose kinds some functions may add to a scheme.
func addedPackages(m *operator.Model, functions []*ssa.Function) map[string]bool {
	added, inSight, named := map[string]bool{}, map[*types.Package]bool{}, map[*types.Package]bool{}
	for _, function := range functions {
		home := function.Pkg.Pkg
		inSight[home] = true
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			for _, source := range schemeSources(instruction) {
				// That a package builds its own AddToScheme does not mean that anything calls it.
				named[source] = named[source] || source != home
			}
			if call, ok := instruction.(ssa.CallInstruction); ok {
				for _, kind := range addedDirectly(m, call) {
					added[kind.Pkg().Path()] = added[kind.Pkg().Path()] || kind.Pkg() != home
				}
				added[home.Path()] = added[home.Path()] || usesGlobalScheme(call)
			}
		}
	}
	for source, isNamed := range named {
		added[source.Path()] = added[source.Path()] || isNamed
		if isNamed && !inSight[source] { // it may bring any kind that it imports
			maps.Copy(added, m.ImportClosure(source))
		}
	}
	return added
}

// schemeSources returns the packages of the schemes, and of what fills one, that an instruction names.
func schemeSources(instruction ssa.Instruction) (sources []*types.Package) {
	for _, operand := range instruction.Operands(nil) {
		var object types.Object
		switch named := (*operand).(type) {
		case *ssa.Global:
			object = named.Object()
		case *ssa.Function:
			object = named.Object()
		}
		if object != nil && concernsSchemes(object.Type()) && !flow.Below(object.Pkg(), runtimePackage) && !flow.Below(object.Pkg(), operator.Runtime) {
			sources = append(sources, object.Pkg())
		}
	}
	return sources
}

// concernsSchemes reports whether a type is a scheme, a builder of one, or a function that fills or returns one.
func concernsSchemes(t types.Type) bool {
	isScheme := func(v *types.Var) bool { return api.IsNamed(api.Deref(v.Type()), runtimePackage, "Scheme") }
	if function, ok := t.Underlying().(*types.Signature); ok {
		return slices.ContainsFunc(slices.Collect(function.Params().Variables()), isScheme) || slices.ContainsFunc(slices.Collect(function.Results().Variables()), isScheme)
	}
	t = api.Deref(t)
	return api.IsNamed(t, runtimePackage, "Scheme") || api.IsNamed(t, runtimePackage, "SchemeBuilder") || api.IsNamed(t, operator.Runtime+"/pkg/scheme", "Builder")
}

// addedDirectly returns the kinds that a call hands to a scheme or a builder.
func addedDirectly(m *operator.Model, call ssa.CallInstruction) (kinds []*operator.Kind) {
	if !flow.Calls(call, runtimePackage, "AddKnownTypes", "AddKnownTypeWithName") && !flow.Calls(call, operator.Runtime+"/pkg/scheme", "Register") {
		return nil
	}
	for _, argument := range flow.Arguments(call) {
		kinds = append(kinds, m.KindsIn(argument)...)
		for _, item := range m.Flow.Items(argument) {
			kinds = append(kinds, m.KindsIn(item.Val)...)
		}
	}
	return kinds
}

// usesGlobalScheme reports whether a call is given a package's scheme, as where an API adds itself to client-go's.
func usesGlobalScheme(call ssa.CallInstruction) bool {
	return slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool {
		_, isGlobal := flow.Loaded(v).(*ssa.Global)
		return isGlobal && api.IsNamed(api.Deref(v.Type()), runtimePackage, "Scheme")
	})
}
