// Package manifest validates the objects in YAML files as the API server would, and migrates v1beta1 CRDs.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/yamldoc"
)

// Inputs is the objects in some files.
type Inputs struct {
	// Findings says which files and documents could not be read.
	Findings []report.Finding

	files   []*yamldoc.File
	byName  map[string]*yamldoc.File
	objects []*object
	// skipped counts the templates, patches and documents that are no objects.
	skipped int
}

// object is a document, or an item of a List.
type object struct {
	unstructured.Unstructured
	doc *yamldoc.Document
	// prefix is the path of an item in its document, and list the document's whole value.
	prefix string
	list   apiserver.Object
	named  bool
}

// Read reads files, folders and standard input. Relative paths start from dir.
func Read(dir string, paths []string, stdin io.Reader) (*Inputs, error) {
	sources, err := expand(dir, paths)
	if err != nil {
		return nil, err
	}
	in := &Inputs{byName: map[string]*yamldoc.File{}}
	patches := map[string]bool{}
	for _, s := range sources {
		file, err := s.read(stdin)
		if errors.Is(err, yamldoc.ErrTooLarge) {
			in.refuse(report.Position{File: s.name, Line: 1, Column: 1}, err.Error(), "split it; one request to the server may have at most 3 MiB")
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot read a manifest: %w", err)
		}
		in.byName[s.name] = file
		for _, name := range patchesOf(file) {
			patches[name] = true
		}
	}
	var documents [][]decoded
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	sources = slices.DeleteFunc(sources, func(s source) bool { return in.byName[s.name] == nil })
	for _, s := range sources {
		split := in.byName[s.name].Documents()
		results := make([]decoded, len(split))
		documents = append(documents, results)
		for i, doc := range split {
			work.Go(func() error {
				results[i].doc = doc
				results[i].value, results[i].err = doc.Decode()
				return nil
			})
		}
	}
	_ = work.Wait() // a document's error stays with it
	for i, s := range sources {
		if file := in.byName[s.name]; !s.named && (patches[s.name] || isTemplate(file, documents[i])) {
			in.skipped++
		} else {
			in.addFile(file, documents[i], s.named)
		}
	}
	return in, nil
}

type decoded struct {
	doc   *yamldoc.Document
	value any
	err   *yamldoc.SyntaxError
}

// isTemplate reports whether a file is input for another tool. Braces inside a value that parses are just text, as
// in a workflow's arguments, unless they stand in a name or the file is part of a Helm chart.
func isTemplate(file *yamldoc.File, documents []decoded) bool {
	broken := slices.ContainsFunc(documents, func(d decoded) bool { return d.err != nil })
	if broken && filepath.Ext(file.Name) == ".json" && !bytes.Contains(file.Text, []byte("apiVersion")) {
		return true // such as an editor's settings, with comments
	}
	if slices.ContainsFunc(documents, func(d decoded) bool {
		content, _ := d.value.(apiserver.Object)
		u := unstructured.Unstructured{Object: content}
		return strings.ContainsAny(u.GetAPIVersion()+u.GetName()+u.GetNamespace(), "{$")
	}) {
		return true
	}
	inChart := strings.Contains(filepath.ToSlash(file.Name), "/templates/")
	return broken && bareAction.Match(file.Text) || inChart && bytes.Contains(file.Text, []byte("{{"))
}

// bareAction matches a template's braces outside of quotes and comments.
var bareAction = regexp.MustCompile(`(?m)^[^"'#\n]*\{[{%]`)

func (in *Inputs) addFile(file *yamldoc.File, documents []decoded, named bool) {
	in.files = append(in.files, file)
	for _, d := range documents {
		switch content, isObject := d.value.(apiserver.Object); {
		case d.err != nil && bareAction.Match(d.doc.Text()):
			in.refuse(d.err.At, d.err.Message, "if this is a template, render it, and pipe the result to crdlint with - as the path")
		case d.err != nil && strings.Contains(d.err.Message, "alias"):
			in.refuse(d.err.At, d.err.Message, "use fewer aliases, and none inside its own anchor")
		case d.err != nil:
			in.refuse(d.err.At, d.err.Message, "mend the syntax on this line or just above: indent with spaces, close quotes and brackets, and quote values that hold a colon")
		case isObject:
			in.add(&object{Unstructured: unstructured.Unstructured{Object: content}, doc: d.doc, list: content, named: named})
		case d.value != nil:
			in.skipped++
		}
	}
}

func (in *Inputs) add(o *object) {
	items, isList := o.Object["items"].([]any)
	if !isList || !strings.HasSuffix(o.GetKind(), "List") {
		in.objects = append(in.objects, o)
		return
	}
	for i, value := range items {
		item := *o
		if item.Object, _ = value.(apiserver.Object); item.Object == nil {
			in.skipped++
			continue
		}
		// The items of a WidgetList may leave out what they are.
		if item.prefix += fmt.Sprintf(".items[%d]", i); item.GetKind() == "" && item.GetAPIVersion() == "" {
			item.SetKind(strings.TrimSuffix(o.GetKind(), "List"))
			item.SetAPIVersion(o.GetAPIVersion())
		}
		in.add(&item)
	}
}

func (in *Inputs) refuse(at report.Position, message, hint string) {
	f := syntaxRule().Finding(at, "the manifest cannot be read: "+message, hint)
	f.Declaration = filepath.Base(at.File)
	in.Findings = append(in.Findings, f)
}

// Source returns the text of a file that was read, or nil.
func (in *Inputs) Source(name string) []byte {
	if file := in.byName[name]; file != nil {
		return file.Text
	}
	return nil
}

// locate finds a field of the object.
func (o *object) locate(path string) yamldoc.Spot {
	if path != "" && path[0] != '[' {
		path = "." + strings.TrimPrefix(path, ".")
	}
	spot := o.doc.Locate(o.prefix + path)
	spot.Steps = spot.Steps[min(2*strings.Count(o.prefix, "["), len(spot.Steps)):]
	return spot
}

// finding starts a finding about a field of the object.
func (o *object) finding(rule report.Rule, at report.Position, path, message, hint string) report.Finding {
	f := rule.Finding(at, message, hint)
	f.FieldPath = path
	f.Declaration = strings.TrimSpace(o.GetKind() + "/" + o.GetName() + " " + path)
	return f
}

func (o *object) duplicates() []report.Finding {
	var found []report.Finding
	for _, d := range o.doc.Duplicates(o.prefix) {
		f := o.finding(duplicateField(), d.Second, d.Path, fmt.Sprintf("duplicate field %q", d.Path), "keep one of the two")
		f.Related = []report.Related{{Position: d.First, Message: "the first, whose value is lost"}}
		found = append(found, f)
	}
	return found
}
