// Package operator is the model of controllers and webhooks: their code, the kinds that it handles, and what it asks
// of the server.
package operator

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/report"
)

// Runtime is the import path of controller-runtime.
const Runtime = "sigs.k8s.io/controller-runtime"

// Model is safe for concurrent use.
type Model struct {
	*load.Code
	Flow *flow.Program

	kinds task.Memo[*types.TypeName, *Kind]
}

// Build makes the model of some code.
func Build(code *load.Code) *Model { return &Model{Code: code, Flow: flow.Build(code)} }

// Checked returns the named packages that compile, which are those that findings may be in.
func (m *Model) Checked() []*load.Package {
	return slices.DeleteFunc(slices.Clone(m.Packages), func(pkg *load.Package) bool { return !m.IsChecked(pkg) })
}

// IsChecked reports whether a package, which may be nil, is one of the Checked.
func (m *Model) IsChecked(pkg *load.Package) bool {
	return pkg != nil && pkg.Named && m.Flow.Failures[pkg] == nil
}

var testFolder = regexp.MustCompile(`/(?:tests?|testing|test-?utils?|testdata|testhelpers?|e2e|fakes?|mocks?)/`)

// SupportsTests reports whether a function lies in a folder of helpers for tests, whose objects may never reach a server.
func (m *Model) SupportsTests(function *ssa.Function) bool { return m.InTestFolder(function.Pos()) }

// InTestFolder is SupportsTests for any position.
func (m *Model) InTestFolder(pos token.Pos) bool {
	_, pkg := m.FileAt(pos)
	return pkg != nil && pkg.Module != nil && testFolder.MatchString(strings.TrimPrefix(pkg.PkgPath, pkg.Module.Path)+"/")
}

// MarkersNamed returns the lines of the author's packages that are written with a name, wherever they stand.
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

// Enclosing returns the innermost syntax of a type around a position in the author's code.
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

// Span is a range of source, for a place that has no syntax of its own.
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

// CallSpan returns the range of what a call names. Of a long chain of calls, it is the last name.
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

// Argument returns the syntax of a call's argument, not counting the receiver, or nil.
func (m *Model) Argument(call ssa.CallInstruction, index int) ast.Expr {
	syntax, ok := Enclosing[*ast.CallExpr](m, call.Common().Pos())
	if !ok || len(syntax.Args) == 0 {
		return nil
	}
	return syntax.Args[min(index, len(syntax.Args)-1)]
}

// Declaration names the package and function around a position, in a way that survives moved lines.
func (m *Model) Declaration(pos token.Pos) string {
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

// See describes a place that helps to understand a finding.
func (m *Model) See(at ast.Node, message string) []report.Related {
	if !at.Pos().IsValid() {
		return nil
	}
	return []report.Related{{Position: m.Position(at.Pos(), at.End()), Message: message}}
}
