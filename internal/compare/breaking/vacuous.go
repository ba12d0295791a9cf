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

// truth is what an expression gives for every object of the old schema. What may fail is unknown.
type truth int

const (
	unknown truth = iota
	holds
	fails
)

func (t truth) not() truth {
	switch t {
	case holds:
		return fails
	case fails:
		return holds
	}
	return unknown
}

// only keeps one outcome. A test of all items, for one, says nothing if it fails for each, since there may be none.
func (t truth) only(kept truth) truth {
	if t == kept {
		return t
	}
	return unknown
}

// value is a node, then and now, that every old object has where an expression names it.
type value struct{ old, now *schemapath.Schema }

// variables holds what the names in a rule stand for.
type variables map[string]value

// isVacuous reports whether a new rule can only refuse what the old schema had no room for: a new field, or a new value
// of an enum. Such rules come with most new features.
func (p nodeChange) isVacuous(rule string) bool {
	reader, err := parser.NewParser(parser.EnableOptionalSyntax(true)) // without macros, has and all are plain calls
	if err != nil || p.KeptUnknown() {
		return false
	}
	tree, errs := reader.Parse(common.NewTextSource(rule))
	self := value{p.Old, p.New}
	return len(errs.GetErrors()) == 0 && variables{"self": self, "oldSelf": self}.judge(tree.Expr()) == holds
}

func (v variables) judge(e ast.Expr) truth {
	if e.AsLiteral() == types.True {
		return holds
	}
	call := e.AsCall() // which is empty for any other expression
	switch args := call.Args(); call.FunctionName() {
	case operators.LogicalNot:
		return v.judge(args[0]).not()
	case operators.LogicalOr:
		return either(v.judge(args[0]), v.judge(args[1]))
	case operators.LogicalAnd:
		return either(v.judge(args[0]).not(), v.judge(args[1]).not()).not()
	case operators.Conditional:
		if condition := v.judge(args[0]); condition == holds {
			return v.judge(args[1])
		} else if condition == fails {
			return v.judge(args[2])
		}
	case operators.Equals:
		return v.equality(args[0], args[1])
	case operators.NotEquals:
		return v.equality(args[0], args[1]).not()
	case operators.Has:
		return v.presence(args)
	case operators.All:
		return v.onItems(call).only(holds)
	case operators.Exists:
		return v.onItems(call).only(fails)
	case operators.LessEquals:
		// As in self.filter(f, f.type == 'New').size() <= 1.
		limit, isNumber := args[1].AsLiteral().(types.Int)
		size := args[0].AsCall()
		if isNumber && limit >= 0 && size.FunctionName() == "size" && size.IsMemberFunction() {
			if filter := size.Target().AsCall(); filter.FunctionName() == operators.Filter && v.onItems(filter) == fails {
				return holds
			}
		}
	}
	return unknown
}

// either is CEL's ||, in which a true side wins over an error on the other.
func either(a, b truth) truth {
	switch {
	case a == holds || b == holds:
		return holds
	case a == fails && b == fails:
		return fails
	}
	return unknown
}

func propertyOf(selection ast.SelectExpr) schemapath.Step {
	name, _ := apiservercel.Unescape(selection.FieldName()) // a name that it cannot read is no property
	return schemapath.Step{Name: name}
}

func (v variables) find(e ast.Expr) (found value, ok bool) {
	if e.Kind() != ast.SelectKind {
		found = v[e.AsIdent()]
	} else if parent, ok := v.find(e.AsSelect().Operand()); ok && !schemapath.MayBeAbsent(parent.old, propertyOf(e.AsSelect())) {
		found = value{propertyOf(e.AsSelect()).In(parent.old), propertyOf(e.AsSelect()).In(parent.now)}
	}
	return found, found.old != nil && found.now != nil && !found.old.Nullable && !schemapath.KeepsUnknown(found.old)
}

func (v variables) presence(args []ast.Expr) truth {
	if len(args) != 1 || args[0].Kind() != ast.SelectKind {
		return unknown
	}
	parent, ok := v.find(args[0].AsSelect().Operand())
	step := propertyOf(args[0].AsSelect())
	if ok && step.In(parent.old) == nil && step.In(parent.now) != nil && step.In(parent.now).Default == nil {
		return fails
	}
	return unknown
}

func (v variables) equality(a, b ast.Expr) truth {
	if a.Kind() == ast.LiteralKind {
		a, b = b, a
	}
	field, ok := v.find(a)
	literal, isText := b.AsLiteral().(types.String)
	if !ok || !isText {
		return unknown
	}
	// A new default could be the new value.
	allowed, isEnum := enumOf(field.old)
	if isEnum && !slices.Contains(allowed, compare.JSON(string(literal))) && compare.JSON(field.old.Default) == compare.JSON(field.now.Default) {
		return fails
	}
	return unknown
}

// onItems returns what the predicate of a macro gives for each item of its list.
func (v variables) onItems(macro ast.CallExpr) truth {
	if !macro.IsMemberFunction() || len(macro.Args()) != 2 {
		return unknown
	}
	list, ok := v.find(macro.Target())
	if !ok {
		return unknown
	}
	inner, items := maps.Clone(v), schemapath.Step{Edge: schemapath.Items}
	inner[macro.Args()[0].AsIdent()] = value{items.In(list.old), items.In(list.now)}
	return inner.judge(macro.Args()[1])
}
