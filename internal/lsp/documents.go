package lsp

import (
	"context"
	"go/build"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// document is one version of an open Go file. An edit creates a new document instead of modifying the old one.
type document struct {
	uri     uri.URI
	version int32
	text    []byte
	// project is nil for a file that is not checked: a test file, or a file of a dependency.
	project *project
}

// fileOf returns the file name in a URI, or "" if it is not a file URI. It copies the name, because the jsonrpc2 library
// reuses a message's memory.
func fileOf(location uri.URI) string {
	if !location.IsFile() {
		return ""
	}
	return strings.Clone(filepath.Clean(location.FsPath()))
}

func (s *server) DidOpen(_ context.Context, params *protocol.DidOpenTextDocumentParams) error {
	item, file := params.TextDocument, fileOf(params.TextDocument.URI)
	if filepath.Ext(file) != ".go" {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	d := &document{uri: uri.URI(strings.Clone(string(item.URI))), version: item.Version, text: []byte(item.Text)}
	s.reassignProjects()
	s.documents[file] = d
	if !strings.HasSuffix(file, "_test.go") && !isDependency(file) {
		d.project = s.findOrStartProject(s.projectDirOf(filepath.Dir(file)))
		d.project.markStale()
	}
	return nil
}

// isDependency reports whether a file is in the module cache or in GOROOT. Users open such files with "go to definition".
func isDependency(file string) bool {
	return slices.ContainsFunc([]string{os.Getenv("GOMODCACHE"), filepath.Join(build.Default.GOPATH, "pkg", "mod"), build.Default.GOROOT},
		func(dir string) bool { return filepath.IsAbs(dir) && isWithin(dir, file) })
}

func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	s.updateDocument(params.TextDocument.URI, func(file string, d document) {
		d.version = params.TextDocument.Version
		for _, change := range params.ContentChanges {
			switch change := change.(type) {
			case *protocol.TextDocumentContentChangeWholeDocument:
				d.text = []byte(change.Text)
			case *protocol.TextDocumentContentChangePartial:
				start, end := s.encoding.offset(d.text, change.Range.Start), s.encoding.offset(d.text, change.Range.End)
				d.text = slices.Concat(d.text[:start], []byte(change.Text), d.text[max(start, end):])
			}
		}
		s.documents[file] = &d
		d.project.markEdited(file)
	})
	return nil
}

func (s *server) DidClose(_ context.Context, params *protocol.DidCloseTextDocumentParams) error {
	s.updateDocument(params.TextDocument.URI, func(file string, d document) {
		delete(s.documents, file)
		d.project.markStale()
	})
	return nil
}

// updateDocument calls the function change with a copy of an open document, while holding s.mutex. It does nothing if the
// document is not open.
func (s *server) updateDocument(location uri.URI, change func(file string, d document)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if file := fileOf(location); s.documents[file] != nil {
		change(file, *s.documents[file])
	}
}
