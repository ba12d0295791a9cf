package breaking

import (
	"context"
	"slices"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Pair is an old CRD and the new CRD that replaces it.
type Pair struct {
	// New is nil if the CRD was removed.
	Old, New *apiserver.CRD
	// Converted reports whether the project has Go code that converts between the versions. It may be nil. The generated
	// CRD does not show this, because projects add the conversion webhook with a patch afterwards.
	Converted func() bool
	// StorageHistory says whether a version of Old was ever the storage version. It is nil if there is no history to ask.
	StorageHistory func(version string) StorageHistory
	// LeavesPruningOff means that Old has turned pruning off in clusters, as a v1beta1 CRD does by default, and that New does not
	// set preserveUnknownFields to turn it on.
	LeavesPruningOff bool
}

// Dialect says whether the user writes the new CRDs as Go markers or as YAML. Hints use the same syntax, for example
// "+nullable" or "nullable: true".
type Dialect int

// The dialects.
const (
	Markers Dialect = iota
	YAML
)

func (d Dialect) pick(markers, yaml string) string {
	if d == YAML {
		return yaml
	}
	return markers
}

// Compare returns the changes between each old CRD and its new CRD that may break users.
func Compare(ctx context.Context, pairs []Pair, dialect Dialect) ([]Change, error) {
	found := make([][]Change, len(pairs))
	err := task.Each(ctx, pairs, func(i int, pair Pair) (err error) {
		if pair.New == nil {
			found[i] = []Change{crdRemovedChange(pair.Old, dialect)}
		} else {
			found[i], err = changesOf(ctx, pair, dialect)
			found[i] = append(found[i], sizeChanges(pair, pairs)...)
		}
		for j := range found[i] {
			found[i][j].Old, found[i][j].New = pair.Old, pair.New
		}
		linkToCauses(found[i])
		return err
	})
	return slices.Concat(found...), err
}

func crdRemovedChange(old *apiserver.CRD, dialect Dialect) Change {
	return Change{
		Reason: CRDRemoved, Delta: Delta{"kind", old.Spec.Names.Kind, ""},
		What: "was removed, so its manifests fail, and deleting its CRD deletes all of its objects",
		Hint: "keep the kind, with its versions marked " + dialect.deprecatedSyntax() + ", until its users have moved on",
	}
}

func (d Dialect) deprecatedSyntax() string {
	return d.pick("+kubebuilder:deprecatedversion", "deprecated: true")
}
