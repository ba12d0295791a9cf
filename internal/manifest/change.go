package manifest

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// PlaceChange returns the line of a changed keyword in a CRD, or of the parent of what was removed.
func (c *Copy) PlaceChange(d *Definition, change breaking.Change) report.Position {
	if d = c.asWritten(d); d == nil {
		return c.Start
	}
	version := slices.IndexFunc(d.CRD.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == change.Version })
	switch {
	case change.Version == "":
		return d.locate("spec." + change.Field).Position
	case version < 0:
		return d.locate("spec.versions").Position
	case !change.InSchema:
		return d.locate(fmt.Sprintf("spec.versions[%d].%s", version, change.Field)).Position
	}
	path := change.Path
	if change.Keyword == breaking.Required || path.In(apiserver.SchemaOf(d.CRD, version)) == nil && len(path) > 0 {
		path = path[:len(path)-1]
	}
	return d.locate(apiserver.SchemaField(version, path) + "." + change.Field).Position
}

// PlaceOfGroup returns the line that names a CRD's group.
func (c *Copy) PlaceOfGroup(d *Definition) report.Position {
	if d = c.asWritten(d); d == nil {
		return c.Start
	}
	return d.locate("spec.group").Position
}

// asWritten returns the CRD of the file that a kustomization has built one from, or nil.
func (c *Copy) asWritten(d *Definition) *Definition {
	if !c.IsBuilt {
		return d
	}
	return c.bases()[d.CRD.Name]
}

// readBases returns, by name, the whole CRDs in the files that went into a kustomization.
func readBases(in *Inputs, files []string) map[string]*Definition {
	for _, name := range files {
		if file, err := readCRDs(Source{Name: name}, nil); err == nil { // it was read a moment ago
			in.byName[name] = file
			in.addFile(file)
		}
	}
	bases := map[string]*Definition{}
	for _, d := range in.Definitions() {
		if d.CRD != nil {
			bases[d.CRD.Name] = d
		}
	}
	return bases
}
