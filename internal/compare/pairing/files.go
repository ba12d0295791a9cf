package pairing

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// File is a CRD, and where it was read.
type File struct {
	*objects.Definition
	Copy *objects.CRDCopy
	// place distinguishes CRDs that have the same name. It is the index of the path argument, followed by the file's path
	// relative to that argument, as in "0/stable/widgets.yaml".
	place string
}

func (f File) isInFolderOf(other File) bool {
	return filepath.Dir(f.place) == filepath.Dir(other.place)
}

// Files holds either the old or the new CRDs of a comparison.
type Files []File

// Read reads the CRDs in some paths. An empty path is skipped, but keeps its index. That lets the old and new lists of
// paths line up when a path exists on only one side.
func Read(ctx context.Context, home report.Paths, paths []config.Shipped, stdin io.Reader) (Files, error) {
	return task.Await(ctx, func() (all Files, _ error) {
		for i, entry := range paths {
			if entry.Path == "" {
				continue
			}
			c, err := objects.LoadCRDCopy(ctx, home, entry, stdin, objects.Generated{})
			if err != nil {
				return nil, err
			}
			for _, d := range c.Definitions {
				below, _ := filepath.Rel(safefile.AbsolutePath(home.Dir, entry.Path), d.File()) // standard input has no such name
				all = append(all, File{d, c, filepath.Join(strconv.Itoa(i), below)})
			}
		}
		return all, nil
	})
}

// MovedFrom returns a copy of f for a CRD that was found outside the paths that the user named, in the given file.
func (f File) MovedFrom(name string) File {
	f.place = name
	return f
}

// CRDs returns the CRDs of the files.
func (s Files) CRDs() []*apiserver.CRD {
	return lists.Map(s, func(file File) *apiserver.CRD { return file.CRD })
}

// Copies returns the files, folders and kustomizations that the CRDs were read from.
func (s Files) Copies() []*objects.CRDCopy {
	return slices.Compact(lists.Map(s, func(file File) *objects.CRDCopy { return file.Copy }))
}

// Named returns the entries whose CRD has the given metadata.name.
func (s Files) Named(name string) Files {
	return lists.Filter(s, func(file File) bool { return file.CRD.Name == name })
}

// TurnsPruningOff reports whether one of the files' CRDs leaves spec.preserveUnknownFields true in a cluster.
func (s Files) TurnsPruningOff(crd *apiserver.CRD) bool {
	return slices.ContainsFunc(s, func(file File) bool {
		value, _ := file.PreserveUnknownFields()
		return file.CRD == crd && value
	})
}

// DecidesPruning reports whether one of the files' CRDs gives spec.preserveUnknownFields a value, by its text or as v1beta1.
func (s Files) DecidesPruning(crd *apiserver.CRD) bool {
	return slices.ContainsFunc(s, func(file File) bool {
		value, isSet := file.PreserveUnknownFields()
		return file.CRD == crd && (value || isSet)
	})
}

// MatchFiles pairs old and new CRDs like Match, but allows several CRDs with the same name, as in a folder with a stable
// and an experimental channel. Those are paired by file and folder. It returns an error if that is ambiguous.
func MatchFiles(old, now Files, paths report.Paths) (pairs []breaking.Pair, err error) {
	var added, gone Files
	for _, file := range now {
		candidates := old.Named(file.CRD.Name)
		if candidates == nil {
			added = append(added, file)
			continue
		}
		meant, ok := closestOldCRD(file, candidates)
		if !ok {
			return nil, fmt.Errorf("the old CRDs have several forms of %s, and none in the place of %s; name one folder of CRDs at a time", file.CRD.Name, paths.Display(file.File()))
		}
		pairs = append(pairs, breaking.Pair{Old: meant, New: file.CRD})
	}
	for _, file := range old {
		name := file.CRD.Name
		// An old CRD still exists if its folder has a new CRD of that name, or if it has moved. A CRD of the same name in
		// another folder is not a move if that folder already had one.
		isStillThere := slices.ContainsFunc(now.Named(name), func(current File) bool {
			return current.isInFolderOf(file) || !slices.ContainsFunc(old.Named(name), current.isInFolderOf)
		})
		if !isStillThere && gone.Named(name) == nil {
			gone = append(gone, file)
		}
	}
	return append(pairs, Match(gone.CRDs(), added.CRDs())...), nil
}

// closestOldCRD chooses the old CRD to compare the given file with, among candidates of the same name. It prefers one from
// the same file, and then one from the same folder. Failing that, any will do if all have the same spec; otherwise it
// returns false.
func closestOldCRD(file File, candidates Files) (*apiserver.CRD, bool) {
	isSameFile := func(other File) bool { return other.place == file.place }
	for _, isNear := range []func(File) bool{isSameFile, file.isInFolderOf} {
		for _, other := range slices.Backward(candidates) {
			if isNear(other) {
				return other.CRD, true
			}
		}
	}
	differs := func(other File) bool { return !equality.Semantic.DeepEqual(other.CRD.Spec, candidates[0].CRD.Spec) }
	return candidates[0].CRD, !slices.ContainsFunc(candidates, differs)
}
