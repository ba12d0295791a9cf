package lint

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/crdlint/crdlint/internal/fix"
	"github.com/crdlint/crdlint/internal/policy"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
)

var errNoKind = errors.New("found no kind in these packages: a kind is a struct that embeds metav1.TypeMeta and metav1.ObjectMeta; " +
	"name the packages of the API, as in crdlint ./api/..., and pass any build tags with --tags")

// maxFixRounds bounds the rounds of --fix, each of which may uncover more.
const maxFixRounds = 16

// Check reports what is wrong with the API.
func (j Job) Check(ctx context.Context) (*report.Report, error) {
	c, err := j.compile(ctx, needs{verdicts: true})
	if err != nil {
		return nil, err
	}
	return j.judge(ctx, c)
}

// judge runs the rules, and applies the project's policy to their findings.
func (j Job) judge(ctx context.Context, c *compiled) (*report.Report, error) {
	j.Stage("checking schemas")
	findings, err := j.run(ctx, catalog.API(), rules.Input{Result: c.Result, Verdict: c.verdict})
	if err != nil {
		return nil, err
	}
	if len(c.Kinds) == 0 && !slices.ContainsFunc(findings, func(f report.Finding) bool { return !f.Waived }) {
		return nil, errNoKind
	}
	r := j.newReport(c, findings, slices.Concat(catalog.API(), policy.Rules()))
	j.Policy.Apply(r, c.suppressions())
	return r, nil
}

// newReport starts a report about the compiled API.
func (j Job) newReport(c *compiled, findings []report.Finding, checked rules.Catalog) *report.Report {
	return &report.Report{
		Findings: findings, Checked: checked.Names(), Summary: report.Summary{CRDs: len(c.Kinds)}, Covers: j.coverage(c.API),
		Source: func(file string) []byte {
			if content := c.Program.Source(file); content != nil {
				return content
			}
			return readSource(file)
		},
	}
}

func readSource(file string) []byte {
	content, _ := os.ReadFile(file) // without it, a finding merely lacks its snippet
	return content
}

func (c *compiled) suppressions() *policy.Suppressions {
	s := policy.NewSuppressions(c.Program.Fset, c.Program.Source)
	for _, pkg := range c.Packages {
		if pkg.Own {
			s.Read(pkg.PkgPath, pkg.Syntax, pkg.Named && len(c.Kinds) > 0)
		}
	}
	return s
}

// Fix repairs copies of the files, and checks them again until nothing more changes. It returns the copies, and the
// report of what is left.
func (j Job) Fix(ctx context.Context, unsafe bool) (*report.Report, *fix.Draft, error) {
	workspace, err := j.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	j.Workspace, j.Overlay = workspace, maps.Collect(maps.All(j.Overlay))
	draft := &fix.Draft{}
	var fixed []report.Finding
	for round := 0; ; round++ {
		maps.Copy(j.Overlay, draft.Overlay())
		r, err := j.Check(ctx)
		if err != nil {
			return nil, nil, err
		}
		// A safe fix may make an unsafe one needless, so the safe ones go first.
		fixable := withFix(r.Findings, true)
		if len(fixable) == 0 && unsafe {
			fixable = withFix(r.Findings, false)
		}
		r.Fixed = fixed
		if len(fixable) == 0 || round == maxFixRounds {
			return r, draft, nil
		}
		applied, err := draft.Apply(fixable, r.Source)
		if err != nil {
			return nil, nil, err
		}
		fixed = append(fixed, applied...)
	}
}

func withFix(findings []report.Finding, safe bool) []report.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return f.Fix == nil || f.Fix.Safe != safe })
}
