package schema

import (
	"go/ast"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// generator drives controller-tools over the kinds of one model. It is not safe for concurrent use.
type generator struct {
	*compiler
	options   Options
	view      *view
	collector *ctmarkers.Collector
	// published holds the markers that the collector gives the generator.
	published map[*api.Package]map[ast.Node]ctmarkers.MarkerValues
	parser    *crd.Parser
	// stubs is nil unless the options have a cache.
	stubs    *stubs
	failures map[*markers.Marker]markerFailure
}

func newGenerator(c *compiler, options Options) (*generator, error) {
	shown, err := newView(c.API)
	if err != nil {
		return nil, err
	}
	g := &generator{
		compiler: c, options: options, view: shown, collector: &ctmarkers.Collector{},
		published: map[*api.Package]map[ast.Node]ctmarkers.MarkerValues{}, failures: map[*markers.Marker]markerFailure{},
	}
	if err := g.publishMarkers(); err != nil {
		return nil, err
	}
	g.reset()
	if options.Cache != nil {
		g.stubs = newStubs(g)
	}
	return g, nil
}

func (g *generator) reset() {
	g.parser = &crd.Parser{
		Collector: g.collector,
		// Every package that matters is checked already.
		Checker:                    &loader.TypeChecker{NodeFilters: []loader.NodeFilter{func(ast.Node) bool { return false }}},
		AllowDangerousTypes:        true, // see checkFloats
		IgnoreUnexportedFields:     g.Options.IgnoreUnexported,
		GenerateEmbeddedObjectMeta: g.Options.EmbeddedObjectMeta,
	}
	crd.AddKnownTypes(g.parser)
	for _, pkg := range g.Packages {
		g.parser.Schemata[crd.TypeIdent{Package: g.view.of(pkg), Name: placeholderName}] = schemapath.Schema{XPreserveUnknownFields: new(true)}
	}
	for _, root := range g.Program.Roots {
		g.parser.NeedPackage(g.view.packages[root])
	}
}

// generate sets the kind's CRD and binds its versions' schemas. If the generator panics, the kind has no CRD.
func (g *generator) generate(kind *api.Kind) {
	err := guard(func() error {
		g.generateCRD(kind)
		return nil
	})
	g.collectErrors(kind)
	if err != nil {
		g.record(Unexplained{at(g.findPanic(kind).Place()), err.Error()})
	}
}

func (g *generator) generateCRD(kind *api.Kind) {
	for _, version := range kind.Versions {
		g.parser.NeedPackage(g.view.of(version.Type.Pkg))
	}
	if g.stubs != nil {
		g.prepareStubs(kind)
	}
	groupKind := runtimeschema.GroupKind{Group: kind.Group, Kind: kind.Name}
	g.parser.NeedCRDFor(groupKind, g.options.generator.MaxDescLen)
	if definition, ok := g.parser.CustomResourceDefinitions[groupKind]; ok {
		g.finish(&definition)
		kind.CRD = &definition
	}
	if g.options.Replace != nil {
		kind.CRD = g.options.Replace(kind, kind.CRD)
	}
	for _, version := range kind.Versions {
		ident := g.identOf(version.Type)
		if spec := version.Spec(); spec != nil && kind.Version(version.Name) == version {
			version.Bind(spec.Schema.OpenAPIV3Schema)
		} else {
			root := new(g.parser.FlattenedSchemata[ident])
			g.complete(root)
			version.Bind(root)
		}
		delete(g.parser.FlattenedSchemata, ident) // the CRD has its own copy
	}
}

// prepareStubs makes the parser read packages early, and so has to tell it which of them hold the kind's versions.
func (g *generator) prepareStubs(kind *api.Kind) {
	for _, version := range kind.Versions {
		g.stubs.prepare(version.Type)
	}
	clear(g.parser.GroupVersions)
	for _, version := range kind.Versions {
		g.parser.GroupVersions[g.view.of(version.Type.Pkg)] = runtimeschema.GroupVersion{Group: kind.Group, Version: version.Name}
	}
}

func (g *generator) identOf(t *api.Type) crd.TypeIdent {
	return crd.TypeIdent{Package: g.view.of(t.Pkg), Name: t.Name}
}

// finish takes the steps that controller-gen takes after its parser.
func (g *generator) finish(definition *apiextensionsv1.CustomResourceDefinition) {
	if !isTrue(g.options.generator.OmitToolVersion) {
		if definition.Annotations == nil {
			definition.Annotations = map[string]string{}
		}
		definition.Annotations[VersionAnnotation] = ToolsVersion()
	}
	definition.Spec.PreserveUnknownFields = isTrue(g.options.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields)
	crd.FixTopLevelMetadata(*definition)
	for _, version := range definition.Spec.Versions {
		g.complete(version.Schema.OpenAPIV3Schema)
	}
}

// complete takes a schema from the parser to its final form.
func (g *generator) complete(schema *schemapath.Schema) {
	if g.Options.EmbeddedObjectMeta {
		// The built-in schema of labels lacks a flag that decoding its YAML sets, and would allow no label at all.
		schemapath.Walk(schema, func(_ schemapath.Path, node *schemapath.Schema) {
			if values := node.AdditionalProperties; values != nil && values.Schema != nil {
				values.Allows = true
			}
		})
	}
	if g.stubs != nil {
		g.stubs.expand(schema)
	}
}

// findPanic returns the innermost type on which the generator panics, and leaves the parser fresh.
func (g *generator) findPanic(kind *api.Kind) *api.Decl {
	defer g.reset()
	g.reset()
	seen := map[*api.Type]bool{}
	var search func(*api.Type) *api.Type
	search = func(t *api.Type) *api.Type {
		if t == nil || seen[t] {
			return nil
		}
		seen[t] = true
		for _, d := range t.Parts() {
			if culprit := search(d.Target()); culprit != nil {
				return culprit
			}
		}
		if guard(func() error { g.parser.NeedFlattenedSchemaFor(g.identOf(t)); return nil }) != nil {
			return t
		}
		return nil
	}
	for _, version := range kind.Versions {
		if culprit := search(version.Type); culprit != nil {
			return &culprit.Decl
		}
	}
	return &kind.Main().Type.Decl
}
