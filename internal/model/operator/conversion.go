package operator

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
)

// Conversion is a hand-written function that converts one version of a kind to another.
type Conversion struct {
	Function *ssa.Function
	From, To *Kind
	// Source is the parameter that holds the object to convert.
	Source *ssa.Parameter
	// IsOfSpoke means that the function is a ConvertTo or ConvertFrom, which the conversion webhook calls.
	IsOfSpoke bool
}

// Conversions returns the methods ConvertTo and ConvertFrom, and any other function that takes one version of a kind and
// writes to the spec of another, which it takes or returns.
func (m *Model) Conversions() []Conversion { return m.conversions() }

func (m *Model) findConversions() (all []Conversion) {
	for _, function := range m.Flow.Functions {
		if c, ok := m.spokeConversion(function); ok {
			all = append(all, c)
		} else if c, ok := m.plainConversion(function); ok && !m.IsTestHelper(function) {
			all = append(all, c)
		}
	}
	return all
}

// spokeConversion finds the hub from a type assertion on the method's argument, as in hub.(*v1.Widget). The method must assert
// exactly one version.
func (m *Model) spokeConversion(method *ssa.Function) (Conversion, bool) {
	if method.Signature.Recv() == nil || len(method.Params) != 2 || method.Name() != "ConvertTo" && method.Name() != "ConvertFrom" {
		return Conversion{}, false
	}
	var hubs []*Kind
	for assertion := range flow.Instructions[*ssa.TypeAssert](method) {
		if kind := m.KindOf(assertion.AssertedType); kind != nil && m.Flow.AccessPathOf(assertion.X).Root == ssa.Value(method.Params[1]) && !slices.Contains(hubs, kind) {
			hubs = append(hubs, kind)
		}
	}
	spoke := m.KindOf(method.Params[0].Type())
	switch {
	case spoke == nil || len(hubs) != 1:
		return Conversion{}, false
	case method.Name() == "ConvertFrom":
		return Conversion{method, hubs[0], spoke, method.Params[1], true}, true
	}
	return Conversion{method, spoke, hubs[0], method.Params[0], true}, true
}

func (m *Model) plainConversion(function *ssa.Function) (Conversion, bool) {
	variables := slices.Collect(function.Signature.Results().Variables())
	for _, parameter := range function.Params {
		if variable, ok := parameter.Object().(*types.Var); ok {
			variables = append(variables, variable)
		}
	}
	for _, source := range function.Params {
		from := m.KindOf(source.Type())
		if from == nil || !from.Custom || !from.HasGroup {
			continue
		}
		for _, variable := range variables {
			to := m.KindOf(variable.Type())
			if to != nil && to.SameKind(from) && to.Version != from.Version && m.writesSpec(function, to) && !m.writesSpec(function, from) {
				return Conversion{Function: function, From: from, To: to, Source: source}, true
			}
		}
	}
	return Conversion{}, false
}

func (m *Model) writesSpec(function *ssa.Function, kind *Kind) bool {
	for store := range flow.Instructions[*ssa.Store](function) {
		if slices.ContainsFunc(m.Flow.AccessPathOf(store.Addr).Steps, func(step flow.Step) bool { return m.KindOf(step.Struct) == kind && step.Field.Name() == "Spec" }) {
			return true
		}
	}
	return false
}
