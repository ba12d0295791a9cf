package controllers

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

const conditionRejected = ", so the server refuses the whole status with 422"

func invalidCondition() rules.Rule {
	const example = "func markReady(conditions *[]metav1.Condition) {\n\tmeta.SetStatusCondition(conditions, metav1.Condition{Type: \"Ready\", Status: metav1.ConditionTrue, Reason: %q})\n}"
	return rules.Rule{
		Name: "invalid-condition", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A `metav1.Condition` lacks a required field, or has a constant that its schema refuses.",
		Details: "Every write of that status then fails. The rule follows a condition back from `meta.SetStatusCondition`, or from where it is put in the list of a " +
			"kind's status, through helpers, and checks each constant against the validation markers of `metav1.Condition` in the version of apimachinery that you use.",
		Bad: fmt.Sprintf(example, "All good"), Good: fmt.Sprintf(example, "AllGood"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, function := range p.Code.Flow.Functions {
				if p.Code.IsTestHelper(function) {
					continue
				}
				for instruction := range flow.Instructions[ssa.Instruction](function) {
					conditions, required := storedConditions(p.Code, instruction)
					for _, condition := range conditions {
						checkCondition(p, condition, required)
					}
				}
			}
		}),
	}
}

func isCondition(t types.Type) bool { return api.IsNamed(t, api.MetaV1, "Condition") }

// storedConditions returns the conditions that instruction puts in a status, and the names of the fields that the code
// must set in them. LastTransitionTime is not among those for meta.SetStatusCondition, which sets it.
func storedConditions(m *operator.Model, instruction ssa.Instruction) (conditions []ssa.Value, required []string) {
	required = []string{"Type", "Status", "Reason"}
	if call, ok := instruction.(ssa.CallInstruction); ok && flow.IsCallTo(call, "k8s.io/apimachinery/pkg/api/meta", "SetStatusCondition") {
		return call.Common().Args[1:], required
	}
	store, ok := instruction.(*ssa.Store)
	if !ok {
		return nil, nil
	}
	list, ok := store.Val.Type().Underlying().(*types.Slice)
	if !ok || !isCondition(list.Elem()) || !slices.ContainsFunc(m.Flow.AccessPathOf(store.Addr).Steps, func(s flow.Step) bool { return m.KindOf(s.Struct) != nil }) {
		return nil, nil
	}
	items := store.Val
	if appended := flow.AsBuiltinCall(items, "append"); appended != nil {
		items = appended.Call.Args[1]
	}
	for _, item := range m.Flow.ItemStores(items) {
		conditions = append(conditions, item.Val)
	}
	return conditions, append(required, "LastTransitionTime")
}

func checkCondition(p *rules.CodePass, condition ssa.Value, required []string) {
	lacking := map[*ssa.Alloc][]string{}
	for field := range condition.Type().Underlying().(*types.Struct).Fields() {
		if !slices.Contains(required, field.Name()) {
			continue
		}
		stores, unsetIn := fieldOrigins(p.Code.Flow, condition, field.Name(), map[ssa.Value]bool{})
		for _, store := range stores {
			checkConditionConstants(p, field, store, len(stores) > 1)
		}
		for _, literal := range unsetIn {
			lacking[literal] = append(lacking[literal], field.Name())
		}
	}
	for literal, fields := range lacking {
		reportMissingFields(p, literal, fields)
	}
}

func reportMissingFields(p *rules.CodePass, variable *ssa.Alloc, fields []string) {
	at, ok := operator.Enclosing[ast.Node](p.Code, variable.Pos())
	if literal, isLiteral := at.(*ast.CompositeLit); isLiteral {
		at = operator.Span{From: literal.Pos(), To: literal.Lbrace + 1}
	}
	hint := "set " + report.Series(fields, "and")
	if slices.Contains(fields, "Reason") {
		hint += `; a reason is one word in CamelCase, such as "Reconciled"`
	}
	if slices.Contains(fields, "LastTransitionTime") {
		hint += "; meta.SetStatusCondition sets the time for you"
	}
	if ok {
		p.Report(at, rules.Finding{Message: "this condition has no " + report.Series(fields, "or") + conditionRejected, Hint: hint})
	}
}

// fieldOrigins traces condition back to the variables that it comes from. It returns the stores that set the named field,
// and the variables or literals in which that field is never set.
func fieldOrigins(code *flow.Program, condition ssa.Value, name string, seen map[ssa.Value]bool) (stores []*ssa.Store, unsetIn []*ssa.Alloc) {
	isVariable := func(v ssa.Value) bool { return flow.LoadedFrom(v) != nil }
	for _, source := range code.Sources(condition, isVariable) {
		variable, ok := flow.LoadedFrom(source.Value).(*ssa.Alloc)
		if !ok || seen[variable] || escapes(variable) {
			continue
		}
		seen[variable] = true
		own, structStores := flow.FieldStores(variable, name), code.Stores(variable)
		stores = append(stores, own...)
		if own != nil {
			continue
		}
		if structStores == nil && !source.MayBeFiltered && !isFieldAccessed(variable, name) {
			unsetIn = append(unsetIn, variable)
		}
		for _, structStore := range structStores {
			more, unset := fieldOrigins(code, structStore.Val, name, seen)
			if stores = append(stores, more...); len(structStores) == 1 && !isFieldAccessed(variable, name) {
				unsetIn = append(unsetIn, unset...)
			}
		}
	}
	return stores, unsetIn
}

