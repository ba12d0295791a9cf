package objects

import (
	"slices"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// Set is the objects in some files.
type Set struct {
	Files   []*File
	Objects []*Object
	// Problems says which files and documents could not be read, and what kubectl would ignore in them.
	Problems []Problem
	// NotObjects says what kubectl can parse in a named file, and then rejects because it is not an object.
	NotObjects []Problem
	Skipped    Skips
	// Paths turns the names of the files into those that the user sees.
	Paths report.Paths

	// allowsFragments means that a document with no apiVersion or kind may be of any kind, as an included part of a template is.
	allowsFragments bool
	// built is the kustomization that was built last, or nil.
	built *build
}

// File is a file with its decoded documents.
type File struct {
	*yamldoc.File
	Decoded []*yamldoc.Document
	// Named means that the user named the file itself, so all of it must be acceptable to kubectl.
	Named      bool
	IsMarkdown bool
	// IsTemplate means that it has Go template actions, and was read without running them.
	IsTemplate bool

	lostActionLines bool
}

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
				"kubectl ignores this and all up to the next --- line, because the document above has ended",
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

// SyntaxHint says how to mend a document that cannot be read.
func SyntaxHint(d *yamldoc.Document) string {
	switch {
	case d.Err.Reason == yamldoc.TooManyValues:
		return "split the List into several documents, with --- between them"
	case d.Err.Reason == yamldoc.LoneCR:
		return "save the file with LF or CRLF line ends"
	case d.Err.Reason == yamldoc.BadEncoding:
		return SaveAsUTF8
	case bareAction.Match(d.Text()):
		return "if this is a template, render it, and pipe the result to crdlint with - as the path"
	case d.Err.Reason == yamldoc.Aliases:
		return "use fewer aliases, and none inside its own anchor"
	}
	return "mend the syntax on this line or just above: indent with spaces, close quotes and brackets, and quote values that hold a colon or a bracket"
}

func (s *Set) addUnreadable(at report.Position, message, hint string) {
	s.Problems = append(s.Problems, FileProblem(BadSyntax, at, "the manifest cannot be read: "+message, hint))
}

// Source returns the text of a file that was read, or nil.
func (s *Set) Source(name string) []byte {
	if file := s.file(name); file != nil {
		return file.Shown()
	}
	return nil
}

// Unreadable returns a reason why kubectl would refuse the inputs before it sends any, or nil.
func (s *Set) Unreadable() *Problem {
	for _, f := range slices.Concat(s.Problems, s.NotObjects) {
		if f.IsError() {
			return &f
		}
	}
	for _, o := range s.Objects {
		if f := o.CheckIdentity(); f != nil && o.File.Named {
			return f
		}
	}
	return nil
}
