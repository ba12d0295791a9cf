package cel

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	celast "github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func celUnguarded() rules.Rule {
	const spec = "// +kubebuilder:validation:XValidation:rule=\"%sself.low <= self.high\"\n" +
		"type WidgetSpec struct {\n\tLow  int32  `json:\"low\"`\n\tHigh *int32 `json:\"high,omitempty\"`\n}"
	return rules.Rule{
		Name: "cel-unguarded", Group: rules.Silent, Severity: report.Warning,
		Summary: "A CEL rule reads an optional field without `has()`.",
		Details: "Reading an absent field is an error in CEL, so the server refuses an object that omits it, with `no such key`. " +
			"The rule is silent if the expression tests for the field anywhere, or reads it only when another field has some value.",
		Bad:   fmt.Sprintf(spec, ""),
		Good:  fmt.Sprintf(spec, "!has(self.high) || "),
		Check: checkCELGuards,
	}
}

func checkCELGuards(p *rules.Pass) {
	cel, err := parser.NewParser(parser.Macros(parser.AllMacros...), parser.EnableOptionalSyntax(true))
	if err != nil {
		panic(err) // the options are constant
	}
	for m, n := range walk.Constraints(p, markers.CEL) {
		rule := m.Value.(crdmarkers.XValidation).Rule
		tree, problems := cel.Parse(common.NewTextSource(rule))
		if len(problems.GetErrors()) > 0 {
			continue // cel-rule reports it
		}
		scope := map[string]celValue{"self": {n, "self"}, "oldSelf": {n, "oldSelf"}}
		reads := &celReads{tested: map[string]bool{}}
		unguarded := slices.DeleteFunc(reads.visit(tree.Expr(), scope, true), func(read celValue) bool {
			return reads.tested[read.key()] || requiredByRule(read, rule, n)
		})
		if len(unguarded) > 0 {
			read := unguarded[0]
			p.Report(p.PlaceOf(m), rules.Finding{
				Message: fmt.Sprintf("the rule reads %s, which is optional, so the server refuses an object that omits it with \"no such key\"", read.text),
				Hint:    fmt.Sprintf("guard it with !has(%s) || ..., or make the field required, or give it a default", read.text),
				Related: p.See(read.node.Blame().Place(), "optional, with no default"),
			})
		}
	}
}

var celPresence = regexp.MustCompile(`has\([\w.]*\.(\w+)\)`)

func mayBeAbsent(parent *schemapath.Schema, name string) bool {
	onlyField := len(parent.Properties) == 1 && parent.MinProperties != nil && *parent.MinProperties > 0
	return !slices.Contains(parent.Required, name) && parent.Properties[name].Default == nil && !onlyField
}

// requiredByRule reports whether another rule of the node is nothing but a demand for the field, or ties its presence
// to that of a field which the rule tests, as ExactlyOneOf does.
func requiredByRule(read celValue, rule string, n *api.Node) bool {
	demand := "has(" + read.text + ")"
	return slices.ContainsFunc(n.Schema.XValidations, func(other apiextensionsv1.ValidationRule) bool {
		ties := func(test string) bool { return strings.Contains(other.Rule, test) }
		return strings.TrimSpace(other.Rule) == demand || ties(demand) && slices.ContainsFunc(celPresence.FindAllString(rule, -1), ties)
	})
}

// celValue is an expression that stands for a node of the schema.
type celValue struct {
	node *api.Node
	text string
}

// key tells values apart by their place, whichever loop variable they are read through.
func (v celValue) key() string {
	return fmt.Sprint(strings.HasPrefix(v.text, "oldSelf"), v.node.Path())
}

// celReads finds the optional fields that an expression reads.
type celReads struct {
	// tested holds the keys of the fields that it tests with has().
	tested map[string]bool
}