// escapes reports whether the address of variable is passed on, so that other code may set its fields.
func escapes(variable *ssa.Alloc) bool {
	return slices.ContainsFunc(*variable.Referrers(), func(user ssa.Instruction) bool {
		switch user := user.(type) {
		case *ssa.FieldAddr, *ssa.UnOp:
			return false
		case *ssa.Store:
			return user.Addr != variable
		}
		return true
	})
}

// isFieldAccessed reports whether the named field of variable is accessed. The code may do so to skip a condition that lacks it.
func isFieldAccessed(variable *ssa.Alloc, name string) bool {
	return slices.ContainsFunc(*variable.Referrers(), func(user ssa.Instruction) bool {
		address, ok := user.(*ssa.FieldAddr)
		return ok && flow.FieldStep(variable.Type(), address.Field).Field.Name() == name
	})
}

func checkConditionConstants(p *rules.CodePass, field *types.Var, store *ssa.Store, isOneOfSeveral bool) {
	schema := &schemapath.Schema{Type: "string"}
	for _, m := range p.Code.MarkersOn(field).AllActive(markers.Pattern, markers.Enum, markers.MaxLength) {
		if constraint, ok := m.Value.(crd.SchemaMarker); !ok || constraint.ApplyToSchema(&crdmarkers.SchemaContext{}, schema) != nil {
			return
		}
	}
	// Stop tracing at a struct field, or every constant that is stored in that field of any value would count as a
	// source.
	isField := func(v ssa.Value) bool { return p.Code.Flow.AccessPathOf(v).Steps != nil }
	for _, source := range p.Code.Flow.Sources(store.Val, isField) {
		text, ok := flow.ConstantText(source.Value)
		if call, isCall := source.Value.(*ssa.Call); isCall && flow.IsCallTo(call, "fmt", "Sprintf") {
			// A space in the format string is also in the result, whatever the arguments are.
			text, ok = flow.ConstantText(call.Call.Args[0])
			ok = ok && strings.Contains(text, " ")
		}
		// An empty string is often only an initial value, which is tested or replaced before the condition is stored.
		if !ok || text == "" && (source.MayBeFiltered || isOneOfSeveral) || apiserver.Fits(schema, text, p.Release) {
			continue
		}
		passed := source.At
		if passed == nil {
			passed = store
		}
		f := rules.Finding{Message: fmt.Sprintf("%q is not a valid %s of a condition%s", text, field.Name(), conditionRejected), Hint: conditionHint(field.Name(), text)}
		if passed.Parent() != store.Parent() {
			f.Related = p.Code.RelatedAt(p.Code.InstructionSpan(store), "it becomes the "+field.Name()+" here")
		}
		p.Report(constantSyntax(p.Code, passed, text), f)
	}
}

var wordOfText = regexp.MustCompile(`%?[A-Za-z][A-Za-z0-9]*`)

func conditionHint(field, text string) string {
	var parts []string
	for _, part := range wordOfText.FindAllString(text, 4) {
		if part[0] != '%' {
			parts = append(parts, strings.ToUpper(part[:1])+part[1:])
		}
	}
	word := strings.Join(parts, "")
	switch field {
	case "Status":
		return "use metav1.ConditionTrue, metav1.ConditionFalse or metav1.ConditionUnknown"
	case "Type":
		return fmt.Sprintf("use one word in CamelCase, such as %q, optionally with a prefix such as example.com/", cmp.Or(word, "Ready"))
	}
	return fmt.Sprintf("use one word in CamelCase, such as %q, and put the explanation in Message", cmp.Or(word, "Reconciled"))
}

// constantSyntax returns the expression whose constant value is the given text. It looks first in the statement of the
// given instruction, and then in the whole function. If there is no such expression, it returns the statement.
func constantSyntax(m *operator.Model, passed ssa.Instruction, text string) ast.Node {
	_, pkg := m.FileAt(passed.Pos())
	statement, ok := operator.Enclosing[ast.Stmt](m, passed.Pos())
	if !ok {
		return m.InstructionSpan(passed)
	}
	for _, scope := range []ast.Node{statement, passed.Parent().Syntax()} {
		for node := range ast.Preorder(scope) {
			e, _ := node.(ast.Expr)
			if value := pkg.TypesInfo.Types[e].Value; value != nil && value.Kind() == constant.String && constant.StringVal(value) == text {
				return e
			}
		}
	}
	return statement
}
