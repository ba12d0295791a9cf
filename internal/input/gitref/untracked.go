package gitref

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// AddUntracked adds to an exported commit the files that the go command uses but git does not track. It copies an
// untracked go.work, and links to an untracked vendor folder if the module's go.mod is the same in the commit. The
// modules are given by their folders in the work tree; their parent folders are searched too. lacksVendor is true if the
// work tree has an untracked vendor folder that could not be linked.
func (c *Commit) AddUntracked(ctx context.Context, export string, modules []string) (lacksVendor bool, err error) {
	seen := map[string]bool{}
	for _, module := range modules {
		for dir := module; !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			relative, _ := filepath.Rel(c.Top, dir) // both are absolute
			if !filepath.IsLocal(relative) {
				break
			}
			copied := filepath.Join(export, relative)
			if c.isUntracked(ctx, filepath.Join(dir, "go.work")) && isRealFolder(copied) {
				if err := c.copyGoWork(dir, copied, export); err != nil {
					return false, err
				}
			}
			if c.isUntracked(ctx, filepath.Join(dir, "vendor", "modules.txt")) && isRealFolder(copied) && !isRealFolder(filepath.Join(copied, "vendor")) {
				hasSameGoMod := sameContent(filepath.Join(dir, "go.mod"), filepath.Join(copied, "go.mod"))
				isLinked := hasSameGoMod && os.Symlink(filepath.Join(dir, "vendor"), filepath.Join(copied, "vendor")) == nil
				lacksVendor = lacksVendor || !isLinked
			}
		}
	}
	return lacksVendor, nil
}

func (c *Commit) isUntracked(ctx context.Context, file string) bool {
	if _, err := os.Stat(file); err != nil {
		return false
	}
	// cat-file is used because it takes no pathspec. Variables such as GIT_GLOB_PATHSPECS change what a pathspec means.
	_, err := gitOutput(ctx, filepath.Dir(file), "cat-file", "-e", "HEAD:./"+filepath.Base(file))
	return err != nil
}

// isRealFolder reports whether path is a folder with no symlink anywhere in its path. A symlink from the commit could
// otherwise redirect a write outside the export.
func isRealFolder(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	info, statErr := os.Stat(path)
	return err == nil && statErr == nil && info.IsDir() && resolved == path
}

func sameContent(a, b string) bool {
	first, err := os.ReadFile(a)
	second, otherErr := os.ReadFile(b)
	return err == nil && otherErr == nil && bytes.Equal(first, second)
}

// copyGoWork copies the go.work in dir to the corresponding folder of the export, and points its paths at the
// exported modules. For a module that the commit does not have, the path points at the work tree.
func (c *Commit) copyGoWork(dir, copied, export string) error {
	name := filepath.Join(dir, "go.work")
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	work, err := modfile.ParseWork(name, content, nil)
	if err != nil {
		return err
	}
	pathForExport := func(path string) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if relative, inside := strings.CutPrefix(path+string(filepath.Separator), c.Top+string(filepath.Separator)); inside {
			if _, err := os.Stat(filepath.Join(export, relative, "go.mod")); err == nil {
				return filepath.Join(export, relative)
			}
		}
		return path
	}
	var uses []*modfile.Use
	for _, use := range work.Use {
		uses = append(uses, &modfile.Use{Path: pathForExport(use.Path)})
	}
	work.SetUse(uses)
	for _, r := range work.Replace {
		if modfile.IsDirectoryPath(r.New.Path) {
			if err := work.AddReplace(r.Old.Path, r.Old.Version, pathForExport(r.New.Path), ""); err != nil {
				return err
			}
		}
	}
	work.Cleanup()
	for base, text := range map[string][]byte{"go.work": modfile.Format(work.Syntax), "go.work.sum": readIfThere(name + ".sum")} {
		_ = os.Remove(filepath.Join(copied, base)) // the commit may have one, or a symlink of that name
		if err := os.WriteFile(filepath.Join(copied, base), text, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func readIfThere(name string) []byte {
	// The file is optional. If checksums are missing, the go command reports them.
	content, _ := os.ReadFile(name)
	return content
}
