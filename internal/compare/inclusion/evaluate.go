package inclusion

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// evaluation evaluates a rule on the unknown object, under one of the two schemas.
type evaluation struct {
	*search
	under     schemaAge
	variables map[string]value
}

func (e evaluation) withVariable(name string, v value) evaluation {
	e.variables = maps.Collect(maps.All(e.variables))
	e.variables[name] = v
	return e
}

type truth int

const (
	isFalse truth = iota
	isTrue
	isError
)

func (t truth) value() value {
	if t == isError {
		return value{fails: true}
	}
	return constant(t == isTrue)
}

// truthOf returns the result of a boolean expression, and asks for it if it is unknown.
func (e evaluation) truthOf(v value) truth {
	switch {
	case v.fails || v.isAbsent() || v.mayFail && !e.ask("succeeds "+v.text):
		return isError
	case v.isConstant && v.constant == true, !v.isConstant && e.ask("true "+v.text):
		return isTrue
	}
	return isFalse
}

func (e evaluation) evaluate(x ast.Expr) value {
	switch x.Kind() {
	case ast.LiteralKind:
		switch literal := x.AsLiteral().Value().(type) {
		case bool, int64, float64, string:
			return constant(literal)
		}
	case ast.IdentKind:
		if v, isVariable := e.variables[x.AsIdent()]; isVariable {
			return v
		}
	case ast.SelectKind:
		return e.readField(e.evaluate(x.AsSelect().Operand()), x.AsSelect().FieldName(), false)
	case ast.ListKind:
		items := lists.Map(x.AsList().Elements(), e.evaluate)
		if len(x.AsList().OptionalIndices()) > 0 {
			break
		}
		items = lists.Map(items, e.decidedIfTest)
		if !slices.ContainsFunc(items, func(item value) bool { return !item.isConstant || item.isOptional }) {
			return constant(append([]any{}, lists.Map(items, func(item value) any { return item.constant })...))
		}
		return unknownResult("list", items, false)
	case ast.CallKind:
		return e.evaluateCall(x)
	}
	return value{text: e.print(x), mayFail: true}
}

// decidedIfTest asks for the result of a comparison, and returns any other value as it is.
func (e evaluation) decidedIfTest(v value) value {
	if v.isTest() {
		return e.truthOf(v).value()
	}
	return v
}

// readField evaluates parent.name, or parent.?name if isOptional is true. That gives an absent value in place of an error.
func (e evaluation) readField(parent value, name string, isOptional bool) value {
	name, _ = apiservercel.Unescape(name) // an invalid name matches no property
	isOptional = isOptional || parent.isOptional
	var v value
	switch {
	case parent.fails || parent.isAbsent() && !parent.isOptional:
		return value{fails: true}
	case parent.isAbsent():
		v = parent
	case parent.at == nil:
		v = unknownResult("."+name, []value{parent}, true)
	default:
		v = e.field(parent, parent.at.child(schemapath.Step{Name: name}))
	}
	if v.isOptional = isOptional; v.isAbsent() && !isOptional {
		return value{fails: true}
	}
	return v
}

func (e evaluation) evaluateCall(x ast.Expr) value {
	call := x.AsCall()
	name, args := call.FunctionName(), call.Args()
	switch name {
	case operators.LogicalOr:
		return e.shortCircuit(args, isTrue)
	case operators.LogicalAnd:
		return e.shortCircuit(args, isFalse)
	case operators.LogicalNot:
		return e.not(e.evaluate(args[0]))
	case operators.Conditional:
		if condition := e.truthOf(e.evaluate(args[0])); condition != isError {
			return e.evaluate(args[map[truth]int{isTrue: 1, isFalse: 2}[condition]])
		}
		return value{fails: true}
	case operators.OptSelect:
		field, _ := args[1].AsLiteral().Value().(string)
		return e.readField(e.evaluate(args[0]), field, true)
	case operators.Has:
		if len(args) == 1 && args[0].Kind() == ast.SelectKind {
			return applyToOptional("hasValue", []value{e.readField(e.evaluate(args[0].AsSelect().Operand()), args[0].AsSelect().FieldName(), true)})
		}
	}
	if isMacro(call) {
		return e.evaluateMacro(x)
	}
	if call.IsMemberFunction() {
		args = slices.Concat([]ast.Expr{call.Target()}, args)
	}
	return e.apply(name, lists.Map(args, e.evaluate))
}

// shortCircuit evaluates || or &&. If either operand has the deciding value, so has the result, even if the other one fails.
func (e evaluation) shortCircuit(operands []ast.Expr, deciding truth) value {
	result := 1 - deciding
	for _, operand := range operands {
		switch t := e.truthOf(e.evaluate(operand)); t {
		case deciding:
			return t.value()
		case isError:
			result = isError
		}
	}
	return result.value()
}

func (e evaluation) not(v value) value {
	if t := e.truthOf(v); t != isError {
		return constant(t == isFalse)
	}
	return value{fails: true}
}

