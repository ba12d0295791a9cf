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

// sheets holds diagnostics by file.
type sheets map[string]*protocol.PublishDiagnosticsParams

// board is what the editor shows. Projects may nest or share a package, while the editor keeps one list for each file.
type board struct {
	client protocol.Client

	mutex  sync.Mutex
	offers map[*project]sheets
	shown  sheets
}

// post replaces what a project has to say.
func (b *board) post(ctx context.Context, p *project, offer sheets) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.offers[p] = offer
	b.publish(ctx)
}

// withdraw hands a project's files to the others.
func (b *board) withdraw(ctx context.Context, p *project) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	delete(b.offers, p)
	b.publish(ctx)
}

// publish sends what differs from the last time. A failed write is dropped: it ends the connection anyway.
func (b *board) publish(ctx context.Context) {
	next := b.choose()
	for file, shown := range b.shown {
		if next[file] == nil && len(shown.Diagnostics) > 0 {
			next[file] = &protocol.PublishDiagnosticsParams{URI: shown.URI, Diagnostics: []protocol.Diagnostic{}}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(next)) {
		if !reflect.DeepEqual(next[file], b.shown[file]) {
			_ = b.client.PublishDiagnostics(ctx, next[file])
		}
	}
	b.shown = next
}

// choose gives each file to its owner, even if that finds nothing there. Any project may speak of a file without one.
func (b *board) choose() sheets {
	projects := slices.SortedFunc(maps.Keys(b.offers), func(p, q *project) int { return strings.Compare(p.dir, q.dir) })
	chosen := sheets{}
	for _, p := range projects {
		for file, sheet := range b.offers[p] {
			if owner := ownerOf(file, projects); owner == nil || owner == p {
				chosen[file] = sheet
			}
		}
	}
	return chosen
}

// ownerOf returns the deepest project around a file, or nil. A folder sorts before those inside it.
func ownerOf(file string, sorted []*project) *project {
	for _, p := range slices.Backward(sorted) {
		if isWithin(p.dir, file) {
			return p
		}
	}
	return nil
}
