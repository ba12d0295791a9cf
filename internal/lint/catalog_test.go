package lint

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamplesDoWhatTheySay(t *testing.T) {
	t.Parallel()
	for _, rule := range Catalog() {
		if rule.Bad == "" {
			continue
		}
		t.Run(rule.Name, func(t *testing.T) {
			t.Parallel()
			if job, r := runExample(t, rule, rule.Bad); count(r, rule.Name) == 0 {
				t.Errorf("the bad example draws no such finding:\n%s", text(t, job.Paths.Dir, r))
			}
			job, r := runExample(t, rule, rule.Good)
			if slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Rule == rule.Name || f.Severity == report.Error }) {
				t.Errorf("the good example draws:\n%s", text(t, job.Paths.Dir, r))
			}
		})
	}
}

func runExample(t *testing.T, rule report.Rule, code string) (Job, *report.Report) {
	if rule.Group == report.Breaking {
		return breakingBetween(t, rule.Good, code)
	}
	if rule.Group == report.Manifests {
		job := newJob(t, testkit.Module(t, testkit.Fragment("")))
		return job, must(job.Validate(t.Context(), []string{"-"}, Schemas{}, strings.NewReader(code)))(t)
	}
	if rule.Group == report.Controllers {
		job := newJob(t, testkit.ControllerModule(t, testkit.Fragment(code)))
		return job, must(job.Controllers(t.Context()))(t)
	}
	job := newJob(t, testkit.Module(t, testkit.Fragment(code)))
	if err := job.Policy.Switch([]string{rule.Name}, nil); err != nil {
		t.Fatal(err)
	}
	if rule.Name == "kube-version" {
		job.KubeVersion = 30 // as its examples say
	}
	return job, must(job.Check(t.Context()))(t)
}

func TestRulesAreDescribed(t *testing.T) {
	t.Parallel()
	kebab := regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	for _, rule := range Catalog() {
		if !kebab.MatchString(rule.Name) || len(Catalog().Select(rule.Name)) != 1 {
			t.Errorf("%q is not a kebab-case name of its own", rule.Name)
		}
		if rule.Summary == "" || rule.Details == "" || rule.Severity == "" || !slices.Contains(Catalog().Groups(), rule.Group) {
			t.Errorf("%s is not fully described", rule.Name)
		}
		if exempt := slices.Contains([]string{"internal", "crd-drift", "lossy-migration"}, rule.Name); !exempt && (rule.Bad == "" || rule.Good == "") {
			t.Errorf("%s lacks an example", rule.Name)
		}
	}
}

func TestGeneratedDocsAreCurrent(t *testing.T) {
	t.Parallel()
	testkit.Golden(t, "docs/rules.md", []byte(Catalog().Markdown()))
	var schema bytes.Buffer
	if err := config.WriteJSONSchema(&schema, Catalog()); err != nil {
		t.Fatal(err)
	}
	testkit.Golden(t, "docs/crdlint.schema.json", schema.Bytes())
}
