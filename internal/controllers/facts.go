package controllers

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
)

// kindFact is attached to a type that is a kind.
type kindFact struct {
	// Custom means that it is served from a CRD, so that only markers give its fields defaults.
	Custom bool
	// HasStatus and LacksStatus say whether it has the status subresource. Neither is set if markers do not tell.
	HasStatus, LacksStatus bool
}

// optionalFact is attached to a pointer field that users may leave out, and that has no default.
type optionalFact struct{ JSONName string }

func (*kindFact) AFact()     {}
func (*optionalFact) AFact() {}

// knowledge is the facts of a package and of all that it imports.
type knowledge struct {
	kinds    map[types.Object]kindFact
	optional map[types.Object]optionalFact
}

func (k *knowledge) kindOf(t types.Type) (fact kindFact, isKind bool) {
	if named, ok := types.Unalias(api.Deref(t)).(*types.Named); ok {
		fact, isKind = k.kinds[named.Obj()]
	}
	return fact, isKind
}

func newFactsAnalyzer() *analysis.Analyzer {
	return &analysis.Analyzer{
		Name: "markers", Doc: "records what the markers of API types say", RunDespiteErrors: true,
		FactTypes: []analysis.Fact{&kindFact{}, &optionalFact{}}, ResultType: reflect.TypeFor[*knowledge](),
		Run: func(pass *analysis.Pass) (any, error) {
			err := exportFacts(pass)
			known := &knowledge{kinds: map[types.Object]kindFact{}, optional: map[types.Object]optionalFact{}}
			for _, each := range pass.AllObjectFacts() {
				switch fact := each.Fact.(type) {
				case *kindFact:
					known.kinds[each.Object] = *fact
				case *optionalFact:
					known.optional[each.Object] = *fact
				}
			}
			return known, err
		},
	}
}

func exportFacts(pass *analysis.Pass) error {
	if !slices.ContainsFunc(pass.Files, func(file *ast.File) bool { return markers.Lines(file) != nil }) {
		return nil
	}
	registry, err := markers.NewRegistry()
	if err != nil {
		return err
	}
	var lines markers.List
	for _, file := range pass.Files {
		read, err := registry.Read(file)
		if err != nil {
			return err
		}
		lines = append(lines, read...)
	}
	source, found := &loader.Package{Package: &packages.Package{Syntax: pass.Files}}, markers.NewPackage(lines)
	loader.EachType(source, func(_ *ast.File, _ *ast.GenDecl, spec *ast.TypeSpec) {
		object := pass.TypesInfo.Defs[spec.Name]
		if object == nil {
			return
		}
		if meta, _, _ := types.LookupFieldOrMethod(object.Type(), true, nil, "ObjectMeta"); meta != nil && api.IsNamed(meta.Type(), api.MetaV1, "ObjectMeta") {
			pass.ExportObjectFact(object, describeKind(pass.Pkg.Path(), found.On(spec)))
		}
		if structType, ok := spec.Type.(*ast.StructType); ok {
			for _, field := range structType.Fields.List {
				exportField(pass, field, found, found.On(spec))
			}
		}
	})
	return nil
}

func describeKind(path string, list markers.List) *kindFact {
	if strings.HasPrefix(path, "k8s.io/") {
		return &kindFact{HasStatus: list.Named("genclient") != nil && list.Named("genclient:noStatus") == nil}
	}
	// Without any of controller-gen's markers, the CRD may be written by hand.
	has := list.Has(markers.Status)
	return &kindFact{Custom: true, HasStatus: has, LacksStatus: !has && list.Named("kubebuilder") != nil}
}

func exportField(pass *analysis.Pass, field *ast.Field, found *markers.Package, onStruct markers.List) {
	_, isPointer := field.Type.(*ast.StarExpr)
	tag, own := api.ParseTag(field.Tag), found.On(field)
	optional := tag.Omits() || found.OnPackage.Has(markers.Optional)
	if m := own.Optionality(); m != nil {
		optional = m.Keyword == markers.Optional
	}
	// A rule of the struct that names the field may well demand it.
	guarded := slices.ContainsFunc(onStruct.All(markers.CEL), func(m *markers.Marker) bool { return strings.Contains(m.Text, "has(self."+tag.Name+")") })
	guarded = guarded || slices.ContainsFunc(onStruct.All(markers.ExactlyOneOf, markers.AtLeastOneOf), func(m *markers.Marker) bool {
		return slices.Contains(strings.Split(m.Argument(), ";"), tag.Name)
	})
	if !isPointer || !optional || guarded || own.Written(markers.Default) != nil || tag.Name == "" || tag.Name == "-" {
		return
	}
	for _, name := range field.Names {
		if object := pass.TypesInfo.Defs[name]; object != nil {
			pass.ExportObjectFact(object, &optionalFact{JSONName: tag.Name})
		}
	}
}
