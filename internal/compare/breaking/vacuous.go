package breaking

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// truth is the result of a CEL expression for all objects that were valid under the old schema: always true, always false,
// or unknown. An expression whose evaluation may give an error is unknown.
type truth int

const (
	unknown truth = iota
	alwaysTrue
	alwaysFalse
)

func (t truth) not() truth {
	switch t {
	case alwaysTrue:
		return alwaysFalse
	case alwaysFalse:
		return alwaysTrue
	}
	return unknown
}

// unknownUnless returns t if it equals the given truth value, and unknown otherwise. For example, list.all(x, p) is always true
// if p is. But if p is always false, the result is unknown, because the list may be empty.
func (t truth) unknownUnless(kept truth) truth {
	if t == kept {
		return t
	}
	return unknown
}

// valueSchemas is the old and the new schema of a CEL variable or field that is present in every old object.
type valueSchemas struct{ old, now *schemapath.Schema }

// celScope maps the names in a CEL rule, such as self, to their schemas.
type celScope map[string]valueSchemas

// isVacuous reports whether a new CEL rule accepts every object that was valid under the old schema, because it can only
// reject a new field or a new enum value. An example is "!has(self.newField) || self.size > 0". Most new features come
// with such rules.
func (p nodeClassifier) isVacuous(rule string) bool {
	reader, err := parser.NewParser(parser.EnableOptionalSyntax(true)) // without macros, has and all are plain calls
	if err != nil || p.KeptUnknown() {
		return false
	}
	tree, errs := reader.Parse(common.NewTextSource(rule))
	self := valueSchemas{p.Old, p.New}
	return len(errs.GetErrors()) == 0 && celScope{"self": self, "oldSelf": self}.evaluate(tree.Expr()) == alwaysTrue
}

// evaluate determines whether an expression is always true or always false for old objects.
func (v celScope) evaluate(e ast.Expr) truth {
	if e.AsLiteral() == types.True {
		return alwaysTrue
	}
	call := e.AsCall() // AsCall returns an empty call if e is not a call
	switch args := call.Args(); call.FunctionName() {
	case operators.LogicalNot:
		return v.evaluate(args[0]).not()
	case operators.LogicalOr:
		return logicalOr(v.evaluate(args[0]), v.evaluate(args[1]))
	case operators.LogicalAnd:
		return logicalOr(v.evaluate(args[0]).not(), v.evaluate(args[1]).not()).not()
	case operators.Conditional:
		if condition := v.evaluate(args[0]); condition == alwaysTrue {
			return v.evaluate(args[1])
		} else if condition == alwaysFalse {
			return v.evaluate(args[2])
		}
	case operators.Equals:
		return v.evaluateEquals(args[0], args[1])
	case operators.NotEquals:
		return v.evaluateEquals(args[0], args[1]).not()
	case operators.Has:
		return v.evaluateHas(args)
	case operators.All:
		return v.evaluateMacroPredicate(call).unknownUnless(alwaysTrue)
	case operators.Exists:
		return v.evaluateMacroPredicate(call).unknownUnless(alwaysFalse)
	case operators.LessEquals:
		// As in self.filter(f, f.type == 'New').size() <= 1.
		limit, isNumber := args[1].AsLiteral().(types.Int)
		size := args[0].AsCall()
		if isNumber && limit >= 0 && size.FunctionName() == "size" && size.IsMemberFunction() {
			if filter := size.Target().AsCall(); filter.FunctionName() == operators.Filter && v.evaluateMacroPredicate(filter) == alwaysFalse {
				return alwaysTrue
			}
		}
	}
	return unknown
}

// logicalOr evaluates CEL's || operator. If one operand is true, so is the result, even if the other operand gives an error.
func logicalOr(a, b truth) truth {
	switch {
	case a == alwaysTrue || b == alwaysTrue:
		return alwaysTrue
	case a == alwaysFalse && b == alwaysFalse:
		return alwaysFalse
	}
	return unknown
}

func propertyOf(selection ast.SelectExpr) schemapath.Step {
	name, _ := apiservercel.Unescape(selection.FieldName()) // an invalid name matches no property
	return schemapath.Step{Name: name}
}

// schemasOf returns the schemas of an expression such as self.a.b. ok is false unless every old object has a non-null value
// there, whose fields are all declared in the schema.
func (v celScope) schemasOf(e ast.Expr) (found valueSchemas, ok bool) {
	if e.Kind() != ast.SelectKind {
		found = v[e.AsIdent()]
	} else if parent, ok := v.schemasOf(e.AsSelect().Operand()); ok && !schemapath.MayBeAbsent(parent.old, propertyOf(e.AsSelect())) {
		found = valueSchemas{propertyOf(e.AsSelect()).In(parent.old), propertyOf(e.AsSelect()).In(parent.now)}
	}
	return found, found.old != nil && found.now != nil && !found.old.Nullable && !schemapath.KeepsUnknown(found.old)
}

// evaluateHas evaluates has(x.f). It is always false if f is a new field without a default.
func (v celScope) evaluateHas(args []ast.Expr) truth {
	if len(args) != 1 || args[0].Kind() != ast.SelectKind {
		return unknown
	}
	parent, ok := v.schemasOf(args[0].AsSelect().Operand())
	step := propertyOf(args[0].AsSelect())
	if ok && step.In(parent.old) == nil && step.In(parent.now) != nil && step.In(parent.now).Default == nil {
		return alwaysFalse
	}
	return unknown
}

// evaluateEquals evaluates a == b. It is always false if one side is an enum field, and the other is a string that the old enum
// lacks.
func (v celScope) evaluateEquals(a, b ast.Expr) truth {
	if a.Kind() == ast.LiteralKind {
		a, b = b, a
	}
	field, ok := v.schemasOf(a)
	literal, isText := b.AsLiteral().(types.String)
	if !ok || !isText {
		return unknown
	}
	// If the default has changed, an old object could get the new enum value through defaulting.
	allowed, isEnum := enumOf(field.old)
	if isEnum && !slices.Contains(allowed, compare.CanonicalJSON(string(literal))) && compare.CanonicalJSON(field.old.Default) == compare.CanonicalJSON(field.now.Default) {
		return alwaysFalse
	}
	return unknown
}

// evaluateMacroPredicate evaluates the predicate of a macro, such as p in list.all(x, p), for an arbitrary item of the list.
func (v celScope) evaluateMacroPredicate(macro ast.CallExpr) truth {
	if !macro.IsMemberFunction() || len(macro.Args()) != 2 {
		return unknown
	}
	list, ok := v.schemasOf(macro.Target())
	if !ok {
		return unknown
	}
	inner, items := maps.Clone(v), schemapath.Step{Edge: schemapath.Items}
	inner[macro.Args()[0].AsIdent()] = valueSchemas{items.In(list.old), items.In(list.now)}
	return inner.evaluate(macro.Args()[1])
}
