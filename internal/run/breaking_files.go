package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/history"
	"github.com/crdlint/crdlint/internal/compare/pairing"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// BreakingFiles reports how the CRDs in some files break the users of older ones. It needs no Go. Each set of paths is
// compared on its own.
func BreakingFiles(ctx context.Context, p *Plan, sets [][]config.Shipped, old OldAPISource) (*Outcome, error) {
	u, err := loadUpgradeOfFiles(ctx, p, sets, old)
	if err != nil {
		return nil, err
	}
	return u.finish(ctx, p)
}

func loadUpgradeOfFiles(ctx context.Context, p *Plan, sets [][]config.Shipped, old OldAPISource) (u upgrade, err error) {
	p.Stage("reading CRDs")
	if old.Ref != "" {
		return loadUpgradeOfFilesSinceRef(ctx, p, sets, old.Ref)
	}
	released, err := pairing.Read(ctx, p.Paths, p.ShippedAt(old.Paths), old.Stdin)
	if err != nil {
		return u, err
	}
	var compared []*apiserver.CRD
	for _, paths := range sets {
		now, err := pairing.Read(ctx, p.Paths, paths, bytes.NewReader(p.Piped))
		if err != nil {
			return u, err
		} else if now == nil {
			if mayInstallOnlyOperator(paths, sets) {
				continue
			}
			return u, errNoCRDIn(p, paths)
		}
		owned, err := pairing.PartitionByAPI([][]*apiserver.CRD{now.CRDs()}, released.CRDs())
		if err != nil {
			return u, err
		}
		ours := lists.Filter(released, func(file pairing.File) bool { return slices.Contains(owned[0], file.CRD) })
		if err := u.addFiles(p, ours, now, paths); err != nil {
			return u, err
		}
		compared = append(compared, owned[0]...)
	}
	u.result = merge(u.result, skippedGroups(released.CRDs(), compared))
	return u, nil
}

func loadUpgradeOfFilesSinceRef(ctx context.Context, p *Plan, sets [][]config.Shipped, ref string) (u upgrade, err error) {
	if ReadsStdin(slices.Concat(sets...)) {
		return u, errors.New("a commit has no standard input to compare with; name files, or pass the old CRDs through --against-crds")
	}
	commit, err := history.Resolve(ctx, p.Paths.Dir, ref, p.Paths)
	if err != nil {
		return u, err
	}
	sides, err := commit.ReadOldAndNew(ctx, sets)
	if err != nil {
		return u, err
	}
	for i, paths := range sets {
		old, now := sides[i].Old, sides[i].New
		if old == nil && now == nil && mayInstallOnlyOperator(paths, sets) {
			continue
		} else if old == nil && now == nil {
			return u, errNoCRDIn(p, paths)
		}
		if err := u.addFiles(p, old, now, paths); err != nil {
			return u, err
		}
		u.result.unchecked = cmp.Or(u.result.unchecked, sides[i].Unreliable)
		if old == nil {
			u.result.notes = append(u.result.notes,
				fmt.Sprintf("%s has no CRD in %s, so all count as new; if they are not committed, use --against-crds", ref, p.Paths.Display(paths[0].Path)))
		}
	}
	u.setOldCommit(ctx, commit)
	return u, nil
}

// mayInstallOnlyOperator reports whether some paths may well have no CRD, because they install the operator and another set has its CRDs.
func mayInstallOnlyOperator(paths []config.Shipped, sets [][]config.Shipped) bool {
	return len(sets) > 1 && (chart.IsChart(paths[0].Path) || kustomize.FileIn(paths[0].Path) != "")
}

func errNoCRDIn(p *Plan, paths []config.Shipped) error {
	return fmt.Errorf("found no CRD in %s; name the files, folders, kustomizations or charts that hold them", p.Paths.Display(paths[0].Path))
}

// addFiles pairs the old and the new CRDs of one set of paths.
func (u *upgrade) addFiles(p *Plan, old, now pairing.Files, paths []config.Shipped) error {
	pairs, err := pairing.MatchFiles(old, now, p.Paths)
	if err != nil {
		return err
	}
	for i, pair := range pairs {
		pairs[i].LeavesPruningOff = old.TurnsPruningOff(pair.Old) && !now.DecidesPruning(pair.New)
	}
	r := resultAboutCopies(now.Copies())
	r.summary.CRDs, r.scope.Parts = len(now), []policy.Coverage{crdCoverage(old.CRDs())}
	for _, file := range now {
		// Warn about a keyword that is misspelled, or that appears twice, as it can in the two branches of a template. The
		// comparison did not see such a keyword the way the user wrote it.
		if len(file.Problems) > 0 {
			r.notes = append(r.notes, file.Problems[0].Describe(p.Paths)+"; that keyword was not compared as it is written")
		}
	}
	locator := changes.YAMLLocator{Copies: now.Copies(), Path: safefile.AbsolutePath(p.Paths.Dir, paths[0].Path)}
	u.add(pairedAPI{pairs: pairs, current: now.CRDs(), dialect: breaking.YAML, locator: locator, validateFlags: crdsFlags(p, paths)}, r)
	return nil
}

// crdsFlags returns the flags that give crdlint validate the CRDs at some paths.
func crdsFlags(p *Plan, paths []config.Shipped) (flags string) {
	for _, entry := range paths {
		if entry.Path == objects.Stdin {
			flags += " --crds NEW-CRDS"
		} else {
			flags += " --crds " + report.ShellWord(p.Paths.Display(safefile.AbsolutePath(p.Paths.Dir, entry.Path)))
		}
	}
	return flags
}
