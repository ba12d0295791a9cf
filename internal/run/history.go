package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// inExport does some work on a temporary copy of a commit.
func inExport[T any](ctx context.Context, commit *gitref.Commit, wanted func(name string) bool, work func(export string) (T, error)) (result T, err error) {
	temp, err := safefile.TempFolder(os.TempDir())
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	export, err := filepath.EvalSymlinks(temp)
	if err == nil {
		err = commit.Export(ctx, export, wanted)
	}
	if err != nil {
		return result, err
	}
	return work(export)
}

// inCopy returns the name that a path of the work tree, which need not exist, has in a copy of the repository.
func inCopy(path, top, copied string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		parent, err := inCopy(filepath.Dir(path), top, copied)
		return filepath.Join(parent, filepath.Base(path)), err
	}
	if relative, _ := filepath.Rel(top, resolved); err == nil && filepath.IsLocal(relative) {
		return filepath.Join(copied, relative), nil
	}
	return "", errors.New(path + " is outside the git repository")
}

func withoutFolder(text, folder string) string {
	return strings.NewReplacer(folder+string(filepath.Separator), "", folder, ".").Replace(text)
}

// noteDivergence adds to a report, which may be nil, that its findings may not be the user's doing.
func noteDivergence(r *report.Report, commit *gitref.Commit, ref string) *report.Report {
	if r != nil && commit.Diverged && len(r.Findings) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s is no ancestor of HEAD, so some findings may be its own changes; --against %[1]s...HEAD compares with the merge base", ref))
	}
	return r
}

// checkFetched returns an error if one of some paths lies in a submodule that the export has only as it is today.
func (j Job) checkFetched(commit *gitref.Commit, paths []string) error {
	for _, folder := range slices.Sorted(maps.Keys(commit.Unfetched)) {
		for _, path := range paths {
			resolved, _ := filepath.EvalSymlinks(path) // what is not there lies in no submodule
			if strings.HasPrefix(resolved+string(filepath.Separator), folder+string(filepath.Separator)) {
				return fmt.Errorf("the submodule %s lacks the commit that it was at; run git fetch origin %s in it", j.Paths.Display(folder), commit.Unfetched[folder])
			}
		}
	}
	return nil
}

// errOutsideCommit says that something cannot be compared, since its old form would be read from a file of today.
func (j Job) errOutsideCommit(subject, file, ref string) error {
	return fmt.Errorf("%s was not compared with its form at %s, because a symlink or an absolute path leads out of that commit, to %s; "+
		"pass the old CRDs through --against-crds", subject, ref, j.Paths.Display(safefile.RealPath(file)))
}

// linkedOutside returns a Go file of the named packages that is in the repository only as a symlink to somewhere else, or "".
func linkedOutside(model *api.API, top string) string {
	for _, pkg := range model.Packages {
		if !pkg.Named || !safefile.IsInside(top, pkg.Dir) {
			continue
		}
		for _, file := range pkg.Syntax {
			if name := model.Program.Fset.File(file.FileStart).Name(); !safefile.IsInside(top, name) {
				return name
			}
		}
	}
	return ""
}

// mendAdvice is the end of an error about packages, which tells the user to change files. A commit cannot be changed.
var mendAdvice = regexp.MustCompile(`; (?:run go mod|mend it) [^\n]*|\nrun go list \S+ there[^\n]*`)

// crdsIn generates the CRDs that the job's API had in the export of a commit. There are none if it is new.
func (j Job) crdsIn(ctx context.Context, commit *gitref.Commit, temp string, now *api.API) (crds []*apiserver.CRD, err error) {
	var folders []string
	for _, pkg := range now.Packages {
		folders = append(folders, pkg.Dir)
	}
	if err := j.checkFetched(commit, folders); err != nil {
		return nil, err
	}
	packages, err := relocate(j.Packages, commit.Top, temp)
	if err != nil {
		return nil, err
	}
	lacksVendor, err := commit.LendUntracked(ctx, temp, moduleFolders(now))
	if err != nil {
		return nil, err
	}
	if lacksVendor {
		packages.Env = append(packages.Env, "GOFLAGS="+os.Getenv("GOFLAGS")+" -mod=mod")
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
			message = mendAdvice.ReplaceAllString(message, "")
			if lacksVendor {
				message += "\ngit does not track the vendor folder, and that commit has another go.mod, so its dependencies have to be downloaded"
			}
			return nil, errors.New(withoutFolder(strings.ReplaceAll(message, j.Paths.Display(temp)+"/", ""), temp))
		}
		for _, kind := range old.Kinds {
			crds = append(crds, kind.CRD)
		}
		break
	}
	return crds, nil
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

// relocate names in a copy of the repository what packages names in the work tree, less the folders that it lacks.
func relocate(packages load.Config, top, copied string) (load.Config, error) {
	old := load.Config{Tags: packages.Tags}
	if os.Getenv("GOWORK") != "off" {
		old.Env = []string{"GOWORK="} // the copy has its own workspace, or none
	}
	var err error
	if old.Dir, err = inCopy(packages.Dir, top, copied); err != nil {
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
			folder, err = inCopy(folder, top, copied)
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

// movedPackages returns the folders in which a copy of an old commit has packages of today's groups, wherever those
// are now. A package that the user has left out today is left out of the past too.
func movedPackages(now *api.API, top, copied string) []string {
	groups := map[string]bool{}
	for _, pkg := range now.Packages {
		groups[pkg.Group] = groups[pkg.Group] || pkg.Named
	}
	leftOut, stays := map[[2]string]bool{}, map[string]bool{}
	for _, pkg := range now.FindUnloaded(now.Program.Workspace.Repository(top, nil)) {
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

func hasGoFiles(dir string, inSubfolders bool) bool {
	for name := range filetree.Files(dir, func(filetree.Entry) bool { return !inSubfolders }) {
		if filepath.Ext(name) == ".go" {
			return true
		}
	}
	return false
}
