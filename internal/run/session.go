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
	apis []*apiCaches
	last *Snapshot
}

// apiCaches is what a session remembers of one API.
type apiCaches struct {
	lister    load.Lister
	workspace *load.Workspace
	schemas   schema.Cache
	verdicts  apiserver.Verdicts
	celCache  *solver.CELCache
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
	return s.last == nil || slices.ContainsFunc(s.apis, func(api *apiCaches) bool { return api.lister.Reads(file, source) })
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
	p, err := ReadPlan(s.paths, "")
	if err == nil && p.Baseline != "" {
		p.Policy.Baseline, err = policy.ReadBaseline(p.Baseline)
	}
	if err != nil {
		return nil, err
	}
	p.Overlay = buffers
	snapshot := &Snapshot{}
	var results []result
	for i, c := range p.compilers() {
		if i == len(s.apis) {
			s.apis = append(s.apis, &apiCaches{celCache: solver.NewCELCache()})
		}
		one, err := s.apis[i].check(ctx, c)
		if errors.Is(err, load.ErrNoAPI) || errors.Is(err, errNoKind) {
			continue // most Go projects have no API, and one that is being started has no kind yet
		} else if err != nil {
			return nil, err
		}
		r, err := one.withShipped(ctx)
		if err != nil {
			return nil, err
		}
		results, snapshot.APIs = append(results, r), append(snapshot.APIs, CheckedAPI{one.Result, c.Generator.Release, p.KubeVersion})
	}
	outcome, err := finish(p, results...)
	if err != nil {
		return nil, err
	}
	snapshot.Report = outcome.Report
	return snapshot, nil
}

func (k *apiCaches) check(ctx context.Context, c compiler) (_ *checked, err error) {
	if c.Workspace, err = k.lister.Open(ctx, c.Packages, c.Overlay); err != nil {
		return nil, err
	}
	if c.Workspace != k.workspace {
		k.workspace, k.schemas = c.Workspace, schema.Cache{}
	}
	k.verdicts.NextRound()
	k.celCache.NextRound()
	c.CRDOptions.Cache, c.verdicts, c.celCache = &k.schemas, &k.verdicts, k.celCache
	return c.check(ctx, prefetch{verdicts: true}, c.loadShipped(ctx))
}
