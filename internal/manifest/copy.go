package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Copy is the CRDs that users get from one place: a file, a folder, a kustomization or standard input.
type Copy struct {
	// Name is the place as the user would write it, and Start a line that stands for all of it.
	Name  string
	Start report.Position
	// Definitions all have a CRD.
	Definitions []*Definition
	// IsFile means that the place is one file, and IsBuilt that it is a kustomization.
	IsFile, IsBuilt bool

	in *Inputs
	// bases reads, into written, the CRDs that a kustomization starts from.
	bases   func() map[string]*Definition
	written *Inputs
	// builtFrom holds the files that went into a kustomization.
	builtFrom []string
}

// BuildError means that a copy is a kustomization that cannot be built.
type BuildError struct {
	Name  string
	Cause *kustomize.Error
	paths report.Paths
}

func (e *BuildError) Error() string {
	return fmt.Sprintf("cannot build the kustomization in %s: %s\ncorrect that, or if it needs the network or a plugin, "+
		"run kubectl kustomize yourself and pipe it to crdlint --shipped -; for breaking, save both sides and name them with --crds and --against-crds", e.Name, e.Cause.Describe(e.paths))
}

// actionLine matches a line that holds only template actions, of which a comment may go on over further lines.
var actionLine = regexp.MustCompile(`(?m)^[ \t]*(?:\{\{(?:[^}]|\}[^}])*\}\}[ \t]*)+\r?$`)

