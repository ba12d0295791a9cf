package run

import (
	"context"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/changelog"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Changelog lists all changes since an older API, and returns notes on what was not compared. The new CRDs are those in sets, as
// for BreakingFiles, or those of the Go types if sets is nil.
func Changelog(ctx context.Context, p *Plan, sets [][]config.Shipped, old OldAPISource) (_ *changelog.Changelog, notes []string, err error) {
	p = p.withPinUse(installOrFallBack)
	var u upgrade
	if sets == nil {
		u, err = loadUpgrade(ctx, p, old, p.completeAPIs(ctx))
	} else {
		u, err = loadUpgradeOfFiles(ctx, p, sets, old)
	}
	if err != nil {
		return nil, nil, err
	} else if u.result.unchecked != nil {
		return nil, nil, u.result.unchecked
	}
	apis, err := lists.TryMap(u.apis, func(paired pairedAPI) (changelog.API, error) { return paired.forChangelog(ctx, p) })
	if err != nil {
		return nil, nil, err
	}
	log, err := task.Await(ctx, func() (*changelog.Changelog, error) { return changelog.New(old.Ref, apis), nil })
	return log, u.result.notes, err
}

func (a pairedAPI) forChangelog(ctx context.Context, p *Plan) (changelog.API, error) {
	input, err := a.compare(ctx, p)
	if err != nil {
		return changelog.API{}, err
	}
	// The rules know which changes are errors, and by which names each can be accepted. All of them run, whatever is enabled.
	found, err := task.Await(ctx, func() (rules.Outcome, error) { return rules.Run(changes.Rules(), input) })
	type ruleAndChange struct{ rule, change string }
	findingOf := map[ruleAndChange]report.Finding{}
	for _, f := range found.Findings {
		for _, name := range f.ChangeNames() {
			findingOf[ruleAndChange{f.Rule, name}] = f
		}
	}
	out := changelog.API{Pairs: a.pairs, Current: a.current, Changes: input.Changes, Judge: func(c breaking.Change) changelog.Verdict {
		f, isReported := findingOf[ruleAndChange{string(c.Reason), c.Name()}]
		if !isReported {
			return changelog.Verdict{}
		}
		return changelog.Verdict{IsError: f.Severity == report.Error && !f.Hardening, Reasons: p.Policy.ReasonsToAccept(f.ChangeNames()...)}
	}}
	if a.model != nil {
		// The CRD may have no descriptions, or shortened ones.
		out.Comment = func(crd *apiserver.CRD, version string, path schemapath.Path) string {
			kind := a.model.Kinds[slices.IndexFunc(a.model.Kinds, func(kind *api.Kind) bool { return kind.CRD == crd })]
			return kind.Version(version).Root.Descend(path).Comment()
		}
	}
	return out, err
}
