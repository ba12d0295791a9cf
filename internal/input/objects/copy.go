package objects

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Copy is the CRDs that users get from one place: a file, a folder, a kustomization or standard input.
type Copy struct {
	Set *Set
	// Name is the place as the user would write it, and Start is a line that stands for all of it.
	Name  string
	Start report.Position
	// Definitions all have a CRD.
	Definitions []*Definition
	// IsFile means that the place is one file, and IsBuilt that it is a kustomization.
	IsFile, IsBuilt bool

	// builtFrom holds the files that went into a kustomization, and bases returns the CRDs in them, by name.
	builtFrom []string
	bases     func() map[string]*Definition
}

// LoadCopy reads the CRDs in a place, and returns an error if one cannot be read. The other objects there need not even be
// valid YAML. For the overlay, see Options.
func LoadCopy(ctx context.Context, paths report.Paths, name string, stdin io.Reader, overlay map[string][]byte) (*Copy, error) {
	c := &Copy{Name: StdinName}
	if name != Stdin {
		name = paths.Display(safefile.Resolve(paths.Dir, name))
		c.Name = name
	}
	set, err := Load(ctx, paths, []string{name}, stdin, Options{Kustomizations: BuildOnly, Kinds: []string{CRDKind}, OnlyKinds: true, Overlay: overlay})
	if err != nil {
		return nil, err
	}
	c.Set, c.Definitions = set, set.Definitions()
	if err := c.firstError(); err != nil {
		return nil, err
	}
	set.Problems = nil // the warnings about a copy's text are for validate to report
	if set.built != nil {
		c.IsBuilt, c.Start = true, report.Position{File: set.built.file, Line: 1, Column: 1}
		c.builtFrom, c.bases = slices.Sorted(maps.Keys(set.built.inputs)), sync.OnceValue(c.readBases)
	} else if len(c.Definitions) > 0 {
		c.Start = report.Position{File: c.Definitions[0].File(), Line: 1, Column: 1}
		c.IsFile = name != Stdin && c.Definitions[0].From.File.Named
	}
	return c, nil
}

func (c *Copy) firstError() error {
	problems := lists.Filter(c.Set.Problems, Problem.IsError)
	for _, d := range c.Definitions {
		if d.CRD == nil {
			problems = append(problems, d.Problems[len(d.Problems)-1])
		}
	}
	if len(problems) == 0 {
		return nil
	}
	first := problems[0]
	if file := c.Set.file(first.File); file != nil && file.IsTemplate {
		first.Hint = "it is a template, so name its output instead: run helm template CHART | crdlint --shipped -, or for breaking, --crds -"
	}
	return fmt.Errorf("%s:%d: in a CRD, %s; %s", c.Set.Paths.Display(first.File), first.Line, first.Message, first.Hint)
}

func (c *Copy) readBases() map[string]*Definition {
	set := &Set{}
	for _, name := range c.builtFrom {
		if text, err := yamldoc.ReadFile(name); err == nil { // kustomize read it a moment ago
			set.decode(Options{Kinds: []string{CRDKind}, OnlyKinds: true}.split(text))
		}
	}
	bases := map[string]*Definition{}
	for _, d := range set.Definitions() {
		if d.CRD != nil {
			bases[d.CRD.Name] = d
		}
	}
	return bases
}

// AsWritten returns one of the copy's CRDs as it stands in a file. For a kustomization, that is the CRD which the build
// starts from, or nil if no file has a whole CRD of that name.
func (c *Copy) AsWritten(d *Definition) *Definition {
	if !c.IsBuilt {
		return d
	}
	return c.bases()[d.CRD.Name]
}

// Source returns the text of one of the copy's files, or nil.
func (c *Copy) Source(name string) []byte {
	if slices.Contains(c.builtFrom, name) {
		if text, err := yamldoc.ReadFile(name); err == nil {
			return text.Shown()
		}
	}
	return c.Set.Source(name)
}

// Place returns the line of a schema node in a version, or of the CRD's name if it has no such version.
func (c *Copy) Place(d *Definition, version string, path schemapath.Path) report.Position {
	if c.IsBuilt {
		return c.Start
	}
	for i := range d.CRD.Spec.Versions {
		if d.CRD.Spec.Versions[i].Name == version {
			return d.PlaceInSchema(i, path)
		}
	}
	return d.Locate("metadata.name").Position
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
