package runtest

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/testkit"
)

// Examples tests each rule of a family on its own examples. The bad one must draw the rule's finding, whose place and
// words testdata/RULE.golden pins. The good one must draw neither that nor any error.
func Examples(t *testing.T, family rules.Catalog) {
	t.Helper()
	runExample := NewProjects(t).runExample
	for _, rule := range family {
		if rule.Bad == "" {
			continue
		}
		t.Run(rule.Name, func(t *testing.T) {
			t.Parallel()
			bad := runExample(t, rule, rule.Bad)
			if Count(bad.Outcome, rule.Name) == 0 {
				t.Fatalf("the bad example draws no such finding:\n%s", bad.Text)
			}
			testkit.Golden(t, testkit.Beside(t, rule.Name+".golden"), []byte(bad.Text))
			good := runExample(t, rule, rule.Good)
			if Count(good.Outcome, rule.Name) > 0 || good.Count(report.Error) > 0 {
				t.Errorf("the good example draws:\n%s", good.Text)
			}
		})
	}
}

// Outcome is a report, and its text.
type Outcome struct {
	*run.Outcome
	Text string
}

func (p *Projects) runExample(t *testing.T, rule rules.Rule, code string) Outcome {
	t.Helper()
	switch rule.Group {
	case rules.Breaking:
		return p.Breaking(t, rule.Good, code)
	case rules.Controllers:
		return controllers(t, PlanIn(t, testkit.ControllerModule(t, testkit.Fragment(code))))
	case rules.Manifests:
		plan := p.Plan(t, testkit.Fragment(""))
		r := Must(run.Validate(t.Context(), plan, run.Manifests{Paths: []string{"-"}}, run.Schemas{}, strings.NewReader(code)))(t)
		return Outcome{r, Text(t, plan, r)}
	case rules.Tests:
		plan := p.Plan(t, testkit.Fragment(""))
		r := Must(run.Test(t.Context(), plan, []string{"-"}, run.Schemas{}, false, strings.NewReader(code)))(t)
		return Outcome{r, Text(t, plan, r)}
	}
	plan := Switch(t, p.Plan(t, testkit.Fragment(code)), []string{rule.Name}, nil)
	if rule.Name == "kube-version" {
		plan.KubeVersion = 30 // as its examples say
	}
	if rule.Name == "marker-too-new" {
		plan.Top.Generator.Release = "v0.19.0" // likewise
	}
	r := Must(run.Check(t.Context(), plan))(t)
	return Outcome{r, Text(t, plan, r)}
}

// Breaking compares two fragments of an API. Their CRDs, as files, must give the same changes under the same rules.
func (p *Projects) Breaking(t *testing.T, before, after string) Outcome {
	t.Helper()
	old := Released(t, p.Plan(t, testkit.Fragment(before)))
	plan := p.Plan(t, testkit.Fragment(after))
	r := Must(run.Breaking(t.Context(), plan, run.Old{Paths: []string{"-"}, Stdin: bytes.NewReader(old)}))(t)
	// No files are written for a CRD that the server refuses, and files do not show code that converts.
	if Count(r, "update-refused") == 0 && !strings.Contains(after, "Convert") {
		plan.Piped = Released(t, p.Plan(t, testkit.Fragment(after)))
		inFiles := Must(run.BreakingFiles(t.Context(), plan, [][]string{{"-"}}, run.Old{Paths: []string{"-"}, Stdin: bytes.NewReader(old)}))(t)
		if !slices.Equal(changesIn(r), changesIn(inFiles)) {
			t.Errorf("Go gives %q\nand files give %q", changesIn(r), changesIn(inFiles))
		}
	}
	return Outcome{r, Text(t, plan, r)}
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

// Released returns an API's CRDs as one YAML stream.
func Released(t *testing.T, plan *run.Plan) []byte {
	t.Helper()
	r, files, err := run.Generate(t.Context(), Switch(t, plan, nil, []string{"protected-group"}))
	if err != nil {
		t.Fatal(err)
	}
	if files == nil {
		t.Fatalf("the API does not generate:\n%s", Text(t, plan, r))
	}
	var stream []byte
	for _, file := range files {
		stream = slices.Concat(stream, file.Content)
	}
	return stream
}

// Variant is a name, a fragment, and the rules of all the findings that it must draw, in order, with spaces between them.
type Variant [3]string

// Variants checks each fragment under the default rules. In its code, %V stands for the prefix of validation markers,
// and ‹name› for a json tag.
func Variants(t *testing.T, variants []Variant) {
	t.Helper()
	projects := NewProjects(t)
	for _, v := range variants {
		name, code, want := v[0], v[1], v[2]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			code = strings.NewReplacer("%V", "// +kubebuilder:validation:", "‹", "`json:\"", "›", "\"`").Replace(code)
			plan := projects.Plan(t, testkit.Fragment(code))
			r := Must(run.Check(t.Context(), plan))(t)
			var got []string
			for _, f := range r.Findings {
				got = append(got, f.Rule)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("want %q, got:\n%s", want, Text(t, plan, r))
			}
			FixesLeadToNothingNew(t, plan)
		})
	}
}

// FixesLeadToNothingNew applies all fixes to an API that installs, and expects no finding of a rule that had none.
// The exception is the author's own marker, which may turn out to be wrong once it takes effect.
func FixesLeadToNothingNew(t *testing.T, plan *run.Plan) {
	t.Helper()
	before := Must(run.Check(t.Context(), plan))(t)
	if before.Count(report.Error)+Count(before, "marker-typo")+Count(before, "marker-misplaced") > 0 || !slices.ContainsFunc(before.Findings, func(f report.Finding) bool { return f.Fix != nil }) {
		return
	}
	after, _, err := run.Fix(t.Context(), plan, true)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range slices.Concat(after.Fixed, after.Findings) {
		if Count(before, f.Rule) == 0 {
			t.Errorf("the fixes of\n%slead to %s: %s", Text(t, plan, before), f.Rule, f.Message)
		}
	}
}
