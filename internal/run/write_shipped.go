package run

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/emit/copies"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
)

// WritesShipped reports whether generate keeps any of the API's shipped copies up to date.
func (t *Target) WritesShipped() bool {
	return slices.ContainsFunc(t.Shipped, func(entry config.Shipped) bool { return entry.Write })
}

// planShippedFiles returns the files to write in the shipped copies that have write: true, and notes about them.
func (g generation) planShippedFiles(ctx context.Context) (_ []emit.Folder, notes []string, _ error) {
	// A copy may link to the output folder, or be shared by several APIs, so each is read with all that is planned so far.
	planned := map[string][]byte{}
	for _, folder := range lists.Filter(g.folders, func(f emit.Folder) bool { return f.Output.About().Setting == config.OutputDir }) {
		for _, file := range folder.Files {
			planned[safefile.RealPath(filepath.Join(folder.Dir, file.Name))] = file.Content
		}
	}
	entryOf := map[string]string{}
	for i, one := range g.apis {
		if !one.compiler.WritesShipped() {
			continue
		}
		generated, err := one.generatedFiles()
		if err != nil {
			return nil, nil, err
		}
		generated.Overlay = planned
		all, err := one.compiler.loadShippedCopies(ctx, generated)
		if err != nil {
			return nil, nil, err
		}
		for _, c := range lists.Filter(all, func(c *objects.CRDCopy) bool { return c.Entry.Write }) {
			wanted := lists.Filter(g.emitted[i].CRDs, func(file emit.File) bool {
				return c.Find(file.Kind.CRD.Name) != nil || slices.Contains(drift.CopiesMissingKind(one.API, file.Kind, all), c)
			})
			updated, err := copies.Update(ctx, one.compiler.Paths, c, wanted, generated)
			if err != nil {
				return nil, nil, err
			}
			notes = append(notes, updated.Notes...)
			for name, content := range updated.Files {
				planned[name], entryOf[name] = content, c.Entry.Path
			}
		}
	}
	return lists.Map(slices.Compact(slices.Sorted(maps.Values(entryOf))), func(path string) emit.Folder {
		own := maps.Clone(planned)
		maps.DeleteFunc(own, func(name string, _ []byte) bool { return entryOf[name] != path })
		return emit.ShippedFolder(path, own)
	}), notes, nil
}
