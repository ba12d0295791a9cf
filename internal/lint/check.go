package lint

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/crdlint/crdlint/internal/fix"
	"github.com/crdlint/crdlint/internal/policy"
	"github.com/crdlint/crdlint/internal/report"
)

var errNoKind = errors.New("found no kind in these packages: a kind is a struct that embeds metav1.TypeMeta and metav1.ObjectMeta; " +
	"name the packages of the API, as in crdlint ./api/..., and pass any build tags with --tags")

// maxFixRounds bounds the rounds of --fix, each of which may uncover more.
const maxFixRounds = 16

// Check reports what is wrong with the API.
func (j Job) Check(ctx context.Context) (*report.Report, error) {
	c, err := j.openAndCompile(ctx, j.Packages, needs{verdicts: true})
	if err != nil {
		return nil, err
	}
	return j.judge(ctx, c)
}

// judge runs the rules, and applies the project's policy to their findings.
func (j Job) judge(ctx context.Context, a *compiled) (*report.Report, error) {
	findings, err := j.diagnose(ctx, a)
	if err != nil {
		return nil, err
	}
	if len(a.Kinds) == 0 && len(findings) == 0 {
		return nil, errNoKind
	}
	r := j.newReport(a, findings, checkRules())
	j.Policy.Apply(r, a.suppressions())
	return r, nil
}

// newReport starts a report about the analyzed API.
func (j Job) newReport(a *compiled, findings []report.Finding, checked report.Catalog) *report.Report {
	return &report.Report{
		Findings: slices.Clone(findings), Checked: checked, Summary: report.Summary{CRDs: len(a.Kinds)}, Covers: j.coverage(a.API),
		Source: func(file string) []byte {
			if content := a.Program.Source(file); content != nil {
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

func (a *compiled) suppressions() *policy.Suppressions {
	s := policy.NewSuppressions(a.Program.Fset, a.Program.Source)
	for _, pkg := range a.Packages {
		if pkg.Own {
			s.Read(pkg.PkgPath, pkg.Syntax, pkg.Named && len(a.Kinds) > 0)
		}
	}
	return s
}

// Fix repairs copies of the files, and checks them again until nothing more changes. It returns the copies, and the
// report of what is left.
func (j Job) Fix(ctx context.Context, unsafe bool) (*report.Report, *fix.Draft, error) {
	workspace, err := j.open(ctx, j.Packages)
	if err != nil {
		return nil, nil, err
	}
	draft := &fix.Draft{}
	var fixed []report.Finding
	for round := 0; ; round++ {
		a, err := j.compile(ctx, workspace, draft.Overlay(), needs{verdicts: true})
		if err != nil {
			return nil, nil, err
		}
		r, err := j.judge(ctx, a)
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
