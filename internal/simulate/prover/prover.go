// Package prover sends small objects on their way from a user to the server, through a Go client and back, and tells
// what happened to them. It is how a warning is proved.
package prover

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/gojson"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Prover holds what the trials of one API share. It is safe for concurrent use.
type Prover struct {
	CEL *celexpr.Reader
	Go  gojson.Codec

	release  apiserver.Release
	celCache *solver.CELCache
	makers   task.Memo[*api.Version, *solver.Maker]
	required task.Memo[nodeKey, int]
}

// New prepares nothing until a trial asks for it. It may be given the workshop of earlier trials.
func New(release apiserver.Release, workshop *solver.CELCache) *Prover {
	if workshop == nil {
		workshop = solver.NewCELCache()
	}
	return &Prover{CEL: workshop.Reader, release: release, celCache: workshop}
}

// At returns the site of a node. It is nil if no client can write there, and the trials of nil show nothing.
func (l *Prover) At(n *api.Node) *Field {
	if n == nil || !n.Version.Served() {
		return nil
	}
	if !l.isCrowded(n) {
		return l.site(n, l.maker(n.Version))
	}
	site := l.site(n, l.newMaker(n.Version, narrowed(creatable(n.Version), n.Path(), "")))
	site.within = site.Schema
	return site
}

// AtRequiredStatus is At, but it leaves a required status in force.
func (l *Prover) AtRequiredStatus(n *api.Node) *Field {
	if !n.Version.Served() {
		return nil
	}
	return l.site(n, l.newMaker(n.Version, n.Version.Root.Schema))
}

func (l *Prover) site(n *api.Node, maker *solver.Maker) *Field {
	return &Field{Maker: maker, Node: n, Path: n.Path(), shown: n.Path(), prover: l}
}

// maker is for a version that is in its kind's CRD, even if the server would refuse that.
func (l *Prover) maker(v *api.Version) *solver.Maker {
	return l.makers.Value(v, func() *solver.Maker { return l.newMaker(v, creatable(v)) })
}

// creatable returns a version's schema without a required status, with which no object could be created. One run then
// finds the other faults too.
func creatable(v *api.Version) *schemapath.Schema {
	root := *v.Root.Schema
	if served := v.Spec().Subresources; served != nil && served.Status != nil {
		root.Required = slices.DeleteFunc(slices.Clone(root.Required), func(name string) bool { return name == "status" })
	}
	return &root
}

func (l *Prover) newMaker(v *api.Version, root *schemapath.Schema) *solver.Maker {
	definition := WithOneVersion(v.Kind.CRD, *v.Spec(), root)
	return solver.NewMaker(definition, 0, l.release, l.celCache, func(path schemapath.Path) []any { return readableByGo(v.Root.Descend(path).Expr) })
}

// WithOneVersion returns a copy of a CRD that has only one version, with the given schema.
func WithOneVersion(definition *apiserver.CRD, version apiextensionsv1.CustomResourceDefinitionVersion, root *schemapath.Schema) *apiserver.CRD {
	copied := *definition
	version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root}
	copied.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{version}
	return &copied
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
