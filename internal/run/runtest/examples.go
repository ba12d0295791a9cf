package runtest

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/testkit"
)

// CheckRuleExamples tests each rule in family on the examples in its documentation. The rule must report the bad example, and the
// report must match testdata/RULE.golden. For the good example, the rule must report nothing, and no other rule may
// report an error.
func CheckRuleExamples(t *testing.T, family rules.Catalog) {
	t.Helper()
	runExample := NewProjects(t).runExample
	for _, rule := range family {
		if rule.Bad == "" {
			continue
		}
		t.Run(rule.Name, func(t *testing.T) {
			t.Parallel()
			bad := runExample(t, rule, rule.Bad)
			if CountFindings(bad.Outcome, rule.Name) == 0 {
				t.Fatalf("the bad example has no such finding:\n%s", bad.Text)
			}
			isShownByDefault := slices.ContainsFunc(bad.Findings, func(f report.Finding) bool { return f.Rule == rule.Name && !f.Hardening })
			if isShownByDefault == (rule.Hardening == rules.AllFindings) {
				t.Errorf("whether the bad example is reported by default is %t", isShownByDefault)
			}
			testkit.Golden(t, testkit.TestdataPath(t, rule.Name+".golden"), []byte(bad.Text))
			good := runExample(t, rule, rule.Good)
			if CountFindings(good.Outcome, rule.Name) > 0 || good.Count(report.Error) > 0 {
				t.Errorf("the good example has findings:\n%s", good.Text)
			}
		})
	}
}

// Outcome is the outcome of a command, with its report in the text format.
type Outcome struct {
	*run.Outcome
	Text string
}

func (p *Projects) runExample(t *testing.T, rule rules.Rule, code string) Outcome {
	t.Helper()
	if len(rules.WithInput[*rules.CodeInput](rules.Catalog{rule})) > 0 {
		return checkControllers(t, EnableAndDisable(t, PlanIn(t, testkit.ControllerModule(t, testkit.CompleteFragment(code))), []string{rule.Name}, nil))
	}
	switch rule.Group {
	case rules.Breaking:
		return p.Breaking(t, rule.Good, code)
	case rules.Manifests:
		plan := p.Plan(t, testkit.CompleteFragment(""))
		r := Must(run.Validate(t.Context(), plan, run.Manifests{Paths: []string{"-"}}, run.SchemaSources{}, strings.NewReader(code)))(t)
		return Outcome{r, ReportText(t, plan, r)}
	case rules.Tests:
		plan := p.Plan(t, testkit.CompleteFragment(""))
		r := Must(run.Test(t.Context(), plan, []string{"-"}, run.SchemaSources{}, false, strings.NewReader(code)))(t)
		return Outcome{r, ReportText(t, plan, r)}
	}
	plan := EnableAndDisable(t, p.Plan(t, testkit.CompleteFragment(code)), []string{rule.Name}, nil)
	if rule.Name == "kube-version" {
		plan.KubeVersion = 30 // as its examples say
	}
	if rule.Name == "marker-too-new" {
		plan.Top.Generator.Release = "v0.19.0" // likewise
	}
	r := Must(run.Check(t.Context(), plan))(t)
	return Outcome{r, ReportText(t, plan, r)}
}

// Breaking runs crdlint breaking on two versions of an API, given as Go fragments (see testkit.CompleteFragment). It also
// compares the two versions as CRD files, and fails the test if that finds different changes.
func (p *Projects) Breaking(t *testing.T, before, after string) Outcome {
	t.Helper()
	old := GenerateCRDStream(t, p.Plan(t, testkit.CompleteFragment(before)))
	plan := EnableAndDisable(t, p.Plan(t, testkit.CompleteFragment(after)), []string{string(rules.Hardening)}, nil)
	r := Must(run.Breaking(t.Context(), plan, run.OldAPISource{Paths: []string{"-"}, Stdin: bytes.NewReader(old)}))(t)
	// Skip the comparison of files in two cases: no file is generated for a CRD that the server rejects, and CRD files do
	// not show whether there is conversion code.
	if CountFindings(r, "update-refused") == 0 && !strings.Contains(after, "Convert") {
		plan.Piped = GenerateCRDStream(t, p.Plan(t, testkit.CompleteFragment(after)))
		inFiles := Must(run.BreakingFiles(t.Context(), plan, [][]config.Shipped{{{Path: "-"}}}, run.OldAPISource{Paths: []string{"-"}, Stdin: bytes.NewReader(old)}))(t)
		if !slices.Equal(changesIn(r), changesIn(inFiles)) {
			t.Errorf("Go gives %q\nand files give %q", changesIn(r), changesIn(inFiles))
		}
	}
	return Outcome{r, ReportText(t, plan, r)}
}

