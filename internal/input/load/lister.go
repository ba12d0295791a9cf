package load

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

// ErrNoAPI means that the config has no patterns, and that no package below its folder looks like an API.
var ErrNoAPI = errors.New("no package declares an API")

// WorkspaceCache caches a Workspace while its files are being edited. It runs go list again only when an input of go list changes:
// the set of files in a package, their imports and build constraints, or the module's files. Its zero value is ready for
// use.
type WorkspaceCache struct {
	// onDisk caches the result of Config.foldersOnDisk, and onDiskKey identifies the config that it was computed for.
	onDisk    []string
	onDiskKey string
	// registry is nil until the first Open.
	registry *markers.Registry
	// own holds the folders of the user's own packages in the last successful listing.
	own []string
	// workspace is the last successful result, and failure is the last error. listed and failedOn are the digests of the
	// inputs that produced them. A failure does not discard the workspace, because the next edit may restore its inputs.
	workspace        *Workspace
	failure          error
	listed, failedOn inputDigest
}

// inputDigest is a hash of everything that go list reads.
type inputDigest [sha256.Size]byte

// Invalidate clears the cached searches of the repository, and makes the next Open retry a listing that has failed.
func (l *WorkspaceCache) Invalidate() {
	l.onDiskKey, l.failedOn = "", inputDigest{}
	if l.workspace != nil {
		l.workspace.searches.Clear()
	}
}

// Open returns the workspace for a config. The buffers of an editor take the place of the files on disk.
func (l *WorkspaceCache) Open(ctx context.Context, cfg Config, buffers Overlay) (*Workspace, error) {
	if l.registry == nil {
		var err error
		if l.registry, err = markers.NewRegistry(); err != nil {
			return nil, err
		}
	}
	key := fmt.Sprintf("%q %q %q", cfg.Dir, cfg.Patterns, cfg.Tags)
	if key != l.onDiskKey {
		l.onDisk, l.onDiskKey = cfg.foldersOnDisk(), key
	}
	named := cfg.addBufferFolders(l.registry, l.onDisk, buffers)
	if len(cfg.Patterns) == 0 {
		if cfg.Patterns = named; named == nil {
			return nil, ErrNoAPI
		}
	}
	folders := func() []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(named, l.own)))) }
	switch now, err := cfg.digestInputs(folders(), buffers); {
	case err != nil:
		return nil, err
	case now == l.listed:
		return l.workspace, nil
	case now == l.failedOn:
		return nil, l.failure
	default:
		l.failedOn = now
	}
	cfg.unsaved = unsavedBuffers(buffers)
	w, err := Open(ctx, cfg)
	if l.failure = l.locateInBuffer(err, cfg.unsaved); err != nil {
		return nil, l.failure
	}
	l.workspace, l.own, l.failedOn = w, w.ownFolders(), inputDigest{}
	l.listed, err = cfg.digestInputs(folders(), buffers)
	return w, err
}

// locateInBuffer adds a position to an error for which go list gave none. That happens while the user is typing a package
// clause, so it looks for a buffer whose package name differs from the name that was last listed for its folder.
func (l *WorkspaceCache) locateInBuffer(err error, buffers Overlay) error {
	if _, placed := errors.AsType[*FileError](err); err == nil || placed || l.workspace == nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(buffers)) {
		fset := token.NewFileSet()
		file, _ := parser.ParseFile(fset, name, buffers[name], parser.PackageClauseOnly) // digestInputs has ruled out a syntax error
		for _, pkg := range l.workspace.byPath {
			if pkg.Dir == filepath.Dir(name) && pkg.Name != file.Name.Name {
				return &FileError{At: fset.Position(file.Name.Pos()), Problem: "the other files here are in package " + pkg.Name}
			}
		}
	}
	return err
}

// DependsOn reports whether an edit of a file may change the result of the last Open, or of a Check of that workspace.
func (l *WorkspaceCache) DependsOn(file string, source []byte) bool {
	dir := filepath.Dir(file)
	if l.failure != nil || slices.Contains(l.own, dir) || slices.Contains(l.onDisk, dir) {
		return true
	}
	return mayDeclareKind(source) || l.registry != nil && declaresAPI(l.registry, source)
}

func (w *Workspace) ownFolders() (folders []string) {
	for _, pkg := range w.byPath {
		if w.isOwn(pkg) {
			folders = append(folders, pkg.Dir)
		}
	}
	return folders
}

// foldersOnDisk returns the package folders that the config's patterns match. It skips patterns that are import paths.
func (c Config) foldersOnDisk() (folders []string) {
	if len(c.Patterns) == 0 {
		return c.APIFolders()
	}
	for _, pattern := range c.Patterns {
		switch top, wildcard, _ := SplitPattern(c.Dir, pattern); {
		case top == "": // an import path, or a bad pattern that go list will report
		case wildcard == "":
			folders = append(folders, top)
		default:
			hasGoFiles := func(dir string) bool { return goFilesIn(dir) != nil }
			folders = append(folders, lists.Filter(packageFolders([]string{top}), hasGoFiles)...)
		}
	}
	return folders
}

