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
	"github.com/crdlint/crdlint/internal/model/api"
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

// upgrade is an old and a new release of a project's CRDs, ready to be compared.
type upgrade struct {
	// apis has an entry for each API, or for each set of CRD files.
	apis []pairedAPI
	// result has no findings. It says what was loaded, and what was skipped.
	result result
}

// pairedAPI holds the CRDs of one API, each old one paired with its new form.
type pairedAPI struct {
	pairs []breaking.Pair
	// current holds all new CRDs, also those that have no old form.
	current []*apiserver.CRD
	dialect breaking.Dialect
	locator changes.Locator
	// model is nil if the new CRDs come from files.
	model *api.API
	// validateFlags holds the flags with which crdlint validate gets the new CRDs, each after a space.
	validateFlags string
}

func (u *upgrade) add(paired pairedAPI, loaded result) {
	u.apis, u.result = append(u.apis, paired), merge(u.result, loaded)
}

// Breaking reports how the Go types break the users of an older API.
func Breaking(ctx context.Context, p *Plan, old OldAPISource) (*Outcome, error) {
	p = p.withPinUse(installOrFallBack)
	u, err := loadUpgrade(ctx, p, old, p.completeAPIs(ctx))
	if err != nil {
		return nil, err
	}
	return u.finish(ctx, p)
}

func (p *Plan) completeAPIs(ctx context.Context) apiLoader {
	return func() ([]*compiled, error) {
		return lists.TryMap(p.compilers(), func(c compiler) (*compiled, error) { return c.compileComplete(ctx, prefetch{}) })
	}
}

func loadUpgrade(ctx context.Context, p *Plan, old OldAPISource, loadAPIs apiLoader) (u upgrade, err error) {
	if old.Ref == "" {
		return loadUpgradeFromCRDFiles(ctx, p, old, loadAPIs)
	}
	commit, err := p.readOldCommit(ctx, old.Ref)
	if err != nil {
		return u, err
	}
	apis, err := loadAPIs()
	if err != nil {
		return u, err
	}
	for _, now := range apis {
		p.Stage("reading the old commit")
		released, err := commit.released(ctx, now)
		if ctx.Err() != nil {
			return u, context.Cause(ctx)
		} else if err != nil {
			return u, fmt.Errorf("cannot generate the CRDs of %s: %w\nname a later ref, or compare with the CRD files of that release through --against-crds", commit.Ref, err)
		}
		u.add(now.pairWith(released), merge(now.resultWithoutFindings(), released.result, result{notes: commit.notes}))
	}
	u.setOldCommit(ctx, commit.Commit)
	return u, nil
}

// setOldCommit records that the old CRDs are those of a commit, whose history then shows which versions were stored. If it is not
// an ancestor of HEAD, a note will say that the findings may come from changes on the other branch.
func (u *upgrade) setOldCommit(ctx context.Context, commit history.Commit) {
	// Several shipped copies may have lost the same version.
	var searches task.Memo[[2]string, breaking.StorageHistory]
	for _, paired := range u.apis {
		for i, pair := range paired.pairs {
			paired.pairs[i].StorageHistory = func(version string) breaking.StorageHistory {
				return searches.Value([2]string{pair.Old.Name, version}, func() breaking.StorageHistory { return commit.StorageHistory(ctx, pair.Old, version) })
			}
		}
	}
	u.result.afterPolicy = append(u.result.afterPolicy, func(outcome *Outcome) {
		if commit.Diverged && slices.ContainsFunc(outcome.Findings, func(f report.Finding) bool { return f.Change != "" }) {
			outcome.Notes = append(outcome.Notes,
				fmt.Sprintf("%s is no ancestor of HEAD, so some findings may be its own changes; --against %[1]s...HEAD compares with the merge base", commit.Ref))
		}
	})
}

func loadUpgradeFromCRDFiles(ctx context.Context, p *Plan, from OldAPISource, loadAPIs apiLoader) (u upgrade, err error) {
	p.Stage("reading CRDs")
	released, err := pairing.Read(ctx, p.Paths, p.ShippedAt(from.Paths), from.Stdin)
	if err != nil {
		return u, err
	}
	apis, err := loadAPIs()
	if err != nil {
		return u, err
	}
	owned, err := pairing.PartitionByAPI(lists.Map(apis, (*compiled).crds), released.CRDs())
	if err != nil {
		return u, err
	}
	var compared []*apiserver.CRD
	for i, now := range apis {
		old := lists.Filter(owned[i], func(d *apiserver.CRD) bool { return !now.Options.SkipsKind(d.Spec.Group, d.Spec.Names.Kind) })
		loaded := now.resultWithoutFindings()
		loaded.scope.Parts = []policy.Coverage{comparedCoverage{now, newAPICoverage(now), old}}
		u.add(now.pairWith(releasedAPI{crds: old, files: released}), loaded)
		compared = append(compared, old...)
	}
	u.result = merge(u.result, skippedGroups(released.CRDs(), compared))
	return u, nil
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

func (c *compiled) pairWith(old releasedAPI) pairedAPI {
	current, isConverted := c.crds(), c.ConversionDetector(c.repository())
	pairs := pairing.Match(old.crds, current)
	for i, pair := range pairs {
		pairs[i].Converted = func() bool { return isConverted(c.Kinds[slices.Index(current, pair.New)]) }
		pairs[i].LeavesPruningOff = old.files.TurnsPruningOff(pair.Old) && !c.compiler.CRDOptions.DecidesPruning()
	}
	locator := changes.GoLocator{
		Model: c.API, OldVersions: old.moduleVersions, WasPlain: old.plainFields,
		IsInRepository: func(dir string) bool { return safefile.IsInside(c.compiler.Paths.Root, dir) },
	}
	return pairedAPI{pairs: pairs, current: current, dialect: breaking.Markers, locator: locator, model: c.API}
}

func (u upgrade) finish(ctx context.Context, p *Plan) (*Outcome, error) {
	r, err := u.findBreakingChanges(ctx, p)
	if err != nil {
		return nil, err
	}
	return finish(p, r)
}

func (u upgrade) findBreakingChanges(ctx context.Context, p *Plan) (result, error) {
	results, err := lists.TryMap(u.apis, func(paired pairedAPI) (result, error) {
		input, err := paired.compare(ctx, p)
		if err != nil {
			return result{}, err
		}
		input.Examples = counterexample.NewFinder(p.KubeVersion)
		r, err := runRules(ctx, p, p.Policy.Catalog, input)
		r.notes = r.found.Notes
		return r, err
	})
	return merge(append(results, u.result)...), err
}

// compare returns the input of the rules about breaking changes, without a finder of examples.
func (a pairedAPI) compare(ctx context.Context, p *Plan) (changes.Input, error) {
	p.Stage("comparing CRDs")
	found, err := task.Await(ctx, func() ([]breaking.Change, error) { return breaking.Compare(ctx, a.pairs, a.dialect) })
	checksApplySize := p.Policy.Enabled(p.Policy.Catalog.Select("apply-size")) != nil
	return changes.Input{Changes: found, Locator: a.locator, ValidateFlags: a.validateFlags, ChecksApplySize: checksApplySize}, err
}
