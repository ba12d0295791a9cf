// Package celexpr says which values of an object a CEL rule looks at, and what it compares them with.
package celexpr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Value is a part of an object that a rule names.
type Value struct {
	// Path starts at the node that has the rule. A step to a map's value has the key for its name, if the rule gives it.
	Path   schemapath.Path
	Schema *schemapath.Schema
	// Old means that it is a part of oldSelf.
	Old bool
	// Text is how the rule writes it, or "" if that is no simple chain of names.
	Text string
}

// Read is a value that a rule needs.
type Read struct {
	Value
	// Unguarded holds the optional fields on the way to it that no has() protects at that point.
	Unguarded []Value
}

// Operand is one side of a comparison: a value of the object, literals, or neither.
type Operand struct {
	Value *Value
	// Literals holds one literal, or those of a list.
	Literals []any
}

// Comparison is a use of ==, !=, in, <, <=, > or >=.
type Comparison struct {
	Operator    string
	Left, Right Operand
}

// Orders reports whether the comparison asks which side is greater.
func (c Comparison) Orders() bool { return slices.Contains([]string{"<", "<=", ">", ">="}, c.Operator) }

// Facts is what a rule does. It is empty for one that does not parse.
type Facts struct {
	Reads []Read
	// Tests holds the values whose presence it asks for, with has() or optional syntax.
	Tests       []Value
	Comparisons []Comparison
	// Literals holds its strings and numbers.
	Literals []any
	// Transition means that it uses oldSelf.
	Transition bool
}

// Values returns all that the rule reads or tests.
func (f Facts) Values() []Value {
	values := slices.Clone(f.Tests)
	for _, read := range f.Reads {
		values = append(values, read.Value)
	}
	return values
}

// DependsOn reports whether the rule names the value at a path or a part of it, or compares one that holds it.
func (f Facts) DependsOn(path schemapath.Path) bool {
	holds := func(side Operand) bool { return side.Value != nil && side.Value.Path.Contains(path) }
	return slices.ContainsFunc(f.Values(), func(v Value) bool { return path.Contains(v.Path) }) ||
		slices.ContainsFunc(f.Comparisons, func(c Comparison) bool { return holds(c.Left) || holds(c.Right) })
}

// MayName reports whether some CEL may name a field. It is far quicker than to parse it, and errs only towards true.
func MayName(text, field string) bool {
	return strings.Contains(text, field) || strings.ContainsAny(field, "-./_")
}

// Reader parses each rule once. It is safe for concurrent use.
type Reader struct {
	parser *parser.Parser
	parsed task.Recent[string, ast.Expr]
}

// NewReader returns a reader of the syntax that the server takes.
func NewReader() *Reader {
	cel, err := parser.NewParser(parser.Macros(parser.AllMacros...), parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		panic(err) // the options are constant
	}
	return &Reader{parser: cel}
}

// NextRound forgets the rules that were not read since it was last called.
func (r *Reader) NextRound() { r.parsed.NextRound() }

// Facts reads a rule of a node.
func (r *Reader) Facts(rule string, node *schemapath.Schema) Facts {
	tree := r.parsed.Value(rule, func() ast.Expr {
		if tree, problems := r.parser.Parse(common.NewTextSource(rule)); len(problems.GetErrors()) == 0 {
			return tree.Expr()
		}
		return nil
	})
	var w walker
	if tree != nil {
		w.visit(tree, scope{names: map[string]Value{"self": {Schema: node, Text: "self"}, "oldSelf": {Schema: node, Old: true, Text: "oldSelf"}}})
	}
	return w.Facts
}

// scope is what is known at a point of an expression.
type scope struct {
	names map[string]Value
	// present holds the values that a has() has found, or would absorb the absence of.
	present []Value
}

func (s scope) with(present []Value) scope {
	s.present = slices.Concat(s.present, present)
	return s
}

func (s scope) guards(v Value) bool {
	return slices.ContainsFunc(s.present, func(found Value) bool { return found.Old == v.Old && v.Path.Contains(found.Path) })
}

type walker struct{ Facts }

func (w *walker) visit(e ast.Expr, s scope) {
	if read, ok := w.resolve(e, s); ok {
		w.Reads = append(w.Reads, read)
		return
	}
	switch e.Kind() {
	case ast.LiteralKind:
		w.Literals = append(w.Literals, literals(e)...)
	case ast.SelectKind:
		w.visitSelect(e, s)
	case ast.ListKind:
		w.visitAll(e.AsList().Elements(), s)
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		w.visit(loop.IterRange(), s)
		s.names = maps.Clone(s.names)
		list, ok := w.resolve(loop.IterRange(), s)
		delete(s.names, loop.IterVar())
		if item, isList := list.child(schemapath.Step{Edge: schemapath.Items}, loop.IterVar()); ok && isList {
			s.names[loop.IterVar()] = item
		}
		w.visit(loop.LoopStep(), s)
	case ast.CallKind:
		w.visitCall(e.AsCall(), s)
	}
}

func (w *walker) visitAll(list []ast.Expr, s scope) {
	for _, e := range list {
		w.visit(e, s)
	}
}

// visitSelect takes a has(), or a selection from something that is no known part of the object.
func (w *walker) visitSelect(e ast.Expr, s scope) {
	tested, ok := w.tested(e, s)
	if ok {
		w.Tests = append(w.Tests, tested)
	}
	// has(self.a.b) still fails without a, but it is no use of the value of self.
	if operand, resolved := w.resolve(e.AsSelect().Operand(), s); !ok || !resolved || operand.Unguarded != nil {
		w.visit(e.AsSelect().Operand(), s)
	}
}

