// Package history reads the old state of an API from a git commit, for crdlint breaking --against.
//
// Resolve finds the commit, and WithExport copies its files to a temporary folder, called the export.
// Export.CommittedCRDs returns the CRDs that the commit has in its output folder. If it has none,
// Export.PackageConfig translates the Go package patterns of the work tree to that folder, and Commit.ReadOldAndNew does
// the same for paths of CRD files. The package also detects when the export does not really show the old state, as with
// a submodule that was not fetched, or a symlink that leaves the repository. Commit.StorageHistory searches older commits
// for a kind's storage version.
package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/report"
)

// Commit is a commit to compare with.
type Commit struct {
	*gitref.Commit
	// Ref is the commit as the user named it.
	Ref   string
	paths report.Paths
}

// Resolve finds the commit of a ref.
func Resolve(ctx context.Context, dir, ref string, paths report.Paths) (Commit, error) {
	commit, err := gitref.Resolve(ctx, dir, ref)
	return Commit{commit, ref, paths}, err
}

// Export is a temporary copy of a commit's files.
type Export struct {
	Commit
	dir string
}

// WithExport copies the wanted files of a commit to a temporary folder, calls the work function with that copy, and
// then deletes it.
func WithExport[T any](ctx context.Context, commit Commit, wanted func(name string) bool, work func(Export) (T, error)) (result T, err error) {
	temp, err := safefile.MakeTempFolder(os.TempDir())
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	dir, err := filepath.EvalSymlinks(temp)
	if err == nil {
		err = commit.Export(ctx, dir, wanted)
	}
	if err != nil {
		return result, err
	}
	return work(Export{commit, dir})
}

// pathInCopy translates a path in the work tree (rooted at top) to the same path in the copy of the repository (rooted at
// copied). The path need not exist.
func pathInCopy(path, top, copied string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		parent, err := pathInCopy(filepath.Dir(path), top, copied)
		return filepath.Join(parent, filepath.Base(path)), err
	}
	if relative, _ := filepath.Rel(top, resolved); err == nil && filepath.IsLocal(relative) {
		return filepath.Join(copied, relative), nil
	}
	return "", errors.New(path + " is outside the git repository")
}

// stripTempFolder removes the name of the temporary folder from a message, since it means nothing to the user.
func (e Export) stripTempFolder(message string) string {
	message = strings.ReplaceAll(message, e.paths.Display(e.dir)+"/", "")
	return strings.NewReplacer(e.dir+string(filepath.Separator), "", e.dir, ".").Replace(message)
}

// checkFetched returns an error if any of the paths is in a submodule whose old commit has not been fetched. The export
// has the current files of such a submodule, so comparing with it would find no changes.
func (c Commit) checkFetched(paths []string) error {
	for _, folder := range slices.Sorted(maps.Keys(c.Unfetched)) {
		for _, path := range paths {
			resolved, _ := filepath.EvalSymlinks(path) // what does not exist is in no submodule
			if strings.HasPrefix(resolved+string(filepath.Separator), folder+string(filepath.Separator)) {
				return fmt.Errorf("the submodule %s lacks the commit that it was at; run git fetch origin %s in it", c.paths.Display(folder), c.Unfetched[folder])
			}
		}
	}
	return nil
}

// errOutside returns the error for a subject that cannot be compared, because its old version would be read from a file
// outside the commit, which has the current content.
func (c Commit) errOutside(subject, file string) error {
	return fmt.Errorf("%s was not compared with its form at %s, because a symlink or an absolute path leads out of that commit, to %s; "+
		"pass the old CRDs through --against-crds", subject, c.Ref, c.paths.Display(safefile.RealPath(file)))
}
