package run

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/counterexample"
	"github.com/crdlint/crdlint/internal/compare/history"
	"github.com/crdlint/crdlint/internal/compare/pairing"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// OldAPISource says what crdlint breaking compares with: a git ref, or the CRD files in Paths if Ref is "".
type OldAPISource struct {
	Ref   string
	Paths []string
	Stdin io.Reader
}

// Breaking reports how the Go types break the users of an older API.
func Breaking(ctx context.Context, p *Plan, old OldAPISource) (*Outcome, error) {
	p = p.withPinUse(installOrFallBack)
	if old.Ref == "" {
		return breakingAgainstCRDFiles(ctx, p, old)
	}
	commit, err := p.readOldCommit(ctx, old.Ref)
	if err != nil {
		return nil, err
	}
	results, err := lists.TryMap(p.compilers(), func(c compiler) (result, error) { return c.breakingSince(ctx, commit) })
	if err != nil {
		return nil, err
	}
	return finishWithDivergenceNote(p, commit.Commit, results)
}

// finishWithDivergenceNote calls finish. If there are findings and the commit is not an ancestor of HEAD, it adds a note that they may
// come from changes on the other branch.
func finishWithDivergenceNote(p *Plan, commit history.Commit, results []result) (*Outcome, error) {
	outcome, err := finish(p, results...)
	if err == nil && commit.Diverged && len(outcome.Findings) > 0 {
		outcome.Notes = append(outcome.Notes,
			fmt.Sprintf("%s is no ancestor of HEAD, so some findings may be its own changes; --against %[1]s...HEAD compares with the merge base", commit.Ref))
	}
	return outcome, err
}

func (c compiler) breakingSince(ctx context.Context, commit oldCommit) (result, error) {
	now, err := c.compileComplete(ctx, prefetch{})
	if err != nil {
		return result{}, err
	}
	c.Stage("reading the old commit")
	old, err := commit.released(ctx, now)
	if ctx.Err() != nil {
		return result{}, context.Cause(ctx)
	} else if err != nil {
		return result{}, fmt.Errorf("cannot generate the CRDs of %s: %w\nname a later ref, or compare with the CRD files of that release through --against-crds", commit.Ref, err)
	}
	r, err := now.findBreakingChanges(ctx, old)
	return merge(r, old.result, result{notes: commit.notes}), err
}

func breakingAgainstCRDFiles(ctx context.Context, p *Plan, from OldAPISource) (*Outcome, error) {
	p.Stage("reading CRDs")
	released, err := pairing.Read(ctx, p.Paths, p.ShippedAt(from.Paths), from.Stdin)
	if err != nil {
		return nil, err
	}
	apis, err := lists.TryMap(p.compilers(), func(c compiler) (*compiled, error) { return c.compileComplete(ctx, prefetch{}) })
	if err != nil {
		return nil, err
	}
	owned, err := pairing.PartitionByAPI(lists.Map(apis, (*compiled).crds), released.CRDs())
	if err != nil {
		return nil, err
	}
	var results []result
	var compared []*apiserver.CRD
	for i, now := range apis {
		old := lists.Filter(owned[i], func(d *apiserver.CRD) bool { return !now.Options.SkipsKind(d.Spec.Group, d.Spec.Names.Kind) })
		r, err := now.findBreakingChanges(ctx, releasedAPI{crds: old})
		if err != nil {
			return nil, err
		}
		r.scope.Parts = []policy.Coverage{comparedCoverage{now, newAPICoverage(now), old}}
		results, compared = append(results, r), append(compared, old...)
	}
	return finish(p, append(results, skippedGroups(released.CRDs(), compared))...)
}

// skippedGroups returns a result that counts and names the old CRDs that were not compared.
func skippedGroups(all, compared []*apiserver.CRD) (r result) {
	groups := lists.Map(lists.Without(all, compared), func(d *apiserver.CRD) string { return d.Spec.Group })
	if r.summary.Skipped = len(groups); groups != nil {
		slices.Sort(groups)
		r.notes = []string{"skipped the CRDs of other groups: " + report.ShortSeries(slices.Compact(groups), "other group")}
	}
	return r
}

func (c *compiled) findBreakingChanges(ctx context.Context, old releasedAPI) (result, error) {
	current, isConverted := c.crds(), c.ConversionDetector(c.repository())
	pairs := pairing.Match(old.crds, current)
	for i, pair := range pairs {
		pairs[i].Converted = func() bool { return isConverted(c.Kinds[slices.Index(current, pair.New)]) }
	}
	locator := changes.GoLocator{
		Model: c.API, OldVersions: old.moduleVersions, WasPlain: old.plainFields,
		IsInRepository: func(dir string) bool { return safefile.IsInside(c.compiler.Paths.Root, dir) },
	}
	r, err := runChangeRules(ctx, c.compiler.Plan, pairs, breaking.Markers, locator)
	return merge(c.resultWithoutFindings(), r), err
}

func runChangeRules(ctx context.Context, p *Plan, pairs []breaking.Pair, dialect breaking.Dialect, locator changes.Locator) (result, error) {
	p.Stage("comparing CRDs")
	found, err := task.Await(ctx, func() ([]breaking.Change, error) { return breaking.Compare(ctx, pairs, dialect) })
	if err != nil {
		return result{}, err
	}
	return runRules(ctx, p, p.Policy.Catalog, changes.Input{
		Changes: found, Locator: locator, Examples: counterexample.NewFinder(p.KubeVersion), ChecksApplySize: p.Policy.Enabled(p.Policy.Catalog.Select("apply-size")) != nil,
	})
}