func (w *walker) visitCall(call ast.CallExpr, s scope) {
	args := call.Args()
	switch name := call.FunctionName(); name {
	case operators.LogicalAnd, operators.LogicalOr:
		// Either operand absorbs an error of the other.
		w.visit(args[0], s.with(w.found(args[1], name == operators.LogicalAnd, s)))
		w.visit(args[1], s.with(w.found(args[0], name == operators.LogicalAnd, s)))
		return
	case operators.Conditional:
		w.visit(args[0], s)
		w.visit(args[1], s.with(w.found(args[0], true, s)))
		w.visit(args[2], s.with(w.found(args[0], false, s)))
		return
	case operators.OptSelect:
		if tested, ok := w.optional(call, s); ok {
			w.Tests = append(w.Tests, tested)
			return
		}
	case operators.Equals, operators.NotEquals, operators.In, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		symbol, _ := operators.FindReverse(name)
		w.Comparisons = append(w.Comparisons, Comparison{symbol, w.operand(args[0], s), w.operand(args[1], s)})
	}
	if call.IsMemberFunction() {
		w.visit(call.Target(), s)
	}
	w.visitAll(args, s)
}

// found returns the values that must be present if a condition has some outcome.
func (w *walker) found(condition ast.Expr, outcome bool, s scope) []Value {
	if tested, ok := w.tested(condition, s); ok && outcome {
		return []Value{tested}
	}
	if condition.Kind() != ast.CallKind {
		return nil
	}
	switch call := condition.AsCall(); {
	case call.FunctionName() == operators.LogicalNot:
		return w.found(call.Args()[0], !outcome, s)
	case call.FunctionName() == operators.LogicalAnd && outcome, call.FunctionName() == operators.LogicalOr && !outcome:
		return append(w.found(call.Args()[0], outcome, s), w.found(call.Args()[1], outcome, s)...)
	}
	return nil
}

func (w *walker) operand(e ast.Expr, s scope) Operand {
	if read, ok := w.resolve(e, s); ok {
		return Operand{Value: &read.Value}
	}
	return Operand{Literals: literals(e)}
}

func literals(e ast.Expr) (all []any) {
	switch e.Kind() {
	case ast.LiteralKind:
		switch value := e.AsLiteral().Value().(type) {
		case string, int64, float64:
			return []any{value}
		}
	case ast.ListKind:
		for _, element := range e.AsList().Elements() {
			all = append(all, literals(element)...)
		}
	}
	return all
}

// tested returns the value that an expression asks for, if it is a has().
func (w *walker) tested(e ast.Expr, s scope) (Value, bool) {
	if e.Kind() != ast.SelectKind || !e.AsSelect().IsTestOnly() {
		return Value{}, false
	}
	parent, _ := w.resolve(e.AsSelect().Operand(), s)
	return parent.member(e.AsSelect().FieldName())
}

// optional returns the value of a chain such as self.?a.?b.
func (w *walker) optional(call ast.CallExpr, s scope) (Value, bool) {
	operand := call.Args()[0]
	parent, _ := w.resolve(operand, s)
	if operand.Kind() == ast.CallKind && operand.AsCall().FunctionName() == operators.OptSelect {
		parent.Value, _ = w.optional(operand.AsCall(), s)
	}
	name, _ := call.Args()[1].AsLiteral().Value().(string) // the parser puts the field's name there
	return parent.member(name)
}

// resolve returns the part of the object that a chain of selections and indexes stands for.
func (w *walker) resolve(e ast.Expr, s scope) (Read, bool) {
	switch e.Kind() {
	case ast.IdentKind:
		value, ok := s.names[e.AsIdent()]
		w.Transition = w.Transition || value.Old
		return Read{Value: value}, ok
	case ast.SelectKind:
		parent, _ := w.resolve(e.AsSelect().Operand(), s)
		value, ok := parent.member(e.AsSelect().FieldName())
		read := Read{value, parent.Unguarded}
		if ok && schemapath.MayBeAbsent(parent.Schema, value.Path[len(value.Path)-1]) && !s.guards(value) {
			read.Unguarded = append(slices.Clip(read.Unguarded), value)
		}
		return read, ok && !e.AsSelect().IsTestOnly()
	case ast.CallKind:
		if call := e.AsCall(); call.FunctionName() == operators.Index {
			parent, _ := w.resolve(call.Args()[0], s)
			element, ok := parent.element(call.Args()[1])
			return Read{element, parent.Unguarded}, ok
		}
	}
	return Read{}, false
}

func (v Value) child(step schemapath.Step, text string) (Value, bool) {
	child := Value{Path: v.Path.Join(step), Schema: step.In(v.Schema), Old: v.Old, Text: text}
	return child, child.Schema != nil
}

func (v Value) member(written string) (Value, bool) {
	name, ok := apiservercel.Unescape(written)
	if !ok {
		name = written
	}
	return v.child(schemapath.Step{Name: name}, v.extend("."+written))
}

// element returns the item or map value that an index picks, whichever that is.
func (v Value) element(index ast.Expr) (Value, bool) {
	text, key := "", ""
	switch known := literals(index); {
	case index.Kind() == ast.IdentKind:
		text = v.extend("[" + index.AsIdent() + "]")
	case len(known) == 1:
		if key, _ = known[0].(string); key != "" {
			text = v.extend("['" + key + "']")
		} else {
			text = v.extend(fmt.Sprint("[", known[0], "]"))
		}
	}
	if item, ok := v.child(schemapath.Step{Edge: schemapath.Items}, text); ok {
		return item, true
	}
	return v.child(schemapath.Step{Edge: schemapath.Values, Name: key}, text)
}

func (v Value) extend(suffix string) string {
	if v.Text == "" {
		return ""
	}
	return v.Text + suffix
}
