package gitref

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/crdlint/crdlint/internal/base/safefile"
)

// The modes of tree entries that are not plain files.
const (
	symlinkMode   = "120000"
	submoduleMode = "160000"
)

// treeEntry is one line of git ls-tree: a file, symlink or submodule of a commit.
type treeEntry struct{ mode, hash, name string }

// IsGoBuildInput reports whether the go command needs a file.
func IsGoBuildInput(name string) bool {
	return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") ||
		slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt"}, path.Base(name))
}

// AllFiles is the filter for Export that selects every file.
func AllFiles(string) bool { return true }

// IsManifest reports whether a file may hold CRDs, or is of a type that kustomizations commonly read.
func IsManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".env", ".properties", ""}, strings.ToLower(path.Ext(name)))
}

// Export writes the commit's files for which wanted is true into the empty folder dir, along with all symlinks and the
// files that they point to. Unlike git archive it ignores .gitattributes, and unlike a checkout it runs no filters. The
// path dir must not contain a symlink.
func (c *Commit) Export(ctx context.Context, dir string, wanted func(name string) bool) error {
	if c.hash == "" {
		return nil
	}
	entries, others, err := c.listTree(ctx, wanted)
	if err == nil {
		err = c.writeAll(ctx, dir, entries, wanted)
	}
	if err != nil {
		return err
	}
	var targets []treeEntry
	for _, e := range entries {
		if e.mode != symlinkMode {
			continue
		}
		// A target outside dir gives a name that is not in the commit, and is skipped.
		name, _ := filepath.Rel(dir, safefile.RealPath(filepath.Join(dir, e.name)))
		if target, isCommitted := others[name]; isCommitted {
			targets = append(targets, target)
		}
	}
	if targets == nil {
		return nil
	}
	return c.writeAll(ctx, dir, targets, wanted)
}

