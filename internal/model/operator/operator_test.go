package operator_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestModel(t *testing.T) {
	t.Parallel()
	dir := testkit.ControllerModule(t, txtar.Parse(testkit.Read(t, filepath.Join("testdata", "controller.txtar"))).Files)
	workspace, err := load.OpenAsCompiled(t.Context(), load.Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	code, err := workspace.CheckWithBodies(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	model := operator.Build(code)
	if len(model.CheckedPackages()) != 3 {
		t.Fatalf("want three packages that compile, got the failures %v", model.Flow.Failures)
	}
	for name, test := range map[string]func(*testing.T, *operator.Model){
		"kinds": testKinds, "requests": testRequests, "upserts and watches": testUpsertsAndWatches, "positions": testPositions,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, model)
		})
	}
}

func function(m *operator.Model, name string) *ssa.Function {
	return lists.Filter(m.Flow.Functions, func(f *ssa.Function) bool { return f.Name() == name })[0]
}

func lastCallIn(m *operator.Model, name string) ssa.CallInstruction {
	calls := slices.Collect(flow.Instructions[ssa.CallInstruction](function(m, name)))
	return calls[len(calls)-1]
}

func names(kinds []*operator.Kind) string { return fmt.Sprint(lists.Map(kinds, (*operator.Kind).Name)) }

func testKinds(t *testing.T, m *operator.Model) {
	got := lists.Map(m.OwnKinds(), func(k *operator.Kind) string {
		return fmt.Sprintf("%s.%s/%s served=%v hasStatus=%v lacksStatus=%v", k.Plurals[0], k.Group, k.Version, k.Served, k.HasStatus, k.LacksStatus)
	})
	want := []string{
		"gizmos.example.com/v1 served=false hasStatus=false lacksStatus=true",
		"unmarkeds.example.com/v1 served=true hasStatus=false lacksStatus=false",
		"widgets.example.com/v1 served=true hasStatus=true lacksStatus=false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func testRequests(t *testing.T, m *operator.Model) {
	for name, want := range map[string]string{
		"get": "get/ [Widget]", "list": "list/ [Widget]", "deleteAll": "deletecollection/ [Widget]",
		"status": "update/status [Widget]", "scale": "patch/scale [Widget]", "unknown": "update/? [Widget]",
		"helper": "create/ [Widget Gadget]", "generated": "update/status [Widget]", "notAClient": "", "upsert": "",
	} {
		got := ""
		request, ok := m.RequestOf(lastCallIn(m, name))
		if ok {
			got = fmt.Sprintf("%s/%s %s", request.Verb, request.Subresource, names(m.RequestKinds(request, nil)))
		}
		if got != want || (request.Generated != nil) != (name == "generated") {
			t.Errorf("%s: got %q with the generated kind %v, want %q", name, got, request.Generated, want)
		}
	}
}

func testUpsertsAndWatches(t *testing.T, m *operator.Model) {
	if upsert, ok := operator.UpsertOf(lastCallIn(m, "upsert")); !ok || upsert.Verb != operator.Patch || names(m.PossibleKinds(upsert.Object)) != "[Widget]" {
		t.Errorf("CreateOrPatch gives %v, %v", upsert, ok)
	}
	if object := m.WatchedObject(lastCallIn(m, "index")); object == nil || names(m.PossibleKinds(object)) != "[Gadget]" {
		t.Errorf("IndexField watches %v", object)
	}
	if _, ok := operator.UpsertOf(lastCallIn(m, "get")); ok || m.WatchedObject(lastCallIn(m, "get")) != nil {
		t.Error("Get is taken for an upsert or a watch")
	}
}

func testPositions(t *testing.T, m *operator.Model) {
	for name, want := range map[string]string{"status": "c.Status().Update", "scale": "Patch"} {
		span := m.CallSpan(lastCallIn(m, name))
		from, to := m.Fset.Position(span.Pos()), m.Fset.Position(span.End())
		if got := string(m.Source(from.Filename)[from.Offset:to.Offset]); got != want {
			t.Errorf("%s: the call's span is %q, want %q", name, got, want)
		}
	}
	if got := m.DeclarationID(function(m, "method").Pos()); got != "example.com/widgets/control.Reconciler.method" {
		t.Errorf("the method's declaration is %s", got)
	}
	if !m.IsTestHelper(function(m, "fixture")) || m.IsTestHelper(function(m, "get")) {
		t.Error("only the function in testutil is a test helper")
	}
}
