package controllers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/jsontag"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func optionalDeref() rules.Rule {
	const example = "Replicas *int32 `json:\"replicas,omitempty\"`\n\nfunc (w *Widget) Default() {\n\tif %s*w.Spec.Replicas > 9 {\n\t\t*w.Spec.Replicas = 9\n\t}\n}"
	return rules.Rule{
		Name: "optional-deref", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A webhook, reconciler or conversion dereferences a pointer that users can leave out, with no nil check.",
		Details: "An object that omits the field makes the code panic. The rule follows the object from `Default`, `ValidateCreate`, `ValidateUpdate`, `ValidateDelete` and " +
			"`Reconcile`, and from any function that converts between versions, into what they call and through a struct that keeps it. `Default` runs before any validation, so a required field can be nil there too. The rule is silent about fields with a " +
			"default, fields that a mutating webhook sets, built-in kinds, and values that have been passed to code that it cannot analyze. In `Reconcile` it is also silent " +
			"about the status, about the member of a union that another field selects, and about fields that a webhook or a validating function looks at.",
		Hardening: "a dereference in a conversion other than `ConvertTo` and `ConvertFrom`, whose caller may have checked the object.",
		Bad:       fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "w.Spec.Replicas != nil && "),
		Check: rules.OnCode(func(p *rules.CodePass) {
			code, reported := p.Code.Flow, map[token.Pos]bool{}
			search := func(entry searchEntry, at objectStage, exempt fieldSet) {
				isComplete := findNilDereferences(p.Code, entry, func(pointer location, instruction ssa.Instruction) {
					field := pointer.steps[len(pointer.steps)-1]
					if exempt[field.Field] || !mayBeAbsent(p.Code, pointer.steps, at) {
						return
					}
					if written := pointerSyntax(p.Code, instruction); written != nil && !reported[written.Pos()] {
						reported[written.Pos()] = true
						p.Report(written, explainDereference(p.Code, types.ExprString(written), field, at))
					}
				})
				if _, pkg := p.Code.FileAt(entry.function.Pos()); !isComplete && p.Code.IsChecked(pkg) {
					p.NoteUnchecked(fmt.Sprintf("the search was cut short in %s, which has too many paths through its calls, so a nil pointer there may be missed",
						p.Code.DeclarationID(entry.function.Pos())))
				}
			}
			for _, entry := range code.Methods("Default") {
				search(searchEntry{function: entry}, defaulting, nil)
			}
			mutators, validators := code.Methods("Default", "Mutate", "MutateCreate", "MutateUpdate"), code.Methods("ValidateCreate", "ValidateUpdate", "ValidateDelete")
			for _, entry := range validators {
				// The server calls the mutating webhook first, so a field that the same package's mutators assign is set
				// by now.
				packageMutators := lists.Filter(mutators, func(f *ssa.Function) bool { return f.Pkg == entry.Pkg })
				search(searchEntry{function: entry}, validating, fieldsAccessedIn(code.StaticallyReachable(packageMutators), isAssigned))
			}
			checkedEarlier := fieldsAccessedIn(code.Reachable(slices.Concat(mutators, validators, code.Methods("Handle"))), func(*ssa.FieldAddr) bool { return true })
			// A field that a validation function compares is exempt too: an earlier reconcile may have rejected the
			// object.
			maps.Copy(checkedEarlier, fieldsAccessedIn(lists.Filter(code.Functions, looksLikeValidation), isFieldCompared))
			maps.Copy(checkedEarlier, fieldsAccessedIn(lists.Filter(code.Functions, returnsOnlyError), isRejectedIfNil))
			for _, entry := range code.Methods("Reconcile") {
				search(searchEntry{function: entry, fetchesObject: true}, reconciling, checkedEarlier)
			}
			for _, c := range p.Code.Conversions() {
				if entry := (searchEntry{function: c.Function, source: c.Source}); c.IsOfSpoke {
					search(entry, convertingInWebhook, nil)
				} else {
					search(entry, converting, nil)
				}
			}
		}),
	}
}

