package objects

import (
	"slices"

	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// Set holds the objects that were loaded from some files, and what went wrong or was skipped while loading them.
type Set struct {
	Files   []*File
	Objects []*Object
	// Problems says which files and documents could not be read, and what kubectl would ignore in them.
	Problems []Problem
	// NotObjects holds a problem for each value that kubectl parses and then rejects because it is not an object. It
	// covers only the files that the user named directly.
	NotObjects []Problem
	// ChartProblems says why Helm cannot install a chart that renders.
	ChartProblems []Problem
	Skipped       Skips
	// Paths formats file names for display.
	Paths report.Paths

	// allowsFragments makes a document with a missing or templated apiVersion or kind match every kind. A file that a
	// template includes often has neither field.
	allowsFragments bool
	// built is the kustomization that was built last, or nil.
	built *builtKustomization
	// chart is the chart that was rendered last, or nil.
	chart *chart.Rendered
}

// File is a file with its decoded documents.
type File struct {
	*yamldoc.File
	Decoded []*yamldoc.Document
	// Named means that the user named this file, not just its folder, so kubectl must accept everything in it.
	Named      bool
	IsMarkdown bool
	// IsTemplate means that the file has Go template actions ({{ ... }}), and was read without running them.
	IsTemplate bool
	// IsPacked means that the file is in the archive of a subchart, where the user cannot edit it.
	IsPacked bool

	// isSwitchedOff means that the file is of a chart, and that only other values would install it.
	isSwitchedOff bool
	// lostActionLines means that lines with nothing but template actions were emptied before parsing.
	lostActionLines bool
}

// IsSwitchedOff reports whether the file is of a chart, and only other values would install it.
func (f *File) IsSwitchedOff() bool { return f.isSwitchedOff }

// IsReadable reports whether all of the file's documents could be parsed.
func (f *File) IsReadable() bool {
	return !slices.ContainsFunc(f.Decoded, func(d *yamldoc.Document) bool { return d.Err != nil })
}

func (s *Set) file(name string) *File {
	if i := slices.IndexFunc(s.Files, func(file *File) bool { return file.Name == name }); i >= 0 {
		return s.Files[i]
	}
	return nil
}

func (s *Set) addFile(file *File) {
	s.Files = append(s.Files, file)
	for _, d := range file.Decoded {
		if d.Err != nil {
			s.addUnreadable(d.Err.At, d.Err.Message, SyntaxHint(d))
		} else if d.Value != nil {
			s.add(&Object{File: file, Node: d.Root()}, d.Value)
		}
		if d.Ignored != nil {
			s.Problems = append(s.Problems, FileProblem(IgnoredText, *d.Ignored,
				"kubectl ignores this and everything up to the next --- line, because the document above has ended",
				"put a line of --- before it, in place of any ... line, and end each line with LF or CRLF"))
		}
		if d.Garbled != nil {
			s.Problems = append(s.Problems, FileProblem(IgnoredText, *d.Garbled,
				"a byte here is invalid in the file's encoding, so kubectl sends U+FFFD in its place", SaveAsUTF8))
		}
	}
}

// SaveAsUTF8 is the hint for a file with invalid bytes.
const SaveAsUTF8 = "save the file as UTF-8"

// SyntaxHint says how to fix a document that cannot be read.
func SyntaxHint(d *yamldoc.Document) string {
	switch {
	case d.Err.Reason == yamldoc.TooManyValues:
		return "split the List into several documents, with --- between them"
	case d.Err.Reason == yamldoc.LoneCR:
		return "save the file with LF or CRLF line ends"
	case d.Err.Reason == yamldoc.BadEncoding:
		return SaveAsUTF8
	case d.File.Template() != nil:
		return "correct the template, whose output is not valid YAML here; helm template --debug shows that output"
	case bareAction.Match(d.Text()):
		return "if this is a template, render it, and pipe the result to crdlint with - as the path"
	case d.Err.Reason == yamldoc.Aliases:
		return "use fewer aliases, and none inside its own anchor"
	}
	return "fix the syntax on this line or just above: indent with spaces, close quotes and brackets, and quote values that hold a colon or a bracket"
}

func (s *Set) addUnreadable(at report.Position, message, hint string) {
	s.Problems = append(s.Problems, FileProblem(BadSyntax, at, "the manifest cannot be read: "+message, hint))
}

// Source returns the text of a file that was read, or nil.
func (s *Set) Source(name string) []byte {
	if file := s.file(name); file != nil {
		return file.DisplayText()
	}
	return nil
}

// FirstKubectlRejection returns the first problem for which kubectl would reject the files before sending anything, or nil.
func (s *Set) FirstKubectlRejection() *Problem {
	for _, f := range slices.Concat(s.Problems, s.NotObjects) {
		if f.IsError() {
			return &f
		}
	}
	for _, o := range s.Objects {
		if f := o.CheckTypeMeta(); f != nil && o.File.Named {
			return f
		}
	}
	return nil
}
