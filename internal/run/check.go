package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/emit/fix"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/shipped"
)

var errNoKind = errors.New("found no kind in these packages: a kind is a struct that embeds metav1.TypeMeta and metav1.ObjectMeta; " +
	"name the packages of the API, as in crdlint ./api/..., and pass any build tags with --tags")

// maxFixRounds bounds the rounds of --fix, each of which may uncover more.
const maxFixRounds = 16

// Check reports what is wrong with the API. It installs and runs no controller-gen.
func (j Job) Check(ctx context.Context) (*report.Report, error) { return check(ctx, j.each()) }

func check(ctx context.Context, apis []Job) (*report.Report, error) {
	return reportOn(apis, func(j Job) (*report.Report, error) {
		d, err := j.judge(ctx, needs{verdicts: true}, j.readShipped(ctx))
		if err != nil {
			return nil, err
		}
		return d.reportWithShipped(ctx)
	})
}

// judged is one API with the findings of its rules, before the project's policy.
type judged struct {
	*compiled
	job      Job
	findings []report.Finding
	copies   copies
	// failure is why the pinned controller-gen has left no files to write.
	failure error
}

// judge compiles the API, and runs the rules.
func (j Job) judge(ctx context.Context, wanted needs, shipped copies) (*judged, error) {
	c, err := j.compile(ctx, wanted)
	if err != nil {
		return nil, err
	}
	j.Stage("checking schemas")
	outcome, err := runRules(ctx, j, catalog.API(), j.apiInput(c))
	if err != nil {
		return nil, err
	}
	findings := outcome.Findings
	if len(c.Kinds) == 0 && !slices.ContainsFunc(findings, func(f report.Finding) bool { return !f.Waived }) {
		if j.SkipKinds != nil {
			return nil, fmt.Errorf("%w; or take a kind out of skipKinds", errNoKind)
		}
		return nil, errNoKind
	}
	all, err := shipped()
	if err != nil {
		return nil, err
	}
	return &judged{compiled: c, job: j, findings: findings, copies: shipped}, j.cure(ctx, c, findings, all)
}

// report applies the project's policy to the findings, and to those of some more rules.
func (d *judged) report(more rules.Catalog, found ...report.Finding) *report.Report {
	r := d.job.newReport(d.compiled, slices.Concat(d.findings, found), slices.Concat(catalog.API(), policy.Rules(), more))
	d.job.Policy.Apply(r, suppressionsOf(d.compiled))
	var kinds []string
	for _, kind := range d.Kinds {
		kinds = append(kinds, kind.Name)
	}
	for _, name := range d.job.SkipKinds {
		// An entry may be meant for another API, so only a near miss is worth a word.
		isType := slices.ContainsFunc(d.Packages, func(pkg *api.Package) bool { return pkg.Lookup(name) != nil })
		if meant := suggest.Closest(name, kinds); meant != "" && !isType {
			r.Notes = append(r.Notes, fmt.Sprintf("skipKinds names %s, which is no kind here; did you mean %s?", name, meant))
		}
	}
	return r
}

// reportWithShipped is report with the faults of the shipped CRDs.
func (d *judged) reportWithShipped(ctx context.Context) (*report.Report, error) {
	all, err := d.copies()
	if err != nil {
		return nil, err
	} else if all == nil {
		return d.report(nil), nil
	}
	faults, err := d.job.shippedFaults(ctx, d.compiled, all)
	if err != nil {
		return nil, err
	}
	r := d.report(append(manifests.Rules().Select(string(objects.InvalidCRD)), shipped.DriftRule()), faults...)
	goSource := r.Source
	r.Source = func(file string) []byte {
		for _, c := range all {
			if text := c.Source(file); text != nil {
				return text
			}
		}
		return goSource(file)
	}
	return r, nil
}

// newReport starts a report about the compiled API.
func (j Job) newReport(c *compiled, findings []report.Finding, checked rules.Catalog) *report.Report {
	return &report.Report{
		Findings: findings, Checked: checked.Names(), Summary: report.Summary{CRDs: len(c.Kinds)}, Covers: j.coverage(c.API),
		Notes: j.unmatchedPatterns(c.Program.Workspace),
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

func suppressionsOf(apis ...*compiled) *policy.Suppressions {
	s, seen := policy.NewSuppressions(), map[string]bool{}
	for _, c := range apis {
		for _, pkg := range c.Packages {
			if pkg.Own && !seen[pkg.PkgPath] {
				seen[pkg.PkgPath] = true
				s.Read(c.Program.Fset, c.Program.Source, pkg.PkgPath, pkg.Syntax, pkg.Named && len(c.Kinds) > 0)
			}
		}
	}
	return s
}

// Fix repairs copies of the files, and checks them again until nothing more changes. It returns the copies, and the
// report of what is left.
func (j Job) Fix(ctx context.Context, unsafe bool) (*report.Report, *fix.Draft, error) {
	j.Overlay = maps.Collect(maps.All(j.Overlay))
	apis, err := collect(j.each(), func(one Job) (_ Job, err error) {
		one.Workspace, err = one.open(ctx)
		return one, err
	})
	if err != nil {
		return nil, nil, err
	}
	return fixInRounds(j.Overlay, unsafe, func() (*report.Report, error) { return check(ctx, apis) })
}

// fixInRounds applies the fixes of a check, which reads the overlay, until none is left.
func fixInRounds(overlay load.Overlay, unsafe bool, check func() (*report.Report, error)) (*report.Report, *fix.Draft, error) {
	draft := &fix.Draft{}
	var fixed []report.Finding
	for round := 0; ; round++ {
		maps.Copy(overlay, draft.Overlay())
		r, err := check()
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
