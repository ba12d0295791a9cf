package load_test

import (
	"go/types"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/testkit"
)

const withDependency = `
-- go.mod.append --
require example.org/dep v0.0.0
replace example.org/dep => ./dep
-- own/own.go --
package own

import (
	"example.org/dep/a"
	. "example.org/dep/dotted"
)

var Sum = a.Make().Part().Size + len(a.List[int]{}) + int(a.Third) + Dotted + len(a.Table)

const _ = uint(a.Third - 2)
-- dep/go.mod --
module example.org/dep

go 1.26
-- dep/a/a.go --
package a

import (
	"example.org/dep/b"
	"example.org/dep/unused"
)

const (
	first = iota
	second
	Third
)

type hidden struct{}

func (hidden) Part() b.Part { return unused.Part() }

type List[T any] = []T

var (
	Table = [...]func() any{func() any { return unused.Part() }}
	Make  = newHidden
)

func newHidden() *hidden { return nil }

func Unused(unused.Type) {}
-- dep/b/b.go --
package b

type Part struct {
	// +optional
	Size int
}
-- dep/dotted/dotted.go --
package dotted

var Dotted int
-- dep/unused/unused.go --
package unused

func {
`

func TestBodiesKeepsOnlyWhatIsUsed(t *testing.T) {
	t.Parallel()
	w, err := load.OpenAsCompiled(t.Context(), load.Config{Dir: testkit.TempModule(t, txtar.Parse([]byte(withDependency)).Files), Patterns: []string{"./own"}})
	if err != nil {
		t.Fatal(err)
	}
	code, err := w.CheckWithBodies(t.Context(), nil)
	if err != nil || len(code.Failures) > 0 || len(code.Packages) != 1 {
		t.Fatalf("want one package that compiles, got %v, %v", err, code)
	}
	imported := map[string]*types.Package{}
	for _, pkg := range append(code.Packages[0].Types.Imports(), code.Packages[0].Types.Imports()[0].Imports()...) {
		imported[pkg.Name()] = pkg
	}
	if imported["a"].Scope().Lookup("Unused") != nil {
		t.Error("a declaration that nothing uses is checked")
	}
	size := imported["b"].Scope().Lookup("Part").Type().Underlying().(*types.Struct).Field(0)
	if code.MarkersOn(size).Optionality() == nil {
		t.Error("a field of a dependency has lost its marker")
	}
}