// resolve returns what a chain of selections stands for, and the optional fields along it.
func (c *celReads) resolve(e celast.Expr, scope map[string]celValue) (celValue, []celValue) {
	switch e.Kind() {
	case celast.IdentKind:
		return scope[e.AsIdent()], nil
	case celast.SelectKind:
		name := e.AsSelect().FieldName()
		parent, reads := c.resolve(e.AsSelect().Operand(), scope)
		if parent.node == nil || parent.node.Parent == nil && slices.Contains([]string{"metadata", "kind", "apiVersion"}, name) || parent.node.Named(name) == nil {
			return celValue{}, reads
		}
		value := celValue{parent.node.Named(name), parent.text + "." + name}
		if e.AsSelect().IsTestOnly() {
			c.tested[value.key()] = true
		} else if field := value.node.Field; mayBeAbsent(parent.node.Schema, name) && (field == nil || !field.Replaced()) {
			reads = append(reads, value)
		}
		return value, reads
	}
	return celValue{}, c.visit(e, scope, false)
}

// visit returns the optional reads that can make the expression fail. If wanted, the rule needs it to be true.
func (c *celReads) visit(e celast.Expr, scope map[string]celValue, wanted bool) []celValue {
	switch e.Kind() {
	case celast.SelectKind:
		_, reads := c.resolve(e, scope)
		return reads
	case celast.ComprehensionKind:
		loop := e.AsComprehension()
		list, reads := c.resolve(loop.IterRange(), scope)
		inner := maps.Clone(scope)
		delete(inner, loop.IterVar())
		if list.node != nil && list.node.Items() != nil {
			inner[loop.IterVar()] = celValue{list.node.Items(), loop.IterVar()}
		}
		// The step is `result && test` for all, and an error in any item fails it. Other loops may absorb one.
		step := loop.LoopStep()
		if step.Kind() == celast.CallKind && step.AsCall().FunctionName() == operators.LogicalAnd {
			return append(reads, c.visit(step.AsCall().Args()[1], inner, wanted)...)
		}
		return append(reads, c.visit(step, inner, false)...)
	case celast.ListKind:
		return c.visitAll(e.AsList().Elements(), scope, false)
	case celast.CallKind:
		return c.visitCall(e.AsCall(), scope, wanted)
	}
	return nil
}

func (c *celReads) visitAll(list []celast.Expr, scope map[string]celValue, wanted bool) []celValue {
	var reads []celValue
	for _, e := range list {
		reads = append(reads, c.visit(e, scope, wanted)...)
	}
	return reads
}

func (c *celReads) visitCall(call celast.CallExpr, scope map[string]celValue, wanted bool) []celValue {
	args, name := call.Args(), call.FunctionName()
	switch {
	case name == operators.LogicalAnd && wanted:
		return c.visitAll(args, scope, true)
	case name == operators.LogicalAnd, name == operators.LogicalOr, name == operators.Conditional:
		// An operand that depends on a value, and cannot fail itself, may be what keeps the others from being read.
		var reads []celValue
		guarded := false
		for i, arg := range args {
			own := c.visit(arg, scope, wanted && (name == operators.LogicalOr || i > 0))
			reads = append(reads, own...)
			safe := !slices.ContainsFunc(own, func(read celValue) bool { return !c.tested[read.key()] })
			guarded = guarded || safe && !isPresenceTest(arg) && (name != operators.Conditional || i == 0)
		}
		if guarded {
			return nil
		}
		return reads
	case call.IsMemberFunction():
		return append(c.visit(call.Target(), scope, false), c.visitAll(args, scope, false)...)
	}
	return c.visitAll(args, scope, false)
}

// isPresenceTest reports whether an expression is made of has() alone.
func isPresenceTest(e celast.Expr) bool {
	if e.Kind() == celast.CallKind {
		logical := slices.Contains([]string{operators.LogicalNot, operators.LogicalAnd, operators.LogicalOr}, e.AsCall().FunctionName())
		return logical && !slices.ContainsFunc(e.AsCall().Args(), func(arg celast.Expr) bool { return !isPresenceTest(arg) })
	}
	return e.Kind() == celast.SelectKind && e.AsSelect().IsTestOnly()
}
