package lsp

import (
	"context"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
)

// projectDirOf returns the folder in which a user would run crdlint to check the files in dir. That is the folder of the
// nearest settings file. Without one, it is the repository's root or the editor's workspace folder, whichever is deeper.
func (s *server) projectDirOf(dir string) string {
	projectDir := report.PathsFrom(dir).Root
	if settings, _ := config.Find(dir, projectDir); settings != "" { // the project's check will report any error
		return filepath.Dir(settings)
	}
	for _, folder := range s.folders {
		if isWithin(projectDir, folder) && isWithin(folder, dir) {
			projectDir = folder
		}
	}
	return projectDir
}

func isWithin(dir, file string) bool {
	below, err := filepath.Rel(dir, file)
	return err == nil && filepath.IsLocal(below)
}

// reassignProjects moves each open document to the project that it belongs to, which changes when a settings file is
// created or deleted. It stops a project that has no open document and whose folder is no longer a project's root. The
// caller must hold s.mutex.
func (s *server) reassignProjects() {
	hasDocuments := map[string]bool{}
	for file, d := range s.documents {
		if d.project == nil {
			continue
		}
		projectDir := s.projectDirOf(filepath.Dir(file))
		hasDocuments[projectDir] = true
		if projectDir != d.project.dir {
			moved := *d
			moved.project = s.findOrStartProject(projectDir)
			s.documents[file] = &moved
			d.project.markStale()
			moved.project.markStale()
		}
	}
	for dir, p := range s.projects {
		if !hasDocuments[dir] && s.projectDirOf(dir) != dir {
			delete(s.projects, dir)
			p.stop()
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

// changedOnDisk schedules a check of each project that contains one of the changed files. It does not filter by file type,
// because many files affect a check: the settings, go.mod, a shipped CRD.
func (s *server) changedOnDisk(events ...protocol.FileEvent) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reassignProjects()
	for dir, p := range s.projects {
		if slices.ContainsFunc(events, func(event protocol.FileEvent) bool { return isWithin(dir, fileOf(event.URI)) }) {
			p.isSavedCodeChecked = false
			p.markStale()
		}
	}
}
