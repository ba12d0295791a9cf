package lsp

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
)

// checkLimit is the timeout of one check. It equals the default timeout of the command line.
const checkLimit = 5 * time.Minute

// project is a folder that is checked as a unit, by its own goroutine (see checkLoop). server.mutex guards its fields.
// markEdited and markStale do nothing on a nil project.
type project struct {
	dir string
	// cancel stops the project's goroutine.
	cancel context.CancelFunc
	// edited holds the documents that were edited since the last check began. stale means that something else may have
	// changed since then: a file was opened, closed or changed on disk.
	edited map[string]bool
	stale  bool
	wake   chan struct{}
	// upToDate is non-nil while a check is pending. It is closed, and set to nil, once last reflects all changes.
	upToDate chan struct{}
	last     *checkResult

	// isSavedCodeChecked is false until checkSavedLoop has been woken for the files that are on disk now. saved is that loop's last
	// report, or nil.
	isSavedCodeChecked bool
	wakeSaved          chan struct{}
	saved              *report.Report
}

// checkResult is the result of one check, with the versions of the open documents that were checked. It is not modified
// once it is stored in project.last.
type checkResult struct {
	*run.Snapshot
	failure   error
	documents map[string]*document
	// saved is the last report about the code on disk, or nil.
	saved *report.Report
}

func (p *project) markEdited(file string) {
	if p != nil {
		p.edited[file] = true
		p.scheduleCheck()
	}
}

func (p *project) markStale() {
	if p != nil {
		p.stale = true
		p.scheduleCheck()
	}
}

func (p *project) scheduleCheck() {
	if p.upToDate == nil {
		p.upToDate = make(chan struct{})
	}
	signal(p.wake)
}

// signal wakes the goroutine that reads a channel with a buffer of one, unless that has been done already.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// wakeWaiters unblocks the requests that wait in awaitCheck.
func (p *project) wakeWaiters() {
	if p.upToDate != nil {
		close(p.upToDate)
		p.upToDate = nil
	}
}

// stop ends the project's goroutine, and unblocks the requests that wait for its check.
func (p *project) stop() {
	p.cancel()
	p.wakeWaiters()
}

// findOrStartProject returns the project for a folder, and starts it if it is new. The caller must hold s.mutex.
func (s *server) findOrStartProject(dir string) *project {
	if s.projects[dir] == nil {
		lifetime, cancel := context.WithCancel(s.lifetime)
		s.projects[dir] = &project{
			dir: dir, cancel: cancel, edited: map[string]bool{}, last: &checkResult{Snapshot: emptySnapshot()},
			wake: make(chan struct{}, 1), wakeSaved: make(chan struct{}, 1),
		}
		go s.checkSavedLoop(lifetime, s.projects[dir])
		go s.checkLoop(lifetime, s.projects[dir])
	}
	return s.projects[dir]
}

func emptySnapshot() *run.Snapshot { return &run.Snapshot{Report: &report.Report{}} }

// checkLoop checks a project whenever it changes, one check at a time, until lifetime is cancelled. If the user edits
// during a check, the check runs to its end, because it fills the caches for the next one, but its result is not published.
func (s *server) checkLoop(lifetime context.Context, p *project) {
	defer s.publisher.remove(s.lifetime, p)
	session, lastShown := run.NewSession(p.dir), ""
	shownNotes := map[string]bool{}
	var checked, refreshed bool
	var shownSaved *report.Report
	for {
		select {
		case <-lifetime.Done():
			return
		case <-p.wake:
		}
		next, edited, stale := s.takeChanges(p)
		if stale {
			session.Refresh()
		}
		affectsResult := func(file string) bool {
			return next.documents[file] != nil && session.DependsOn(file, next.documents[file].text)
		}
		if stale || next.failure != nil || slices.ContainsFunc(edited, affectsResult) {
			next.Snapshot, next.failure = checkWithTimeout(lifetime, session, next.documents)
			checked, refreshed = true, refreshed || stale
		}
		// The findings about saved code follow the edits of any file, even one that the check does not read.
		if lifetime.Err() == nil && s.recordResult(p, next) && (checked || next.saved != nil || shownSaved != nil) {
			shownSaved = next.saved
			lastShown = s.showFailure(next.failure, lastShown, refreshed)
			s.showNewNotes(next.Report, shownNotes)
			s.publisher.update(s.lifetime, p, s.diagnosticsOf(next))
			checked, refreshed = false, false
		}
	}
}

// takeChanges returns p's pending changes and clears them. next is a copy of the last result, with the current documents.
func (s *server) takeChanges(p *project) (next *checkResult, edited []string, stale bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	next, edited, stale = new(*p.last), slices.Collect(maps.Keys(p.edited)), p.stale
	next.documents, next.saved = maps.Clone(s.documents), p.saved
	maps.DeleteFunc(next.documents, func(_ string, d *document) bool { return d.project != p })
	p.edited, p.stale = map[string]bool{}, false
	return next, edited, stale
}

// recordResult stores o as p's last result. It reports whether o is up to date, that is, nothing changed during the check.
func (s *server) recordResult(p *project, o *checkResult) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	p.last = o
	if p.stale || len(p.edited) > 0 {
		return false
	}
	// Most Go projects have no API, and should not pay for a type check of all their code.
	if !p.isSavedCodeChecked && o.APIs != nil {
		p.isSavedCodeChecked = true
		signal(p.wakeSaved)
	}
	p.wakeWaiters()
	return true
}

// checkWithTimeout runs one check with a timeout. The snapshot is never nil, even if there is an error.
func checkWithTimeout(ctx context.Context, session *run.Session, documents map[string]*document) (*run.Snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, checkLimit, errors.New("the check timed out; name fewer packages in .crdlint.yaml"))
	defer cancel()
	buffers := load.Overlay{}
	for file, d := range documents {
		buffers[file] = d.text
	}
	var snapshot *run.Snapshot
	err := task.CatchPanic(func() (err error) {
		snapshot, err = session.Check(ctx, buffers)
		return err
	})
	if err == nil {
		return snapshot, nil
	}
	snapshot = emptySnapshot()
	if fileErr, inFile := errors.AsType[*load.FileError](err); inFile {
		snapshot.Broken = append(snapshot.Broken, fileErr)
	}
	return snapshot, err
}

// source returns the content that a file had during the check.
func (o *checkResult) source(file string) []byte {
	if d := o.documents[file]; d != nil {
		return d.text
	}
	for _, api := range o.APIs {
		if source := api.Program.Source(file); source != nil {
			return source
		}
	}
	source, _ := os.ReadFile(file) // if the file cannot be read, its findings are shown at its start
	return source
}

// stripBOMUnlessOpen returns source as the editor will hold it: an editor drops the byte order mark when it opens a file. The text
// of an open document came from the editor, and is returned unchanged.
func (o *checkResult) stripBOMUnlessOpen(file string, source []byte) []byte {
	if o.documents[file] != nil {
		return source
	}
	return bytes.TrimPrefix(source, []byte(report.BOM))
}
