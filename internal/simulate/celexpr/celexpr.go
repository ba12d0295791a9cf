// Package celexpr analyzes a CEL validation rule without running it. Given the rule's text and the schema node that it
// is attached to, [Analyzer.Analyze] returns which values of the object the rule reads, which it tests for presence, and
// what it compares them with.
//
// The rule is parsed but not type-checked. A walker visits the syntax tree and resolves each chain such as
// self.ports[0].name to a path in the schema. On the way down it tracks which fields a has() has shown to be present, so
// that it can tell which reads may fail with "no such key". Start reading at walker.visit.
package celexpr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Value is a part of an object that a rule refers to, such as self.spec.size.
type Value struct {
	// Path is relative to the node that has the rule. For a map lookup with a literal key, such as self['a'], the step's
	// Name is the key.
	Path   schemapath.Path
	Schema *schemapath.Schema
	// Old means that the value is oldSelf or a part of it.
	Old bool
	// Text is the value as the rule spells it, or "" if the expression is not a simple chain of names and indexes.
	Text string
}

// Read is a value that a rule evaluates, as opposed to only testing its presence.
type Read struct {
	Value
	// Unguarded holds the optional fields on the value's path, including the value itself, that no has() guards at this
	// point of the rule. The rule fails if one of them is absent.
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

// IsOrdering reports whether the operator is <, <=, > or >=.
func (c Comparison) IsOrdering() bool {
	return slices.Contains([]string{"<", "<=", ">", ">="}, c.Operator)
}

// Facts describes what a rule reads and compares. It is empty for a rule that does not parse.
type Facts struct {
	Reads []Read
	// Tests holds the values whose presence the rule tests, as in has(self.a) or self.?a.
	Tests       []Value
	Comparisons []Comparison
	// Literals holds the rule's string and number literals.
	Literals []any
	// Transition means that the rule uses oldSelf.
	Transition bool
}

// Values returns every value that the rule reads or tests for presence.
func (f Facts) Values() []Value {
	values := slices.Clone(f.Tests)
	for _, read := range f.Reads {
		values = append(values, read.Value)
	}
	return values
}

// DependsOn reports whether the rule's result may depend on the value at path. That is so if the rule refers to the
// value or a part of it, or compares an enclosing value as a whole, as in self == oldSelf.
func (f Facts) DependsOn(path schemapath.Path) bool {
	holds := func(side Operand) bool { return side.Value != nil && side.Value.Path.Contains(path) }
	return slices.ContainsFunc(f.Values(), func(v Value) bool { return path.Contains(v.Path) }) ||
		slices.ContainsFunc(f.Comparisons, func(c Comparison) bool { return holds(c.Left) || holds(c.Right) })
}

// MayMentionField reports whether the CEL source text may refer to a field. It is much faster than parsing. It can return true
// wrongly, but never false: a name that CEL may have to escape always gives true.
func MayMentionField(text, field string) bool {
	if field == "" || strings.ContainsAny(field, "-./_") {
		return true
	}
	// An underscore ends a word here, because CEL writes a field called namespace as __namespace__.
	isInWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for start := 0; ; start++ {
		found := strings.Index(text[start:], field)
		if found < 0 {
			return false
		}
		if start += found; !isInWord(start-1) && !isInWord(start+len(field)) {
			return true
		}
	}
}

// Analyzer analyzes rules, and caches their syntax trees. It is safe for concurrent use.
type Analyzer struct {
	parser *parser.Parser
	parsed task.RecentCache[string, ast.Expr]
}

// NewAnalyzer prepares to find out what CEL rules read and compare. It parses the same CEL syntax as the API server.
func NewAnalyzer() *Analyzer {
	cel, err := parser.NewParser(parser.Macros(parser.AllMacros...), parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true))
	if err != nil {
		panic(err) // the options are constant
	}
	return &Analyzer{parser: cel}
}

// NextRound evicts the cached rules that were not used since the previous call.
func (r *Analyzer) NextRound() { r.parsed.NextRound() }

// Analyze analyzes a rule. The given node is the schema of self.
func (r *Analyzer) Analyze(rule string, node *schemapath.Schema) Facts {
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
	// present holds the values that are safe to read here, because a has() either has shown them to be present or
	// decides the result when they are absent.
	present []Value
}

func (s scope) withPresent(present []Value) scope {
	s.present = slices.Concat(s.present, present)
	return s
}