// objectStage is the point in an object's life at which code sees it: in a mutating webhook, a validating webhook, a
// reconciler or a conversion.
type objectStage int

const (
	defaulting objectStage = iota
	validating
	reconciling
	convertingInWebhook
	converting
)

type fieldSet map[*types.Var]bool

// fieldsAccessedIn returns the struct fields that any of the functions accesses. It considers only the accesses that the
// predicate accepts.
func fieldsAccessedIn(functions []*ssa.Function, counts func(*ssa.FieldAddr) bool) fieldSet {
	found := fieldSet{}
	for _, function := range functions {
		for address := range flow.Instructions[*ssa.FieldAddr](function) {
			if counts(address) {
				found[flow.FieldAt(address)] = true
			}
		}
	}
	return found
}

// isAssigned reports whether a field may be assigned through address. Any use but a load counts, such as passing it on.
func isAssigned(address *ssa.FieldAddr) bool {
	return slices.ContainsFunc(*address.Referrers(), func(user ssa.Instruction) bool {
		_, isLoad := user.(*ssa.UnOp)
		return !isLoad
	})
}

func isFieldCompared(address *ssa.FieldAddr) bool {
	return slices.ContainsFunc(*address.Referrers(), func(user ssa.Instruction) bool {
		load, ok := user.(*ssa.UnOp)
		return ok && flow.IsCompared(load)
	})
}

// isRejectedIfNil reports whether a field is compared with nil, and the function returns a new error at once if it is.
func isRejectedIfNil(address *ssa.FieldAddr) bool {
	for test := range flow.Instructions[*ssa.If](address.Parent()) {
		comparison, ok := test.Cond.(*ssa.BinOp)
		if !ok || comparison.Op != token.EQL || flow.LoadedFrom(comparison.X) != ssa.Value(address) || !flow.IsNil(comparison.Y) {
			continue
		}
		ifNil := test.Block().Succs[0]
		_, returns := ifNil.Instrs[len(ifNil.Instrs)-1].(*ssa.Return)
		return returns && slices.ContainsFunc(ifNil.Instrs, func(instruction ssa.Instruction) bool {
			value, isValue := instruction.(ssa.Value)
			return isValue && flow.MakesError(value)
		})
	}
	return false
}

// looksLikeValidation reports whether function takes no context, and returns only an error or a slice of errors.
func looksLikeValidation(function *ssa.Function) bool {
	return returnsOnlyError(function) && !slices.ContainsFunc(function.Params, func(p *ssa.Parameter) bool { return operator.IsContext(p.Type()) })
}

func returnsOnlyError(function *ssa.Function) bool {
	results := function.Signature.Results()
	if results.Len() != 1 {
		return false
	}
	result := results.At(0).Type()
	if list, ok := result.Underlying().(*types.Slice); ok {
		result = list.Elem()
	}
	return types.Implements(result, types.Universe.Lookup("error").Type().Underlying().(*types.Interface))
}

// mayBeAbsent reports whether the field at the end of steps can be missing from a custom resource at the given stage.
func mayBeAbsent(m *operator.Model, steps []flow.Step, at objectStage) bool {
	root := slices.IndexFunc(steps, func(step flow.Step) bool { return m.KindOf(step.Struct) != nil && m.KindOf(step.Struct).Custom })
	field := steps[len(steps)-1]
	name := jsontag.Parse(field.Tag).Name
	switch {
	case root < 0, name == "", name == "-", m.MarkersOn(field.Field).AllIncludingInactive(markers.Default) != nil:
		return false
	case at == defaulting:
		return true
	case at == reconciling && steps[root].Field.Name() != "Spec":
		return false
	}
	return m.IsOptional(field) && !mayBeRequiredByRule(m, steps[root:], name)
}