// apply evaluates a function that fails if one of its arguments does. It gives each way to write a comparison the same text.
func (e evaluation) apply(name string, args []value) value {
	if slices.ContainsFunc(args, func(arg value) bool { return arg.fails }) {
		return value{fails: true}
	}
	switch name {
	case "hasValue", "value", "orValue":
		return applyToOptional(name, args)
	case operators.NotEquals:
		return e.not(e.equals(args[0], args[1]))
	case operators.Equals:
		return e.equals(args[0], args[1])
	case operators.Greater:
		return e.apply(operators.Less, []value{args[1], args[0]})
	case operators.GreaterEquals:
		return e.not(e.apply(operators.Less, args))
	case operators.LessEquals:
		return e.not(e.apply(operators.Less, []value{args[1], args[0]}))
	case operators.In:
		if choices, isList := args[1].constant.([]any); isList && !args[0].mayFail {
			return constant(slices.ContainsFunc(choices, func(choice any) bool { return e.truthOf(e.equals(args[0], constant(choice))) == isTrue }))
		}
	}
	if result, ok := applyToConstants(name, args); ok {
		return constant(result)
	}
	neverFails := slices.Contains([]string{operators.Less, operators.In, "size", "startsWith", "endsWith", "contains"}, name)
	return unknownResult(name, args, !neverFails || slices.ContainsFunc(args, e.isUntyped))
}

func unknownResult(function string, args []value, mayFail bool) value {
	if slices.ContainsFunc(args, func(arg value) bool { return arg.fails }) {
		return value{fails: true}
	}
	return value{
		text:    function + "(" + strings.Join(lists.Map(args, value.String), ",") + ")",
		mayFail: mayFail || slices.ContainsFunc(args, func(arg value) bool { return arg.mayFail }),
	}
}

func applyToOptional(function string, args []value) value {
	v := args[0]
	if v.fails || !v.isOptional || v.at == nil && !v.isConstant {
		return unknownResult(function, args, true)
	}
	v.isOptional = false
	switch {
	case function == "hasValue":
		return constant(!v.isAbsent())
	case !v.isAbsent():
		return v
	case function == "orValue" && len(args) == 2:
		return args[1]
	}
	return value{fails: true}
}

func applyToConstants(function string, args []value) (result any, ok bool) {
	if len(args) == 0 || slices.ContainsFunc(args, func(arg value) bool { return !arg.isConstant || arg.isOptional }) {
		return nil, false
	}
	a, isInteger := args[0].constant.(int64)
	b, areIntegers := args[len(args)-1].constant.(int64)
	areIntegers = areIntegers && isInteger && len(args) == 2
	items, isList := args[0].constant.([]any)
	text, isText := args[0].constant.(string)
	switch {
	case function == operators.Less && areIntegers:
		return a < b, true
	case function == operators.Add && areIntegers && a == int64(int32(a)) && b == int64(int32(b)):
		return a + b, true
	case function == "size" && isList:
		return int64(len(items)), true
	case function == "size" && isText:
		return int64(len([]rune(text))), true
	}
	return nil, false
}

func (e evaluation) equals(a, b value) value {
	isBoolean := func(v value) bool { return v.isTest() || v.constant == true || v.constant == false }
	isPlain := func(v value) bool { return !v.isOptional && !e.isUntyped(v) }
	if (isBoolean(a) || isBoolean(b)) && isPlain(a) && isPlain(b) {
		a, b = e.truthOf(a).value(), e.truthOf(b).value()
	}
	if a.isConstant && !b.isConstant || !a.isConstant && !b.isConstant && a.String() > b.String() {
		a, b = b, a
	}
	_, isObject := a.constant.(map[string]any) // it lacks the defaults of its fields
	switch {
	case a.fails || b.fails:
		return value{fails: true}
	case a.isOptional || b.isOptional:
	case a.isConstant && !isObject && fmt.Sprintf("%T", a.constant) == fmt.Sprintf("%T", b.constant):
		return constant(solver.Equal(a.constant, b.constant))
	case !a.isConstant && a.at != nil && b.isConstant && a.text == a.at.name:
		if old := a.at.schemas[oldSchema]; old != nil && old.Type == "string" && old.Enum != nil && !solver.InEnum(old, b.constant) {
			return constant(false)
		}
	}
	return unknownResult(operators.Equals, []value{a, b}, false)
}

func (v value) isTest() bool {
	return strings.HasPrefix(v.text, operators.Equals) || strings.HasPrefix(v.text, operators.Less)
}

// isUntyped reports whether a part of the object has a type that CEL checks only at run time, as an int-or-string has.
func (e evaluation) isUntyped(v value) bool {
	return v.at != nil && (v.at.schemas[e.under] == nil || v.at.schemas[e.under].Type == "")
}

// print returns a text that is the same for two expressions only if they have the same value. It does not evaluate them.
func (e evaluation) print(x ast.Expr) string {
	switch x.Kind() {
	case ast.LiteralKind:
		return fmt.Sprintf("%T(%#v)", x.AsLiteral(), x.AsLiteral().Value())
	case ast.IdentKind:
		if v, isVariable := e.variables[x.AsIdent()]; isVariable {
			return v.String()
		}
		return x.AsIdent()
	case ast.SelectKind:
		name, _ := apiservercel.Unescape(x.AsSelect().FieldName())
		return e.print(x.AsSelect().Operand()) + "." + strconv.Quote(cmp.Or(name, x.AsSelect().FieldName()))
	case ast.ListKind:
		return fmt.Sprint(lists.Map(x.AsList().Elements(), e.print), x.AsList().OptionalIndices())
	case ast.MapKind:
		return fmt.Sprint(lists.Map(x.AsMap().Entries(), func(entry ast.EntryExpr) string {
			return fmt.Sprint(e.print(entry.AsMapEntry().Key()), ":", e.print(entry.AsMapEntry().Value()), entry.AsMapEntry().IsOptional())
		}))
	case ast.CallKind:
		call, target := x.AsCall(), ""
		if call.IsMemberFunction() {
			target = e.print(call.Target())
		}
		return fmt.Sprint(target, ".", call.FunctionName(), lists.Map(call.Args(), e.print))
	}
	return fmt.Sprint("expression ", x.ID(), " under ", e.under)
}
