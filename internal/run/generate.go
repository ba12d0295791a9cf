package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/meta"
	"github.com/crdlint/crdlint/internal/schema/pinned"
)

// generated is a checked API for a command that also needs its CRD files.
type generated struct {
	*checked
	// failure says why the generator produced no usable files, or is nil.
	failure error
}

// checkForFiles is like check, for a command that needs the CRD files. If the project pins a controller-gen release, it
// runs that release.
func (c compiler) checkForFiles(ctx context.Context) (g *generated, err error) {
	shipped := c.loadShipped(ctx)
	// A kustomization may list a CRD file that generate has not written yet, so errors from loading the shipped CRDs are
	// ignored here. withShipped reports them later.
	ignoringErrors := func() ([]*objects.Copy, error) {
		copies, _ := shipped()
		return copies, nil
	}
	if c.Generator.IsBuiltIn() {
		g, err = c.checkBuiltIn(ctx, ignoringErrors)
	} else {
		g, err = c.checkPinned(ctx, ignoringErrors)
	}
	if err != nil {
		return nil, err
	}
	g.shipped = shipped
	return g, nil
}

func (c compiler) checkBuiltIn(ctx context.Context, shipped shippedCopies) (*generated, error) {
	one, err := c.check(ctx, prefetch{verdicts: true, files: true}, shipped)
	if err != nil {
		return nil, err
	}
	g := &generated{checked: one}
	if !one.MatchesControllerGen() {
		g.failure = fmt.Errorf("no CRD was written, because the generator cannot produce complete CRDs: %s; "+
			"a comment, a setting or the baseline suppresses that error, but it has to be fixed", one.firstFault(ctx))
	}
	return g, nil
}

// toEmit returns the API with the files of its CRDs.
func (g *generated) toEmit(ctx context.Context) (*emit.API, error) {
	if g.failure != nil {
		return nil, g.failure
	}
	out := &emit.API{Model: g.API, Outputs: g.compiler.Outputs, Repository: g.repository()}
	for _, kind := range g.Kinds {
		encoded, err := task.Result(ctx, g.files[kind])
		if err != nil {
			return nil, err
		}
		for _, content := range encoded {
			file := emit.NewFile(g.API, kind, content)
			file.Pinned = g.compiler.Generator != pinned.Generator{}
			// If two kinds have the same plural, the later file replaces the earlier one, as it does with controller-gen.
			if i := slices.IndexFunc(out.CRDs, func(other emit.File) bool { return other.Name == file.Name }); i >= 0 {
				out.CRDs[i] = file
			} else {
				out.CRDs = append(out.CRDs, file)
			}
		}
	}
	if out.CRDs == nil {
		return nil, errors.New("there is no CRD to write, since no type in these packages is a kind; see the findings for why")
	}
	return out, nil
}

// TryGenerator returns the plan's first API with its CRD files, even if the rules report errors. It returns nil if the
// generator fails.
func TryGenerator(ctx context.Context, p *Plan) (*emit.API, error) {
	g, err := p.compilers()[0].checkForFiles(ctx)
	if err != nil || g.failure != nil {
		return nil, err
	}
	return g.toEmit(ctx)
}

// generation is the outcome of generating every API.
type generation struct {
	apis []*generated
	// outcome omits the findings about the shipped CRDs, because those never prevent writing the files.
	outcome *Outcome
	// emitted and folders are nil if the outcome has errors.
	emitted []*emit.API
	folders []emit.Folder
	notes   []string
}

// generate checks every API, and generates its files in memory. g.outcome may be set even if an error is returned.
func generate(ctx context.Context, p *Plan) (g generation, err error) {
	if g.apis, err = lists.TryMap(p.compilers(), func(c compiler) (*generated, error) { return c.checkForFiles(ctx) }); err != nil {
		return g, err
	}
	g.outcome, err = finish(p, lists.Map(g.apis, func(one *generated) result { return one.result })...)
	if err != nil || g.outcome.Count(report.Error) > 0 {
		return g, err
	}
	emitted, err := lists.TryMap(g.apis, func(one *generated) (*emit.API, error) { return one.toEmit(ctx) })
	if err != nil {
		return g, err
	}
	planned, err := task.Result(ctx, func() (planned generation, err error) {
		planned.folders, planned.notes, err = emit.Plan(emitted, p.leftOut, p.Paths)
		return planned, err
	})
	if err == nil {
		g.emitted, g.folders, g.notes = emitted, planned.folders, planned.notes
	}
	return g, err
}

