// Package trial sends small objects on their way from a user to the server, through a Go client and back, and tells
// what happened to them. It is how a warning is proved.
package trial

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/celexpr"
	"github.com/crdlint/crdlint/internal/gojson"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/specimen"
	"github.com/crdlint/crdlint/internal/task"
)

// Lab holds what the trials of one API share. It is safe for concurrent use.
type Lab struct {
	CEL *celexpr.Reader
	Go  gojson.Codec

	release apiserver.Release
	makers  task.Memo[*api.Version, *specimen.Maker]
}

// NewLab prepares nothing until a trial asks for it.
func NewLab(release apiserver.Release) *Lab {
	return &Lab{CEL: celexpr.NewReader(), release: release}
}

// At returns the site of a node. It is nil if no client can write there, and the trials of nil show nothing.
func (l *Lab) At(n *api.Node) *Site {
	if n == nil || !n.Version.Served() {
		return nil
	}
	return l.site(n, l.maker(n.Version))
}

// AtRequiredStatus is At, but it leaves a required status in force.
func (l *Lab) AtRequiredStatus(n *api.Node) *Site {
	if !n.Version.Served() {
		return nil
	}
	return l.site(n, l.newMaker(n.Version, n.Version.Kind.CRD))
}

func (l *Lab) site(n *api.Node, maker *specimen.Maker) *Site {
	path := n.Path()
	return &Site{Maker: maker, Node: n, Path: path, shown: path, lab: l}
}

// maker is for a version that is in its kind's CRD, even if the server would refuse that. A required status, with
// which no object can be created, is put aside, so that one run finds the other faults too.
func (l *Lab) maker(v *api.Version) *specimen.Maker {
	return l.makers.Value(v, func() *specimen.Maker {
		definition := *v.Kind.CRD
		definition.Spec.Versions = slices.Clone(definition.Spec.Versions)
		version := schemapath.VersionIn(&definition, v.Name)
		if version.Subresources != nil && version.Subresources.Status != nil {
			root := *version.Schema.OpenAPIV3Schema
			root.Required = slices.DeleteFunc(slices.Clone(root.Required), func(name string) bool { return name == "status" })
			version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root}
		}
		return l.newMaker(v, &definition)
	})
}

func (l *Lab) newMaker(v *api.Version, definition *apiserver.CRD) *specimen.Maker {
	index := slices.IndexFunc(definition.Spec.Versions, func(entry apiextensionsv1.CustomResourceDefinitionVersion) bool { return entry.Name == v.Name })
	return specimen.NewMaker(definition, index, l.release, l.CEL, func(path schemapath.Path) []any { return readableByGo(v.Root.Descend(path).Expr) })
}

// readableByGo returns values for a type that reads less than its schema accepts, as Go spells them.
func readableByGo(e *api.Expr) []any {
	switch {
	case e.IsDuration():
		return []any{"1s", "2s", "1m0s", "1h0m0s", "1ms"}
	case e.Is(api.MetaV1, "MicroTime"):
		return []any{"2030-01-01T00:00:00.000000Z", "2030-01-02T00:00:00.000000Z"}
	case e.Is(api.MetaV1+"/unstructured", "Unstructured"):
		return []any{map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}, map[string]any{"apiVersion": "v1", "kind": "Secret"}}
	}
	return nil
}
