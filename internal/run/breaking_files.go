package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/counterexample"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Old is what breaking compares with: a git ref, or else CRD files.
type Old struct {
	Ref   string
	Paths []string
	Stdin io.Reader
}

// crdFile is a CRD, and where it was read.
type crdFile struct {
	*objects.Definition
	from *objects.Copy
	// place tells apart the CRDs of one name. It is the number of the named path, and the way from there.
	place string
}

func (f crdFile) hasNameOf(other crdFile) bool { return f.CRD.Name == other.CRD.Name }

func (f crdFile) isBeside(other crdFile) bool {
	return filepath.Dir(f.place) == filepath.Dir(other.place)
}

// side is the CRDs of one side of a comparison.
type side []crdFile

func (s side) crds() (all []*apiserver.CRD) {
	for _, file := range s {
		all = append(all, file.CRD)
	}
	return all
}

func (s side) namesakes(file crdFile) side {
	return slices.DeleteFunc(slices.Clone(s), func(other crdFile) bool { return !file.hasNameOf(other) })
}

// BreakingFiles reports how the CRDs in some files break the users of older ones. It needs no Go. Each set of paths is
// compared on its own.
func (j Job) BreakingFiles(ctx context.Context, sets [][]string, old Old) (*report.Report, error) {
	j.Stage("reading CRDs")
	if old.Ref == "" {
		released, err := j.readSide(ctx, j.Paths, old.Paths, old.Stdin)
		if err != nil {
			return nil, err
		}
		return reportOn(sets, func(paths []string) (*report.Report, error) { return j.filesSinceCRDs(ctx, paths, released) })
	}
	if slices.Contains(slices.Concat(sets...), objects.Stdin) {
		return nil, errors.New("a commit has no standard input to compare with; name files, or pass the old CRDs through --against-crds")
	}
	commit, err := gitref.Resolve(ctx, j.Paths.Dir, old.Ref)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, path := range slices.Concat(sets...) {
		named[safefile.RealPath(safefile.Resolve(j.Paths.Dir, path))] = true
	}
	isManifestOrNamed := func(name string) bool { return gitref.IsManifest(name) || named[filepath.Join(commit.Top, name)] }
	compare := func(export string) (*report.Report, error) {
		return reportOn(sets, func(paths []string) (*report.Report, error) { return j.filesSince(ctx, paths, commit, export, old.Ref) })
	}
	r, err := inExport(ctx, commit, isManifestOrNamed, compare)
	// A kustomization's generator may read a file of any type. That is rare, and to export every file is slow.
	if failure, ok := errors.AsType[*oldSideError](err); ok && failure.lacksFile() {
		r, err = inExport(ctx, commit, gitref.IsAny, compare)
	}
	return noteDivergence(r, commit, old.Ref), err
}

func (j Job) readSide(ctx context.Context, home report.Paths, paths []string, stdin io.Reader) (side, error) {
	return task.Result(ctx, func() (all side, _ error) {
		for i, path := range paths {
			if path == "" {
				continue
			}
			c, err := objects.LoadCopy(ctx, home, path, stdin, nil)
			if err != nil {
				return nil, err
			}
			for _, d := range c.Definitions {
				below, _ := filepath.Rel(safefile.Resolve(home.Dir, path), d.File()) // standard input has no such name
				all = append(all, crdFile{d, c, filepath.Join(fmt.Sprint(i), below)})
			}
		}
		return all, nil
	})
}

func (j Job) filesSinceCRDs(ctx context.Context, paths []string, released side) (*report.Report, error) {
	now, err := j.readSide(ctx, j.Paths, paths, bytes.NewReader(j.Piped))
	switch {
	case err != nil:
		return nil, err
	case now == nil:
		return nil, j.noCRDIn(paths)
	}
	ours, err := ownedBy([][]*apiserver.CRD{now.crds()}, released.crds())
	if err != nil {
		return nil, err
	}
	old := slices.DeleteFunc(slices.Clone(released), func(file crdFile) bool { return !slices.Contains(ours[0], file.CRD) })
	r, err := j.compareFiles(ctx, old, now, paths)
	if err == nil {
		noteOtherGroups(r, released.crds(), ours[0])
	}
	return r, err
}

func (j Job) noCRDIn(paths []string) error {
	return fmt.Errorf("found no CRD in %s; name the files, folders or kustomizations that hold them", j.Paths.Display(paths[0]))
}

func (j Job) filesSince(ctx context.Context, paths []string, commit *gitref.Commit, export, ref string) (*report.Report, error) {
	today, then := slices.Clone(paths), make([]string, len(paths))
	for i, path := range paths {
		absolute := safefile.Resolve(j.Paths.Dir, path)
		copied, err := inCopy(absolute, commit.Top, export)
		if err != nil {
			return nil, fmt.Errorf("%w, so %s does not have it; pass the old CRDs through --against-crds", err, ref)
		}
		if _, err := os.Stat(copied); err != nil {
			continue
		}
		then[i] = copied
		if _, err := os.Stat(absolute); errors.Is(err, fs.ErrNotExist) {
			today[i] = "" // it has been deleted
		}
	}
	now, err := j.readSide(ctx, j.Paths, today, nil)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, file := range now {
		files = append(files, file.from.Start.File, file.File())
	}
	if err := j.checkFetched(commit, files); err != nil {
		return nil, err
	}
	old, err := j.readSide(ctx, report.Paths{Dir: export, Root: export}, then, nil)
	switch {
	case err != nil:
		return nil, &oldSideError{ref: ref, export: export, cause: err}
	case old == nil && now == nil:
		return nil, j.noCRDIn(paths)
	}
	if old == nil {
		old = j.movedAway(ctx, now, commit.Top, export)
	}
	r, err := j.compareFiles(ctx, old, now, paths)
	if err == nil {
		r.Unchecked = j.checkExported(old, export, ref)
	}
	if err == nil && old == nil {
		r.Notes = append(r.Notes, fmt.Sprintf("%s has no CRD in %s, so all count as new; if they are not committed, use --against-crds", ref, j.Paths.Display(paths[0])))
	}
	return r, err
}

