package breaking

import (
	"context"
	"slices"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Pair is an old CRD, and what it has become.
type Pair struct {
	// New is nil if it was removed.
	Old, New *apiserver.CRD
	// Converted, which may be nil, reports whether code converts between the versions. A generated CRD cannot tell, since
	// projects patch the webhook in afterwards.
	Converted func() bool
}

// Dialect is what the author of the new CRDs writes, and so what hints are put in.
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

// Compare returns the ways in which CRDs differ from their old ones, and may break their users.
func Compare(ctx context.Context, pairs []Pair, dialect Dialect) ([]Change, error) {
	found := make([][]Change, len(pairs))
	err := task.Each(ctx, pairs, func(i int, pair Pair) (err error) {
		if pair.New == nil {
			found[i] = []Change{removed(pair.Old, dialect)}
		} else {
			found[i], err = changesOf(ctx, pair, dialect)
		}
		for j := range found[i] {
			found[i][j].Old, found[i][j].New = pair.Old, pair.New
		}
		return err
	})
	return slices.Concat(found...), err
}

func removed(old *apiserver.CRD, dialect Dialect) Change {
	return Change{
		Reason: CRDRemoved, Delta: Delta{"kind", old.Spec.Names.Kind, ""},
		What: "was removed, so its manifests fail, and deleting its CRD deletes all of its objects",
		Hint: "keep the kind, with its versions marked " + dialect.deprecated() + ", until its users have moved on",
	}
}

func (d Dialect) deprecated() string {
	return d.pick("+kubebuilder:deprecatedversion", "deprecated: true")
}
