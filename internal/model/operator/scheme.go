package operator

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

const runtimePackage = "k8s.io/apimachinery/pkg/runtime"

// Scheme says which runtime.Scheme a value may be. The zero value stands for an unknown scheme, which may be any of them.
type Scheme struct {
	// created holds calls of NewScheme.
	created []*ssa.Call
	// IsDefault stands for client-go's global scheme, which a manager or client uses if it is given none.
	IsDefault bool
}

func (s Scheme) isUnknown() bool { return s.created == nil && !s.IsDefault }

func (s Scheme) mayBe(other Scheme) bool {
	isShared := func(call *ssa.Call) bool { return slices.Contains(other.created, call) }
	return s.isUnknown() || other.isUnknown() || s.IsDefault && other.IsDefault || slices.ContainsFunc(s.created, isShared)
}

// SchemeOf returns the scheme that a value holds.
func (m *Model) SchemeOf(v ssa.Value) (s Scheme) {
	for _, source := range m.Flow.Sources(v, nil) {
		call, isCall := source.Value.(*ssa.Call)
		global, isGlobal := flow.LoadedFrom(source.Value).(*ssa.Global)
		switch {
		case isCall && flow.IsCallTo(call, runtimePackage, "NewScheme"):
			s.created = append(s.created, call)
		case isGlobal && global.Pkg.Pkg.Path() == defaultSchemePackage:
			s.IsDefault = true
		default:
			return Scheme{}
		}
	}
	return s
}

const defaultSchemePackage = "k8s.io/client-go/kubernetes/scheme"

// SchemeInOptions returns the scheme of the manager or client that a call creates.
func (m *Model) SchemeInOptions(maker ssa.CallInstruction) (joined Scheme) {
	values, isKnown := m.schemeFields(flow.Arguments(maker)[1], map[ssa.Value]bool{})
	if !isKnown {
		return Scheme{}
	}
	joined.IsDefault = values == nil
	for _, s := range lists.Map(values, m.SchemeOf) {
		if s.isUnknown() {
			return s
		}
		joined = Scheme{append(joined.created, s.created...), joined.IsDefault || s.IsDefault}
	}
	return joined
}

// schemeFields returns the values that the field Scheme of some options is given. It follows the options through variables
// and results. isKnown is false if other code may set the field.
func (m *Model) schemeFields(options ssa.Value, seen map[ssa.Value]bool) (values []ssa.Value, isKnown bool) {
	var earlier []ssa.Value
	variable, isVariable := flow.LoadedFrom(options).(*ssa.Alloc)
	switch _, isEmpty := options.(*ssa.Const); {
	case isEmpty || seen[options]:
	case isVariable && !slices.ContainsFunc(*variable.Referrers(), sharesVariable):
		values = lists.Map(flow.FieldStores(variable, "Scheme"), storedValue)
		earlier = lists.Map(m.Flow.Stores(variable), storedValue)
	case ProducingCall(options) != nil && m.Flow.Callee(ProducingCall(options)) != nil:
		sources := m.Flow.Sources(options, func(v ssa.Value) bool { return v != options })
		earlier = lists.Map(sources, func(s flow.Source) ssa.Value { return s.Value })
	default:
		return nil, false
	}
	seen[options] = true
	for _, v := range earlier {
		more, isKnown := m.schemeFields(v, seen)
		if !isKnown {
			return nil, false
		}
		values = append(values, more...)
	}
	return values, true
}

func storedValue(store *ssa.Store) ssa.Value { return store.Val }

// sharesVariable reports whether a use of a variable's address lets other code write to it.
func sharesVariable(use ssa.Instruction) bool {
	switch use := use.(type) {
	case *ssa.FieldAddr, *ssa.UnOp:
		return false
	case *ssa.Store:
		_, storesAddress := use.Val.(*ssa.Alloc)
		return storesAddress
	}
	return true
}

// SchemeContents records which packages some code may add to which schemes.
type SchemeContents struct {
	model *Model
	// added maps an import path to the schemes that its kinds may be added to.
	added map[string][]Scheme
}

