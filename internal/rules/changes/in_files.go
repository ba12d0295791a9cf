package changes

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// YAMLLocator is the Locator for new CRDs that were read from files. It finds the YAML line of each change.
type YAMLLocator struct {
	Copies []*objects.CRDCopy
	// Path is where a change is reported if the files have no CRD left.
	Path string
}

// Locate implements Locator.
func (f YAMLLocator) Locate(c breaking.Change) (Source, bool) {
	return Source{Place: Place{f.position(c), strings.TrimSpace(c.Old.Name + " " + c.Version + " " + c.Path.String())}}, true
}

func (f YAMLLocator) position(c breaking.Change) report.Position {
	// A CRD that was removed is reported in a file of its group, where it would be put back, or else in any file.
	for _, isMeant := range []func(*objects.Definition) bool{
		func(d *objects.Definition) bool { return d.CRD == c.New },
		func(d *objects.Definition) bool { return d.CRD.Spec.Group == c.Old.Spec.Group },
		func(*objects.Definition) bool { return true },
	} {
		for _, from := range f.Copies {
			i := slices.IndexFunc(from.Definitions, isMeant)
			if i < 0 {
				continue
			}
			written := from.AsWritten(from.Definitions[i])
			if written == nil {
				return from.Start
			}
			return written.Locate(yamlPathOf(c, written.CRD)).Position
		}
	}
	return report.Position{File: f.Path, Line: 1, Column: 1}
}

// yamlPathOf returns the YAML path at which to report a change: the changed keyword, or the parent if a field or version was
// removed.
func yamlPathOf(c breaking.Change, written *apiserver.CRD) string {
	version := slices.IndexFunc(written.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == c.Version })
	switch {
	case c.New == nil:
		return "spec.group"
	case c.Version == "":
		return "spec." + c.Field
	case version < 0:
		return "spec.versions"
	case !c.InSchema:
		return fmt.Sprintf("spec.versions[%d].%s", version, c.Field)
	}
	path := c.Path
	isRemoved := len(path) > 0 && path.In(schemapath.SchemaOf(written, version)) == nil
	if c.Keyword == breaking.Required || isRemoved {
		path = path[:len(path)-1]
	}
	return schemapath.FieldPathInCRD(version, path) + "." + c.Field
}
