package lsp

import (
	"context"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
)

// homeOf returns the folder in which a user would run crdlint to check the files of dir: that of their settings, else
// the top of the repository or the editor's folder, whichever is deeper.
func (s *server) homeOf(dir string) string {
	home := report.PathsFrom(dir).Root
	if settings, _ := config.Find(dir, home); settings != "" { // the check reports an error
		return filepath.Dir(settings)
	}
	for _, folder := range s.folders {
		if isWithin(home, folder) && isWithin(folder, dir) {
			home = folder
		}
	}
	return home
}

func isWithin(dir, file string) bool {
	below, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(below)
}

// rehome follows settings that have come or gone. It needs the lock.
func (s *server) rehome() {
	inhabited := map[string]bool{}
	for file, d := range s.documents {
		if d.project == nil {
			continue
		}
		home := s.homeOf(filepath.Dir(file))
		inhabited[home] = true
		if home != d.project.dir {
			moved := *d
			moved.project = s.projectIn(home)
			s.documents[file] = &moved
			d.project.refresh()
			moved.project.refresh()
		}
	}
	for dir, p := range s.projects {
		if !inhabited[dir] && s.homeOf(dir) != dir {
			delete(s.projects, dir)
			p.retire()
		}
	}
}

func (s *server) DidSave(_ context.Context, params *protocol.DidSaveTextDocumentParams) error {
	s.changedOnDisk(protocol.FileEvent{URI: params.TextDocument.URI})
	return nil
}

func (s *server) DidChangeWatchedFiles(_ context.Context, params *protocol.DidChangeWatchedFilesParams) error {
	s.changedOnDisk(params.Changes...)
	return nil
}

// changedOnDisk checks again around some files. Any file may matter: the settings, go.mod, a shipped CRD.
func (s *server) changedOnDisk(events ...protocol.FileEvent) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.rehome()
	for dir, p := range s.projects {
		if slices.ContainsFunc(events, func(event protocol.FileEvent) bool { return isWithin(dir, fileOf(event.URI)) }) {
			p.refresh()
		}
	}
}
