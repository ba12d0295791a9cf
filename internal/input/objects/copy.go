package objects

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// CRDCopy is one copy of a project's CRDs, as users get it from a file, a folder, a kustomization, a chart or standard
// input. A project often has several, such as config/crd and a Helm chart.
type CRDCopy struct {
	Set *Set
	// Entry says where the copy is, and how it relates to the generated CRDs. Its path is absolute, or Stdin.
	Entry config.Shipped
	// Name is the path of the copy as the user would write it. Start is the position for findings about the copy as a
	// whole.
	Name  string
	Start report.Position
	// Definitions holds the CRDs. The CRD field of each is non-nil.
	Definitions []*Definition
	// IsFile means that the copy is a single file, IsBuilt that it is the output of a kustomization, and IsChart that it is a
	// chart.
	IsFile, IsBuilt, IsChart bool
	// Installation returns all the objects that come with the CRDs, or nil if they are templates that were not rendered.
	Installation func() *Installation

	// For a kustomization, builtFrom holds the files that the build read, and bases returns the CRDs in those files, by
	// name.
	builtFrom []string
	bases     func() map[string]*Definition
}

// Generated holds what is known of the generated CRDs when a copy is loaded. It may be zero.
type Generated struct {
	// Overlay holds the content that the generated files will have, as in Options.Overlay.
	Overlay map[string][]byte
	Schemas KnownSchemas
}

// LoadCRDCopy reads the CRDs at an entry's path, and returns an error if any CRD cannot be read. Other documents there need not
// even be valid YAML.
func LoadCRDCopy(ctx context.Context, paths report.Paths, entry config.Shipped, stdin io.Reader, generated Generated) (*CRDCopy, error) {
	c, name := &CRDCopy{Name: StdinName, Entry: entry}, Stdin
	if entry.Path != Stdin {
		c.Entry.Path = safefile.AbsolutePath(paths.Dir, entry.Path)
		name = paths.Display(c.Entry.Path)
		c.Name = name
	}
	if err := c.checkEntry(); err != nil {
		return nil, err
	}
	set, err := Load(ctx, paths, []string{name}, stdin, Options{
		Builds: BuildOnly, Charts: []config.Shipped{c.Entry}, Kinds: []string{CRDKind}, OnlyKinds: true, Overlay: generated.Overlay, known: generated.Schemas,
	})
	if err != nil {
		return nil, err
	}
	c.Set, c.Definitions = set, set.Definitions()
	if err := c.firstError(); err != nil {
		return nil, err
	}
	for _, d := range c.Definitions {
		generated.Schemas.restoreIn(d.CRD)
	}
	// Only warnings remain, and reporting those is the job of crdlint validate.
	set.Problems = nil
	c.Installation = sync.OnceValue(c.readInstallation)
	switch {
	case c.IsChart:
		c.Start = report.Position{File: chart.MainFile(c.Entry.Path), Line: 1, Column: 1}
	case set.built != nil:
		c.IsBuilt, c.Start = true, report.Position{File: set.built.file, Line: 1, Column: 1}
		c.builtFrom, c.bases = slices.Sorted(maps.Keys(set.built.inputs)), sync.OnceValue(c.readUnpatchedCRDs)
	case len(c.Definitions) > 0:
		c.Start = report.Position{File: c.Definitions[0].File(), Line: 1, Column: 1}
		c.IsFile = name != Stdin && c.Definitions[0].From.File.Named
	case len(set.Files) > 0:
		c.Start = report.Position{File: set.Files[0].Name, Line: 1, Column: 1}
	}
	return c, nil
}

// checkEntry sets IsChart, and returns an error if a setting of the entry does not fit what is at its path.
func (c *CRDCopy) checkEntry() error {
	path := c.Entry.Path
	if _, err := os.Stat(path); path == Stdin || err != nil {
		return nil //nolint:nilerr // Load reports a path that does not exist
	}
	isBuilt := kustomize.FileIn(path) != "" || isKustomization(path)
	c.IsChart = !isBuilt && chart.IsChart(path)
	switch {
	case c.Entry.Write && isBuilt:
		return fmt.Errorf("shipped sets write for %s, but that is a kustomization, which builds its CRDs from other files; "+
			"take write out, and set outputDir to the folder of those files", c.Name)
	case c.Entry.Values != nil && !c.IsChart:
		return fmt.Errorf("shipped gives values for %s, which is not a chart; name the folder with the Chart.yaml, or take values out", c.Name)
	}
	return nil
}