// ReadSchemeContents finds what some functions add to schemes. Any mention of another package's AddToScheme, SchemeBuilder or the
// like counts. It counts for every scheme, unless it is a call that is given one.
func (m *Model) ReadSchemeContents(functions []*ssa.Function) SchemeContents {
	c := SchemeContents{m, map[string][]Scheme{}}
	analyzed := map[*types.Package]bool{}
	for _, function := range functions {
		analyzed[function.Pkg.Pkg] = true
	}
	for _, function := range functions {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			for _, source := range referencedSchemePackages(instruction) {
				// Defining AddToScheme does not mean that anything calls it, so a mention in the same package does not count.
				if source != function.Pkg.Pkg {
					c.addPackage(source, m.targetOf(instruction), analyzed[source])
				}
			}
			if call, ok := instruction.(ssa.CallInstruction); ok {
				c.addRegistered(call)
			}
		}
	}
	return c
}

func (c SchemeContents) addPackage(source *types.Package, target Scheme, isAnalyzed bool) {
	paths := map[string]bool{source.Path(): true}
	if !isAnalyzed { // it may add any kind that it imports
		paths = c.model.ImportClosure(source)
	}
	for path := range paths {
		c.added[path] = append(c.added[path], target)
	}
}

func (c SchemeContents) addRegistered(call ssa.CallInstruction) {
	home := call.Parent().Pkg.Pkg
	for _, kind := range c.model.kindsRegisteredBy(call) {
		if kind.Pkg() != nil && kind.Pkg() != home {
			c.addPackage(kind.Pkg(), c.model.targetOf(call), true)
		}
	}
	for _, argument := range call.Common().Args {
		// A package may add itself to a global scheme, as in AddToScheme(scheme.Scheme).
		if _, isGlobal := flow.LoadedFrom(argument).(*ssa.Global); isGlobal && isScheme(argument.Type()) {
			c.addPackage(home, c.model.SchemeOf(argument), true)
		}
	}
}

// MayHave reports whether a scheme may have a kind.
func (c SchemeContents) MayHave(s Scheme, kind *Kind) bool {
	return slices.ContainsFunc(c.added[kind.Pkg().Path()], s.mayBe) || s.mayBe(Scheme{IsDefault: true}) && c.mayBeInDefaultScheme(kind)
}

// mayBeInDefaultScheme reports whether a kind is built in, or is in a dependency that may add it to the default scheme as it is
// initialized.
func (c SchemeContents) mayBeInDefaultScheme(kind *Kind) bool {
	return flow.IsInOrBelow(kind.Pkg(), "k8s.io/api") || !c.model.IsOwn(kind.TypeName) && c.model.ImportClosure(kind.Pkg())[defaultSchemePackage]
}

// targetOf returns the scheme that is passed where an instruction calls something, or loads a variable only to call it.
func (m *Model) targetOf(instruction ssa.Instruction) Scheme {
	if load, ok := instruction.(*ssa.UnOp); ok && len(*load.Referrers()) == 1 {
		instruction = (*load.Referrers())[0]
	}
	if call, ok := instruction.(ssa.CallInstruction); ok {
		schemes := lists.Filter(call.Common().Args, func(v ssa.Value) bool { return isScheme(v.Type()) })
		if len(schemes) == 1 {
			return m.SchemeOf(schemes[0])
		}
	}
	return Scheme{}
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
		if object != nil && isSchemeRelated(object.Type()) && !flow.IsInOrBelow(object.Pkg(), runtimePackage) && !flow.IsInOrBelow(object.Pkg(), Runtime) {
			sources = append(sources, object.Pkg())
		}
	}
	return sources
}

func isScheme(t types.Type) bool { return api.IsNamed(api.Deref(t), runtimePackage, "Scheme") }

// isSchemeRelated reports whether t is a runtime.Scheme, a scheme builder, or a function that takes or returns a scheme.
func isSchemeRelated(t types.Type) bool {
	if function, ok := t.Underlying().(*types.Signature); ok {
		variables := slices.AppendSeq(slices.Collect(function.Params().Variables()), function.Results().Variables())
		return slices.ContainsFunc(variables, func(v *types.Var) bool { return isScheme(v.Type()) })
	}
	return isScheme(t) || api.IsNamed(api.Deref(t), runtimePackage, "SchemeBuilder") || api.IsNamed(api.Deref(t), Runtime+"/pkg/scheme", "Builder")
}

// kindsRegisteredBy returns the kinds that call passes to AddKnownTypes, AddKnownTypeWithName or a scheme builder's Register.
func (m *Model) kindsRegisteredBy(call ssa.CallInstruction) (kinds []*Kind) {
	if !flow.IsCallTo(call, runtimePackage, "AddKnownTypes", "AddKnownTypeWithName") && !flow.IsCallTo(call, Runtime+"/pkg/scheme", "Register") {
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
