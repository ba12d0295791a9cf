package inclusion

import (
	"slices"
	"strconv"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// This file evaluates CEL's macros over lists, such as self.all(x, x > 0).

func isMacro(call ast.CallExpr) bool {
	names := []string{
		operators.All, operators.Exists, operators.ExistsOne, operators.Filter, operators.Map,
		"existsOne", "optMap", "optFlatMap", "sortBy", "transformList", "transformMap", "transformMapEntry", "bind",
	}
	return call.IsMemberFunction() && len(call.Args()) >= 2 && slices.Contains(names, call.FunctionName())
}

// itemFact says that a predicate is true for every item of a list.
type itemFact struct {
	scope     evaluation
	variable  string
	predicate ast.Expr
}

func (e evaluation) evaluateMacro(x ast.Expr) value {
	call := x.AsCall()
	list, name := e.evaluate(call.Target()), call.FunctionName()
	if list.fails {
		return list
	}
	unknown := value{text: e.print(x), mayFail: true}
	if list.at != nil && e.hasOtherFieldsOrDefaults(list.at) {
		unknown.text += strconv.Itoa(int(e.under))
	}
	if len(call.Args()) != 2 || list.isOptional || !slices.Contains([]string{operators.All, operators.Exists, operators.ExistsOne, operators.Filter}, name) {
		return unknown
	}
	fact := itemFact{e, call.Args()[0].AsIdent(), call.Args()[1]}
	if items, isKnown := list.constant.([]any); isKnown {
		return fact.applyMacro(name, items)
	}
	if list.at == nil || list.at.schemas[e.under] == nil || list.at.schemas[e.under].Type != "array" {
		return unknown
	}
	if name == operators.All && e.under == oldSchema {
		// It is not the macro's text that helps to prove a new rule, but what it says about each item.
		result := e.truthOf(unknown)
		if result == isTrue {
			e.aboutItems[list.text] = append(slices.Clip(e.aboutItems[list.text]), fact)
		}
		return result.value()
	}
	switch {
	case name == operators.All && fact.isAlways(isTrue, list):
		return constant(true)
	case name != operators.All && fact.isAlways(isFalse, list):
		return fact.applyMacro(name, []any{})
	}
	return unknown
}

// isAlways reports whether the predicate has the same result for any item of a list.
func (f itemFact) isAlways(result truth, list value) bool {
	s, at := f.scope.nested(), list.at.child(schemapath.Step{Edge: schemapath.Items})
	// Two macros may loop over the same list, one inside the other, so the name has to tell their items apart.
	at.name, at.parent = list.text+" item "+f.variable+strconv.Itoa(f.scope.depth), nil
	item := unknownAt(at)
	if schema := at.schemas[oldSchema]; schema == nil || schema.Nullable || schemapath.KeepsUnknown(list.at.schemas[oldSchema]) {
		return false
	}
	truthOf := func(fact itemFact) truth {
		e := fact.scope.withVariable(fact.variable, item)
		e.search = s
		return e.truthOf(e.evaluate(fact.predicate))
	}
	return s.holdsAlways(func() bool {
		return truthOf(f) == result || slices.ContainsFunc(s.aboutItems[list.text], func(known itemFact) bool { return truthOf(known) != isTrue })
	})
}

// applyMacro evaluates a macro on a list whose items are known.
func (f itemFact) applyMacro(name string, items []any) value {
	matching, hasFailed := []any{}, false
	for _, item := range items {
		e := f.scope.withVariable(f.variable, constant(item))
		switch e.truthOf(e.evaluate(f.predicate)) {
		case isTrue:
			matching = append(matching, item)
		case isError:
			hasFailed = true
		case isFalse:
			if name == operators.All {
				return constant(false)
			}
		}
	}
	switch {
	case name == operators.Exists && len(matching) > 0:
		return constant(true)
	case hasFailed:
		return value{fails: true}
	case name == operators.Filter:
		return constant(matching)
	case name == operators.ExistsOne:
		return constant(len(matching) == 1)
	}
	return constant(name == operators.All)
}
