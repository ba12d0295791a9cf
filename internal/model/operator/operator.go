package operator

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/report"
)

// Runtime is the import path of controller-runtime.
const Runtime = "sigs.k8s.io/controller-runtime"

// Model is the user's controller and webhook code, as syntax and types (Code) and in SSA form (Flow). It is safe for
// concurrent use.
type Model struct {
	*load.Code
	Flow *flow.Program

	kinds task.Memo[*types.TypeName, *Kind]
	// reconciling returns the Reconcile methods and the functions that they call.
	reconciling  func() []*ssa.Function
	programs     func() []*Program
	ownFunctions func() []*ssa.Function
	conversions  func() []Conversion
}

// Build converts the user's type-checked code to SSA form, and returns the model in which rules look up its requests,
// kinds and webhooks.
func Build(code *load.Code) *Model {
	m := &Model{Code: code, Flow: flow.Build(code)}
	m.reconciling = sync.OnceValue(func() []*ssa.Function { return m.Flow.StaticallyReachable(m.Flow.Methods("Reconcile")) })
	m.programs = sync.OnceValue(m.findPrograms)
	m.ownFunctions = sync.OnceValue(m.findOwnFunctions)
	m.conversions = sync.OnceValue(m.findConversions)
	return m
}

// OwnFunctions returns the functions that are not test helpers.
func (m *Model) OwnFunctions() []*ssa.Function { return m.ownFunctions() }

func (m *Model) findOwnFunctions() []*ssa.Function {
	return lists.Filter(m.Flow.Functions, func(f *ssa.Function) bool { return !m.IsTestHelper(f) })
}

// CheckedPackages returns the named packages that compile. Findings are reported only in these packages.
func (m *Model) CheckedPackages() []*load.Package {
	return lists.Filter(m.Packages, m.IsChecked)
}

// IsChecked reports whether a package, which may be nil, is named and compiles.
func (m *Model) IsChecked(pkg *load.Package) bool {
	return pkg != nil && pkg.Named && m.Flow.Failures[pkg] == nil
}

// IsOwn reports whether an object is declared in one of the user's own packages.
func (m *Model) IsOwn(object types.Object) bool {
	return slices.ContainsFunc(m.Packages, func(pkg *load.Package) bool { return pkg.Types == object.Pkg() })
}

var testFolder = regexp.MustCompile(`/(?:tests?|testing|test-?utils?|testdata|testhelpers?|e2e|fakes?|mocks?)/`)

// IsTestHelper reports whether a function is in a folder of test helpers, such as testutil or e2e, or in a file that
// imports a test framework. The objects that such code builds may never be sent to an API server.
func (m *Model) IsTestHelper(function *ssa.Function) bool { return m.InTestHelper(function.Pos()) }

// InTestHelper reports whether a position is in the code of test helpers. See IsTestHelper.
func (m *Model) InTestHelper(pos token.Pos) bool {
	file, pkg := m.FileAt(pos)
	if pkg == nil || pkg.Module == nil {
		return false
	}
	importsFramework := slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool {
		return spec.Path.Value == `"testing"` || strings.HasPrefix(spec.Path.Value, `"github.com/onsi/`)
	})
	return importsFramework || testFolder.MatchString(strings.TrimPrefix(pkg.PkgPath, pkg.Module.Path)+"/")
}

// MarkersNamed returns the marker lines with a name, such as kubebuilder:rbac, in the user's own packages. It includes
// lines that are not attached to any declaration.
func (m *Model) MarkersNamed(name string) (found markers.List) {
	for _, pkg := range m.Packages {
		for _, line := range pkg.MarkerLines {
			if line.Is(name) {
				found = append(found, line)
			}
		}
	}
	return found
}

