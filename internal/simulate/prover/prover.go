// Package prover confirms a suspected problem in an API by simulating it. A rule that suspects a field asks the prover
// for an example. If there is one, the finding shows it to the user step by step.
//
// [Prover.At] returns the [Field] for a schema node, and each method of Field is one simulation, such as
// [Field.ExampleRejected] or [Field.RoundTrip]. A simulation has package solver build a small valid object with a
// chosen value in the field, submits it to the simulated server (package apiserver), and may pass the stored object
// through a simulated Go client (package gojson) and back. An [ExampleBuilder] records the steps as a report.Example. A
// simulation that does not confirm the problem returns nil.
//
// Start reading at field.go, then round_trip.go.
package prover

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/gojson"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Prover runs simulations on one API, and holds the caches that they share. It is safe for concurrent use.
type Prover struct {
	CEL *celexpr.Analyzer
	Go  gojson.Codec

	release  apiserver.Release
	celCache *solver.CELCache
	makers   task.Memo[*api.Version, *solver.Maker]
	required task.Memo[nodeKey, int]
}

// New prepares to confirm suspected problems in an API, by simulating a server of the given Kubernetes release. It
// compiles nothing until a simulation needs it. celCache may be the cache of an earlier Prover, or nil for a new one.
func New(release apiserver.Release, celCache *solver.CELCache) *Prover {
	if celCache == nil {
		celCache = solver.NewCELCache()
	}
	return &Prover{CEL: celCache.Reader, release: release, celCache: celCache}
}

// At returns the Field for a schema node. It returns nil if n is nil or its version is not served. The simulations can
// be called on a nil Field, and return no example.
func (p *Prover) At(n *api.Node) *Field {
	if n == nil || !n.Version.Served() {
		return nil
	}
	if !p.needsLargeObject(n) {
		return p.newField(n, p.maker(n.Version))
	}
	field := p.newField(n, p.newMaker(n.Version, narrowSchemaToPath(withoutRequiredStatus(n.Version), n.Path(), "")))
	field.within = field.Schema
	return field
}

// AtKeepingRequiredStatus is like At, but keeps the status required if the schema requires it. At drops that requirement; see
// withoutRequiredStatus.
func (p *Prover) AtKeepingRequiredStatus(n *api.Node) *Field {
	if !n.Version.Served() {
		return nil
	}
	return p.newField(n, p.newMaker(n.Version, n.Version.Root.Schema))
}

func (p *Prover) newField(n *api.Node, maker *solver.Maker) *Field {
	return &Field{Maker: maker, Node: n, Path: n.Path(), shown: n.Path(), prover: p}
}

// maker returns the cached Maker for a version. The version must be in its kind's CRD, but the server need not accept
// that CRD.
func (p *Prover) maker(v *api.Version) *solver.Maker {
	return p.makers.Value(v, func() *solver.Maker { return p.newMaker(v, withoutRequiredStatus(v)) })
}

// withoutRequiredStatus returns a version's schema with the status made optional, if it is a subresource. The server
// drops that status on create, so requiring it would make every simulation fail and hide the API's other problems.
func withoutRequiredStatus(v *api.Version) *schemapath.Schema {
	root := *v.Root.Schema
	if served := v.CRDVersion().Subresources; served != nil && served.Status != nil {
		root.Required = lists.Without(root.Required, []string{"status"})
	}
	return &root
}

func (p *Prover) newMaker(v *api.Version, root *schemapath.Schema) *solver.Maker {
	definition := WithOneVersion(v.Kind.CRD, *v.CRDVersion(), root)
	return solver.NewMaker(definition, 0, p.release, p.celCache, func(path schemapath.Path) []any { return samplesReadableByGo(v.Root.Descend(path).Expr) })
}

// WithOneVersion returns a copy of a CRD that has only one version, with the given schema.
func WithOneVersion(definition *apiserver.CRD, version apiextensionsv1.CustomResourceDefinitionVersion, root *schemapath.Schema) *apiserver.CRD {
	copied := *definition
	version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root}
	copied.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{version}
	return &copied
}

// samplesReadableByGo suggests values for Go types that cannot decode everything their schema allows, such as metav1.Duration.
// The values are spelled as Go encodes them, so a round trip does not change them.
func samplesReadableByGo(e *api.Expr) []any {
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
