package run_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

// plantedFault is an edit of the healthy project, and a finding that it must cause.
type plantedFault struct {
	part, rule string
	edit       testkit.Edit
}

func plantedFaults() []plantedFault {
	const color, sample, tests = "\t// Color is the paint to use.\n", "samples/widget.yaml", "v1/widget.crdtest.yaml"
	return []plantedFault{
		{"check", "marker-typo", testkit.Edit{File: "v1/types.go", Old: color, New: color + "\t// +kubebuilder:validation:MinLenght=1\n"}},
		{"check", "unused-suppression", testkit.Edit{File: "v1/types.go", Old: color, New: color + "\t// +crdlint:ignore float,shipped-drift,rbac-missing none is here\n"}},
		{"generate", "crd-drift", testkit.Edit{File: "crds/example.com_widgets.yaml", Old: "paint", New: "ink"}},
		{"shipped", "shipped-drift", testkit.Edit{File: "v1/types.go", Old: "type WidgetSpec struct {", New: "type WidgetSpec struct {\n\tCoats int32 `json:\"coats,omitempty\"`\n"}},
		{"shipped", "shipped-rbac", testkit.Edit{File: "chart/templates/rbac.yaml", Old: "verbs: [create]", New: "verbs: [get]"}},
		{"controllers", "rbac-marker", testkit.Edit{File: "controller/controller.go", Old: "type Defaulter", New: "// +kubebuilder:rbac:groups=\"\",resources=configmap,verbs=create\n\ntype Defaulter"}},
		// The check does not read this package, so nothing shows that its comment is unused for float.
		{"controllers", "unused-suppression", testkit.Edit{File: "controller/controller.go", Old: "type Reconciler", New: "// +crdlint:ignore float,status-update none is here\ntype Reconciler"}},
		{"validate", "unknown-field", testkit.Edit{File: sample, Old: "color: red", New: "color: red, colour: red"}},
		{"test", "test-failed", testkit.Edit{File: tests, Old: "[{field: spec.color}]", New: "[{field: spec.size}]"}},
		{"breaking", "bound-tightened", testkit.Edit{File: "v1/types.go", Old: color, New: color + "\t// +kubebuilder:validation:MaxLength=9\n"}},
	}
}

// projectWithEveryPart returns the folder of an operator for which every part of crdlint ci applies. Its files are generated, and
// its CRDs copied to the folder released, before the faults are planted.
func projectWithEveryPart(t *testing.T, faults ...plantedFault) string {
	t.Helper()
	dir := testkit.Operator(t,
		testkit.Edit{File: ".crdlint.yaml", Old: "shipped:", New: "outputDir: crds\nsamples: [samples]\ndisable: [manager-scheme]\nshipped:"},
		testkit.Edit{File: "samples/widget.yaml", New: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {color: red}}\n"},
		testkit.Edit{File: "v1/widget.crdtest.yaml", New: "tests:\n  - create: {apiVersion: example.com/v1, kind: Widget, spec: {}}\n    errors: [{field: spec.color}]\n"})
	if _, _, err := run.Update(t.Context(), runtest.PlanIn(t, dir)); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(dir, "released"), os.DirFS(filepath.Join(dir, "crds"))); err != nil {
		t.Fatal(err)
	}
	for _, fault := range faults {
		file := filepath.Join(dir, fault.edit.File)
		before, after, found := strings.Cut(string(testkit.Read(t, file)), fault.edit.Old)
		if !found {
			t.Fatalf("%s has no %q", file, fault.edit.Old)
		}
		testkit.Write(t, file, []byte(before+fault.edit.New+after))
	}
	return dir
}

func released() run.OldAPISource { return run.OldAPISource{Paths: []string{"released"}} }