// mayBeRequiredByRule reports whether a validation rule on any field or struct in steps mentions the JSON name, in has()
// or in an ExactlyOneOf or AtLeastOneOf marker. Such a rule may require the field even though the field is marked
// optional.
func mayBeRequiredByRule(m *operator.Model, steps []flow.Step, name string) bool {
	var enclosingMarkers markers.List
	for _, step := range steps {
		if named, ok := types.Unalias(step.Struct).(*types.Named); ok {
			enclosingMarkers = slices.Concat(enclosingMarkers, m.MarkersOn(named.Obj()), m.MarkersOn(step.Field))
		}
	}
	tested := regexp.MustCompile(`has\([\w.]*\.` + regexp.QuoteMeta(name) + `\)`)
	return slices.ContainsFunc(enclosingMarkers.AllActive(markers.CEL), func(rule *markers.Marker) bool { return tested.MatchString(rule.Text) }) ||
		slices.ContainsFunc(enclosingMarkers.AllActive(markers.ExactlyOneOf, markers.AtLeastOneOf), func(rule *markers.Marker) bool {
			return slices.Contains(strings.Split(rule.Argument(), ";"), name)
		})
}

// pointerSyntax returns the source expression of the pointer that instruction dereferences, or nil.
func pointerSyntax(m *operator.Model, instruction ssa.Instruction) ast.Expr {
	// The instruction that loads a method's receiver has no source position, so use that of the call after it.
	rest := instruction.Block().Instrs[slices.Index(instruction.Block().Instrs, instruction):]
	placed := slices.IndexFunc(rest, func(next ssa.Instruction) bool { return next.Pos().IsValid() })
	if placed < 0 {
		return nil
	}
	syntax, _ := operator.Enclosing[ast.Expr](m, rest[placed].Pos())
	switch written := syntax.(type) {
	case *ast.StarExpr:
		return written.X
	case *ast.CallExpr:
		syntax = written.Fun
	case *ast.Ident:
		if selector, ok := operator.Enclosing[*ast.SelectorExpr](m, written.Pos()); ok {
			syntax = selector
		}
		// SSA gives the implicit selection of an embedded struct the position of the start of the whole expression.
		if step, ok := instruction.(*ssa.FieldAddr); ok && flow.FieldAt(step).Embedded() {
			return selectorPrefixOfType(m, written, step.X.Type())
		}
	}
	if selector, ok := syntax.(*ast.SelectorExpr); ok {
		return selector.X
	}
	return nil
}

// selectorPrefixOfType returns the shortest prefix of the selector chain around name that has the type t, or nil. For
// w.Spec.Base.Size, the candidates are w, w.Spec and w.Spec.Base.
func selectorPrefixOfType(m *operator.Model, name *ast.Ident, t types.Type) ast.Expr {
	file, pkg := m.FileAt(name.Pos())
	path, _ := astutil.PathEnclosingInterval(file, name.Pos(), name.End())
	for _, node := range path {
		if selector, ok := node.(*ast.SelectorExpr); ok && types.Identical(pkg.TypesInfo.TypeOf(selector.X), t) {
			return selector.X
		}
	}
	return nil
}

func explainDereference(m *operator.Model, written string, field flow.Step, at objectStage) rules.Finding {
	name := jsontag.Parse(field.Tag).Name
	f := rules.Finding{
		Message: fmt.Sprintf("%s is nil when a user omits %s, and the webhook then panics here", written, name),
		Hint:    "check " + written + " != nil first, or make the field required, or give it a default",
		Related: m.RelatedAt(operator.NameSpan(field.Field), field.Field.Name()+" is optional, with no default"),
	}
	switch at {
	case reconciling:
		f.Message = fmt.Sprintf("%s is nil when a user omits %s, and each reconcile of that object then panics here", written, name)
	case defaulting:
		f.Hint = "check " + written + " != nil first, or give the field a default; Default runs before the server checks what is required"
		if !m.IsOptional(field) {
			f.Related = m.RelatedAt(operator.NameSpan(field.Field), field.Field.Name()+" is required, but that is checked later")
		}
	case converting, convertingInWebhook:
		f.Message = fmt.Sprintf("%s is nil when a user omits %s, and the conversion then panics here", written, name)
		f.Hardening = at == converting
	case validating:
	}
	return f
}
