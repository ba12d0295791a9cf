// Package manifest validates the objects in YAML files as the API server would, and migrates v1beta1 CRDs.
package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Inputs is the objects in some files.
type Inputs struct {
	// Findings says which files and documents could not be read, and what kubectl would ignore in them.
	Findings []report.Finding

	paths   report.Paths
	files   []*inputFile
	byName  map[string]*inputFile
	objects []*object
	// notObjects holds the findings about what kubectl reads, and then refuses to take for an object.
	notObjects []report.Finding
	skipped    skips
	// unjudged holds the objects that were read, but not validated.
	unjudged []*object
}

// inputFile is a file with its decoded documents.
type inputFile struct {
	*yamldoc.File
	documents []*yamldoc.Document
	// named means that the user named the file as a manifest, so that all of it must be fit for kubectl.
	named      bool
	isMarkdown bool
	// templated means that it is a shipped file with template actions.
	templated bool
}

// Markdown says which Markdown files are read for the examples in them.
type Markdown int

// The choices.
const (
	NoMarkdown Markdown = iota
	NamedMarkdown
	AllMarkdown
)

// Read reads files, folders and standard input.
func Read(ctx context.Context, paths report.Paths, names []string, stdin io.Reader, markdown Markdown) (*Inputs, error) {
	return read(ctx, paths, names, stdin, markdown, false)
}

// ReadBuilt is Read for objects as they would be applied: it builds each folder that is a kustomization.
func ReadBuilt(ctx context.Context, paths report.Paths, names []string, stdin io.Reader, markdown Markdown) (*Inputs, error) {
	return read(ctx, paths, names, stdin, markdown, true)
}