func (s scope) guards(v Value) bool {
	return slices.ContainsFunc(s.present, func(known Value) bool { return known.Old == v.Old && v.Path.Contains(known.Path) })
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

// visitSelect visits a has(), or a field selection that does not resolve to a node of the schema.
func (w *walker) visitSelect(e ast.Expr, s scope) {
	tested, ok := w.hasMacroTarget(e, s)
	if ok {
		w.Tests = append(w.Tests, tested)
	}
	// has(self.a.b) fails if a is absent, so an unguarded self.a counts as a read. An operand that is sure to exist,
	// such as self in has(self.a), does not.
	if operand, resolved := w.resolve(e.AsSelect().Operand(), s); !ok || !resolved || operand.Unguarded != nil {
		w.visit(e.AsSelect().Operand(), s)
	}
}

func (w *walker) visitCall(call ast.CallExpr, s scope) {
	args := call.Args()
	switch name := call.FunctionName(); name {
	case operators.LogicalAnd, operators.LogicalOr:
		// In CEL, && and || ignore an error in one operand if the other decides the result. A has() therefore guards the
		// other operand on either side.
		w.visit(args[0], s.withPresent(w.presentIf(args[1], name == operators.LogicalAnd, s)))
		w.visit(args[1], s.withPresent(w.presentIf(args[0], name == operators.LogicalAnd, s)))
		return
	case operators.Conditional:
		w.visit(args[0], s)
		w.visit(args[1], s.withPresent(w.presentIf(args[0], true, s)))
		w.visit(args[2], s.withPresent(w.presentIf(args[0], false, s)))
		return
	case operators.OptSelect:
		if tested, ok := w.optionalSelectTarget(call, s); ok {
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

// presentIf returns the values that must be present if a condition has the given outcome. For has(self.a) and true,
// that is self.a.
func (w *walker) presentIf(condition ast.Expr, outcome bool, s scope) []Value {
	if tested, ok := w.hasMacroTarget(condition, s); ok && outcome {
		return []Value{tested}
	}
	if condition.Kind() != ast.CallKind {
		return nil
	}
	switch call := condition.AsCall(); {
	case call.FunctionName() == operators.LogicalNot:
		return w.presentIf(call.Args()[0], !outcome, s)
	case call.FunctionName() == operators.LogicalAnd && outcome, call.FunctionName() == operators.LogicalOr && !outcome:
		return append(w.presentIf(call.Args()[0], outcome, s), w.presentIf(call.Args()[1], outcome, s)...)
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

// hasMacroTarget returns the value whose presence e tests, if e is a has().
func (w *walker) hasMacroTarget(e ast.Expr, s scope) (Value, bool) {
	if e.Kind() != ast.SelectKind || !e.AsSelect().IsTestOnly() {
		return Value{}, false
	}
	parent, _ := w.resolve(e.AsSelect().Operand(), s)
	return parent.member(e.AsSelect().FieldName())
}

// optionalSelectTarget returns the value that a chain of optional selections, such as self.?a.?b, refers to.
func (w *walker) optionalSelectTarget(call ast.CallExpr, s scope) (Value, bool) {
	operand := call.Args()[0]
	parent, _ := w.resolve(operand, s)
	if operand.Kind() == ast.CallKind && operand.AsCall().FunctionName() == operators.OptSelect {
		parent.Value, _ = w.optionalSelectTarget(operand.AsCall(), s)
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

// member returns the field of v with the given name. The name is as the rule spells it, so it may be escaped, as in
// a__dash__b.
func (v Value) member(written string) (Value, bool) {
	name, ok := apiservercel.Unescape(written)
	if !ok {
		name = written
	}
	return v.child(schemapath.Step{Name: name}, v.textWithSuffix("."+written))
}

// element returns the list item or map value that v[index] refers to.
func (v Value) element(index ast.Expr) (Value, bool) {
	text, key := "", ""
	switch known := literals(index); {
	case index.Kind() == ast.IdentKind:
		text = v.textWithSuffix("[" + index.AsIdent() + "]")
	case len(known) == 1:
		if key, _ = known[0].(string); key != "" {
			text = v.textWithSuffix("['" + key + "']")
		} else {
			text = v.textWithSuffix(fmt.Sprint("[", known[0], "]"))
		}
	}
	if item, ok := v.child(schemapath.Step{Edge: schemapath.Items}, text); ok {
		return item, true
	}
	return v.child(schemapath.Step{Edge: schemapath.Values, Name: key}, text)
}

func (v Value) textWithSuffix(suffix string) string {
	if v.Text == "" {
		return ""
	}
	return v.Text + suffix
}
