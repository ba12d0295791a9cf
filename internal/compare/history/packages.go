package history

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
)

// PackageConfig says how to load the Go packages of an API from an export.
type PackageConfig struct {
	load.Config

	export Export
	// lacksVendor means that the work tree has an untracked vendor folder that does not fit the commit's go.mod.
	lacksVendor bool
}

// PackageConfig returns the configuration that loads an API from the export. The result has no patterns if the commit does
// not have the API.
func (e Export) PackageConfig(ctx context.Context, scope Scope) (PackageConfig, error) {
	now := scope.Now
	if err := e.checkFetched(lists.Map(now.Packages, func(pkg *api.Package) string { return pkg.Dir })); err != nil {
		return PackageConfig{}, err
	}
	old, err := relocateConfig(scope.Named, e.Top, e.dir)
	if err != nil {
		return PackageConfig{}, err
	}
	lacksVendor, err := e.AddUntracked(ctx, e.dir, moduleFolders(now))
	if err != nil {
		return PackageConfig{}, err
	}
	if lacksVendor {
		old.Env = append(old.Env, "GOFLAGS="+os.Getenv("GOFLAGS")+" -mod=mod")
	}
	old.Patterns = e.releasedPatterns(old, scope)
	return PackageConfig{old, e, lacksVendor}, nil
}

// RewriteLoadError rewrites an error from loading the old packages. It removes advice to edit files, since a commit cannot be
// edited, and the path of the temporary folder, which means nothing to the user.
func (p PackageConfig) RewriteLoadError(err error) error {
	message := err.Error()
	if fixable, ok := errors.AsType[*load.ErrorWithAdvice](err); ok {
		message = fixable.Problem
	}
	if p.lacksVendor {
		message += "\ngit does not track the vendor folder, and that commit has another go.mod, so its dependencies have to be downloaded"
	}
	return errors.New(p.export.stripTempFolder(message))
}

// CheckLinks returns an error if a Go file of the named packages is in the repository only as a symlink to somewhere else.
func (c Commit) CheckLinks(model *api.API) error {
	for _, pkg := range model.Packages {
		if !pkg.Named || !safefile.IsInside(c.Top, pkg.Dir) {
			continue
		}
		for _, file := range pkg.Syntax {
			if name := model.Program.Fset.File(file.FileStart).Name(); !safefile.IsInside(c.Top, name) {
				return c.errOutside(c.paths.Display(name), name)
			}
		}
	}
	return nil
}

func moduleFolders(model *api.API) (folders []string) {
	for _, pkg := range model.Packages {
		if pkg.Named && pkg.Module != nil {
			if dir, err := filepath.EvalSymlinks(pkg.Module.Dir); err == nil && !slices.Contains(folders, dir) {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}

// relocateConfig translates a package configuration from the work tree (rooted at top) to the copy of the repository (rooted
// at copied). It drops the patterns whose folders have no Go files in the copy.
func relocateConfig(packages load.Config, top, copied string) (load.Config, error) {
	old := load.Config{Tags: packages.Tags}
	if os.Getenv("GOWORK") != "off" {
		old.Env = []string{"GOWORK="} // the copy has its own workspace, or none
	}
	var err error
	if old.Dir, err = pathInCopy(packages.Dir, top, copied); err != nil {
		return old, err
	}
	if err := os.MkdirAll(old.Dir, 0o777); err != nil {
		return old, err
	}
	if len(packages.Patterns) == 0 {
		if old.Patterns = old.APIFolders(); old.Patterns != nil {
			return old, nil
		}
	}
	for _, pattern := range packages.PatternsOrDefault() {
		folder, wildcard, err := load.SplitPattern(packages.Dir, pattern)
		if err == nil && folder == "" {
			old.Patterns = append(old.Patterns, pattern)
			continue
		} else if err == nil {
			folder, err = pathInCopy(folder, top, copied)
		}
		if err != nil {
			return old, err
		}
		if hasGoFiles(folder, wildcard != "") {
			old.Patterns = append(old.Patterns, filepath.Join(folder, wildcard))
		}
	}
	return old, nil
}

func hasGoFiles(dir string, inSubfolders bool) bool {
	for name := range filetree.Files(dir, func(filetree.Entry) bool { return !inSubfolders }) {
		if filepath.Ext(name) == ".go" {
			return true
		}
	}
	return false
}

// releasedPatterns corrects today's patterns, which relocateConfig has moved to the export, so that they match what the commit
// has released. It adds the packages of the API's groups that have since been moved, deleted or taken out of the settings, and
// drops those that the commit had but did not release.
func (e Export) releasedPatterns(relocated load.Config, scope Scope) []string {
	stays := map[string]bool{}
	for _, pkg := range scope.Now.FindPackagesIn(e.Top) {
		stays[pkg.Dir] = true
	}
	var matched, added []string
	dropsOne := false
	for _, pkg := range scope.Now.FindPackagesIn(e.dir) {
		copied := pkg.Dir
		pkg.Dir = e.inWorkTree(copied)
		isLeftOut := slices.ContainsFunc(scope.leftOut(), func(other api.PackageOutline) bool { return other.Group == pkg.Group && other.Version == pkg.Version })
		// A second package for one of today's versions, such as its apply configurations, is not a part of the API.
		isSecond := stays[pkg.Dir] && scope.hasVersion(pkg.Group, pkg.Version)
		switch isMatched := len(relocated.Patterns) > 0 && relocated.Covers(copied); {
		case isMatched && scope.WasReleased(pkg):
			matched = append(matched, copied)
		case isMatched:
			dropsOne = true
		case scope.hasGroup(pkg.Group) && !isLeftOut && !isSecond && scope.WasReleased(pkg):
			added = append(added, copied)
		}
	}
	if dropsOne {
		importPaths := lists.Filter(relocated.Patterns, func(pattern string) bool { return !filepath.IsAbs(pattern) })
		return slices.Concat(importPaths, matched, added)
	}
	return append(relocated.Patterns, added...)
}
