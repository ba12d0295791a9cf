package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare/history"
	"github.com/crdlint/crdlint/internal/compare/pairing"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file finds the CRDs that an old commit has released: those in its output folder, or else those that its own settings
// generate.

// oldCommit is a commit to compare with.
type oldCommit struct {
	history.Commit
	// apis holds the APIs of the commit's settings, with paths in the work tree. It is nil if the commit has no settings.
	apis  []*Target
	notes []string
}

func (p *Plan) readOldCommit(ctx context.Context, ref string) (old oldCommit, err error) {
	if old.Commit, err = history.Resolve(ctx, p.Top.Packages.Dir, ref, p.Paths); err != nil {
		return old, err
	}
	settings, err := old.Settings(ctx, p.settings.File)
	if err == nil && settings != nil {
		old.apis, err = lists.TryMap(settings.Entries(), func(entry config.API) (*Target, error) {
			entry.CRDOptions.Text = schema.WithoutHeaderFile(entry.CRDOptions.Text) // that file may be gone, and changes no schema
			t, err := newTarget(entry, settings.Dir, p.Paths.Dir)
			if err == nil {
				p.ApplyFlags(t)
			}
			return t, err
		})
	}
	if err != nil {
		old.notes = []string{fmt.Sprintf("today's settings are used for %s too, because its own cannot be read: %v", ref, err)}
	}
	return old, context.Cause(ctx)
}

// counterpartOf returns the API of the commit's settings that has become today's, or today's itself if the commit has no settings.
func (o oldCommit) counterpartOf(now *compiled) *Target {
	if o.apis == nil {
		return &now.compiler.Target
	}
	likeness := func(old *Target) (score int) {
		if slices.ContainsFunc(now.Packages, func(pkg *api.Package) bool { return pkg.Named && old.Packages.Covers(pkg.Dir) }) {
			score += 4
		}
		if old.Outputs[config.OutputDir] == now.compiler.Outputs[config.OutputDir] {
			score += 2
		}
		if slices.Equal(old.Packages.Tags, now.compiler.Packages.Tags) {
			score++
		}
		return score
	}
	return slices.MaxFunc(o.apis, func(a, b *Target) int { return likeness(a) - likeness(b) })
}

// releasedAPI is the old side of a comparison. The result holds what there is to say about how the CRDs were obtained.
type releasedAPI struct {
	crds []*apiserver.CRD
	// files holds the files that the CRDs were read from, unless they were generated.
	files  pairing.Files
	result result
	// moduleVersions holds the version of each module that the commit requires.
	moduleVersions map[string]string
	plainFields    map[history.FieldName]bool
}

// released returns the CRDs that the commit has released for today's API. There are none if the commit does not have the API.
func (o oldCommit) released(ctx context.Context, now *compiled) (releasedAPI, error) {
	c, old := now.compiler, o.counterpartOf(now)
	scope := history.NewScope(now.API, c.Packages, c.declaredPackages, o.Top)
	scope.WasReleased = o.releaseTest(ctx, c.Shipped)
	outputDirs := lists.Without(slices.Compact([]string{old.Outputs[config.OutputDir], c.Outputs[config.OutputDir]}), []string{"", "-"})
	if c.generatorNote != "" {
		// Today's CRDs are not from the pinned release. Against the committed files, each difference between the two
		// releases would look like a change of the API.
		outputDirs = nil
	}
	return history.WithExport(ctx, o.Commit, o.IsGoOrIn(outputDirs), func(export history.Export) (releasedAPI, error) {
		for _, dir := range outputDirs {
			if files := export.CommittedCRDs(ctx, dir, scope); files != nil {
				return releasedAPI{crds: files.CRDs(), files: files, moduleVersions: export.ModuleVersions(now.API), plainFields: export.PlainFields(now.API)}, nil
			}
		}
		then := compiler{Plan: c.Plan, Target: Target{CRDOptions: old.CRDOptions, Generator: old.Generator, SkipKinds: slices.Concat(old.SkipKinds, c.SkipKinds)}}
		then.CRDOptions.Replace = nil
		scope.Named.Tags = old.Packages.Tags
		generated, err := then.generateOld(ctx, export, scope)
		generated.result.unchecked = o.CheckLinks(now.API)
		generated.moduleVersions, generated.plainFields = export.ModuleVersions(now.API), export.PlainFields(now.API)
		return generated, err
	})
}

// releaseTest returns a function for history.Scope.WasReleased. The commit's settings decide. If it has none, the CRDs that it
// has in the places that are shipped today do. Without those too, every package counts.
func (o oldCommit) releaseTest(ctx context.Context, shipped []config.Shipped) func(api.PackageOutline) bool {
	if o.apis != nil {
		return func(pkg api.PackageOutline) bool {
			return slices.ContainsFunc(o.apis, func(old *Target) bool { return len(old.Packages.Patterns) == 0 || old.Packages.Covers(pkg.Dir) })
		}
	}
	shippedThen := sync.OnceValue(func() pairing.Files {
		if shipped == nil {
			return nil
		}
		sides, err := o.ReadOldAndNew(ctx, [][]config.Shipped{shipped})
		if err != nil {
			return nil // a copy that cannot be read shows nothing
		}
		return sides[0].Old
	})
	return func(pkg api.PackageOutline) bool {
		ofGroup := lists.Filter(shippedThen(), func(file pairing.File) bool { return file.CRD.Spec.Group == pkg.Group })
		return ofGroup == nil || slices.ContainsFunc(ofGroup, func(file pairing.File) bool { return schemapath.VersionIn(file.CRD, pkg.Version) != nil })
	}
}

// generateOld generates an API's CRDs from the exported files of an old commit.
func (c compiler) generateOld(ctx context.Context, export history.Export, scope history.Scope) (releasedAPI, error) {
	packages, err := export.PackageConfig(ctx, scope)
	if err != nil {
		return releasedAPI{}, err
	}
	c.Packages = packages.Config
	for len(c.Packages.Patterns) > 0 {
		old, err := c.compileComplete(ctx, prefetch{})
		missing, isMissing := errors.AsType[*load.NoMatchError](err)
		failure, generatorFails := errors.AsType[generatorError](err)
		switch {
		case err == nil:
			return releasedAPI{crds: old.crds(), result: old.resultAboutGenerator()}, nil
		case isMissing && slices.Contains(c.Packages.Patterns, missing.Pattern):
			// The pattern is the import path of a package that was added after the commit. Try again without it.
			c.Packages.Patterns = lists.Without(c.Packages.Patterns, []string{missing.Pattern})
		case isNoAPI(err):
			return releasedAPI{}, nil
		case generatorFails:
			return releasedAPI{}, packages.RewriteLoadError(errors.New(failure.problem()))
		default:
			return releasedAPI{}, packages.RewriteLoadError(err)
		}
	}
	return releasedAPI{}, nil
}