func changesIn(r *run.Outcome) (changes []string) {
	for _, f := range r.Findings {
		for _, name := range append([]string{f.Change}, f.OtherChanges...) {
			changes = append(changes, f.Rule+" "+name)
		}
	}
	slices.Sort(changes)
	return changes
}

// GenerateCRDStream generates the CRDs of a plan's API, and returns them as one YAML stream. It disables the rule protected-group
// in the plan.
func GenerateCRDStream(t *testing.T, plan *run.Plan) []byte {
	t.Helper()
	r, files, err := run.Generate(t.Context(), EnableAndDisable(t, plan, nil, []string{"protected-group"}))
	if err != nil {
		t.Fatal(err)
	}
	if files == nil {
		t.Fatalf("the API does not generate:\n%s", ReportText(t, plan, r))
	}
	var stream []byte
	for _, file := range files {
		stream = slices.Concat(stream, file.Content)
	}
	return stream
}

// Variant is one test case. It holds a name, a Go fragment, and the rule name of each expected finding, in order and
// separated by spaces.
type Variant [3]string

// CheckVariants checks each variant's fragment with the default rules and hardening, compares the findings with the expected ones,
// and calls CheckFixesAddNoFindings. In a fragment, %V stands for "// +kubebuilder:validation:", and ‹name› for a json tag.
func CheckVariants(t *testing.T, variants []Variant) {
	t.Helper()
	checkVariants(t, variants, "")
}

// CheckEvidence is like CheckVariants, but also compares which findings are shown by default. The name of one that is shown
// only under hardening ends in a question mark.
func CheckEvidence(t *testing.T, variants []Variant) {
	t.Helper()
	checkVariants(t, variants, "?")
}

func checkVariants(t *testing.T, variants []Variant, hardeningSuffix string) {
	t.Helper()
	projects := NewProjects(t)
	for _, v := range variants {
		name, code, want := v[0], v[1], v[2]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			code = strings.NewReplacer("%V", "// +kubebuilder:validation:", "‹", "`json:\"", "›", "\"`").Replace(code)
			plan := EnableAndDisable(t, projects.Plan(t, testkit.CompleteFragment(code)), []string{string(rules.Hardening)}, nil)
			r := Must(run.Check(t.Context(), plan))(t)
			var got []string
			for _, f := range r.Findings {
				got = append(got, f.Rule+map[bool]string{true: hardeningSuffix}[f.Hardening])
			}
			if strings.Join(got, " ") != want {
				t.Errorf("want %q, got:\n%q\n%s", want, got, ReportText(t, plan, r))
			}
			CheckFixesAddNoFindings(t, plan)
		})
	}
}

// WithController returns a fragment with an API in v1, and a package that imports it and has the given declarations.
func WithController(api, declarations string) string {
	return "-- v1/types.go --\n" + api + "\n-- controller/controller.go --\npackage controller\n\n" + declarations
}

// CheckFixesAddNoFindings applies all fixes, including unsafe ones, and fails the test if a rule that reported nothing
// before then reports a finding. It skips an API that has errors. It also skips one with a misspelled or misplaced
// marker, because such a marker may turn out to be wrong once it takes effect.
func CheckFixesAddNoFindings(t *testing.T, plan *run.Plan) {
	t.Helper()
	before := Must(run.Check(t.Context(), plan))(t)
	if before.Count(report.Error)+CountFindings(before, "marker-typo")+CountFindings(before, "marker-misplaced") > 0 || !slices.ContainsFunc(before.Findings, func(f report.Finding) bool { return f.Fix != nil }) {
		return
	}
	after, _, err := run.Fix(t.Context(), plan, true)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range slices.Concat(after.Fixed, after.Findings) {
		if CountFindings(before, f.Rule) == 0 {
			t.Errorf("the fixes of\n%slead to %s: %s", ReportText(t, plan, before), f.Rule, f.Message)
		}
	}
}
