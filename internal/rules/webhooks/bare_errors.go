package webhooks

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func bareErrors() rules.Rule {
	const example = "func (w *Widget) ValidateCreate() error {\n\tif w.Spec.Color == \"black\" {\n\t\t%s\n\t}\n\treturn nil\n}"
	return rules.Rule{
		Name: "bare-errors", Group: rules.Conventions, Severity: report.Warning, SplitFrom: []string{validationErrorsName},
		Summary: "A validator rejects fields with plain errors, and not with a `field.ErrorList`.",
		Details: "A `field.ErrorList` in `apierrors.NewInvalid` shows all problems at once, and lets `kubectl edit` point at them. `crdlint controllers` runs this rule, " +
			"and gives one finding for each validator type. Wrapped errors, errors about a failed type assertion, errors that only become admission warnings, and " +
			"errors from `ValidateDelete` are not reported.",
		Bad: fmt.Sprintf(example, `return errors.New("black is out of stock")`),
		Good: fmt.Sprintf(example, "errs := field.ErrorList{field.Forbidden(field.NewPath(\"spec\", \"color\"), \"black is out of stock\")}\n"+
			"\t\treturn apierrors.NewInvalid(w.GroupVersionKind().GroupKind(), w.Name, errs)"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, pkg := range p.Code.CheckedPackages() {
				reported := map[ast.Node]bool{} // validators may share a helper
				for _, v := range traceValidators(newSyntaxPass(p, pkg)) {
					for _, call := range v.bareErrors() {
						if !reported[call] {
							reported[call] = true
							p.Report(call.Fun, v.advice())
						}
					}
				}
			}
		}),
	}
}

// traceValidators returns a finished tracer for each type of a package that has ValidateCreate or ValidateUpdate.
func traceValidators(p *syntaxPass) (all []*validatorTracer) {
	for _, method := range p.methods("ValidateCreate", "ValidateUpdate") {
		name := strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*")
		i := slices.IndexFunc(all, func(v *validatorTracer) bool { return v.name == name })
		if i < 0 {
			i, all = len(all), append(all, &validatorTracer{syntaxPass: p, name: name, derived: map[types.Object]bool{}})
		}
		all[i].functions = append(all[i].functions, method)
	}
	for _, v := range all {
		v.traceSubmittedObject()
	}
	return all
}

func (v *validatorTracer) advice() rules.Finding {
	effect := "the user learns of one problem at a time, and no client can tell which field is meant"
	if slices.ContainsFunc(v.functions, v.collectsErrors) {
		effect = "no client can tell which field is meant"
	}
	return rules.Finding{
		Message: v.name + " rejects objects with plain errors, so " + effect,
		Hint:    "collect each problem in a field.ErrorList, as field.Invalid(path, value, why), and " + invalidHint,
		Fold:    &report.Fold{Key: "bare-errors " + v.PkgPath + "." + v.name, Subject: "another plain error"},
	}
}

// collectsErrors reports whether a function puts errors in a list, or joins several into one.
func (v *validatorTracer) collectsErrors(function *ast.FuncDecl) bool {
	for call := range nodesOfType[*ast.CallExpr](function.Body) {
		errorArguments := lists.Filter(call.Args, func(e ast.Expr) bool { return isErrorOrErrorSlice(v.typeOf(e)) })
		takesList := slices.ContainsFunc(errorArguments, func(e ast.Expr) bool { return !flow.IsError(v.typeOf(e)) })
		if isErrorOrErrorSlice(v.typeOf(call)) && (len(errorArguments) > 1 || takesList) {
			return true
		}
	}
	return false
}
