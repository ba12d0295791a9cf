package flow_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestProgram(t *testing.T) {
	t.Parallel()
	dir := testkit.TempModule(t, txtar.Parse(testkit.Read(t, filepath.Join("testdata", "program.txtar"))).Files)
	workspace, err := load.OpenAsCompiled(t.Context(), load.Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	code, err := workspace.CheckWithBodies(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	program := flow.Build(code)
	for name, test := range map[string]func(*testing.T, *flow.Program){
		"functions": testFunctions, "places": testPlaces, "sources": testSources, "calls": testCalls,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, program)
		})
	}
}

func named(p *flow.Program, name string) []*ssa.Function {
	return lists.Filter(p.Functions, func(f *ssa.Function) bool { return f.Name() == name })
}

// usedIn returns the value that a function passes to use.
func usedIn(t *testing.T, p *flow.Program, function string) ssa.Value {
	t.Helper()
	for call := range flow.Instructions[ssa.CallInstruction](named(p, function)[0]) {
		if flow.CalledName(call) == "use" {
			return flow.Concrete(flow.Arguments(call)[0])
		}
	}
	t.Fatalf("%s does not call use", function)
	return nil
}

func testFunctions(t *testing.T, p *flow.Program) {
	for name, want := range map[string]int{"field": 1, "captured$1": 1, "generated": 0, "broken": 0} {
		if got := len(named(p, name)); got != want {
			t.Errorf("got %d functions named %s, want %d", got, name, want)
		}
	}
	if len(p.Failures) != 1 {
		t.Errorf("got the failures %v, want one", p.Failures)
	}
	for pkg, err := range p.Failures {
		if pkg.Name != "broken" || !errors.Is(err, load.ErrTypes) {
			t.Errorf("%s failed with %v", pkg.Name, err)
		}
	}
}

func testPlaces(t *testing.T, p *flow.Program) {
	for function, want := range map[string]string{
		"field": "o.Status.Items.[].Name", "address": "o.Status", "captured$1": "o.Labels.[]", "ranged": "o.Labels.[]",
	} {
		place := p.AccessPathOf(usedIn(t, p, function))
		if got := place.Root.Name() + place.StepsText(); got != want {
			t.Errorf("%s: got %s, want %s", function, got, want)
		}
	}
	name := p.AccessPathOf(usedIn(t, p, "field"))
	status := flow.AccessPath{Root: name.Root}.Append(name.Steps[0])
	if !status.Contains(name) || name.Contains(status) || status.Is(name) {
		t.Error("o.Status must contain its fields, and not the reverse")
	}
	if p.AccessPathOf(usedIn(t, p, "address")).Contains(name) {
		t.Error("the parameters of different functions are the same place")
	}
}

func testSources(t *testing.T, p *flow.Program) {
	// A question mark follows a source that may be filtered. text is empty if the value is not one known string.
	for function, want := range map[string]struct{ sources, text string }{
		"result": {"[ready]", "ready"}, "oneOfTwo": {"[maybe?]", "maybe"}, "parameter": {"[a b]", ""}, "agreed": {"[same same]", "same"},
		"stored": {"[set]", "set"}, "branch": {"[x? y?]", ""}, "uncalled": {"[s]", ""},
	} {
		value := usedIn(t, p, function)
		sources := lists.Map(p.Sources(value, nil), func(source flow.Source) string {
			text, isConstant := flow.ConstantText(source.Value)
			if !isConstant {
				text = source.Value.Name()
			}
			if source.MayBeFiltered {
				text += "?"
			}
			return text
		})
		slices.Sort(sources)
		if text, known := p.ResolveString(value); fmt.Sprint(sources) != want.sources || text != want.text || known != (want.text != "") {
			t.Errorf("%s: got %v and %q, want %v", function, sources, text, want)
		}
	}
	call := usedIn(t, p, "result")
	if sources := p.Sources(call, func(ssa.Value) bool { return true }); len(sources) != 1 || sources[0].Value != call {
		t.Errorf("Sources went past a final value, to %v", sources)
	}
}

func testCalls(t *testing.T, p *flow.Program) {
	for want, functions := range map[string][]*ssa.Function{
		"[Run generic start entry]": p.Reachable(named(p, "entry")),
		"[generic start entry]":     p.StaticallyReachable(named(p, "entry")),
		"[use asAny]":               p.Reachable(named(p, "asAny")),
		"[Run]":                     p.Methods("Run", "start"),
	} {
		if got := fmt.Sprint(lists.Map(functions, (*ssa.Function).Name)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := fmt.Sprint(p.IndirectArguments(named(p, "Run")[0].Params[1])); got != `["now":string]` {
		t.Errorf("Run is invoked with %s", got)
	}
}
