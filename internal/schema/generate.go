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
	view      *generatorView
	collector *ctmarkers.Collector
	// collectorMaps holds the collector's own map of markers for each package. See registerMarkers.
	collectorMaps map[*api.Package]map[ast.Node]ctmarkers.MarkerValues
	parser        *crd.Parser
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
		collectorMaps: map[*api.Package]map[ast.Node]ctmarkers.MarkerValues{}, failures: map[*markers.Marker]markerFailure{},
	}
	if err := g.registerMarkers(); err != nil {
		return nil, err
	}
	g.resetParser()
	if options.Cache != nil {
		g.stubs = newStubs(g)
	}
	return g, nil
}

func (g *generator) resetParser() {
	g.parser = &crd.Parser{
		Collector: g.collector,
		// crdlint has already type-checked the packages, so this filter tells controller-tools to check nothing.
		Checker:                    &loader.TypeChecker{NodeFilters: []loader.NodeFilter{func(ast.Node) bool { return false }}},
		AllowDangerousTypes:        true, // see checkFloats
		IgnoreUnexportedFields:     g.Options.IgnoreUnexported,
		GenerateEmbeddedObjectMeta: g.Options.EmbeddedObjectMeta,
	}
	crd.AddKnownTypes(g.parser)
	for _, pkg := range g.Packages {
		g.parser.Schemata[crd.TypeIdent{Package: g.view.loaderPackage(pkg), Name: placeholderName}] = schemapath.Schema{XPreserveUnknownFields: new(true)}
	}
	for _, root := range g.Program.Roots {
		g.parser.NeedPackage(g.view.packages[root])
	}
}

// generate sets kind.CRD, and links each version's declarations to their schema nodes. If controller-tools panics, generate
// records a fault and the kind has no CRD.
func (g *generator) generate(kind *api.Kind) {
	err := catchPanic(func() error {
		g.generateCRD(kind)
		return nil
	})
	g.collectErrors(kind)
	if err != nil {
		g.recordFault(UnclassifiedFailure{at(g.findPanickingType(kind).Place()), err.Error()})
	}
}

func (g *generator) generateCRD(kind *api.Kind) {
	for _, version := range kind.Versions {
		g.parser.NeedPackage(g.view.loaderPackage(version.Type.Pkg))
	}
	if g.stubs != nil {
		g.prepareStubs(kind)
	}
	groupKind := runtimeschema.GroupKind{Group: kind.Group, Kind: kind.Name}
	g.parser.NeedCRDFor(groupKind, g.options.generator.MaxDescLen)
	if definition, ok := g.parser.CustomResourceDefinitions[groupKind]; ok {
		g.finishCRD(&definition)
		kind.CRD = &definition
	}
	if g.options.Replace != nil && !g.IsTooLarge() {
		kind.CRD = g.options.Replace(kind, kind.CRD)
	}
	for _, version := range kind.Versions {
		ident := g.identOf(version.Type)
		if spec := version.CRDVersion(); spec != nil && kind.Version(version.Name) == version {
			version.BindSchema(spec.Schema.OpenAPIV3Schema)
		} else {
			root := new(g.parser.FlattenedSchemata[ident])
			g.finishSchema(root)
			version.BindSchema(root)
		}
		delete(g.parser.FlattenedSchemata, ident) // the CRD has its own copy
	}
}

// prepareStubs installs the stubs for a kind. Doing so makes the parser load packages earlier than it otherwise would, and
// it would search them all for versions of the kind. So the parser's GroupVersions is reset to the kind's own packages.
func (g *generator) prepareStubs(kind *api.Kind) {
	for _, version := range kind.Versions {
		g.stubs.installStubs(version.Type)
	}
	clear(g.parser.GroupVersions)
	for _, version := range kind.Versions {
		g.parser.GroupVersions[g.view.loaderPackage(version.Type.Pkg)] = runtimeschema.GroupVersion{Group: kind.Group, Version: version.Name}
	}
}

func (g *generator) identOf(t *api.Type) crd.TypeIdent {
	return crd.TypeIdent{Package: g.view.loaderPackage(t.Pkg), Name: t.Name}
}

// finishCRD applies the changes that controller-gen makes to a CRD after its parser has produced it.
func (g *generator) finishCRD(definition *apiextensionsv1.CustomResourceDefinition) {
	if !isTrue(g.options.generator.OmitToolVersion) {
		if definition.Annotations == nil {
			definition.Annotations = map[string]string{}
		}
		definition.Annotations[VersionAnnotation] = ToolsVersion()
	}
	definition.Spec.PreserveUnknownFields = isTrue(g.options.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields)
	crd.FixTopLevelMetadata(*definition)
	for _, version := range definition.Spec.Versions {
		g.finishSchema(version.Schema.OpenAPIV3Schema)
	}
}

// finishSchema turns a schema from the parser into its final form, in place.
func (g *generator) finishSchema(schema *schemapath.Schema) {
	if g.Options.EmbeddedObjectMeta {
		// controller-tools' built-in schema for labels and annotations leaves Allows false, which forbids every key.
		// Writing and reading the YAML would set the flag, but crdlint uses the schema directly.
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

// findPanickingType returns the innermost type of a kind on which controller-tools panics. It resets the parser afterwards.
func (g *generator) findPanickingType(kind *api.Kind) *api.Decl {
	defer g.resetParser()
	g.resetParser()
	seen := map[*api.Type]bool{}
	var search func(*api.Type) *api.Type
	search = func(t *api.Type) *api.Type {
		if t == nil || seen[t] {
			return nil
		}
		seen[t] = true
		for _, d := range t.DeclAndFieldDecls() {
			if panicking := search(d.ReferencedType()); panicking != nil {
				return panicking
			}
		}
		if catchPanic(func() error { g.parser.NeedFlattenedSchemaFor(g.identOf(t)); return nil }) != nil {
			return t
		}
		return nil
	}
	for _, version := range kind.Versions {
		if panicking := search(version.Type); panicking != nil {
			return &panicking.Decl
		}
	}
	return &kind.MainVersion().Type.Decl
}
