package generator_test

import (
	"go/types"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/generator"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, generator.Rules())
}

// TestInternal takes a field's type away from the generator halfway, since any source that is known to make it fail
// has a rule of its own.
func TestInternal(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(strings.Replace(example.KindWith(""), "Widget", "Anvil", 1))))
	model := runtest.Model(t, plan)
	spec := model.Kinds[0].MainVersion().Type.Pkg.Lookup("WidgetSpec")
	result := runtest.Must(schema.Compile(t.Context(), model, plan.Top.CRDOptions, func(*api.Kind) {
		spec.Pkg.TypesInfo.Types[spec.Fields[0].Syntax.Type] = types.TypeAndValue{Type: types.Typ[types.Invalid]}
	}))(t)
	findings := runtest.Must(rules.Run(generator.Rules().Select("internal"), &rules.APIInput{Result: result}))(t).Findings
	if len(findings) != 1 || result.MatchesControllerGen() {
		t.Fatalf("want one finding and a CRD that is not whole, got %v from the faults %v", findings, result.Faults)
	}
	r := &run.Outcome{Report: &report.Report{Findings: findings, Sources: report.Sources{findings[0].File: model.Program.Source(findings[0].File)}}}
	testkit.Golden(t, testkit.TestdataPath(t, "internal.golden"), []byte(runtest.ReportText(t, plan, r)))
}

func TestGeneratorFailed(t *testing.T) {
	t.Parallel()
	dir := testkit.TempModule(t, testkit.CompleteFragment(`-- v1/types.go --
// +kubebuilder:validation:MaxLength=10
Color Color `+"`json:\"color\"`"+`

type Color string
-- controller/controller.go --
package controller

// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get,list
// +kubebuilder:webhook:path=/a,mutating=false,groups=a,resources=b,verbs=create,versions=v1,name=a.example.com,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:object:generate=perhaps

func Reconcile() {}
-- .crdlint.yaml --
{controllerGen: v0.19.0, outputDir: crds, deepCopy: true, rbac: true, webhooks: true}`))
	plan := runtest.PlanIn(t, dir)
	plan.Installer.CacheDir = t.TempDir()
	// For CRDs, it prints what v0.19.0 does.
	testkit.InstallStandIn(t, plan.Installer.CacheDir, "v0.19.0", `[ "$1" = crd ] || exec "$real" "$@"
echo "$PWD/v1/types.go:$(grep -n 'Color Color' v1/types.go | cut -d: -f1):8: must apply maxlength to a string"; exit 1`)
	outcome, _, err := run.Generate(t.Context(), plan)
	if err != nil || runtest.CountFindings(outcome, generator.Failed) != 4 {
		t.Fatalf("want a finding from each of the four generators, got %v and\n%s", err, runtest.ReportText(t, plan, outcome))
	}
	testkit.Golden(t, testkit.TestdataPath(t, "generator-failed.golden"), []byte(runtest.ReportText(t, plan, outcome)))
}
