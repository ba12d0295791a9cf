package controllers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func optionalDeref() rules.Rule {
	const example = "Replicas *int32 `json:\"replicas,omitempty\"`\n\nfunc (w *Widget) Default() {\n\tif %s*w.Spec.Replicas > 9 {\n\t\t*w.Spec.Replicas = 9\n\t}\n}"
	return rules.Rule{
		Name: "optional-deref", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A webhook dereferences an optional pointer with no nil check.",
		Details: "A user who omits the field crashes the webhook. The rule follows the object from `Default`, `ValidateCreate`, `ValidateUpdate` and " +
			"`ValidateDelete` into what they call in their package. It is silent about fields with a default, fields that a mutating webhook in the package sets, " +
			"built-in kinds, and whatever has been handed to code that it cannot see.",
		Bad: fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "w.Spec.Replicas != nil && "),
		Check: onPackages(func(p *pass) {
			t := &tracer{pass: p, reported: map[token.Pos]bool{}, defaulted: map[types.Object]bool{}}
			for _, entry := range p.methods("Default") {
				t.enter(entry)
			}
			// The server calls the mutating webhook first.
			for _, function := range p.reachable(p.methods("Default", "Mutate", "MutateCreate", "MutateUpdate")) {
				for assignment := range within[*ast.AssignStmt](function.Body) {
					for _, target := range assignment.Lhs {
						if field, ok := target.(*ast.SelectorExpr); ok {
							t.defaulted[p.TypesInfo.Uses[field.Sel]] = true
						}
					}
				}
			}
			for _, entry := range p.methods("ValidateCreate", "ValidateUpdate", "ValidateDelete") {
				t.enter(entry)
			}
		}),
	}
}

// callBudget bounds the calls that are followed from one webhook method, since each is followed anew.
const callBudget = 2000

// tracer walks a webhook's code in the order in which it runs, and keeps track of what is known not to be nil.
type tracer struct {
	*pass
	reported  map[token.Pos]bool
	defaulted map[types.Object]bool
	// active holds the functions being followed, and budget how many more calls may be.
	active map[*ast.FuncDecl]bool
	budget int
	// nilTests holds the path that each comparison with nil is about, and related those that were tested with a path.
	nilTests map[*ast.BinaryExpr]string
	related  map[string]known
}

func (t *tracer) enter(entry *ast.FuncDecl) {
	t.active, t.budget = map[*ast.FuncDecl]bool{}, callBudget
	t.nilTests, t.related = map[*ast.BinaryExpr]string{}, map[string]known{}
	signature := t.signature(entry)
	receiver, args := value{place: place{path: "receiver"}}, []value{}
	if _, isKind := t.kindOf(signature.Recv().Type()); !isKind {
		receiver = value{}
	}
	for i := range signature.Params().Len() {
		args = append(args, value{place: place{path: fmt.Sprint("argument", i)}})
	}
	t.follow(entry, receiver, args, known{})
}

// dereference reports a pointer that may be nil. The code after it runs only if it was not.
func (f *frame) dereference(pointer ast.Expr, at place) {
	fact, optional := f.optional[at.field]
	_, isPointer := f.typeOf(pointer).Underlying().(*types.Pointer)
	mayBeOmitted := isPointer && optional && at.custom
	if !mayBeOmitted || f.defaulted[at.field] || f.now.covers(at.path) {
		return
	}
	f.now = f.now.with(at.path)
	if f.reported[pointer.Pos()] {
		return
	}
	f.reported[pointer.Pos()] = true
	written := types.ExprString(pointer)
	f.report(pointer, fmt.Sprintf("%s is nil when a user omits %s, and the webhook then panics here", written, fact.JSONName),
		"check "+written+" != nil first, or make the field required, or give it a default",
		f.see(at.field.Pos(), at.field.Pos()+token.Pos(len(at.field.Name())), at.field.Name()+" is optional, with no default"))
}

// assumeChecked notes that code out of sight may have checked or set anything at a place.
func (f *frame) assumeChecked(at place) {
	if at.path != "" {
		f.now = f.now.with(at.path, strings.TrimSuffix(at.path, ".")+".")
	}
}
