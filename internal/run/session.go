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
	"github.com/crdlint/crdlint/internal/schema/controllergen"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// The language server checks a project after every edit, and a check from scratch is too slow for that. A Session runs the
// same pipeline as the command line, but keeps four caches for each API. They only save time: a check must report the
// same findings with them as without them.
//
// load.WorkspaceCache
//   - Skips: running go list. It returns the previous load.Workspace, whose dependencies are already parsed.
//   - Knows that it may: it hashes what go list reads, and the hash is unchanged. The hash covers the patterns and build
//     tags; go.mod, go.sum, go.work and vendor/modules.txt; and the name, package clause, imports and build constraints of
//     each Go file in the user's own packages. A failure of go list is cached under its hash too.
//   - Forgets: the workspace, when the hash changes and go list succeeds. Refresh drops the cached failure and the results
//     of searching the disk, such as which folders hold an API.
//
// schema.Cache
//   - Skips: generating the schema of a struct with controller-tools.
//   - Knows that it may: the key is a hash of the struct's source, comments and markers, and of the hashes of the types that
//     it contains. A struct is not cached if it is recursive, or contains a placeholder type, a guessed JSON name or a
//     marker that failed to apply.
//   - Forgets: after each compilation, the structs that the compilation did not use. It forgets everything when the generator
//     options change, and when the Lister returns a new workspace, because the hash identifies a dependency's type by its
//     position in the workspace's file set.
//
// apiserver.VerdictCache
//   - Skips: the API server's validation of a CRD, or of the unchanged parts of its schemas.
//   - Knows that it may: a CRD that is deeply equal to the one in the previous check gets the same verdict. A changed CRD is
//     compared with the last CRD of that name whose schemas the server accepted. If they differ only in their schemas, the
//     server is not shown the properties that cannot affect its verdict: those that are unchanged apart from descriptions,
//     are optional, contain no CEL rule, and are not named by a rule, list key or selectable field above them.
//   - Forgets: at the start of each check (NextRound), the CRDs that the previous check did not validate.
//
// solver.CELCache
//   - Skips: parsing CEL rules, and compiling them to validate example objects.
//   - Knows that it may: a parsed rule is keyed by its text. Compiled rules are keyed by the rules and schema that were
//     compiled, and by whether that schema is the root of a resource. An edit changes the key, so no entry is ever stale.
//   - Forgets: at the start of each check (NextRound), the entries that the previous check did not use.
//
// A pinned controller-gen is too slow for every edit. It runs only while the files of the API are as they are on disk, as after
// an open or a save.
//
// When a check is cancelled or times out, the Session drops all four caches of every API.

// Session checks a project repeatedly while it is being edited, as if crdlint were run in the project's folder. Each check
// reads the settings and the files again, and uses the caches above for what has not changed. A Session is not safe for
// concurrent use.
type Session struct {
	// CacheDir is where the session looks for a pinned controller-gen. See controllergen.Installer.
	CacheDir string

	paths report.Paths
	// apis holds the caches of each API, in the order in which the settings list the APIs.
	apis []*apiCaches
	// last is the result of the last check that succeeded, or nil.
	last *Snapshot
}

// apiCaches holds the caches of one API. The overview at the top of this file describes them.
type apiCaches struct {
	lister    load.WorkspaceCache
	workspace *load.Workspace
	schemas   schema.Cache
	verdicts  apiserver.VerdictCache
	celCache  *solver.CELCache
	// builtInOnly holds the errors that the pinned release did not have at the last save. They stay hidden during typing, when
	// only the built-in release runs.
	builtInOnly map[findingKey]bool
}

// findingKey identifies a finding while the lines of its file move.
type findingKey struct{ rule, declaration string }

// Snapshot is the result of one check. It is not modified after Check returns it.
type Snapshot struct {
	*report.Report
	APIs []CheckedAPI
	// Broken holds the first error of each file that does not load, such as a syntax error. The check used the last version
	// of such a file that did load, and reports no findings in the file.
	Broken []*load.FileError
}

