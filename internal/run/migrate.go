package run

import (
	"context"
	"io"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit/migrate"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/rules"
)

// Migrate converts the v1beta1 CRDs in files. Suppressions and baselines do not apply, because each finding explains why a
// file is left unchanged, or what the conversion loses.
func Migrate(ctx context.Context, p *Plan, paths []string, stdin io.Reader) (*Outcome, []migrate.Migration, error) {
	p.Stage("converting CRDs")
	set, err := task.Await(ctx, func() (*objects.Set, error) {
		return objects.Load(ctx, p.Paths, paths, stdin, objects.Options{Builds: objects.NeverBuild})
	})
	if err != nil {
		return nil, nil, err
	}
	converted, err := task.Await(ctx, func() (*migrate.Result, error) { return migrate.Convert(ctx, set) })
	if err != nil {
		return nil, nil, err
	}
	found, err := rules.Run(p.Policy.Catalog, converted.Problems)
	if err != nil {
		return nil, nil, err
	}
	r := result{summary: converted.Summary, notes: converted.Notes, sources: []source{set}}
	return r.outcome(found.Findings), converted.Migrations, nil
}
