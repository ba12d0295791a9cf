package operator

import (
	"cmp"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	"golang.org/x/tools/go/ssa"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/jsontag"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/builtin"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// Kind describes a Go type that is one version of a Kubernetes kind, according to its markers. Unlike an api.Kind, it can
// also be a kind from a dependency, such as a Deployment.
type Kind struct {
	*types.TypeName
	// Group and Version are valid only if HasGroup is set.
	Group, Version string
	HasGroup       bool
	// Plurals holds the possible names of the kind's resource, such as widgets, with the most likely name first.
	Plurals []string
	// Custom means that the kind is served from a CRD and not by Kubernetes itself, so its fields get defaults only from
	// markers.
	Custom bool
	Served bool
	// IsClusterScoped and IsNamespaced are both false if the markers leave the scope open.
	IsClusterScoped, IsNamespaced bool
	// HasStatus and LacksStatus say whether the kind has the status subresource. Both are false if the markers leave that
	// open.
	HasStatus, LacksStatus bool
}

// SameKind reports whether another type is a version of the same kind.
func (k *Kind) SameKind(other *Kind) bool { return k.Group == other.Group && k.Name() == other.Name() }

// HasMethod reports whether a pointer to the kind's type has a method.
func (k *Kind) HasMethod(name string) bool {
	method, _, _ := types.LookupFieldOrMethod(k.Type(), true, nil, name)
	return method != nil
}

// IsHub reports whether the kind is the version that the others convert to and from.
func (k *Kind) IsHub() bool { return k.HasMethod("Hub") }

// IsSpoke reports whether the kind can be converted to and from a hub.
func (k *Kind) IsSpoke() bool { return k.MissingSpokeMethods() == nil }

// MissingSpokeMethods returns the methods of controller-runtime's conversion.Convertible that the kind lacks.
func (k *Kind) MissingSpokeMethods() []string {
	return lists.Filter([]string{"ConvertTo", "ConvertFrom"}, func(name string) bool {
		found, _, _ := types.LookupFieldOrMethod(k.Type(), true, nil, name)
		method, ok := found.(*types.Func)
		return !ok || method.Signature().Params().Len() != 1 || !api.IsNamed(method.Signature().Params().At(0).Type(), Runtime+"/pkg/conversion", "Hub")
	})
}

// KindOf returns the kind that a type is or points to, or nil.
func (m *Model) KindOf(t types.Type) *Kind {
	if t == nil {
		return nil
	}
	named, ok := types.Unalias(api.Deref(t)).(*types.Named)
	if !ok {
		return nil
	}
	return m.kinds.Value(named.Obj(), func() *Kind {
		isKind := load.IsKind(func(metaType string) bool { return embedsMetaV1(named, metaType) })
		if !isKind || flow.IsInOrBelow(named.Obj().Pkg(), api.MetaV1) {
			return nil
		}
		return m.newKind(named.Obj())
	})
}

// KindOrItemKind is like KindOf, but for a list type such as WidgetList it returns the kind of the items, and for an
// apply configuration the kind that it describes.
func (m *Model) KindOrItemKind(t types.Type) *Kind {
	if items, _, _ := types.LookupFieldOrMethod(t, true, nil, "Items"); items != nil && embedsMetaV1(api.Deref(t), "ListMeta") {
		if list, ok := items.Type().Underlying().(*types.Slice); ok {
			t = list.Elem()
		}
	}
	if kind := m.KindOf(t); kind != nil {
		return kind
	}
	return m.appliedKind(t)
}

// appliedKind returns the kind of a type such as ConfigMapApplyConfiguration, or nil. Its package is named after the group and
// the version, as in applyconfigurations/apps/v1.
func (m *Model) appliedKind(t types.Type) *Kind {
	named, ok := types.Unalias(api.Deref(t)).(*types.Named)
	if !ok {
		return nil
	}
	name, ok := strings.CutSuffix(named.Obj().Name(), "ApplyConfiguration")
	if !ok {
		return nil
	}
	folder, version := path.Split(named.Obj().Pkg().Path())
	if group, isBuiltIn := strings.CutPrefix(path.Clean(folder), "k8s.io/client-go/applyconfigurations/"); isBuiltIn {
		return builtInKind(name, func(r builtin.Resource) bool { return cmp.Or(strings.Split(r.Group, ".")[0], "core") == group })
	}
	own := lists.Filter(m.OwnKinds(), func(k *Kind) bool { return k.Name() == name && k.Version == version && m.IsOwn(named.Obj()) })
	if len(own) != 1 {
		return nil
	}
	return own[0]
}

// builtInKind returns a kind whose Go type the code may not use, from the list of built-in resources. It returns nil if no
// resource fits.
func builtInKind(name string, isInGroup func(builtin.Resource) bool) *Kind {
	for _, r := range builtin.Resources() {
		if strings.EqualFold(name, r.Singular) && isInGroup(r) {
			return &Kind{TypeName: types.NewTypeName(token.NoPos, nil, name, nil), Group: r.Group, HasGroup: true, Plurals: []string{r.Plural}, Served: true}
		}
	}
	return nil
}

// PossibleKinds returns the kinds that an object, or the items of a list, may have. If the value is a parameter of an interface
// type, such as client.Object, it looks at what the callers pass.
func (m *Model) PossibleKinds(object ssa.Value) []*Kind { return m.PossibleKindsIn(object, nil) }

// PossibleKindsIn is PossibleKinds for a run of only some functions. If that set is nil, all functions count.
func (m *Model) PossibleKindsIn(object ssa.Value, running map[*ssa.Function]bool) (kinds []*Kind) {
	final := func(v ssa.Value) bool {
		_, isResult := v.(*ssa.Call)
		_, isField := flow.LoadedFrom(v).(*ssa.FieldAddr)
		// Stop at call results and struct fields. Following them would mix in the objects of unrelated callers.
		return !types.IsInterface(v.Type()) || isResult || isField || isAsserted(v)
	}
	for _, source := range m.Flow.Sources(object, final) {
		isRunning := running == nil || source.At == nil || running[source.At.Parent()]
		if kind := m.KindOrItemKind(source.Value.Type()); kind != nil && isRunning && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// MayBeUntyped reports whether an object may be an unstructured one or only metadata, which can be of any kind.
func (m *Model) MayBeUntyped(object ssa.Value) bool {
	isUntyped := func(v ssa.Value) bool {
		named, ok := types.Unalias(api.Deref(v.Type())).(*types.Named)
		return ok && flow.IsInOrBelow(named.Obj().Pkg(), api.MetaV1) &&
			(strings.HasPrefix(named.Obj().Name(), "Unstructured") || strings.HasPrefix(named.Obj().Name(), "PartialObjectMetadata"))
	}
	return slices.ContainsFunc(m.Flow.Sources(object, isUntyped), func(s flow.Source) bool {
		call := ProducingCall(s.Value)
		return isUntyped(s.Value) || call != nil && flow.IsCallTo(call, Runtime, "ApplyConfigurationFromUnstructured")
	})
}

// isAsserted reports whether v is the operand of a type switch or a comma-ok type assertion. Such code may treat each kind
// differently.
func isAsserted(v ssa.Value) bool {
	return v.Referrers() != nil && slices.ContainsFunc(*v.Referrers(), func(user ssa.Instruction) bool {
		assertion, ok := user.(*ssa.TypeAssert)
		return ok && assertion.CommaOk
	})
}

// OwnKinds returns the kinds with a known group that the user's own packages declare.
func (m *Model) OwnKinds() (kinds []*Kind) {
	for _, pkg := range m.Packages {
		for _, name := range pkg.Types.Scope().Names() {
			if declared, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName); ok && !declared.IsAlias() {
				if kind := m.KindOf(declared.Type()); kind != nil && kind.HasGroup {
					kinds = append(kinds, kind)
				}
			}
		}
	}
	return kinds
}

func embedsMetaV1(t types.Type, name string) bool {
	fields, ok := t.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return f.Embedded() && api.IsNamed(f.Type(), api.MetaV1, name) })
}

