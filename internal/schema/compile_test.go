package schema_test

import (
	"fmt"
	"go/printer"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestCompileLeavesTheModelAlone compiles each case twice from one model.
func TestCompileLeavesTheModelAlone(t *testing.T) {
	t.Parallel()
	projects, replaced := runtest.NewProjects(t), 0
	for _, c := range testkit.Archives(t, "testdata/cases") {
		plan := projects.Plan(t, c.Files)
		model := runtest.Model(t, plan)
		before := describeModel(t, model)
		var outcomes [2]string
		for i := range outcomes {
			result := runtest.Must(schema.Compile(t.Context(), model, plan.Top.CRDOptions, func(*api.Kind) {}))(t)
			outcomes[i] = describeResult(t, result)
			replaced += len(result.Replaced)
			fails := slices.Contains([]string{"error", "panic"}, c.Header["controller-gen"][0])
			installs := c.Header["apiserver"][0] == "accepts"
			if fails && result.MatchesControllerGen() || installs && !fails && !result.MatchesControllerGen() {
				t.Errorf("%s: MatchesControllerGen is %t, against the outcome of the real tools", c.Name, result.MatchesControllerGen())
			}
		}
		if changes := diff.Diff("before", []byte(before), "after", []byte(describeModel(t, model))); changes != nil {
			t.Errorf("%s: the model has changed:\n%s", c.Name, changes)
		}
		if changes := diff.Diff("first", []byte(outcomes[0]), "second", []byte(outcomes[1])); changes != nil {
			t.Errorf("%s: the results differ:\n%s", c.Name, changes)
		}
	}
	if replaced == 0 {
		t.Error("nothing was replaced, so nothing was tested")
	}
}

// describeModel writes down the author's syntax, and all that Compile sets in its copy.
func describeModel(t *testing.T, model *api.API) string {
	t.Helper()
	var out strings.Builder
	for _, root := range model.Program.Roots {
		for _, file := range root.Syntax {
			if err := printer.Fprint(&out, model.Program.Fset, file); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, d := range model.Decls {
		fmt.Fprintln(&out, d.QualifiedName(), d.Node != nil)
		for _, m := range d.Markers {
			fmt.Fprintf(&out, "  %s %t %+v\n", m.Text, m.Withheld, m.Value)
		}
		for e := range d.Expr.Levels() {
			fmt.Fprintln(&out, " ", e, e.Placeholder)
		}
		if d.Field != nil {
			fmt.Fprintln(&out, " ", d.Field.JSONName, d.Field.Guessed)
		}
	}
	for _, kind := range model.Kinds {
		fmt.Fprintln(&out, kind.Name, kind.CRD != nil)
	}
	return out.String()
}

func describeResult(t *testing.T, result *schema.Result) string {
	t.Helper()
	var out strings.Builder
	for _, fault := range result.Faults {
		fmt.Fprintf(&out, "%T %v\n", fault, result.Position(fault.Place()))
	}
	for _, kind := range result.Kinds {
		out.Write(runtest.Must(yaml.Marshal(kind.CRD))(t))
	}
	return out.String()
}