// ReadCopy reads the CRDs in a place. Its other objects need not even be YAML. The overlay replaces the content
// of files, by their names with symlinks resolved.
func ReadCopy(ctx context.Context, paths report.Paths, name string, stdin io.Reader, overlay map[string][]byte) (*Copy, error) {
	c := &Copy{Name: stdinName, in: &Inputs{paths: paths, byName: map[string]*inputFile{}}}
	sources, err := c.sources(ctx, name, overlay)
	if err != nil {
		return nil, err
	}
	files := make([]*inputFile, len(sources))
	err = task.Each(ctx, sources, func(i int, s Source) (err error) {
		if !s.DeadEnd {
			files[i], err = readCRDs(s, stdin)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the CRDs in %s: %w", c.Name, err)
	}
	for _, file := range slices.DeleteFunc(files, func(file *inputFile) bool { return file == nil }) {
		c.in.byName[file.Name] = file
		c.in.addFile(file)
	}
	c.in.Findings = slices.DeleteFunc(c.in.Findings, func(f report.Finding) bool { return f.Severity != report.Error })
	faults := slices.Clone(c.in.Findings)
	c.Definitions = c.in.Definitions()
	for _, d := range c.Definitions {
		if d.CRD == nil {
			faults = append(faults, d.Findings[len(d.Findings)-1])
		}
	}
	if len(faults) > 0 {
		return nil, c.unreadable(faults[0])
	}
	if len(c.Definitions) > 0 && !c.IsBuilt {
		c.Start = report.Position{File: c.Definitions[0].File(), Line: 1, Column: 1}
	}
	return c, nil
}

func (c *Copy) sources(ctx context.Context, name string, overlay map[string][]byte) ([]Source, error) {
	paths := c.in.paths
	if name != Stdin {
		name = safefile.Resolve(paths.Dir, name)
		c.Name = paths.Display(name)
		if isKustomization(name) {
			name = safefile.Resolve(name, "..")
		}
		if file := kustomize.File(name); file != "" {
			c.IsBuilt, c.Start = true, report.Position{File: file, Line: 1, Column: 1}
			built, err := kustomize.Build(ctx, name, overlay)
			if failure, ok := errors.AsType[*kustomize.Error](err); ok {
				return nil, &BuildError{Name: c.Name, Cause: failure, paths: paths}
			} else if err != nil {
				return nil, err
			}
			c.written = &Inputs{paths: paths, byName: map[string]*inputFile{}}
			c.builtFrom = slices.Sorted(maps.Keys(built.Read))
			c.bases = sync.OnceValue(func() map[string]*Definition { return readBases(c.written, c.builtFrom) })
			return []Source{builtSource(paths, file, built)}, nil
		}
		name = c.Name
	}
	sources, err := Expand(paths.Dir, []string{name}, isManifest)
	c.IsFile = name != Stdin && len(sources) == 1 && sources[0].Named
	for i, s := range sources {
		if actual, err := filepath.EvalSymlinks(s.Name); err == nil {
			sources[i].built = overlay[actual]
		}
	}
	return sources, err
}

// readCRDs decodes the documents of a file that mention CRDs, less the lines that hold only a template action.
func readCRDs(s Source, stdin io.Reader) (*inputFile, error) {
	text, err := s.Read(stdin)
	if err != nil {
		return nil, err
	}
	file := &inputFile{}
	if s.built == nil && s.Name != stdinName && bytes.Contains(text.Text, []byte("{{")) {
		file.templated = true
		blanked := actionLine.ReplaceAllFunc(text.Text, func(lines []byte) []byte { return bytes.Repeat([]byte("\n"), bytes.Count(lines, []byte("\n"))) })
		if text, err = yamldoc.Read(s.Name, bytes.NewReader(blanked)); err != nil {
			return nil, err
		}
	}
	file.File = text
	for _, d := range text.Documents() {
		if bytes.Contains(d.Text(), []byte(crdKind)) {
			d.Decode()
			file.documents = append(file.documents, d)
		}
	}
	return file, nil
}

func (c *Copy) unreadable(f report.Finding) error {
	if file := c.in.byName[f.File]; file != nil && file.templated {
		f.Hint = "it is a template, so name its output instead: run helm template CHART | crdlint --shipped -, or for breaking, --crds -"
	}
	return fmt.Errorf("%s:%d: in a CRD, %s; %s", c.in.paths.Display(f.File), f.Line, f.Message, f.Hint)
}

// Find returns the CRD of a name, or nil. Of several, the last is the one that a cluster would keep.
func (c *Copy) Find(name string) *Definition {
	for _, d := range slices.Backward(c.Definitions) {
		if d.CRD.Name == name {
			return d
		}
	}
	return nil
}

// Source returns the text of one of the copy's files, or nil.
func (c *Copy) Source(name string) []byte {
	if c.IsBuilt && c.written.byName[name] != nil {
		return c.written.Source(name)
	}
	return c.in.Source(name)
}

// Place returns the line of a schema node in a version, or of the CRD's name if it has no such version.
func (c *Copy) Place(d *Definition, version string, path schemapath.Path) report.Position {
	if c.IsBuilt {
		return c.Start
	}
	for i := range d.CRD.Spec.Versions {
		if d.CRD.Spec.Versions[i].Name == version {
			return d.placeInSchema(i, path)
		}
	}
	return d.locate("metadata.name").Position
}

// FilesOutside returns the files outside a folder that one of the copy's CRDs comes from. For a kustomization, a CRD
// comes from the files that name it.
func (c *Copy) FilesOutside(dir string, d *Definition) []string {
	files := []string{d.File()}
	if c.IsBuilt {
		files = slices.Clone(c.builtFrom)
	}
	return slices.DeleteFunc(files, func(name string) bool {
		if safefile.IsInside(dir, name) {
			return true
		}
		file, err := yamldoc.ReadFile(name)
		return err == nil && !bytes.Contains(file.Text, []byte(d.CRD.Name))
	})
}

// File returns the name of the file that holds the CRD.
func (d *Definition) File() string { return d.from.file.Name }

// Refusals returns the server's reasons to refuse a shipped CRD, less those that are known.
func (d *Definition) Refusals(ctx context.Context, release apiserver.Release, known func(apiserver.Refusal) bool) []report.Finding {
	findings, _ := d.verdict(ctx, release, func(r apiserver.Refusal) bool {
		// What a chart fills in at installation cannot be judged before.
		return known(r) || d.from.file.templated && (strings.HasPrefix(r.Field, "spec.conversion") || r.Class == apiserver.Metadata)
	})
	return findings
}

// Inputs returns the objects of the copy.
func (c *Copy) Inputs() *Inputs { return c.in }