// Notes says which parts of a chart were not read.
func (c *CRDCopy) Notes() []string {
	return lists.Filter(c.Set.Skipped, func(skip Skip) bool {
		return skip.Reason == notRendered || skip.Reason == notVendored || skip.Reason == switchedOffCRD
	}).Notes()
}

// MayHaveUnreadCRDs reports whether a chart may install CRDs that are not among the Definitions.
func (c *CRDCopy) MayHaveUnreadCRDs() bool {
	return c.Set.Skipped.Places(switchedOffCRD) != nil || c.Set.Skipped.Places(notVendored) != nil && c.Definitions == nil
}

// Mentions reports whether any file of the copy contains a word. That is much cheaper than to decode the Installation.
func (c *CRDCopy) Mentions(word string) bool {
	return slices.ContainsFunc(c.Set.Files, func(file *File) bool { return bytes.Contains(file.Text, []byte(word)) })
}

// HasWorkload reports whether the copy is part of an installation that runs something.
func (c *CRDCopy) HasWorkload() bool {
	return c.Installation() != nil && c.Installation().Workloads() != nil
}

// IsRendered reports whether the copy is a chart that Helm has rendered.
func (c *CRDCopy) IsRendered() bool { return c.Set.chart != nil }

// IsBuiltFrom reports whether the copy is a kustomization that has read a file.
func (c *CRDCopy) IsBuiltFrom(file string) bool {
	return slices.Contains(c.builtFrom, safefile.RealPath(file))
}

// ChartFiles returns the files of a chart that has been rendered.
func (c *CRDCopy) ChartFiles() []chart.File {
	if c.Set.chart == nil {
		return nil
	}
	return c.Set.chart.Files
}

func (c *CRDCopy) firstError() error {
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
		first.Hint = "it is a template, so name the folder of its chart, which crdlint renders, or run helm template CHART | crdlint --shipped -"
		if c.IsChart {
			first.Hint = "it is a template, and crdlint " + report.Series(c.Notes(), "and") + "; list a file with what the chart needs under values in its entry of shipped"
		}
	}
	return fmt.Errorf("%s:%d: in a CRD, %s; %s", c.Set.Paths.Display(first.File), first.Line, first.Message, first.Hint)
}

func (c *CRDCopy) readUnpatchedCRDs() map[string]*Definition {
	set := &Set{}
	for _, name := range c.builtFrom {
		if text, err := yamldoc.ReadFile(name); err == nil { // kustomize read it a moment ago
			set.decodeAndAddFile(Options{Kinds: []string{CRDKind}, OnlyKinds: true}.selectDocuments(text))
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

// AsWritten returns the CRD d as it is written in a file. That is d itself unless the copy is a kustomization. For a
// kustomization it is the CRD before patches are applied, or nil if no input file has a complete CRD of that name.
func (c *CRDCopy) AsWritten(d *Definition) *Definition {
	if !c.IsBuilt {
		return d
	}
	return c.bases()[d.CRD.Name]
}

// Source returns the text of one of the copy's files, or nil.
func (c *CRDCopy) Source(name string) []byte {
	if slices.Contains(c.builtFrom, name) || c.IsChart && name == c.Start.File {
		if text, err := yamldoc.ReadFile(name); err == nil {
			return text.DisplayText()
		}
	}
	return c.Set.Source(name)
}

// SchemaPosition returns the position of the schema node at path in a version of the CRD d. If d has no such version, it returns
// the position of the CRD's name. A kustomization's output is in no file, so for that it returns c.Start.
func (c *CRDCopy) SchemaPosition(d *Definition, version string, path schemapath.Path) report.Position {
	if c.IsBuilt {
		return c.Start
	}
	for i := range d.CRD.Spec.Versions {
		if d.CRD.Spec.Versions[i].Name == version {
			return d.SchemaPosition(i, path)
		}
	}
	return d.Locate("metadata.name").Position
}

// Find returns the CRD with the given name, or nil. If there are several, it returns the last, which is the one that
// remains after applying them all.
func (c *CRDCopy) Find(name string) *Definition {
	for _, d := range slices.Backward(c.Definitions) {
		if d.CRD.Name == name {
			return d
		}
	}
	return nil
}

// FilesOutside returns the source files of the CRD d that are outside dir. For a kustomization, every input file that
// mentions the CRD's name counts as a source file.
func (c *CRDCopy) FilesOutside(dir string, d *Definition) []string {
	files := []string{d.File()}
	if c.IsBuilt {
		files = c.builtFrom
	}
	return lists.Filter(files, func(name string) bool {
		if safefile.IsInside(dir, name) {
			return false
		}
		file, err := yamldoc.ReadFile(name)
		return err != nil || bytes.Contains(file.Text, []byte(d.CRD.Name))
	})
}
