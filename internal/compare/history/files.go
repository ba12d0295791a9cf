package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/compare/pairing"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
)

// OldAndNewCRDs holds the CRDs at some paths, as they are in a commit (Old) and in the work tree (New).
type OldAndNewCRDs struct {
	Old, New pairing.Files
	// Unreliable is an error if an old CRD was read from outside the commit, so that a change to it cannot be seen.
	Unreliable error
}

// ReadOldAndNew reads the old and the new CRDs for each set of paths.
func (c Commit) ReadOldAndNew(ctx context.Context, sets [][]config.Shipped) ([]OldAndNewCRDs, error) {
	named := lists.Map(slices.Concat(sets...), func(entry config.Shipped) string {
		return safefile.RealPath(safefile.AbsolutePath(c.paths.Dir, entry.Path))
	})
	charts := lists.Filter(named, chart.IsChart)
	isManifestOrNamed := func(name string) bool {
		path := filepath.Join(c.Top, name)
		isInChart := slices.ContainsFunc(charts, func(dir string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) })
		return gitref.IsManifest(name) || slices.Contains(named, path) || isInChart
	}
	read := func(export Export) ([]OldAndNewCRDs, error) {
		return lists.TryMap(sets, func(paths []config.Shipped) (OldAndNewCRDs, error) { return export.readOldAndNew(ctx, paths) })
	}
	sides, err := WithExport(ctx, c, isManifestOrNamed, read)
	// Exporting every file is slow, so the first attempt exports only manifests. In rare cases a kustomize generator reads
	// some other file, and then everything is exported.
	if failure, ok := errors.AsType[*oldSideError](err); ok && failure.lacksFile() {
		return WithExport(ctx, c, gitref.AllFiles, read)
	}
	return sides, err
}

func (e Export) readOldAndNew(ctx context.Context, paths []config.Shipped) (sides OldAndNewCRDs, err error) {
	today, then := slices.Clone(paths), make([]config.Shipped, len(paths))
	for i, entry := range paths {
		absolute := safefile.AbsolutePath(e.paths.Dir, entry.Path)
		copied, err := pathInCopy(absolute, e.Top, e.dir)
		if err != nil {
			return OldAndNewCRDs{}, fmt.Errorf("%w, so %s does not have it; pass the old CRDs through --against-crds", err, e.Ref)
		}
		if _, err := os.Stat(copied); err != nil {
			continue
		}
		if then[i].Path = copied; chart.IsChart(copied) {
			then[i].Values = e.valuesAtCommit(entry.Values)
		}
		if _, err := os.Stat(absolute); errors.Is(err, fs.ErrNotExist) {
			today[i].Path = "" // it has been deleted
		}
	}
	if sides.New, err = pairing.Read(ctx, e.paths, today, nil); err != nil {
		return OldAndNewCRDs{}, err
	}
	for _, file := range sides.New {
		if err := e.checkFetched([]string{file.Copy.Start.File, file.File()}); err != nil {
			return OldAndNewCRDs{}, err
		}
	}
	if sides.Old, err = pairing.Read(ctx, report.Paths{Dir: e.dir, Root: e.dir}, then, nil); err != nil {
		return OldAndNewCRDs{}, &oldSideError{e, err}
	}
	if sides.Old == nil && sides.New != nil {
		sides.Old = e.findMoved(ctx, sides.New)
	}
	for _, file := range sides.Old {
		if outside := file.Copy.FilesOutside(e.dir, file.Definition); len(outside) > 0 {
			sides.Unreliable = cmp.Or(sides.Unreliable, e.errOutside(file.CRD.Name, outside[0]))
		}
	}
	return sides, nil
}

// valuesAtCommit returns the commit's version of each values file, or today's if the commit has none.
func (e Export) valuesAtCommit(files []string) []string {
	return lists.Map(files, func(file string) string {
		copied, err := pathInCopy(file, e.Top, e.dir)
		if _, isMissing := os.Stat(copied); err != nil || isMissing != nil {
			return file
		}
		return copied
	})
}

func (e Export) readCRDs(ctx context.Context, paths ...string) (pairing.Files, error) {
	entries := lists.Map(paths, func(path string) config.Shipped { return config.Shipped{Path: path} })
	return pairing.Read(ctx, report.Paths{Dir: e.dir, Root: e.dir}, entries, nil)
}

// findMoved finds the old versions of CRDs whose files have been moved. It searches the files that the commit has and the
// work tree does not.
func (e Export) findMoved(ctx context.Context, now pairing.Files) (old pairing.Files) {
	for entry := range filetree.Walk(e.dir, func(filetree.Entry) bool { return ctx.Err() != nil }) {
		if _, err := os.Lstat(e.inWorkTree(entry.Path)); err == nil || entry.Type != filetree.File || entry.IsLink {
			continue
		}
		found, _ := e.readCRDs(ctx, entry.Path) // a file that cannot be read is not a candidate
		for _, file := range found {
			if now.Named(file.CRD.Name) != nil {
				old = append(old, file.MovedFrom(entry.Path))
			}
		}
	}
	return old
}

// oldSideError is an error from reading the CRDs of the old commit.
type oldSideError struct {
	export Export
	cause  error
}

func (e *oldSideError) Error() string {
	return fmt.Sprintf("at %s: %s", e.export.Ref, e.export.stripTempFolder(e.cause.Error()))
}

func (e *oldSideError) lacksFile() bool {
	failure, ok := errors.AsType[*objects.BuildError](e.cause)
	return ok && failure.Cause.IsMissing
}
