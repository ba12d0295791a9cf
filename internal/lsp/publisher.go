package lsp

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.lsp.dev/protocol"
)

// diagnosticsByFile maps an absolute file name to the notification that lists the file's diagnostics.
type diagnosticsByFile map[string]*protocol.PublishDiagnosticsParams

// publisher merges the diagnostics of all projects and sends them to the editor. The editor keeps only one list for each
// file, but several projects can report on the same file, because projects may be nested or share a package.
type publisher struct {
	client protocol.Client

	mutex     sync.Mutex
	byProject map[*project]diagnosticsByFile
	shown     diagnosticsByFile
}

// update replaces the diagnostics of project p, and publishes the changes.
func (pub *publisher) update(ctx context.Context, p *project, diagnostics diagnosticsByFile) {
	pub.mutex.Lock()
	defer pub.mutex.Unlock()
	pub.byProject[p] = diagnostics
	pub.publish(ctx)
}

// remove drops the diagnostics of project p. The editor then shows what the remaining projects report for p's files.
func (pub *publisher) remove(ctx context.Context, p *project) {
	pub.mutex.Lock()
	defer pub.mutex.Unlock()
	delete(pub.byProject, p)
	pub.publish(ctx)
}

// publish sends the diagnostics of each file for which they have changed since the last call. It ignores a failed write,
// because that ends the connection anyway. The caller must hold pub.mutex.
func (pub *publisher) publish(ctx context.Context) {
	next := pub.merge()
	for file, shown := range pub.shown {
		if next[file] == nil && len(shown.Diagnostics) > 0 {
			next[file] = &protocol.PublishDiagnosticsParams{URI: shown.URI, Diagnostics: []protocol.Diagnostic{}}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(next)) {
		if !reflect.DeepEqual(next[file], pub.shown[file]) {
			_ = pub.client.PublishDiagnostics(ctx, next[file])
		}
	}
	pub.shown = next
}

// merge picks one project's diagnostics for each file. A file inside a project's folder gets only the diagnostics of the
// innermost such project, even if that project reports nothing. A file outside all projects may get those of any project.
func (pub *publisher) merge() diagnosticsByFile {
	projects := slices.SortedFunc(maps.Keys(pub.byProject), func(p, q *project) int { return strings.Compare(p.dir, q.dir) })
	merged := diagnosticsByFile{}
	for _, p := range projects {
		for file, params := range pub.byProject[p] {
			if owner := innermostProject(file, projects); owner == nil || owner == p {
				merged[file] = params
			}
		}
	}
	return merged
}

// innermostProject returns the innermost project whose folder contains file, or nil. The projects must be sorted by folder, which
// puts an outer project before the projects inside it.
func innermostProject(file string, sorted []*project) *project {
	for _, p := range slices.Backward(sorted) {
		if isWithin(p.dir, file) {
			return p
		}
	}
	return nil
}