func (m *Model) newKind(declared *types.TypeName) *Kind {
	own, onPackage := m.MarkersOn(declared), m.PackageMarkers(declared.Pkg())
	k := &Kind{TypeName: declared, Custom: !load.IsBuiltIn(declared.Pkg().Path()), Served: !own.Has(markers.Unserved, markers.SkipVersion)}
	k.Group, k.Version = api.GroupAndVersion(onPackage, declared.Pkg().Name())
	if k.HasGroup = onPackage.Has(markers.GroupName); !k.HasGroup {
		k.Group, k.HasGroup = load.GroupConstant(declared.Pkg())
	}
	// If the type has no kubebuilder marker, its CRD may be written by hand, so a missing marker proves nothing.
	generated := own.Named("kubebuilder") != nil
	if k.Custom {
		k.HasStatus = own.Has(markers.Status)
		k.LacksStatus = !k.HasStatus && generated
	} else {
		k.HasStatus = own.Named("genclient") != nil && own.Named("genclient:noStatus") == nil
	}
	plural := strings.ToLower(flect.Pluralize(k.Name()))
	resource := own.Get(markers.Resource)
	k.IsClusterScoped = resource != nil && resource.Value.(crdmarkers.Resource).Scope == "Cluster" || !generated && own.Named("genclient:nonNamespaced") != nil
	k.IsNamespaced = !k.IsClusterScoped && (generated || own.Named("genclient") != nil) && own.Named("genclient:nonNamespaced") == nil
	if resource != nil && resource.Value.(crdmarkers.Resource).Path != "" {
		plural = resource.Value.(crdmarkers.Resource).Path
	}
	switch k.Plurals = []string{plural}; {
	case own.Named("resourceName") != nil && !generated:
		k.Plurals = []string{api.ClientPlural(k.Name(), own), plural}
	case !generated:
		k.Plurals = append(k.Plurals, api.ClientPlural(k.Name(), own))
	}
	return k
}

// IsOptional reports whether the schema lets an object leave a field out.
func (m *Model) IsOptional(field flow.Step) bool {
	if marker := m.MarkersOn(field.Field).Optionality(); marker != nil {
		return marker.Keyword == markers.Optional
	}
	return jsontag.Parse(field.Tag).OmitsEmptyOrZero() || m.PackageMarkers(field.Field.Pkg()).Has(markers.Optional)
}
