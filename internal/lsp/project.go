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

// checkLimit is the command's default timeout.
const checkLimit = 5 * time.Minute

// project is a folder that is checked as a whole. The server's mutex guards it. Its nil pointer ignores changes.
type project struct {
	dir string
	// end stops its checks.
	end context.CancelFunc
	// edited and stale say what has changed since the last check began.
	edited map[string]bool
	stale  bool
	wake   chan struct{}
	// settled is closed when last has caught up with the changes, and is nil from then on.
	settled chan struct{}
	last    *outcome
}

// outcome is a check, and the documents that it saw. Nothing changes it.
type outcome struct {
	*run.Snapshot
	failure   error
	documents map[string]*document
}

func (p *project) edit(file string) {
	if p != nil {
		p.edited[file] = true
		p.unsettle()
	}
}

func (p *project) refresh() {
	if p != nil {
		p.stale = true
		p.unsettle()
	}
}

func (p *project) unsettle() {
	if p.settled == nil {
		p.settled = make(chan struct{})
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// release wakes the requests that wait for a check.
func (p *project) release() {
	if p.settled != nil {
		close(p.settled)
		p.settled = nil
	}
}

// retire ends a project that has no document left.
func (p *project) retire() {
	p.end()
	p.release()
}

// projectIn needs the lock.
func (s *server) projectIn(dir string) *project {
	if s.projects[dir] == nil {
		life, end := context.WithCancel(s.life)
		s.projects[dir] = &project{dir: dir, end: end, edited: map[string]bool{}, wake: make(chan struct{}, 1), last: &outcome{Snapshot: emptySnapshot()}}
		go s.keepChecking(life, s.projects[dir])
	}
	return s.projects[dir]
}

func emptySnapshot() *run.Snapshot { return &run.Snapshot{Report: &report.Report{}} }

// keepChecking runs one check at a time, on the newest text. It lets a superseded check finish, since the next reuses
// its work, but never publishes it.
func (s *server) keepChecking(life context.Context, p *project) {
	defer s.board.withdraw(s.life, p)
	session, told := run.NewSession(p.dir), ""
	var checked, refreshed bool
	for {
		select {
		case <-life.Done():
			return
		case <-p.wake:
		}
		next, edited, stale := s.takeChanges(p)
		if stale {
			session.Refresh()
		}
		if stale || next.failure != nil || slices.ContainsFunc(edited, func(file string) bool {
			return next.documents[file] != nil && session.Reads(file, next.documents[file].text)
		}) {
			next.Snapshot, next.failure = check(life, session, next.documents)
			checked, refreshed = true, refreshed || stale
		}
		if life.Err() == nil && s.settle(p, next) && checked {
			told = s.tell(next.failure, told, refreshed)
			s.board.post(s.life, p, s.sheetsOf(next))
			checked, refreshed = false, false
		}
	}
}

// takeChanges returns the last outcome with the documents as they are now, and what has changed.
func (s *server) takeChanges(p *project) (next *outcome, edited []string, stale bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	next, edited, stale = new(*p.last), slices.Collect(maps.Keys(p.edited)), p.stale
	next.documents = maps.Clone(s.documents)
	maps.DeleteFunc(next.documents, func(_ string, d *document) bool { return d.project != p })
	p.edited, p.stale = map[string]bool{}, false
	return next, edited, stale
}

// settle records an outcome, and reports whether it is still current.
func (s *server) settle(p *project, o *outcome) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	p.last = o
	if p.stale || len(p.edited) > 0 {
		return false
	}
	p.release()
	return true
}

// check returns a snapshot even if it fails.
func check(ctx context.Context, session *run.Session, documents map[string]*document) (*run.Snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, checkLimit, errors.New("the check timed out; name fewer packages in .crdlint.yaml"))
	defer cancel()
	buffers := load.Overlay{}
	for file, d := range documents {
		buffers[file] = d.text
	}
	var snapshot *run.Snapshot
	err := task.Guard(func() (err error) {
		snapshot, err = session.Check(ctx, buffers)
		return err
	})
	if err == nil {
		return snapshot, nil
	}
	snapshot = emptySnapshot()
	if fault, inFile := errors.AsType[*load.FileError](err); inFile {
		snapshot.Broken = append(snapshot.Broken, fault)
	}
	return snapshot, err
}

// source returns a file as the check read it.
func (o *outcome) source(file string) []byte {
	if d := o.documents[file]; d != nil {
		return d.text
	}
	for _, api := range o.APIs {
		if source := api.Program.Source(file); source != nil {
			return source
		}
	}
	source, _ := os.ReadFile(file) // without it, a finding stands at the file's start
	return source
}

// asShown drops the byte order mark of a file that is not open, as the editor will.
func (o *outcome) asShown(file string, source []byte) []byte {
	if o.documents[file] != nil {
		return source
	}
	return bytes.TrimPrefix(source, []byte(report.BOM))
}
