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

// document is one version of an open Go file. An edit makes a new one.
type document struct {
	uri     uri.URI
	version int32
	text    []byte
	// project is nil for a file that is not the user's to mend.
	project *project
}

// fileOf returns "" for what is no file. It copies the name, since the library reuses a message's memory.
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
	s.rehome()
	s.documents[file] = d
	if !strings.HasSuffix(file, "_test.go") && !isDependency(file) {
		d.project = s.projectIn(s.homeOf(filepath.Dir(file)))
		d.project.refresh()
	}
	return nil
}

// isDependency reports whether a file is one that "go to definition" leads to outside the user's code.
func isDependency(file string) bool {
	return slices.ContainsFunc([]string{os.Getenv("GOMODCACHE"), filepath.Join(build.Default.GOPATH, "pkg", "mod"), build.Default.GOROOT},
		func(dir string) bool { return filepath.IsAbs(dir) && isWithin(dir, file) })
}

func (s *server) DidChange(_ context.Context, params *protocol.DidChangeTextDocumentParams) error {
	s.update(params.TextDocument.URI, func(file string, d document) {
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
		d.project.edit(file)
	})
	return nil
}

func (s *server) DidClose(_ context.Context, params *protocol.DidCloseTextDocumentParams) error {
	s.update(params.TextDocument.URI, func(file string, d document) {
		delete(s.documents, file)
		d.project.refresh()
	})
	return nil
}

// update calls change under the lock, with a copy of a document, if that is open.
func (s *server) update(location uri.URI, change func(file string, d document)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if file := fileOf(location); s.documents[file] != nil {
		change(file, *s.documents[file])
	}
}
