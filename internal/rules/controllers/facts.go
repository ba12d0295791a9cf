package controllers

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/markers"
)

// kindFact is what markers say of a type that is a kind.
type kindFact struct {
	// Custom means that it is served from a CRD, so that only markers give its fields defaults.
	Custom bool
	// HasStatus and LacksStatus say whether it has the status subresource. Neither is set if markers do not tell.
	HasStatus, LacksStatus bool
}

// optionalFact marks a pointer field that users may leave out, and that has no default.
type optionalFact struct{ JSONName string }

// knowledge is the facts of the named packages and of all that they import.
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

func readMarkers(code *load.Code) *knowledge {
	k := &knowledge{kinds: map[types.Object]kindFact{}, optional: map[types.Object]optionalFact{}}
	for pkg := range packages.Postorder(code.Roots) {
		if lines := code.MarkerLines(pkg); lines != nil {
			k.readPackage(pkg, markers.NewPackage(lines))
		}
	}
	return k
}

func (k *knowledge) readPackage(pkg *packages.Package, found *markers.Package) {
	loader.EachType(&loader.Package{Package: pkg}, func(_ *ast.File, _ *ast.GenDecl, spec *ast.TypeSpec) {
		object := pkg.TypesInfo.Defs[spec.Name]
		if object == nil {
			return
		}
		if meta, _, _ := types.LookupFieldOrMethod(object.Type(), true, nil, "ObjectMeta"); meta != nil && api.IsNamed(meta.Type(), api.MetaV1, "ObjectMeta") {
			k.kinds[object] = describeKind(pkg.PkgPath, found.On(spec))
		}
		if structType, ok := spec.Type.(*ast.StructType); ok {
			for _, field := range structType.Fields.List {
				k.readField(pkg, field, found, found.On(spec))
			}
		}
	})
}

func describeKind(path string, list markers.List) kindFact {
	if strings.HasPrefix(path, "k8s.io/") {
		return kindFact{HasStatus: list.Named("genclient") != nil && list.Named("genclient:noStatus") == nil}
	}
	// Without any of controller-gen's markers, the CRD may be written by hand.
	has := list.Has(markers.Status)
	return kindFact{Custom: true, HasStatus: has, LacksStatus: !has && list.Named("kubebuilder") != nil}
}

func (k *knowledge) readField(pkg *packages.Package, field *ast.Field, found *markers.Package, onStruct markers.List) {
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
	mayBeAbsent := optional && !guarded && own.Written(markers.Default) == nil
	hasOwnKey := tag.Name != "" && tag.Name != "-"
	if !isPointer || !mayBeAbsent || !hasOwnKey {
		return
	}
	for _, name := range field.Names {
		if object := pkg.TypesInfo.Defs[name]; object != nil {
			k.optional[object] = optionalFact{JSONName: tag.Name}
		}
	}
}
