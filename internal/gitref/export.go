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
)

// The modes of tree entries that are not plain files.
const (
	symlinkMode   = "120000"
	submoduleMode = "160000"
)

type entry struct{ mode, hash, name string }

// Export writes what the go command needs of the commit into an empty folder. Unlike git archive, it obeys no
// attributes, and unlike a checkout it runs no filters.
func (c *Commit) Export(ctx context.Context, dir string) (err error) {
	if c.hash == "" {
		return nil
	}
	entries, err := c.list(ctx)
	if err != nil {
		return err
	}
	// A root keeps names and symlinks in the commit from leading a write elsewhere.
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
	cmd := command(ctx, c.Top, "cat-file", "--batch")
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
		if err = c.write(root, e, blobs); err != nil {
			err = fmt.Errorf("cannot read %s from the commit: %w", e.name, err)
			break
		}
	}
	stop()
	_ = cmd.Wait() // every blob was read, or the reason is known
	return errors.Join(err, root.Close())
}

func (c *Commit) list(ctx context.Context) ([]entry, error) {
	listing, err := output(ctx, c.Top, "ls-tree", "-r", "-z", "--full-tree", c.hash)
	var entries []entry
	for record := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		forGo := path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") ||
			slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt"}, path.Base(name))
		if len(fields) == 3 && (forGo || fields[0] == symlinkMode || fields[0] == submoduleMode) {
			entries = append(entries, entry{fields[0], fields[2], filepath.FromSlash(name)})
		}
	}
	return entries, err
}

func (c *Commit) write(root *os.Root, e entry, blobs *bufio.Reader) error {
	if err := root.MkdirAll(filepath.Dir(e.name), 0o777); err != nil {
		return err
	}
	if e.mode == submoduleMode {
		// The commit does not hold a submodule's code, so today's stands in. Without symlinks, the go command names what it lacks.
		_ = root.Symlink(filepath.Join(c.Top, e.name), e.name)
		return nil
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
		_ = root.Symlink(string(content), e.name) // as above
		return nil
	case filepath.Base(e.name) == "go.mod":
		content = c.anchorReplacements(e.name, content)
	}
	return root.WriteFile(e.name, content, 0o666)
}

// anchorReplacements makes the replace directives that lead out of the repository absolute, so that they still work
// in the copy.
func (c *Commit) anchorReplacements(name string, content []byte) []byte {
	file, err := modfile.Parse(name, content, nil)
	if err != nil {
		return content // the go command says what is wrong with it
	}
	for _, r := range file.Replace {
		target := filepath.Join(filepath.Dir(name), r.New.Path)
		if modfile.IsDirectoryPath(r.New.Path) && !filepath.IsAbs(r.New.Path) && !filepath.IsLocal(target) &&
			file.AddReplace(r.Old.Path, r.Old.Version, filepath.Join(c.Top, target), "") == nil {
			content = modfile.Format(file.Syntax)
		}
	}
	return content
}
