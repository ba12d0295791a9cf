package catalog_test

import (
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/usage"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestRulesAreDescribed(t *testing.T) {
	t.Parallel()
	kebab := regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	for _, rule := range catalog.All() {
		if !kebab.MatchString(rule.Name) || len(catalog.All().Select(rule.Name)) != 1 {
			t.Errorf("%q is not a kebab-case name of its own", rule.Name)
		}
		if rule.Check == nil || rule.Summary == "" || rule.Details == "" || rule.Severity == "" || !slices.Contains(catalog.All().Groups(), rule.Group) {
			t.Errorf("%s is not fully described", rule.Name)
		}
	}
}

// TestEveryRuleIsPinned finds the golden file of each rule's example, which shows that its package runs runtest.CheckRuleExamples.
func TestEveryRuleIsPinned(t *testing.T) {
	t.Parallel()
	for _, rule := range catalog.All() {
		pinned := runtest.Must(doublestar.Glob(os.DirFS(testkit.RepoPath("internal")), "**/testdata/"+rule.Name+".golden"))(t)
		if len(pinned) != 1 && !testkit.IsUpdatingGolden() {
			t.Errorf("%s needs one golden file in the testdata folder beside it, and has %q; give it examples and run make golden", rule.Name, pinned)
		}
		if (rule.Bad == "") != (rule.Good == "") {
			t.Errorf("%s has only one of its two examples", rule.Name)
		}
	}
}

func TestGeneratedDocsAreCurrent(t *testing.T) {
	t.Parallel()
	testkit.Golden(t, "docs/reference/rules.md", []byte(catalog.All().Markdown()))
	testkit.Golden(t, "docs/crdlint.schema.json", runtest.Must(config.JSONSchema(catalog.All().RuleAndGroupNames()))(t))
}

// TestOrderMeansNothing runs the rules one by one in a random order, and expects the findings of a usual run.
func TestOrderMeansNothing(t *testing.T) {
	t.Parallel()
	projects, random := runtest.NewProjects(t), rand.New(rand.NewPCG(1, 2))
	compared := 0
	for _, c := range testkit.Archives(t, "testdata/cases") {
		plan := projects.Plan(t, c.Files)
		want := runtest.Must(rules.Run(rules.WithInput[*rules.APIInput](catalog.All()), inputOf(t, plan)))(t).Findings

		shuffled, input := rules.WithInput[*rules.APIInput](catalog.All()), inputOf(t, plan)
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		var got []report.Finding
		for _, rule := range shuffled {
			got = append(got, runtest.Must(rules.Run(rules.Catalog{rule}, input))(t).Findings...)
		}
		got = report.SortAndDeduplicate(got)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: in the order %q, the findings are\n%v\nand not\n%v", c.Name, shuffled.Names(), got, want)
		}
		compared += len(want)
	}
	if compared == 0 {
		t.Error("no rule found anything, so nothing was compared")
	}
}

// inputOf compiles a plan's API anew.
func inputOf(t *testing.T, plan *run.Plan) *rules.APIInput {
	t.Helper()
	verdicts := map[*api.Kind]apiserver.Verdict{}
	result := runtest.Must(schema.Compile(t.Context(), runtest.Model(t, plan), plan.Top.CRDOptions, func(kind *api.Kind) {
		verdicts[kind] = apiserver.NewVerdict(t.Context(), kind.CRD)
	}))(t)
	repository := result.Program.Workspace.Repository(plan.Paths.Root, plan.Overlay)
	return &rules.APIInput{
		Result: result, Prover: prover.New(plan.KubeVersion, nil), Repository: repository, Usage: usage.New(result.API, repository),
		Release: plan.KubeVersion, Verdict: func(kind *api.Kind) apiserver.Verdict { return verdicts[kind] },
	}
}
