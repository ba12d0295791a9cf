package controllers

import (
	"fmt"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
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
			"The rule looks at each main package with all that it imports, and reports nothing if any of that code may add the kind's package to a scheme.",
		Bad: fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "\t_ = corev1.AddToScheme(scheme)\n"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, pkg := range p.Code.CheckedPackages() {
				if pkg.Name == "main" {
					checkManagerScheme(p, pkg)
				}
			}
		}),
	}
}

func checkManagerScheme(p *rules.CodePass, main *load.Package) {
	imported := p.Code.ImportClosure(main.Types)
	if slices.ContainsFunc(p.Code.Packages, func(pkg *load.Package) bool { return imported[pkg.PkgPath] && p.Code.Flow.Failures[pkg] != nil }) {
		return
	}
	linked := lists.Filter(p.Code.Flow.Functions, func(f *ssa.Function) bool { return imported[f.Pkg.Pkg.Path()] })
	entries := lists.Filter(linked, func(f *ssa.Function) bool { return f.Pkg.Pkg == main.Types })
	var managers, uses []ssa.CallInstruction
	for _, function := range p.Code.Flow.Reachable(entries) {
		for call := range flow.Instructions[ssa.CallInstruction](function) {
			switch {
			case operator.MakesManager(call):
				managers = append(managers, call)
			case objectNeededInScheme(call) != nil:
				uses = append(uses, call)
			}
		}
	}
	if len(managers) == 0 {
		return
	}
	// With several managers, it is not known which one runs a controller, so a kind is reported only if no scheme has it.
	manager, isOnly := managers[0], len(managers) == 1
	added, hint := packagesAddedToScheme(p.Code, linked), "call that package's AddToScheme with the scheme in the manager's options, before the controllers are set up"
	if isOnly && lacksScheme(p.Code.Flow, manager) && !slices.ContainsFunc(linked, usesDefaultScheme) {
		added, hint = map[string]bool{}, "set Scheme in the manager's options, to a scheme that includes this package; without one, the manager knows only the built-in kinds"
	}
	for _, use := range uses {
		// Only an argument of a concrete type counts. A helper that takes any object may get its kinds from other
		// programs.
		kind := p.Code.KindOf(flow.Concrete(objectNeededInScheme(use)).Type())
		if kind == nil || added[kind.Pkg().Path()] {
			continue
		}
		// A manager that is given no scheme uses client-go's, which has the built-in kinds.
		if flow.IsInOrBelow(kind.Pkg(), "k8s.io/api") && (!isOnly || !usesFreshScheme(p.Code.Flow, manager)) {
			continue
		}
		added[kind.Pkg().Path()] = true
		p.Report(p.Code.CallSpan(manager), rules.Finding{
			Message: fmt.Sprintf(`%s is never added to this manager's scheme, so it fails to start: "no kind is registered for the type %s.%s"`,
				kind.Pkg().Path(), kind.Pkg().Name(), kind.Name()),
			Hint: hint, Related: p.Code.RelatedAt(p.Code.CallSpan(use), kind.Name()+" is needed here"),
		})
	}
}

func objectNeededInScheme(call ssa.CallInstruction) ssa.Value {
	if object := operator.WatchedObject(call); object != nil {
		return object
	}
	return operator.WebhookObject(call)
}

// lacksScheme reports whether the options passed to NewManager are a struct literal that does not set Scheme.
func lacksScheme(code *flow.Program, manager ssa.CallInstruction) bool {
	argument := flow.Arguments(manager)[1]
	options, ok := flow.LoadedFrom(argument).(*ssa.Alloc)
	return isZeroConstant(argument) || ok && options.Comment == "complit" && flow.FieldStores(options, "Scheme") == nil && code.Stores(options) == nil
}

// usesDefaultScheme reports whether function refers to client-go's global Scheme, and so may add kinds to it. A manager
// whose options set no scheme uses that one.
func usesDefaultScheme(function *ssa.Function) bool {
	for load := range flow.Instructions[*ssa.UnOp](function) {
		if global, ok := load.X.(*ssa.Global); ok && global.Name() == "Scheme" && flow.IsInOrBelow(global.Pkg.Pkg, "k8s.io/client-go") {
			return true
		}
	}
	return false
}