// addBufferFolders returns onDisk and the additional folders that the config would match if the buffers were saved.
func (c Config) addBufferFolders(registry *markers.Registry, onDisk []string, buffers Overlay) []string {
	folders := slices.Clone(onDisk)
	for file, source := range buffers {
		dir := filepath.Dir(file)
		if slices.Contains(folders, dir) || !isMatchedByWildcard(c.Dir, dir) {
			continue
		}
		// If no package declares an API, the command line falls back on ./... and so finds a kind that has no markers yet.
		// The last condition gives an editor the same result.
		matchesDefault := len(c.Patterns) == 0 && (declaresAPI(registry, source) || onDisk == nil && mayDeclareKind(source))
		matchesPattern := len(c.Patterns) > 0 && c.IntersectPatterns(c.Dir, []string{dir}) != nil
		if matchesDefault || matchesPattern {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return folders
}

// isMatchedByWildcard reports whether the pattern ./..., used in the folder top, would include dir.
func isMatchedByWildcard(top, dir string) bool {
	below, err := filepath.Rel(top, dir)
	if _, statErr := os.Stat(dir); err != nil || statErr != nil || nearestFolderWith(dir, "go.mod") == "" {
		return false
	}
	return below == "." || !slices.ContainsFunc(strings.Split(below, string(filepath.Separator)), isIgnoredName)
}

// HasUnsavedEdits reports whether a buffer of one of the user's own packages differs from its file on disk.
func (w *Workspace) HasUnsavedEdits(buffers Overlay) bool {
	own := w.ownFolders()
	for file := range unsavedBuffers(buffers) {
		if slices.Contains(own, filepath.Dir(file)) {
			return true
		}
	}
	return false
}

func unsavedBuffers(buffers Overlay) Overlay {
	changed := maps.Clone(buffers)
	maps.DeleteFunc(changed, func(file string, source []byte) bool {
		saved, err := os.ReadFile(file)
		// An editor drops the byte order mark when it opens a file.
		return err == nil && bytes.Equal(bytes.TrimPrefix(saved, []byte(report.BOM)), bytes.TrimPrefix(source, []byte(report.BOM)))
	})
	return changed
}

// digestInputs hashes what go list would read for the folders. Like go list, it fails on a buffer whose package clause or
// imports do not parse.
func (c Config) digestInputs(folders []string, buffers Overlay) (inputDigest, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q", c.Dir, c.Patterns, c.Tags)
	homes := map[string]bool{}
	for _, dir := range append([]string{c.Dir}, folders...) {
		homes[nearestFolderWith(dir, "go.mod")], homes[nearestFolderWith(dir, "go.work")] = true, true
	}
	delete(homes, "")
	for _, home := range slices.Sorted(maps.Keys(homes)) {
		for _, name := range []string{"go.mod", "go.sum", "go.work", "vendor/modules.txt"} {
			content, _ := os.ReadFile(filepath.Join(home, name)) // most of these files do not exist
			fmt.Fprintf(digest, "%q %d %s", home, len(content), content)
		}
	}
	for _, dir := range folders {
		files := goFilesIn(dir)
		for file := range buffers {
			if filepath.Dir(file) == dir && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
		slices.Sort(files)
		for _, file := range files {
			source, isBuffer := buffers[file]
			if !isBuffer {
				source, _ = os.ReadFile(file) // go list reports a file that cannot be read
			}
			// An empty file on disk is treated like a buffer, because an editor creates a new file empty and only then
			// opens it.
			if err := writeListedParts(digest, file, source); err != nil && (isBuffer || source != nil && len(source) == 0) {
				return inputDigest{}, asFileError(err)
			}
		}
	}
	return inputDigest(digest.Sum(nil)), nil
}

// writeListedParts writes the parts of a file that go list reads: its name, package clause, imports and build constraints.
// After a syntax error, it writes the parts that could be parsed.
func writeListedParts(w io.Writer, name string, source []byte) error {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, name, source, parser.ImportsOnly|parser.ParseComments|parser.SkipObjectResolution)
	fmt.Fprintln(w, name, file.Name, err != nil)
	for _, spec := range file.Imports {
		fmt.Fprintln(w, spec.Path.Value)
		// Check the import path here, because go list reports some incomplete paths without a position.
		if pathErr := module.CheckImportPath(strings.Trim(spec.Path.Value, "\"`")); err == nil && pathErr != nil {
			err = &FileError{At: fset.Position(spec.Path.Pos()), Problem: pathErr.Error()}
		}
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if constraint.IsGoBuild(comment.Text) || constraint.IsPlusBuild(comment.Text) {
				fmt.Fprintln(w, comment.Text)
			}
		}
	}
	return err
}