// CheckedAPI is one API of a snapshot.
type CheckedAPI struct {
	*schema.Result
	// ControllerGen is the release that the project pins, or "".
	ControllerGen string
	KubeVersion   apiserver.Release
}

// NewSession prepares repeated, cached checks of the project in dir. Nothing is loaded until the first Check.
func NewSession(dir string) *Session {
	return &Session{paths: report.PathsFrom(dir), CacheDir: controllergen.NewInstaller().CacheDir}
}

// Refresh tells the session that files may have changed on disk. The next check searches again for packages, and retries a
// go list that failed.
func (s *Session) Refresh() {
	for _, api := range s.apis {
		api.lister.Invalidate()
	}
}

// DependsOn reports whether the result of the last check may change if the file gets the new content given in source.
func (s *Session) DependsOn(file string, source []byte) bool {
	return s.last == nil || slices.ContainsFunc(s.apis, func(api *apiCaches) bool { return api.lister.DependsOn(file, source) })
}

// Check checks the project, reading the editor's buffers instead of the files on disk. If a file does not load, as is
// common during typing, Check tries again with the last version of the file that did, and lists the file in
// Snapshot.Broken.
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
			s.apis = nil // goroutines of the cancelled check may still be using the caches
		}
		fileErr, inFile := errors.AsType[*load.FileError](err)
		if !inFile || s.last == nil {
			return nil, err
		}
		file := fileErr.At.Filename
		_, isBuffer := buffers[file]
		listingFailsOnDisk := fileErr.FromGoList && !isBuffer
		alreadyReplaced := slices.ContainsFunc(broken, func(e *load.FileError) bool { return e.At.Filename == file })
		if listingFailsOnDisk || alreadyReplaced {
			return nil, err
		}
		broken, buffers[file] = append(broken, fileErr), s.lastSource(file)
	}
}

// lastSource returns the content that a file had in the last successful check. For a file that is new since then, it
// returns content with a build constraint that excludes the file from its package.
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

func readEditorPlan(paths report.Paths) (*Plan, error) {
	p, err := ReadPlan(paths, "")
	if err == nil && p.Baseline != "" {
		p.Policy.Baseline, err = policy.ReadBaseline(p.Baseline)
	}
	return p, err
}

// CheckSavedCode is Controllers for an editor, on the files of the project in dir as they are on disk. It takes too long to follow
// typing, so it has no caches and is no part of a Session.
func CheckSavedCode(ctx context.Context, dir string) (*report.Report, error) {
	p, err := readEditorPlan(report.PathsFrom(dir))
	if err != nil {
		return nil, err
	}
	outcome, err := Controllers(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	return outcome.Report, nil
}

func (s *Session) check(ctx context.Context, buffers load.Overlay) (*Snapshot, error) {
	p, err := readEditorPlan(s.paths)
	if err != nil {
		return nil, err
	}
	p.Overlay, p.Installer.CacheDir = buffers, s.CacheDir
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
		r, err := one.resultWithShippedFindings(ctx)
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
	isTyping := c.Workspace.HasUnsavedEdits(c.Overlay)
	if isTyping {
		c.Plan = c.withPinUse(useBuiltIn)
	}
	one, err := c.check(ctx, prefetch{verdicts: true})
	if err != nil {
		return nil, err
	}
	if isTyping {
		one.result.found = one.result.found.WithDismissed(func(f report.Finding) bool { return k.builtInOnly[findingKey{f.Rule, f.Declaration}] })
		return one, nil
	}
	k.builtInOnly = map[findingKey]bool{}
	if one.builtInOnly == nil {
		return one, nil
	}
	unreported, err := one.explainFaults(ctx, one.builtInOnly)
	for _, f := range unreported.Findings {
		k.builtInOnly[findingKey{f.Rule, f.Declaration}] = true
	}
	return one, err
}