// findingsOfSeparateCommands runs each command that crdlint ci stands for, and returns all their findings without duplicates.
func findingsOfSeparateCommands(t *testing.T, dir string) (all []report.Finding) {
	t.Helper()
	for _, command := range []func(context.Context, *run.Plan) (*run.Outcome, error){
		run.Check, run.Compare, runtest.Controllers,
		func(ctx context.Context, p *run.Plan) (*run.Outcome, error) {
			return run.Validate(ctx, p, p.SampleManifests(), run.SchemaSources{}, nil)
		},
		func(ctx context.Context, p *run.Plan) (*run.Outcome, error) {
			return run.Test(ctx, p, nil, run.SchemaSources{}, false, nil)
		},
		func(ctx context.Context, p *run.Plan) (*run.Outcome, error) { return run.Breaking(ctx, p, released()) },
	} {
		all = append(all, runtest.Must(command(t.Context(), runtest.PlanIn(t, dir)))(t).Findings...)
	}
	return report.SortAndDeduplicate(all)
}

func describeFindings(findings []report.Finding) string {
	return strings.Join(lists.Map(findings, func(f report.Finding) string {
		return fmt.Sprintln(f.File, f.Line, f.Column, f.Severity, f.Rule, f.Declaration, f.Message, f.Explanation(), f.Related)
	}), "")
}

// TestCIFindsWhatTheSeparateCommandsFind plants no fault, then all, and then random sets of them.
func TestCIFindsWhatTheSeparateCommandsFind(t *testing.T) {
	t.Parallel()
	sets := [][]plantedFault{nil, plantedFaults()}
	for seed := range testkit.SeedCount(t, 2) {
		random := rand.New(rand.NewPCG(seed, 30))
		sets = append(sets, lists.Filter(plantedFaults(), func(plantedFault) bool { return random.IntN(2) == 0 }))
	}
	for i, faults := range sets {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			dir := projectWithEveryPart(t, faults...)
			together := runtest.Must(run.CI(t.Context(), runtest.PlanIn(t, dir), released()))(t)
			got, want := describeFindings(together.Findings), describeFindings(findingsOfSeparateCommands(t, dir))
			if got != want || faults == nil && got != "" {
				t.Errorf("ci finds:\n%s\nthe separate commands find:\n%s", got, want)
			}
			for _, fault := range faults {
				if !slices.ContainsFunc(together.Findings, func(f report.Finding) bool { return f.Rule == fault.rule && f.Part == fault.part }) {
					t.Errorf("the part %s has no %s finding:\n%s", fault.part, fault.rule, got)
				}
			}
			for _, part := range together.Parts {
				if part.Err != nil || part.NotRun != "" {
					t.Errorf("a part did not run: %+v", part)
				}
			}
		})
	}
}

// TestCIKeepsTheBaselineOfWhatItDidNotRun also shows that ci and the separate commands write the same entries.
func TestCIKeepsTheBaselineOfWhatItDidNotRun(t *testing.T) {
	t.Parallel()
	dir := projectWithEveryPart(t, plantedFaults()...)
	file := filepath.Join(dir, "baseline.json")
	write := func(old run.OldAPISource) string {
		plan := runtest.PlanIn(t, dir)
		plan.WritesBaseline = true
		outcome := runtest.Must(run.CI(t.Context(), plan, old))(t)
		if err := plan.Policy.WriteBaseline(t.Context(), file, outcome.Report, outcome.Scopes...); err != nil {
			t.Fatal(err)
		}
		if len(outcome.Findings) != 1 || outcome.Findings[0].Rule != "crd-drift" {
			t.Errorf("want only crd-drift to be left, got:\n%s", describeFindings(outcome.Findings))
		}
		return string(testkit.Read(t, file))
	}
	separate := string(policy.EncodeNewBaseline(dir, &report.Report{Findings: findingsOfSeparateCommands(t, dir)}))
	if first := write(released()); first != separate {
		t.Errorf("ci writes:\n%s\nthe separate commands write:\n%s", first, separate)
	}
	testkit.Write(t, filepath.Join(dir, "samples/widget.yaml"), []byte("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {color: red}}"))
	if second := write(run.OldAPISource{}); !strings.Contains(second, "bound-tightened") || strings.Contains(second, "unknown-field") {
		t.Errorf("want the entry of breaking kept, and that of the corrected sample dropped:\n%s", second)
	}
}
