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
)

// ErrNoAPI means that no package is named, and none looks like an API.
var ErrNoAPI = errors.New("no package declares an API")

// Lister keeps a workspace while its files are edited. It lists the packages again only when something changes that go
// list reads: the files of a package, their imports and build constraints, or the module. Its zero value is ready for use.
type Lister struct {
	// onDisk holds the folders that the config named when they were last searched for, and searched that config.
	onDisk   []string
	searched string
	// registry is nil until the first Open.
	registry *markers.Registry
	// own holds the folders of the author's packages that were last listed.
	own []string
	// A failure does not replace the last workspace, to which the next edit may return.
	workspace        *Workspace
	failure          error
	listed, failedOn stamp
}

// stamp is a digest of what go list reads.
type stamp [sha256.Size]byte

// Refresh forgets what searches of the repository have found, and makes the next Open try again what has failed.
func (l *Lister) Refresh() {
	l.searched, l.failedOn = "", stamp{}
	if l.workspace != nil {
		l.workspace.searches.Clear()
	}
}

// Open returns the workspace of a config, under the buffers of an editor.
func (l *Lister) Open(ctx context.Context, cfg Config, buffers Overlay) (*Workspace, error) {
	if l.registry == nil {
		var err error
		if l.registry, err = markers.NewRegistry(); err != nil {
			return nil, err
		}
	}
	key := fmt.Sprintf("%q %q %q", cfg.Dir, cfg.Patterns, cfg.Tags)
	if key != l.searched {
		l.onDisk, l.searched = cfg.foldersOnDisk(), key
	}
	named := cfg.withBuffers(l.registry, l.onDisk, buffers)
	if len(cfg.Patterns) == 0 {
		if cfg.Patterns = named; named == nil {
			return nil, ErrNoAPI
		}
	}
	folders := func() []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(named, l.own)))) }
	switch now, err := cfg.stamp(folders(), buffers); {
	case err != nil:
		return nil, err
	case now == l.listed:
		return l.workspace, nil
	case now == l.failedOn:
		return nil, l.failure
	default:
		l.failedOn = now
	}
	cfg.unsaved = unsaved(buffers)
	w, err := Open(ctx, cfg)
	if l.failure = l.blame(err, cfg.unsaved); err != nil {
		return nil, l.failure
	}
	l.workspace, l.own, l.failedOn = w, w.ownFolders(), stamp{}
	l.listed, err = cfg.stamp(folders(), buffers)
	return w, err
}

// blame finds the buffer behind a failure for which go list names no place: one whose package clause is being typed.
func (l *Lister) blame(err error, buffers Overlay) error {
	if _, placed := errors.AsType[*FileError](err); err == nil || placed || l.workspace == nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(buffers)) {
		fset := token.NewFileSet()
		file, _ := parser.ParseFile(fset, name, buffers[name], parser.PackageClauseOnly) // stamp has reported a syntax error
		for _, pkg := range l.workspace.byPath {
			if pkg.Dir == filepath.Dir(name) && pkg.Name != file.Name.Name {
				return &FileError{At: fset.Position(file.Name.Pos()), Problem: "the other files here are in package " + pkg.Name}
			}
		}
	}
	return err
}

// Reads reports whether an edit of a file may change what the last Open returned, or what a Check of that finds.
func (l *Lister) Reads(file string, source []byte) bool {
	dir := filepath.Dir(file)
	return l.failure != nil || slices.Contains(l.own, dir) || slices.Contains(l.onDisk, dir) || mayDeclareKind(source) || l.registry != nil && declaresAPI(l.registry, source)
}

func (w *Workspace) ownFolders() (folders []string) {
	for _, pkg := range w.byPath {
		if w.isOwn(pkg) {
			folders = append(folders, pkg.Dir)
		}
	}
	return folders
}

// foldersOnDisk returns the folders with Go files that the config names, but not those that it names by import path.
func (c Config) foldersOnDisk() (folders []string) {
	if len(c.Patterns) == 0 {
		return c.APIFolders()
	}
	for _, pattern := range c.Patterns {
		switch top, wildcard, _ := Folder(c.Dir, pattern); {
		case top == "": // go list will say if it is wrong
		case wildcard == "":
			folders = append(folders, top)
		default:
			hasGoFiles := func(dir string) bool { return goFilesIn(dir) != nil }
			folders = append(folders, lists.Filter(packageFolders([]string{top}), hasGoFiles)...)
		}
	}
	return folders
}

// withBuffers adds the folders that the config would name if the buffers were saved.
func (c Config) withBuffers(registry *markers.Registry, onDisk []string, buffers Overlay) []string {
	folders := slices.Clone(onDisk)
	for file, source := range buffers {
		dir := filepath.Dir(file)
		if slices.Contains(folders, dir) || !isReachable(c.Dir, dir) {
			continue
		}
		// Where nothing declares an API, the command falls back on ./..., and finds a kind that lacks its markers.
		if len(c.Patterns) > 0 && c.Within(c.Dir, []string{dir}) != nil || len(c.Patterns) == 0 && (declaresAPI(registry, source) || onDisk == nil && mayDeclareKind(source)) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	return folders
}

// isReachable reports whether ./... in top would enter a folder.
func isReachable(top, dir string) bool {
	below, err := filepath.Rel(top, dir)
	if _, statErr := os.Stat(dir); err != nil || statErr != nil || enclosing(dir, "go.mod") == "" {
		return false
	}
	return below == "." || !slices.ContainsFunc(strings.Split(below, string(filepath.Separator)), ignored)
}

func unsaved(buffers Overlay) Overlay {
	changed := maps.Clone(buffers)
	maps.DeleteFunc(changed, func(file string, source []byte) bool {
		saved, err := os.ReadFile(file)
		return err == nil && bytes.Equal(saved, source)
	})
	return changed
}

// stamp fails on a buffer whose imports do not parse, since go list would too.
func (c Config) stamp(folders []string, buffers Overlay) (stamp, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q", c.Dir, c.Patterns, c.Tags)
	homes := map[string]bool{}
	for _, dir := range append([]string{c.Dir}, folders...) {
		homes[enclosing(dir, "go.mod")], homes[enclosing(dir, "go.work")] = true, true
	}
	delete(homes, "")
	for _, home := range slices.Sorted(maps.Keys(homes)) {
		for _, name := range []string{"go.mod", "go.sum", "go.work", "vendor/modules.txt"} {
			content, _ := os.ReadFile(filepath.Join(home, name)) // most are not there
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
			// An editor makes a new file empty, and opens it afterwards.
			if err := writeHeader(digest, file, source); err != nil && (isBuffer || source != nil && len(source) == 0) {
				return stamp{}, describeSyntaxError(err)
			}
		}
	}
	return stamp(digest.Sum(nil)), nil
}

// writeHeader writes what go list reads of a file, as far as that parses.
func writeHeader(w io.Writer, name string, source []byte) error {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, name, source, parser.ImportsOnly|parser.ParseComments|parser.SkipObjectResolution)
	fmt.Fprintln(w, name, file.Name, err != nil)
	for _, spec := range file.Imports {
		fmt.Fprintln(w, spec.Path.Value)
		// For some half-typed paths, go list names no place.
		if fault := module.CheckImportPath(strings.Trim(spec.Path.Value, "\"`")); err == nil && fault != nil {
			err = &FileError{At: fset.Position(spec.Path.Pos()), Problem: fault.Error()}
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
