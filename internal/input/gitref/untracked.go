package gitref

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// LendUntracked gives an export what the go command uses in the work tree, and git does not track: a go.work, and the
// vendor folder of a module whose go.mod is the same. It reports whether the export then lacks a vendor folder that the
// work tree has. The folders are those of today's modules.
func (c *Commit) LendUntracked(ctx context.Context, export string, modules []string) (lacksVendor bool, err error) {
	seen := map[string]bool{}
	for _, module := range modules {
		for dir := module; !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			relative, _ := filepath.Rel(c.Top, dir) // both are absolute
			if !filepath.IsLocal(relative) {
				break
			}
			copied := filepath.Join(export, relative)
			if c.isUntracked(ctx, filepath.Join(dir, "go.work")) && isFolder(copied) {
				if err := c.lendWorkspace(dir, copied, export); err != nil {
					return false, err
				}
			}
			if c.isUntracked(ctx, filepath.Join(dir, "vendor", "modules.txt")) && isFolder(copied) && !isFolder(filepath.Join(copied, "vendor")) {
				isLent := sameContent(filepath.Join(dir, "go.mod"), filepath.Join(copied, "go.mod")) && os.Symlink(filepath.Join(dir, "vendor"), filepath.Join(copied, "vendor")) == nil
				lacksVendor = lacksVendor || !isLent
			}
		}
	}
	return lacksVendor, nil
}

func (c *Commit) isUntracked(ctx context.Context, file string) bool {
	if _, err := os.Stat(file); err != nil {
		return false
	}
	// This form takes no pathspec, whose meaning the user's environment could change.
	_, err := output(ctx, filepath.Dir(file), "cat-file", "-e", "HEAD:./"+filepath.Base(file))
	return err != nil
}

// isFolder is false of a symlink, through which a commit could lead a write out of its export.
func isFolder(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	info, statErr := os.Stat(path)
	return err == nil && statErr == nil && info.IsDir() && resolved == path
}

func sameContent(a, b string) bool {
	first, err := os.ReadFile(a)
	second, otherErr := os.ReadFile(b)
	return err == nil && otherErr == nil && bytes.Equal(first, second)
}

// lendWorkspace writes today's go.work for the export. A module that the commit lacks is used where it is today.
func (c *Commit) lendWorkspace(dir, copied, export string) error {
	name := filepath.Join(dir, "go.work")
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	work, err := modfile.ParseWork(name, content, nil)
	if err != nil {
		return err
	}
	anchor := func(path string) string {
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
		uses = append(uses, &modfile.Use{Path: anchor(use.Path)})
	}
	work.SetUse(uses)
	for _, r := range work.Replace {
		if modfile.IsDirectoryPath(r.New.Path) {
			if err := work.AddReplace(r.Old.Path, r.Old.Version, anchor(r.New.Path), ""); err != nil {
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
	content, _ := os.ReadFile(name) // the go command names the sums that it lacks
	return content
}
