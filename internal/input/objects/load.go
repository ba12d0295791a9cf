// Package objects is the only loader of Kubernetes objects. Every flag and setting that names YAML goes through Load, so
// that all commands agree on what a path holds.
//
// Load expands folders, builds kustomizations, renders charts, extracts the examples from Markdown, and splits files and Lists as kubectl
// does. The result is a Set of untyped objects, each of which can find the line of any of its fields. The methods of Set
// return the typed forms: CRDs, roles, bindings, webhook configurations and workloads. Anything wrong with a file is
// returned as a Problem, which is plain data, so this package does not depend on any rule.
//
// Three types build on Set. A CRDCopy holds the CRDs at one path, all of which must be readable. An Installation holds all the
// objects at that path. A Repository searches all YAML files of a project for objects. A Dump reads the objects of a
// cluster, which may be too many for a Set.
package objects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// Options says how Load reads its paths. The zero value reads objects as kubectl would apply them.
type Options struct {
	Builds   BuildMode
	Markdown MarkdownMode
	// Charts holds the settings of the charts among the paths, with absolute paths. If a chart does not render, its files are
	// read like those of any folder, unless its entry is more than a path.
	Charts []config.Shipped
	// Kinds lists the kinds of object to read even from Go templates that are not rendered, or that a chart's values switch
	// off. If it is nil, such templates are skipped.
	Kinds []string
	// OnlyKinds leaves out every document that mentions none of Kinds. Such a document need not be valid YAML.
	OnlyKinds bool
	// Overlay holds content to use in place of files on disk, keyed by file name with symlinks resolved.
	Overlay map[string][]byte

	// known is set by LoadCRDCopy, which also puts the schemas back.
	known KnownSchemas
}

// MarkdownMode says which Markdown files are read for the examples in them.
type MarkdownMode int

// The choices: no Markdown files, only the files that are named directly, or also those found in folders.
const (
	NoMarkdown MarkdownMode = iota
	NamedMarkdown
	AllMarkdown
)

// Load reads files, folders and kustomizations. The path "-" stands for stdin.
func Load(ctx context.Context, paths report.Paths, names []string, stdin io.Reader, options Options) (*Set, error) {
	l := &loader{Options: options, set: &Set{Paths: paths}, patches: map[string]bool{}}
	sources, err := l.findSources(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		if err := l.read(source, stdin); err != nil {
			return nil, err
		}
	}
	var documents []*yamldoc.Document
	for _, file := range l.files {
		documents = append(documents, file.Decoded...)
	}
	err = task.Each(ctx, documents, func(_ int, document *yamldoc.Document) error {
		document.Decode()
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, file := range l.files {
		switch {
		case file.isSwitchedOff:
		case !file.Named && l.patches[file.Name]:
			l.set.Skipped.Add(SkippedPatch, paths.Display(file.Name))
		case !file.Named && !l.OnlyKinds && file.needsRendering():
			l.set.Skipped.Add(templateFile, paths.Display(file.Name))
		default:
			l.set.addFile(file)
		}
	}
	for _, file := range l.files {
		if file.isSwitchedOff {
			l.set.addSwitchedOffCRDs(file)
		}
	}
	if !l.OnlyKinds {
		l.set.Problems = append(l.set.Problems, l.set.ChartProblems...)
	}
	return l.set, nil
}

// Parse returns the objects in a text that is already in memory.
func Parse(text *yamldoc.File) *Set {
	set := &Set{}
	set.decodeAndAddFile(Options{}.selectDocuments(text))
	return set
}

func (s *Set) decodeAndAddFile(file *File) {
	for _, document := range file.Decoded {
		document.Decode()
	}
	s.addFile(file)
}

type loader struct {
	Options
	set *Set
	// files holds what has been read, but not yet decoded.
	files []*File
	// patches holds the files that a kustomization applies as patches.
	patches map[string]bool
}

func (l *loader) read(source Source, stdin io.Reader) error {
	paths := l.set.Paths
	if source.IsUnfollowedLink {
		l.set.Skipped.Add(linkedFolder, paths.Display(source.Name))
		return nil
	}
	if len(l.Overlay) > 0 && source.content == nil {
		source.content = l.Overlay[safefile.RealPath(source.Name)]
	}
	if source.Name != StdinName {
		source.content = l.known.readWithStandIns(source.Name, source.content)
	}
	text, err := source.Read(stdin)
	if errors.Is(err, yamldoc.ErrTooLarge) {
		l.set.addUnreadable(report.Position{File: source.Name, Line: 1, Column: 1}, err.Error(), "split it; one request to the server may have at most 3 MiB")
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read a manifest: %w", err)
	}
	if l.Markdown != NoMarkdown && yamldoc.IsMarkdown(source.Name) {
		l.set.addExamples(text)
		return nil
	}
	if source.inChart != nil {
		if file := l.asInstalledByHelm(text, source.inChart); file != nil {
			file.Named = true
			l.files = append(l.files, l.withSelectedDocuments(file))
			return nil
		}
		source.isSwitchedOff = l.Kinds != nil // its CRDs are still compared
		if !source.isSwitchedOff {
			return nil
		}
	}
	for _, name := range patchesOf(text) {
		l.patches[name] = true
	}
	switch {
	case source.failedToBuild:
	case l.Builds == BuildAndReadRest && kustomize.IsKustomization(source.Name) && !kustomize.OnlyListsFiles(source.Name, isManifest):
		l.set.Skipped.Add(notNamed, paths.Display(filepath.Dir(source.Name)))
	default:
		file := l.selectDocuments(text)
		file.Named, file.isSwitchedOff = source.Named && !isKustomization(source.Name), source.isSwitchedOff
		l.files = append(l.files, file)
	}
	return nil
}

// selectDocuments returns a file with the documents that the options ask for. They are not decoded yet.
func (o Options) selectDocuments(text *yamldoc.File) *File {
	file := &File{File: text}
	isRendered := text.BuiltFrom != "" || text.Name == StdinName
	if o.Kinds != nil && !isRendered && bytes.Contains(text.Text, []byte("{{")) {
		file = asTemplate(text)
	}
	return o.withSelectedDocuments(file)
}

func (o Options) withSelectedDocuments(file *File) *File {
	file.Decoded = file.Documents()
	if o.OnlyKinds || file.IsTemplate {
		file.Decoded = lists.Filter(file.Decoded, func(d *yamldoc.Document) bool {
			return slices.ContainsFunc(o.Kinds, func(kind string) bool { return bytes.Contains(d.Text(), []byte(kind)) })
		})
	}
	return file
}
