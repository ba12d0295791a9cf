package run

import (
	"context"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/meta"
	"github.com/crdlint/crdlint/internal/rules/shipped"
)

// Compare implements crdlint generate --check. It writes nothing, and reports how the output folders and the shipped CRDs
// differ from the generated files. It may return both an outcome and an error.
func Compare(ctx context.Context, p *Plan) (*Outcome, error) {
	g, err := generate(ctx, p)
	if err != nil {
		return g.outcome, err
	}
	all, err := g.resultWithShippedFindings(ctx)
	if err != nil {
		return nil, err
	}
	outdated, notCompared := g.findOutdatedFiles(ctx, p)
	outcome, err := finish(p, all, outdated)
	if err != nil {
		return nil, err
	}
	outcome.FailingRule = shipped.Drift
	outcome.FailureReason = describeDrift(outcome.Report, p.FailOn)
	return outcome, notCompared
}

// describeDrift says which files make generate --check fail, or returns "" if none does.
func describeDrift(r *report.Report, failOn report.Severity) string {
	outdated := lists.Filter(r.Findings, func(f report.Finding) bool {
		return f.Rule == meta.CRDDrift && (f.Severity == report.Error || failOn == report.Warning)
	})
	var reasons []string
	if len(outdated) == 1 {
		reasons = append(reasons, "1 generated file is not up to date")
	} else if len(outdated) > 1 {
		reasons = append(reasons, report.Quantity(len(outdated), "generated file")+" are not up to date")
	}
	if slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Rule == shipped.Drift }) {
		reasons = append(reasons, "the shipped CRDs are behind the Go types")
	}
	if reasons == nil {
		return ""
	}
	return "--check fails because " + report.Series(reasons, "and")
}

func (g generation) findOutdatedFiles(ctx context.Context, p *Plan) (result, error) {
	byFolder, err := task.Await(ctx, func() ([][]emit.OutdatedFile, error) {
		// The findings quote the files on disk, so first make sure that those are generated files, and not arbitrary ones.
		if err := emit.CheckDestinations(g.folders, p.Paths); err != nil {
			return nil, err
		}
		return lists.TryMap(g.folders, emit.Folder.FindOutdated)
	})
	if err != nil {
		return result{}, err
	}
	outdated, contents := slices.Concat(byFolder...), report.Sources{}
	for _, file := range outdated {
		contents[file.At.File] = file.Content
	}
	r, err := runRules(ctx, p, p.Policy.Catalog, outdated)
	r.sources, r.notes = []source{contents}, g.notes
	if _, partial := g.checkLostVersions(ctx, p.Paths); partial != nil {
		r.notes = append(r.notes, partial.Error())
	}
	return r, err
}