// writeAll writes entries into dir. The wanted callback selects the files to write from submodules.
func (c *Commit) writeAll(ctx context.Context, dir string, entries []treeEntry, wanted func(name string) bool) error {
	// Writing through an os.Root keeps a name or symlink in the commit from redirecting a write outside dir.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	var hashes strings.Builder
	for _, e := range entries {
		if e.mode != submoduleMode {
			hashes.WriteString(e.hash + "\n")
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := gitCommand(ctx, c.Top, "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(hashes.String())
	stream, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return errors.Join(err, root.Close())
	}
	blobs := bufio.NewReader(stream)
	for _, e := range entries {
		if e.mode == submoduleMode {
			err = c.exportSubmodule(ctx, root, e, wanted)
		} else {
			err = c.writeBlob(root, e, blobs)
		}
		if err != nil {
			err = fmt.Errorf("cannot read %s from the commit: %w", e.name, err)
			break
		}
	}
	stop()
	// The exit status adds nothing: either every blob was read, or err already says why not.
	_ = cmd.Wait()
	return errors.Join(err, root.Close())
}

// listTree splits the commit's tree in two. entries holds the wanted files, all symlinks and all submodules. others holds the
// remaining files, by name.
func (c *Commit) listTree(ctx context.Context, wanted func(name string) bool) (entries []treeEntry, others map[string]treeEntry, err error) {
	listing, err := gitOutput(ctx, c.Top, "ls-tree", "-r", "-z", "--full-tree", c.hash)
	others = map[string]treeEntry{}
	for record := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		if len(fields) != 3 {
			continue
		}
		e := treeEntry{mode: fields[0], hash: fields[2], name: filepath.FromSlash(name)}
		if wanted(name) || e.mode == symlinkMode || e.mode == submoduleMode {
			entries = append(entries, e)
		} else {
			others[e.name] = e
		}
	}
	return entries, others, err
}

// exportSubmodule writes the files of the commit that a submodule pointed to. If that commit has not been fetched, it
// links to the submodule's current work tree instead, and records that in Unfetched.
func (c *Commit) exportSubmodule(ctx context.Context, root *os.Root, e treeEntry, wanted func(name string) bool) error {
	if err := root.MkdirAll(filepath.Dir(e.name), 0o777); err != nil {
		return err
	}
	inner := &Commit{Top: filepath.Join(c.Top, e.name), hash: e.hash, Unfetched: c.Unfetched}
	if _, err := gitOutput(ctx, inner.Top, "cat-file", "-e", e.hash+"^{tree}"); err != nil {
		c.Unfetched[inner.Top] = e.hash
		// Where symlinks cannot be created, the code that needs one of the files reports it as missing.
		_ = root.Symlink(inner.Top, e.name)
		return context.Cause(ctx)
	}
	if err := root.Mkdir(e.name, 0o777); err != nil {
		return err
	}
	return inner.Export(ctx, filepath.Join(root.Name(), e.name), wanted)
}

func (c *Commit) writeBlob(root *os.Root, e treeEntry, blobs *bufio.Reader) error {
	if err := root.MkdirAll(filepath.Dir(e.name), 0o777); err != nil {
		return err
	}
	var hash, objectType string
	var size int
	if _, err := fmt.Fscanln(blobs, &hash, &objectType, &size); err != nil {
		return errors.New("git does not have its content; if this is a partial clone, run git fetch --refetch")
	}
	content := make([]byte, size+1)
	if _, err := io.ReadFull(blobs, content); err != nil {
		return err
	}
	content = content[:size]
	switch {
	case e.mode == symlinkMode:
		// Where symlinks cannot be created, the code that needs the file reports it as missing.
		_ = root.Symlink(c.linkInExport(e.name, string(content)), e.name)
		return nil
	case filepath.Base(e.name) == "go.mod":
		content = c.adjustReplaceDirectives(e.name, content)
	}
	return root.WriteFile(e.name, content, 0o666)
}

// linkInExport returns the target to give one of the commit's symlinks in the exported folder. Two kinds of target
// need adjusting. An absolute target inside the repository would point to the work tree instead of the commit, so it
// becomes relative. A relative target outside the repository would be broken, so it becomes absolute.
func (c *Commit) linkInExport(name, target string) string {
	if !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
		return target
	}
	absolute := safefile.AbsolutePath(filepath.Join(c.Top, filepath.Dir(name)), target)
	if inside, ok := c.nameInRepository(absolute); ok {
		relative, _ := filepath.Rel(filepath.Dir(name), inside) // both are relative to the top
		return relative
	}
	return absolute
}

// nameInRepository converts an absolute path to one relative to Top, if the path leads into the work tree. It follows
// symlinks only until it reaches the work tree, because the symlinks inside may have been different at the commit.
func (c *Commit) nameInRepository(path string) (name string, ok bool) {
	if parent := filepath.Dir(path); parent != path {
		if name, ok := c.nameInRepository(parent); ok {
			return filepath.Join(name, filepath.Base(path)), true
		}
	}
	name, err := filepath.Rel(c.Top, safefile.RealPath(path))
	return name, err == nil && filepath.IsLocal(name)
}

// adjustReplaceDirectives rewrites the folders in the replace directives of a go.mod so that they work in the exported
// folder. It adjusts them as linkInExport adjusts the targets of symlinks.
func (c *Commit) adjustReplaceDirectives(name string, content []byte) []byte {
	file, err := modfile.Parse(name, content, nil)
	if err != nil {
		return content // the go command says what is wrong with it
	}
	for _, r := range file.Replace {
		if !modfile.IsDirectoryPath(r.New.Path) {
			continue
		}
		target := c.linkInExport(name, r.New.Path)
		if !modfile.IsDirectoryPath(target) {
			target = "./" + target
		}
		if target != r.New.Path && file.AddReplace(r.Old.Path, r.Old.Version, target, "") == nil {
			content = modfile.Format(file.Syntax)
		}
	}
	return content
}
