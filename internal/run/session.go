package run

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Session checks a project again and again while it is edited, as crdlint would in its folder. It reads the settings and
// the files anew each time, and repeats only the work on what has changed. It is not safe for concurrent use.
type Session struct {
	paths report.Paths
	// apis holds what is kept of each API, in the order of the settings.
	apis []*kept
	last *Snapshot
}

// kept is what a session remembers of one API.
type kept struct {
	lister    load.Lister
	workspace *load.Workspace
	schemas   schema.Cache
	verdicts  apiserver.Verdicts
	workshop  *solver.CELCache
}

// Snapshot is the outcome of one check. Nothing changes it.
type Snapshot struct {
	*report.Report
	APIs []CheckedAPI
	// Broken holds the first fault of each file that does not load. The findings elsewhere are those of the state in
	// which the file last did, and it has none of its own.
	Broken []*load.FileError
}

// CheckedAPI is one API of a snapshot.
type CheckedAPI struct {
	*schema.Result
	// ControllerGen is the release that the project pins, or "".
	ControllerGen string
	KubeVersion   apiserver.Release
}

// NewSession reads nothing yet.
func NewSession(dir string) *Session { return &Session{paths: report.PathsFrom(dir)} }

// Refresh makes the next check look for what else may have changed on disk, such as a new package.
func (s *Session) Refresh() {
	for _, api := range s.apis {
		api.lister.Refresh()
	}
}

// Reads reports whether an edit of a file may change the outcome of the last check.
func (s *Session) Reads(file string, source []byte) bool {
	return s.last == nil || slices.ContainsFunc(s.apis, func(api *kept) bool { return api.lister.Reads(file, source) })
}

// Check checks the project with some buffers in place of their files.
func (s *Session) Check(ctx context.Context, buffers load.Overlay) (*Snapshot, error) {
	buffers = maps.Collect(maps.All(buffers))
	var broken []*load.FileError
	for {
		snapshot, err := s.check(ctx, buffers)
		if err == nil {
			snapshot.Broken, s.last = broken, snapshot
			snapshot.Findings = slices.DeleteFunc(snapshot.Findings, func(f report.Finding) bool { return snapshot.IsBroken(f.File) })
			return snapshot, nil
		}
		if ctx.Err() != nil {
			s.apis = nil // the work that was abandoned may still be using them
		}
		fault, inFile := errors.AsType[*load.FileError](err)
		if !inFile || s.last == nil {
			return nil, err
		}
		file := fault.At.Filename
		if _, isBuffer := buffers[file]; !isBuffer && fault.Listing || slices.ContainsFunc(broken, func(e *load.FileError) bool { return e.At.Filename == file }) {
			return nil, err
		}
		broken, buffers[file] = append(broken, fault), s.lastSource(file)
	}
}

// lastSource returns a file as it last loaded, or for a new one, a file that is left out of its package.
func (s *Session) lastSource(file string) []byte {
	for _, api := range s.last.APIs {
		if source := api.Program.Source(file); source != nil {
			return source
		}
	}
	return []byte("//go:build ignore\n\npackage ignored\n")
}

// IsBroken reports whether a file did not load.
func (s *Snapshot) IsBroken(file string) bool {
	return slices.ContainsFunc(s.Broken, func(e *load.FileError) bool { return e.At.Filename == file })
}

func (s *Session) check(ctx context.Context, buffers load.Overlay) (*Snapshot, error) {
	j, err := NewJob(s.paths, "")
	if err == nil && j.Baseline != "" {
		j.Policy.Baseline, err = policy.ReadBaseline(j.Baseline)
	}
	if err != nil {
		return nil, err
	}
	j.Overlay = buffers
	snapshot := &Snapshot{Report: &report.Report{Source: readSource}}
	var all []*judged
	for i, one := range j.each() {
		if i == len(s.apis) {
			s.apis = append(s.apis, &kept{workshop: solver.NewCELCache()})
		}
		// Most Go projects have no API, and one that is being started has no kind yet.
		switch d, err := s.apis[i].judge(ctx, one); {
		case errors.Is(err, load.ErrNoAPI), errors.Is(err, errNoKind):
		case err != nil:
			return nil, err
		default:
			all, snapshot.APIs = append(all, d), append(snapshot.APIs, CheckedAPI{d.Result, one.Generator.Release, one.KubeVersion})
		}
	}
	if all != nil {
		snapshot.Report, err = reportOn(all, func(d *judged) (*report.Report, error) { return d.reportWithShipped(ctx) })
	}
	return snapshot, err
}

func (k *kept) judge(ctx context.Context, j Job) (_ *judged, err error) {
	if j.Workspace, err = k.lister.Open(ctx, j.Packages, j.Overlay); err != nil {
		return nil, err
	}
	if j.Workspace != k.workspace {
		k.workspace, k.schemas = j.Workspace, schema.Cache{}
	}
	k.verdicts.NextRound()
	k.workshop.NextRound()
	j.CRDOptions.Cache, j.verdicts, j.workshop = &k.schemas, &k.verdicts, k.workshop
	return j.judge(ctx, needs{verdicts: true}, j.readShipped(ctx))
}
