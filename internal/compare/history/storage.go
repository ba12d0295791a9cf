package history

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// A cluster lists every version that was ever its storage version in status.storedVersions, and refuses a CRD that lacks one of
// them. This file finds out from git whether a version ever was. Reading every commit would take far too long, so git first
// selects those that changed a line which decides the storage version. Only those commits are parsed.

// storageEvidence is one kind of file that shows a kind's storage version: Go types, or committed CRDs.
type storageEvidence struct {
	// pathspecs selects the files. If err is set, git could not find them all.
	pathspecs []string
	err       error
	// decidingLine is a regular expression for the lines that can change the storage version.
	decidingLine string
	// isWanted selects the files to export, and read returns what they say about the version.
	isWanted func(name string) bool
	read     func(Export) versionState
}

// versionState is what one commit says about a version.
type versionState int

const (
	undecided versionState = iota
	notStored
	stored
)

// StorageHistory says whether a version of a CRD was the storage version in this commit or in any of its ancestors.
func (c Commit) StorageHistory(ctx context.Context, crd *apiserver.CRD, version string) breaking.StorageHistory {
	if c.IsPartial(ctx) {
		return breaking.StorageHistory{}
	}
	inGo := c.search(ctx, c.evidenceInGo(ctx, crd, version))
	if inGo.storedAt != "" {
		return breaking.StorageHistory{StoredAt: inGo.storedAt}
	}
	// Searching every manifest that the repository has ever had is slow, so it is done only if the Go types have no answer.
	inCRDs := c.search(ctx, c.evidenceInCRDs(ctx, crd, version, !inGo.sawNotStored))
	isComplete := !inGo.hasFailed && !inCRDs.hasFailed && !c.IsShallow(ctx)
	return breaking.StorageHistory{StoredAt: inCRDs.storedAt, WasNeverStored: inCRDs.storedAt == "" && isComplete && (inGo.sawNotStored || inCRDs.sawNotStored)}
}

// searchResult is what the ancestors of a commit say about a version.
type searchResult struct {
	// storedAt names a commit in which it was the storage version.
	storedAt                string
	sawNotStored, hasFailed bool
}

func (c Commit) search(ctx context.Context, evidence storageEvidence) (result searchResult) {
	if result.hasFailed = evidence.err != nil; evidence.pathspecs == nil {
		return result
	}
	ancestors, err := c.AncestorsThatChanged(ctx, evidence.decidingLine, evidence.pathspecs...)
	result.hasFailed = result.hasFailed || err != nil
	for _, ancestor := range ancestors {
		state, err := WithExport(ctx, Commit{ancestor, c.Ref, c.paths}, evidence.isWanted, func(e Export) (versionState, error) { return evidence.read(e), nil })
		if state == stored {
			return searchResult{storedAt: "commit " + ancestor.ShortHash()}
		}
		result.hasFailed, result.sawNotStored = result.hasFailed || err != nil, result.sawNotStored || state == notStored
	}
	return result
}

// notReleased returns the pathspecs that leave out the folders whose types and CRDs are not the project's released ones.
func notReleased() []string {
	return lists.Map([]string{"vendor", "third_party", "testdata", "test", "tests", "e2e"}, func(folder string) string { return gitref.Except("**/" + folder + "/**") })
}

func (c Commit) evidenceInGo(ctx context.Context, crd *apiserver.CRD, version string) storageEvidence {
	kind := &api.Kind{Group: crd.Spec.Group, Name: crd.Spec.Names.Kind}
	files, err := c.FilesThatEverHad(ctx, kind.Name+" struct", append(notReleased(), gitref.Glob("**/v[0-9]*/*.go"), gitref.Except("**/zz_*"))...)
	folders := lists.Map(files, path.Dir)
	return storageEvidence{
		pathspecs: lists.Map(files, gitref.Literal), err: err, decidingLine: "storageversion|" + regexp.QuoteMeta(kind.Name) + " struct",
		isWanted: func(name string) bool {
			return gitref.IsGoBuildInput(name) && slices.Contains(folders, path.Dir(filepath.ToSlash(name)))
		},
		read: func(e Export) versionState {
			packages, _ := api.ScanFolder(e.dir) // without packages, the state is undecided
			return stateInPackages(lists.Filter(packages, func(pkg api.PackageOutline) bool { return pkg.Declares(kind) }), kind.Name, version)
		},
	}
}

// stateInPackages follows controller-gen: the storage version is the one with the marker, or else the only one.
func stateInPackages(versions []api.PackageOutline, kind, version string) versionState {
	isMeant := func(pkg api.PackageOutline) bool { return pkg.Version == version }
	marked := lists.Filter(versions, func(pkg api.PackageOutline) bool { return slices.Contains(pkg.StorageTypes, kind) })
	switch {
	case !slices.ContainsFunc(versions, isMeant):
		return undecided
	case len(versions) == 1 || slices.ContainsFunc(marked, isMeant):
		return stored
	case marked != nil:
		return notStored
	}
	return undecided
}

// evidenceInCRDs selects the files that are named after the kind. With inAllManifests, it adds all others that ever named the CRD.
func (c Commit) evidenceInCRDs(ctx context.Context, crd *apiserver.CRD, version string, inAllManifests bool) storageEvidence {
	plural := crd.Spec.Names.Plural
	isNamedAfterKind := func(name string) bool { return strings.Contains(path.Base(name), plural) && gitref.IsManifest(name) }
	pathspecs := append(notReleased(), gitref.Glob("**/*"+plural+"*.y*ml"))
	var others []string
	var err error
	if inAllManifests {
		others, err = c.FilesThatEverHad(ctx, crd.Name, append(notReleased(), gitref.Glob("**/*.y*ml"))...)
	}
	pathspecs = append(pathspecs, lists.Map(others, gitref.Literal)...)
	return storageEvidence{
		pathspecs: pathspecs, err: err, decidingLine: "storage: *(true|false)|(name|version): *.?" + regexp.QuoteMeta(version),
		isWanted: func(name string) bool {
			return isNamedAfterKind(name) || slices.Contains(others, filepath.ToSlash(name))
		},
		read: func(e Export) (state versionState) {
			for _, name := range e.FilesWith(ctx, crd.Name, pathspecs...) {
				files, _ := e.readCRDs(ctx, filepath.Join(e.dir, name)) // a file that cannot be read shows nothing
				for _, file := range files.Named(crd.Name) {
					state = max(state, stateInCRD(file.CRD, version))
				}
			}
			return state
		},
	}
}

func stateInCRD(crd *apiserver.CRD, version string) versionState {
	switch storage := compare.StorageVersion(crd); {
	case storage == version:
		return stored
	case storage != "" && schemapath.VersionIn(crd, version) != nil:
		return notStored
	}
	return undecided
}