// oldSideError is why the CRDs of a commit cannot be read.
type oldSideError struct {
	ref, export string
	cause       error
}

func (e *oldSideError) Error() string {
	return fmt.Sprintf("at %s: %s", e.ref, withoutFolder(e.cause.Error(), e.export))
}

func (e *oldSideError) lacksFile() bool {
	failure, ok := errors.AsType[*objects.BuildError](e.cause)
	return ok && failure.Cause.IsMissing
}

// checkExported returns an error if an old CRD comes from a file outside the export, as through a symlink that leaves the
// repository. That file is as it is today, so a change to it cannot have been seen.
func (j Job) checkExported(old side, export, ref string) error {
	for _, file := range old {
		if outside := file.from.FilesOutside(export, file.Definition); len(outside) > 0 {
			return j.errOutsideCommit(file.CRD.Name, outside[0], ref)
		}
	}
	return nil
}

// movedAway returns the old forms of some CRDs, from the files of an export that the work tree no longer has.
func (j Job) movedAway(ctx context.Context, now side, top, export string) (old side) {
	for entry := range filetree.Walk(export, func(filetree.Entry) bool { return ctx.Err() != nil }) {
		name := entry.Path
		if _, err := os.Lstat(top + strings.TrimPrefix(name, export)); err == nil || entry.Type != filetree.File || entry.IsLink {
			continue
		}
		found, _ := j.readSide(ctx, report.Paths{Dir: export, Root: export}, []string{name}, nil) // a file that cannot be read is no such form
		for _, file := range found {
			if slices.ContainsFunc(now, file.hasNameOf) {
				file.place = name
				old = append(old, file)
			}
		}
	}
	return old
}

func (j Job) compareFiles(ctx context.Context, old, now side, paths []string) (*report.Report, error) {
	j.Stage("comparing CRDs")
	pairs, err := j.pairFiles(old, now)
	if err != nil {
		return nil, err
	}
	found, err := task.Result(ctx, func() ([]breaking.Change, error) { return breaking.Compare(ctx, pairs, breaking.YAML) })
	if err != nil {
		return nil, err
	}
	locator := changes.InFiles{Path: safefile.Resolve(j.Paths.Dir, paths[0]), Copies: slices.Compact(lists.Map(now, func(file crdFile) *objects.Copy { return file.from }))}
	outcome, err := runRules(ctx, j, changes.Rules(), changes.Input{Changes: found, Locator: locator, Examples: counterexample.NewFinder(j.KubeVersion)})
	if err != nil {
		return nil, err
	}
	r := &report.Report{Findings: outcome.Findings, Checked: changes.Rules().Names(), Summary: report.Summary{CRDs: len(now)}}
	r.Covers = func(s report.Subject) bool {
		return slices.ContainsFunc(old, func(file crdFile) bool { return strings.HasPrefix(s.Declaration+" ", file.CRD.Name+" ") })
	}
	r.Source = func(name string) []byte {
		for _, file := range now {
			if text := file.from.Source(name); text != nil {
				return text
			}
		}
		return nil
	}
	for _, file := range now {
		// A misspelled or repeated keyword, as from both branches of a template, is not what was compared.
		if len(file.Problems) > 0 {
			r.Notes = append(r.Notes, file.Problems[0].Describe(j.Paths)+"; that keyword was not compared as it is written")
		}
	}
	j.Policy.Apply(r, nil)
	return r, nil
}

// pairFiles is breaking.Match for sides that may have a name more than once, as in a folder with several channels.
func (j Job) pairFiles(old, now side) (pairs []breaking.Pair, err error) {
	var added []*apiserver.CRD
	for _, file := range now {
		namesakes := old.namesakes(file)
		if len(namesakes) == 0 {
			added = append(added, file.CRD)
			continue
		}
		meant, ok := counterpart(file, namesakes)
		if !ok {
			return nil, fmt.Errorf("the old CRDs have several forms of %s, and none in the place of %s; name one folder of CRDs at a time", file.CRD.Name, j.Paths.Display(file.File()))
		}
		pairs = append(pairs, breaking.Pair{Old: meant, New: file.CRD})
	}
	var gone []*apiserver.CRD
	for _, file := range old {
		// A namesake with a past of its own, in another folder, is not what this one has become.
		hasHeir := slices.ContainsFunc(now.namesakes(file), func(heir crdFile) bool {
			return heir.isBeside(file) || !slices.ContainsFunc(old.namesakes(file), heir.isBeside)
		})
		if !hasHeir && !slices.ContainsFunc(gone, func(other *apiserver.CRD) bool { return other.Name == file.CRD.Name }) {
			gone = append(gone, file.CRD)
		}
	}
	return append(pairs, breaking.Match(gone, added)...), nil
}

// counterpart chooses among the old CRDs of a name: that of the same file, else of the same folder, else any if all agree.
func counterpart(file crdFile, namesakes side) (*apiserver.CRD, bool) {
	for _, isNear := range []func(crdFile) bool{
		func(other crdFile) bool { return other.place == file.place },
		file.isBeside,
	} {
		for _, other := range slices.Backward(namesakes) {
			if isNear(other) {
				return other.CRD, true
			}
		}
	}
	differs := func(other crdFile) bool { return !equality.Semantic.DeepEqual(other.CRD.Spec, namesakes[0].CRD.Spec) }
	return namesakes[0].CRD, !slices.ContainsFunc(namesakes, differs)
}
