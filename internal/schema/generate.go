// Package schema runs controller-tools' generator over a model, and encodes the CRDs as controller-gen does.
package schema

import (
	"errors"
	"go/ast"
	"regexp"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Failure is an error or panic of the generator that no marker accounts for.
type Failure struct {
	// At is the nearest declaration.
	At      *api.Decl
	Message string
}

// Generator generates the kinds of one model. It is not safe for concurrent use.
type Generator struct {
	api       *api.API
	options   Options
	view      *view
	collector *ctmarkers.Collector
	published map[*api.Package]map[ast.Node]ctmarkers.MarkerValues
	parser    *crd.Parser
	// Failures grows as kinds are generated.
	Failures []Failure
}

// NewGenerator prepares the generator, with the faults that the model has set aside hidden from it.
func NewGenerator(a *api.API, options Options) (*Generator, error) {
	shown, err := newView(a)
	if err != nil {
		return nil, err
	}
	g := &Generator{
		api: a, options: options, view: shown,
		collector: &ctmarkers.Collector{}, published: map[*api.Package]map[ast.Node]ctmarkers.MarkerValues{},
	}
	if err := g.publishMarkers(); err != nil {
		return nil, err
	}
	g.reset()
	return g, nil
}

func (g *Generator) reset() {
	g.parser = &crd.Parser{
		Collector: g.collector,
		// Every package that matters is checked already.
		Checker: &loader.TypeChecker{NodeFilters: []loader.NodeFilter{func(ast.Node) bool { return false }}},
		// A rule reports floats. Letting them through keeps their markers and CEL rules checkable.
		AllowDangerousTypes:        true,
		IgnoreUnexportedFields:     g.api.Options.IgnoreUnexported,
		GenerateEmbeddedObjectMeta: g.api.Options.EmbeddedObjectMeta,
	}
	crd.AddKnownTypes(g.parser)
	for _, pkg := range g.api.Packages {
		g.parser.Schemata[crd.TypeIdent{Package: g.view.of(pkg), Name: placeholderName}] = schemapath.Schema{XPreserveUnknownFields: new(true)}
	}
	for _, root := range g.api.Program.Roots {
		g.parser.NeedPackage(g.view.packages[root])
	}
}

// Generate sets the kind's CRD and binds its versions' schemas. If the generator panics, the kind has no CRD.
func (g *Generator) Generate(kind *api.Kind) {
	err := guard(func() error {
		g.generate(kind)
		return nil
	})
	g.collectErrors(kind)
	if err != nil {
		g.Failures = append(g.Failures, Failure{At: g.findPanic(kind), Message: err.Error()})
	}
}

func (g *Generator) generate(kind *api.Kind) {
	for _, version := range kind.Versions {
		g.parser.NeedPackage(g.view.of(version.Type.Pkg))
	}
	groupKind := runtimeschema.GroupKind{Group: kind.Group, Kind: kind.Name}
	g.parser.NeedCRDFor(groupKind, g.options.generator.MaxDescLen)
	if definition, ok := g.parser.CustomResourceDefinitions[groupKind]; ok {
		g.finish(&definition)
		kind.CRD = &definition
	}
	for _, version := range kind.Versions {
		ident := g.identOf(version.Type)
		if spec := version.Spec(); spec != nil && kind.Version(version.Name) == version {
			version.Bind(spec.Schema.OpenAPIV3Schema)
		} else {
			version.Bind(new(g.parser.FlattenedSchemata[ident]))
		}
		delete(g.parser.FlattenedSchemata, ident) // the CRD has its own copy
	}
}

func (g *Generator) identOf(t *api.Type) crd.TypeIdent {
	return crd.TypeIdent{Package: g.view.of(t.Pkg), Name: t.Name}
}

// finish takes the steps that controller-gen takes after its parser.
func (g *Generator) finish(definition *apiextensionsv1.CustomResourceDefinition) {
	if !isTrue(g.options.generator.OmitToolVersion) {
		if definition.Annotations == nil {
			definition.Annotations = map[string]string{}
		}
		definition.Annotations[VersionAnnotation] = ToolsVersion()
	}
	definition.Spec.PreserveUnknownFields = isTrue(g.options.generator.DeprecatedV1beta1CompatibilityPreserveUnknownFields)
	crd.FixTopLevelMetadata(*definition)
	if g.api.Options.EmbeddedObjectMeta {
		// The built-in schema of labels lacks a flag that decoding its YAML sets, and would allow no label at all.
		for _, version := range definition.Spec.Versions {
			schemapath.Walk(version.Schema.OpenAPIV3Schema, func(_ schemapath.Path, node *schemapath.Schema) {
				if values := node.AdditionalProperties; values != nil && values.Schema != nil {
					values.Allows = true
				}
			})
		}
	}
}

// findPanic returns the innermost type on which the generator panics, and leaves the parser fresh.
func (g *Generator) findPanic(kind *api.Kind) *api.Decl {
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

var itemsMarkerError = regexp.MustCompile(`^must apply (\S+) to an array value, found (.*)`)

// collectErrors takes the errors that the generator left in the packages.
func (g *Generator) collectErrors(kind *api.Kind) {
	for _, pkg := range g.api.Packages {
		if len(g.view.of(pkg).Errors) == 0 {
			continue
		}
		decls := g.declsByPosition(pkg)
		for _, err := range g.view.of(pkg).Errors {
			d := decls[err.Pos]
			if match := itemsMarkerError.FindStringSubmatch(err.Msg); match != nil && d != nil {
				for _, m := range d.Markers {
					if m.Name == match[1] {
						m.Failure = &markers.Failure{Err: errors.New(err.Msg), Found: match[2], OnStandIn: d.Expr != nil && d.Expr.Aside}
					}
				}
				continue
			}
			if strings.HasPrefix(err.Msg, "CRD for ") {
				continue // no storage version, or none served: rules report both from the markers
			}
			if d == nil {
				d = &kind.Main().Type.Decl
			}
			g.Failures = append(g.Failures, Failure{At: d, Message: err.Msg})
		}
		g.view.of(pkg).Errors = nil
	}
}

// declsByPosition indexes a package by the positions, as text, that the generator gives its errors.
func (g *Generator) declsByPosition(pkg *api.Package) map[string]*api.Decl {
	decls := map[string]*api.Decl{}
	add := func(d *api.Decl, nodes ...ast.Node) {
		for _, node := range nodes {
			decls[g.api.Program.Fset.Position(node.Pos()).String()] = d
		}
	}
	for _, t := range pkg.Types {
		add(&t.Decl, t.Spec, g.view.node(t.Spec).(*ast.TypeSpec).Type)
		for _, f := range t.Fields {
			shown := g.view.node(f.Syntax).(*ast.Field)
			add(&f.Decl, shown, shown.Type)
		}
	}
	return decls
}