func usesFreshScheme(code *flow.Program, manager ssa.CallInstruction) bool {
	options, ok := flow.LoadedFrom(flow.Arguments(manager)[1]).(*ssa.Alloc)
	if !ok {
		return false
	}
	stores := flow.FieldStores(options, "Scheme")
	return len(stores) == 1 && !slices.ContainsFunc(code.Sources(stores[0].Val, nil), func(s flow.Source) bool {
		call, ok := s.Value.(*ssa.Call)
		return !ok || !flow.IsCallTo(call, runtimePackage, "NewScheme")
	})
}

// packagesAddedToScheme returns the import paths of the packages whose kinds any of functions may add to a scheme.
func packagesAddedToScheme(m *operator.Model, functions []*ssa.Function) map[string]bool {
	added, analyzed, named := map[string]bool{}, map[*types.Package]bool{}, map[*types.Package]bool{}
	for _, function := range functions {
		home := function.Pkg.Pkg
		analyzed[home] = true
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			for _, source := range referencedSchemePackages(instruction) {
				// A reference from the same package does not count: defining AddToScheme does not mean that anything
				// calls it.
				named[source] = named[source] || source != home
			}
			if call, ok := instruction.(ssa.CallInstruction); ok {
				for _, kind := range kindsRegisteredBy(m, call) {
					added[kind.Pkg().Path()] = added[kind.Pkg().Path()] || kind.Pkg() != home
				}
				added[home.Path()] = added[home.Path()] || usesGlobalScheme(call)
			}
		}
	}
	for source, isNamed := range named {
		added[source.Path()] = added[source.Path()] || isNamed
		if isNamed && !analyzed[source] { // its code is not analyzed, so it may add any kind that it imports
			maps.Copy(added, m.ImportClosure(source))
		}
	}
	return added
}

// referencedSchemePackages returns the packages that declare the scheme-related variables and functions, such as AddToScheme, that
// instruction refers to. apimachinery's runtime package and controller-runtime are left out.
func referencedSchemePackages(instruction ssa.Instruction) (sources []*types.Package) {
	for _, operand := range instruction.Operands(nil) {
		var object types.Object
		switch named := (*operand).(type) {
		case *ssa.Global:
			object = named.Object()
		case *ssa.Function:
			object = named.Object()
		}
		if object != nil && isSchemeRelated(object.Type()) && !flow.IsInOrBelow(object.Pkg(), runtimePackage) && !flow.IsInOrBelow(object.Pkg(), operator.Runtime) {
			sources = append(sources, object.Pkg())
		}
	}
	return sources
}

// isSchemeRelated reports whether t is a runtime.Scheme, a scheme builder, or a function that takes or returns a scheme.
func isSchemeRelated(t types.Type) bool {
	isScheme := func(v *types.Var) bool { return api.IsNamed(api.Deref(v.Type()), runtimePackage, "Scheme") }
	if function, ok := t.Underlying().(*types.Signature); ok {
		return slices.ContainsFunc(slices.Collect(function.Params().Variables()), isScheme) || slices.ContainsFunc(slices.Collect(function.Results().Variables()), isScheme)
	}
	t = api.Deref(t)
	return api.IsNamed(t, runtimePackage, "Scheme") || api.IsNamed(t, runtimePackage, "SchemeBuilder") || api.IsNamed(t, operator.Runtime+"/pkg/scheme", "Builder")
}

// kindsRegisteredBy returns the kinds that call passes to AddKnownTypes, AddKnownTypeWithName or a scheme builder's Register.
func kindsRegisteredBy(m *operator.Model, call ssa.CallInstruction) (kinds []*operator.Kind) {
	if !flow.IsCallTo(call, runtimePackage, "AddKnownTypes", "AddKnownTypeWithName") && !flow.IsCallTo(call, operator.Runtime+"/pkg/scheme", "Register") {
		return nil
	}
	for _, argument := range flow.Arguments(call) {
		kinds = append(kinds, m.PossibleKinds(argument)...)
		for _, item := range m.Flow.ItemStores(argument) {
			kinds = append(kinds, m.PossibleKinds(item.Val)...)
		}
	}
	return kinds
}

// usesGlobalScheme reports whether call is passed a scheme in a package-level variable, as in AddToScheme(scheme.Scheme).
func usesGlobalScheme(call ssa.CallInstruction) bool {
	return slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool {
		_, isGlobal := flow.LoadedFrom(v).(*ssa.Global)
		return isGlobal && api.IsNamed(api.Deref(v.Type()), runtimePackage, "Scheme")
	})
}