func read(ctx context.Context, paths report.Paths, names []string, stdin io.Reader, markdown Markdown, build bool) (*Inputs, error) {
	sources, err := Expand(paths.Dir, names, func(name string) bool {
		return isManifest(name) || kustomize.IsFileName(name) || markdown == AllMarkdown && yamldoc.IsMarkdown(name)
	})
	if err != nil {
		return nil, err
	}
	in := &Inputs{paths: paths, byName: map[string]*inputFile{}}
	if build {
		if sources, err = in.withBuilds(ctx, names, sources); err != nil {
			return nil, err
		}
	}
	var files []*inputFile
	var documents []*yamldoc.Document
	patches := map[string]bool{}
	for _, s := range sources {
		if s.DeadEnd {
			in.skipped.addFile(linkedFolder, paths.Display(s.Name))
			continue
		}
		text, err := s.Read(stdin)
		if errors.Is(err, yamldoc.ErrTooLarge) {
			in.refuse(report.Position{File: s.Name, Line: 1, Column: 1}, err.Error(), "split it; one request to the server may have at most 3 MiB")
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot read a manifest: %w", err)
		}
		if markdown != NoMarkdown && yamldoc.IsMarkdown(s.Name) {
			in.addExamples(text)
			continue
		}
		for _, name := range patchesOf(text) {
			patches[name] = true
		}
		if s.failedToBuild {
			continue
		}
		if build && kustomize.IsKustomization(s.Name) && !kustomize.OnlyLists(s.Name, isManifest) {
			in.skipped.addFile(notNamed, paths.Display(filepath.Dir(s.Name)))
			continue
		}
		file := &inputFile{File: text, documents: text.Documents(), named: s.Named && !isKustomization(s.Name)}
		in.byName[s.Name], files, documents = file, append(files, file), append(documents, file.documents...)
	}
	err = task.Each(ctx, documents, func(_ int, doc *yamldoc.Document) error {
		doc.Decode()
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		switch {
		case !file.named && patches[file.Name]:
			in.skipped.addFile(patchFile, paths.Display(file.Name))
		case !file.named && file.isTemplate():
			in.skipped.addFile(templateFile, paths.Display(file.Name))
		default:
			in.addFile(file)
		}
	}
	return in, nil
}

// isTemplate reports whether a file is input for another tool. Braces inside a value that parses are just text, as
// in a workflow's arguments, unless they stand in a name or the file is part of a Helm chart.
func (file *inputFile) isTemplate() bool {
	broken := slices.ContainsFunc(file.documents, func(d *yamldoc.Document) bool { return d.Err != nil })
	if broken && filepath.Ext(file.Name) == ".json" && !bytes.Contains(file.Text, []byte("apiVersion")) {
		return true // such as an editor's settings, with comments
	}
	if slices.ContainsFunc(file.documents, func(d *yamldoc.Document) bool {
		content, _ := d.Value.(apiserver.Object)
		return hasTemplatedName(unstructured.Unstructured{Object: content})
	}) {
		return true
	}
	inChart := strings.Contains(filepath.ToSlash(file.Name), "/templates/")
	return broken && bareAction.Match(file.Text) || inChart && bytes.Contains(file.Text, []byte("{{"))
}

func hasTemplatedName(u unstructured.Unstructured) bool {
	return strings.ContainsAny(u.GetAPIVersion()+u.GetName()+u.GetNamespace(), "{$")
}

// bareAction matches a template's braces outside of quotes and comments.
var bareAction = regexp.MustCompile(`(?m)^[^"'#\n]*\{[{%]`)

func (in *Inputs) addFile(file *inputFile) {
	in.files = append(in.files, file)
	for _, d := range file.documents {
		if d.Err != nil {
			in.refuse(d.Err.At, d.Err.Message, SyntaxHint(d))
		} else if d.Value != nil {
			in.add(&object{file: file, node: d.Root()}, d.Value)
		}
		if d.Ignored != nil {
			in.Findings = append(in.Findings, fileFinding(ignoredText(), *d.Ignored,
				"kubectl ignores this and all up to the next --- line, because the document above has ended",
				"put a line of --- before it, in place of any ... line, and end each line with LF or CRLF"))
		}
		if d.Garbled != nil {
			in.Findings = append(in.Findings, fileFinding(ignoredText(), *d.Garbled,
				"a byte here is invalid in the file's encoding, so kubectl sends U+FFFD in its place", saveAsUTF8))
		}
	}
}

const saveAsUTF8 = "save the file as UTF-8"

// SyntaxHint says how to mend a document that cannot be read.
func SyntaxHint(d *yamldoc.Document) string {
	switch {
	case d.Err.Reason == yamldoc.TooManyValues:
		return "split the List into several documents, with --- between them"
	case d.Err.Reason == yamldoc.LoneCR:
		return "save the file with LF or CRLF line ends"
	case d.Err.Reason == yamldoc.BadEncoding:
		return saveAsUTF8
	case bareAction.Match(d.Text()):
		return "if this is a template, render it, and pipe the result to crdlint with - as the path"
	case d.Err.Reason == yamldoc.Aliases:
		return "use fewer aliases, and none inside its own anchor"
	}
	return "mend the syntax on this line or just above: indent with spaces, close quotes and brackets, and quote values that hold a colon or a bracket"
}

func (in *Inputs) refuse(at report.Position, message, hint string) {
	in.Findings = append(in.Findings, fileFinding(syntaxRule(), at, "the manifest cannot be read: "+message, hint))
}

// fileFinding starts a finding that belongs to no object.
func fileFinding(rule rules.Rule, at report.Position, message, hint string) report.Finding {
	f := rule.At(at, message, hint)
	f.Declaration = filepath.Base(at.File)
	return f
}

// Source returns the text of a file that was read, or nil.
func (in *Inputs) Source(name string) []byte {
	if file := in.byName[name]; file != nil {
		return file.Shown()
	}
	return nil
}

// coverage returns the test of whether a baseline's finding is about something that was checked, or about a file that
// is gone. It must not be used before the objects are validated.
func (in *Inputs) coverage() func(report.Subject) bool {
	// A subject names a file or an object. An entry from before baselines had files has only the latter.
	checked := sync.OnceValue(func() map[report.Subject]bool {
		subjects := map[report.Subject]bool{}
		for _, file := range in.files {
			readable := !slices.ContainsFunc(file.documents, func(d *yamldoc.Document) bool { return d.Err != nil })
			subjects[report.Subject{File: file.Name}] = readable
			subjects[report.Subject{Declaration: filepath.Base(file.Name)}] = readable
		}
		for _, o := range in.objects {
			subjects[report.Subject{Declaration: o.declaration()}] = true
			subjects[report.Subject{Declaration: o.declaration(), File: o.file.Name}] = true
		}
		for _, o := range in.unjudged {
			subjects[report.Subject{Declaration: o.declaration()}] = false
			subjects[report.Subject{Declaration: o.declaration(), File: o.file.Name}] = false
		}
		return subjects
	})
	return func(s report.Subject) bool {
		name, _, _ := strings.Cut(s.Declaration, " ")
		for _, declaration := range []string{s.Declaration, name} {
			if covered, known := checked()[report.Subject{Declaration: declaration, File: s.File}]; known {
				return covered
			}
		}
		if s.File == "" {
			return false
		}
		_, err := os.Lstat(s.File)
		return checked()[report.Subject{File: s.File}] || errors.Is(err, fs.ErrNotExist)
	}
}
