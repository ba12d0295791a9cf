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

// choose gives each file to the deepest project around it, even if that finds nothing there.
func (b *board) choose() sheets {
	// A folder sorts before those inside it.
	projects := slices.SortedFunc(maps.Keys(b.offers), func(p, q *project) int { return strings.Compare(p.dir, q.dir) })
	chosen := sheets{}
	for _, p := range projects {
		maps.Copy(chosen, b.offers[p])
	}
	for _, p := range projects {
		maps.DeleteFunc(chosen, func(file string, _ *protocol.PublishDiagnosticsParams) bool { return isWithin(p.dir, file) })
		for file, sheet := range b.offers[p] {
			if isWithin(p.dir, file) {
				chosen[file] = sheet
			}
		}
	}
	return chosen
}
