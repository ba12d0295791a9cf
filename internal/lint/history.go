package lint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/gitref"
	"github.com/crdlint/crdlint/internal/load"
)

// crdsAt generates the CRDs that the job's API had at a commit, from a temporary copy. There are none if it is new.
func (j Job) crdsAt(ctx context.Context, commit *gitref.Commit, now *api.API) (crds []*apiserver.CRD, err error) {
	j.Stage("reading the old commit")
	temp, err := os.MkdirTemp("", "crdlint-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	if err := commit.Export(ctx, temp); err != nil {
		return nil, err
	}
	packages, err := relocate(j.Packages, commit.Top, temp)
	if err != nil {
		return nil, err
	}
	packages.Patterns = append(packages.Patterns, movedPackages(now, commit.Top, temp)...)
	for len(packages.Patterns) > 0 {
		then := j
		then.Packages, then.Workspace, then.Overlay = packages, nil, nil
		old, err := then.compileWhole(ctx, needs{})
		missing, isMissing := errors.AsType[*load.NoMatchError](err)
		switch {
		case isMissing && slices.Contains(packages.Patterns, missing.Pattern):
			packages.Patterns = slices.DeleteFunc(packages.Patterns, func(pattern string) bool { return pattern == missing.Pattern })
			continue // a package that is named by its import path, and was added since
		case noAPI(err):
			return nil, nil
		case err != nil:
			message := err.Error()
			if faulty, ok := errors.AsType[faultyAPIError](err); ok {
				message = "the API does not generate: " + faulty.fault // a commit cannot be repaired
			}
			return nil, errors.New(strings.NewReplacer(temp+string(filepath.Separator), "", j.Paths.Display(temp)+"/", "").Replace(message))
		}
		for _, kind := range old.Kinds {
			crds = append(crds, kind.CRD)
		}
		break
	}
	return crds, nil
}

// relocate names in a copy of the repository what packages names in the work tree, less the folders that it lacks.
func relocate(packages load.Config, top, copied string) (load.Config, error) {
	inCopy := func(dir string) (string, error) {
		resolved, err := filepath.EvalSymlinks(dir)
		if relative, _ := filepath.Rel(top, resolved); err == nil && filepath.IsLocal(relative) {
			return filepath.Join(copied, relative), nil
		}
		return "", errors.New(dir + " is outside the git repository")
	}
	old := load.Config{Tags: packages.Tags}
	if os.Getenv("GOWORK") != "off" {
		old.Env = []string{"GOWORK="} // the copy has its own workspace, or none
	}
	var err error
	if old.Dir, err = inCopy(packages.Dir); err != nil {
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
	for _, pattern := range packages.Named() {
		folder, wildcard, err := load.Folder(packages.Dir, pattern)
		if err == nil && folder == "" {
			old.Patterns = append(old.Patterns, pattern)
			continue
		} else if err == nil {
			folder, err = inCopy(folder)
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

func hasGoFiles(dir string, below bool) (found bool) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case path.Ext(name) == ".go":
			found = true
			return fs.SkipAll
		case err != nil, entry.IsDir() && name != "." && !below:
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// movedPackages returns the folders in which a copy of an old commit has packages of today's groups, wherever those
// are now. A package that the user has left out today is left out of the past too.
func movedPackages(now *api.API, top, copied string) []string {
	groups := map[string]bool{}
	for _, pkg := range now.Packages {
		groups[pkg.Group] = groups[pkg.Group] || pkg.Named
	}
	leftOut, stays := map[[2]string]bool{}, map[string]bool{}
	for _, pkg := range now.FindUnloaded(top) {
		leftOut[[2]string{pkg.Group, pkg.Version}] = true
	}
	for _, pkg := range now.FindIn(top) {
		stays[strings.TrimPrefix(pkg.Dir, top)] = true
	}
	var dirs []string
	for _, pkg := range now.FindIn(copied) {
		if groups[pkg.Group] && !leftOut[[2]string{pkg.Group, pkg.Version}] && !stays[strings.TrimPrefix(pkg.Dir, copied)] {
			dirs = append(dirs, pkg.Dir)
		}
	}
	return dirs
}