func (g generation) withShipped(ctx context.Context) (result, error) {
	results, err := lists.TryMap(g.apis, func(one *generated) (result, error) { return one.withShipped(ctx) })
	return merge(results...), err
}

func (g generation) checkVersions(ctx context.Context, paths report.Paths) ([]string, error) {
	notes, err := task.Result(ctx, func() ([][]string, error) {
		return lists.TryMap(g.emitted, func(one *emit.API) ([]string, error) { return one.CheckVersions(paths) })
	})
	return slices.Concat(notes...), err
}

// Generate checks the APIs and returns the files of their CRDs. There are none if the outcome has errors, or if an error is
// returned. An outcome may come with an error.
func Generate(ctx context.Context, p *Plan) (*Outcome, []emit.File, error) {
	g, err := generate(ctx, p)
	var files []emit.File
	for _, one := range g.emitted {
		files = append(files, one.CRDs...)
	}
	return g.outcome, files, err
}

// Updated is a folder that is up to date, and how many of its files had to be written.
type Updated struct {
	emit.Folder
	Written int
}

// Update checks the APIs, and unless that fails, writes their outputs. It returns the folders that it has brought up to date.
func Update(ctx context.Context, p *Plan) (*Outcome, []Updated, error) {
	g, err := generate(ctx, p)
	if err != nil || g.outcome.Fails(p.FailOn) {
		return g.outcome, nil, err
	}
	notes, err := g.checkVersions(ctx, p.Paths)
	if err != nil {
		return g.outcome, nil, fmt.Errorf("no CRD was written: %w", err)
	}
	written, err := emit.Write(g.folders, p.Paths)
	if err != nil {
		return g.outcome, nil, err
	}
	updated := make([]Updated, len(g.folders))
	for i, folder := range g.folders {
		updated[i] = Updated{folder, written[i]}
		notes = append(notes, folder.LinksOutside(p.Paths)...)
	}
	if slices.ContainsFunc(updated, func(u Updated) bool { return u.Output.About().Setting == config.OutputDir && u.Written > 0 }) {
		for _, one := range g.apis {
			one.shipped = one.compiler.loadShipped(ctx) // reload, since a kustomization may include the new files
		}
	}
	all, err := g.withShipped(ctx)
	if err != nil {
		g.outcome.Notes = slices.Concat(g.outcome.Notes, notes, g.notes)
		return g.outcome, updated, err
	}
	outcome, err := finish(p, all, result{notes: append(notes, g.notes...)})
	return outcome, updated, err
}

// Compare implements crdlint generate --check. It writes nothing, and reports how the output folders and the shipped CRDs
// differ from the generated files. It may return both an outcome and an error.
func Compare(ctx context.Context, p *Plan) (*Outcome, error) {
	g, err := generate(ctx, p)
	if err != nil {
		return g.outcome, err
	}
	all, err := g.withShipped(ctx)
	if err != nil {
		return nil, err
	}
	// The findings quote the files on disk, so first make sure that those are generated files, and not arbitrary ones.
	unsafeToRead := task.Run(ctx, func() error { return emit.CheckDestinations(g.folders, p.Paths) })
	if unsafeToRead == nil {
		drift, err := g.compareFolders(ctx, p)
		if err != nil {
			return nil, err
		}
		all = merge(all, drift)
	}
	outcome, err := finish(p, all)
	if err != nil {
		return nil, err
	}
	outcome.FailingRule = meta.ShippedDrift
	return outcome, unsafeToRead
}

func (g generation) compareFolders(ctx context.Context, p *Plan) (result, error) {
	byFolder, err := task.Result(ctx, func() ([][]emit.Outdated, error) { return lists.TryMap(g.folders, emit.Folder.Compare) })
	if err != nil {
		return result{}, err
	}
	outdated, contents := slices.Concat(byFolder...), report.Sources{}
	for _, file := range outdated {
		contents[file.At.File] = file.Content
	}
	r, err := runRules(ctx, p, p.Policy.Catalog, outdated)
	r.sources, r.notes = []source{contents}, g.notes
	if _, partial := g.checkVersions(ctx, p.Paths); partial != nil {
		r.notes = append(r.notes, partial.Error())
	}
	return r, err
}