// Enclosing returns the innermost syntax node of type N that contains a position in the user's own code.
func Enclosing[N ast.Node](m *Model, pos token.Pos) (node N, found bool) {
	file, _ := m.FileAt(pos)
	if file == nil {
		return node, false
	}
	path, _ := astutil.PathEnclosingInterval(file, pos, pos+1)
	for _, outer := range path {
		if node, found = outer.(N); found {
			break
		}
	}
	return node, found
}

// Span is a range of source. It implements ast.Node, so that a finding can point at text that is not a single syntax node.
type Span struct{ From, To token.Pos }

// Pos implements ast.Node.
func (s Span) Pos() token.Pos { return s.From }

// End implements ast.Node.
func (s Span) End() token.Pos { return s.To }

// MarkerSpan returns the range of a marker.
func MarkerSpan(m *markers.Marker) Span { return Span{m.Pos, m.End()} }

// NameSpan returns the range of the name where an object is declared.
func NameSpan(object types.Object) Span {
	return Span{object.Pos(), object.Pos() + token.Pos(len(object.Name()))}
}

// FunctionSpan returns the range of a function's name, or of the keyword func for a function literal.
func FunctionSpan(function *ssa.Function) Span {
	if function.Object() != nil {
		return NameSpan(function.Object())
	}
	return Span{function.Pos(), function.Pos() + token.Pos(len("func"))}
}

// CallSpan returns the range of the function expression in a call, such as r.Status().Update. If that expression spans
// several lines, or is chained to a call with arguments as in For(x).Owns, it returns only the range of the last name.
func (m *Model) CallSpan(call ssa.CallInstruction) Span {
	syntax, ok := Enclosing[*ast.CallExpr](m, call.Common().Pos())
	if !ok {
		return Span{}
	}
	if method, ok := syntax.Fun.(*ast.SelectorExpr); ok {
		earlier, isChained := method.X.(*ast.CallExpr)
		if isChained && earlier.Args != nil || m.Fset.Position(method.Pos()).Line != m.Fset.Position(method.End()).Line {
			return Span{method.Sel.Pos(), method.End()}
		}
	}
	return Span{syntax.Fun.Pos(), syntax.Fun.End()}
}

// InstructionSpan returns the range of a call, as CallSpan does, or of the expression that another instruction comes from.
func (m *Model) InstructionSpan(at ssa.Instruction) ast.Node {
	if call, ok := at.(ssa.CallInstruction); ok {
		return m.CallSpan(call)
	}
	target, ok := Enclosing[ast.Expr](m, at.Pos())
	if !ok {
		return Span{}
	}
	if selector, ok := Enclosing[*ast.SelectorExpr](m, at.Pos()); ok && selector.Sel == target {
		return selector
	}
	return target
}

// ArgumentSyntax returns the syntax of a call's argument, not counting the receiver, or nil. An index past the end gives the
// last argument.
func (m *Model) ArgumentSyntax(call ssa.CallInstruction, index int) ast.Expr {
	syntax, ok := Enclosing[*ast.CallExpr](m, call.Common().Pos())
	if !ok || len(syntax.Args) == 0 {
		return nil
	}
	return syntax.Args[min(index, len(syntax.Args)-1)]
}

// DeclarationID identifies a position without a line number, so that the result stays the same when code moves. An example
// is example.com/control.Reconciler.Reconcile. Outside any function, the result is the package's import path.
func (m *Model) DeclarationID(pos token.Pos) string {
	_, pkg := m.FileAt(pos)
	function, ok := Enclosing[*ast.FuncDecl](m, pos)
	switch {
	case !ok || pos < function.Pos():
		return pkg.PkgPath
	case function.Recv == nil:
		return pkg.PkgPath + "." + function.Name.Name
	}
	return pkg.PkgPath + "." + strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "." + function.Name.Name
}

// RelatedAt returns a secondary location for a finding, or nil if the node has no position.
func (m *Model) RelatedAt(at ast.Node, message string) []report.Related {
	if !at.Pos().IsValid() {
		return nil
	}
	return []report.Related{{Position: m.Position(at.Pos(), at.End()), Message: message}}
}
