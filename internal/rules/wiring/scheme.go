package wiring

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strconv"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func schemeExample(version, objects string) string {
	return example.Kind("+kubebuilder:object:root=true") + "\n\n// +kubebuilder:object:root=true\ntype WidgetList struct {\n\tmetav1.TypeMeta `json:\",inline\"`\n" +
		"\tmetav1.ListMeta `json:\"metadata,omitempty\"`\n\n\tItems []Widget `json:\"items\"`\n}\n\n" +
		"var GroupVersion = schema.GroupVersion{Group: \"example.com\", Version: " + strconv.Quote(version) + "}\n\n" +
		"func addKnownTypes(s *runtime.Scheme) error {\n\ts.AddKnownTypes(GroupVersion, " + objects + ")\n\treturn nil\n}"
}

// servedVersionsByPackage groups the served versions in the user's own code by package. It also returns those packages in order.
func servedVersionsByPackage(p *rules.Pass) (packages []*api.Package, versions map[*api.Package][]*api.Version) {
	versions = map[*api.Package][]*api.Version{}
	for v := range walk.Versions(p) {
		if pkg := v.Type.Pkg; v.Served() && !pkg.PlaceholderGroup {
			if versions[pkg] == nil {
				packages = append(packages, pkg)
			}
			versions[pkg] = append(versions[pkg], v)
		}
	}
	return packages, versions
}

func schemeMismatch() rules.Rule {
	return rules.Rule{
		Name: "scheme-mismatch", Group: rules.Silent, Severity: report.Warning,
		Summary: "Go registers a kind under another group or version than its CRD has.",
		Details: "Go clients then ask for an API that the server does not serve. The CRD takes its group from `+groupName`, and its version from the package's name or " +
			"`+versionName`. The rule reads the `GroupVersion` that the package passes to `AddKnownTypes` or to a `scheme.Builder`.",
		Bad: schemeExample("v1alpha1", "&Widget{}, &WidgetList{}"), Good: schemeExample("v1", "&Widget{}, &WidgetList{}"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			packages, versions := servedVersionsByPackage(p)
			for _, pkg := range packages {
				s := scopeOf(p, pkg)
				all := s.registrations()
				for _, v := range versions[pkg] {
					checkGroupVersion(p, s, v, lists.Filter(all, func(r schemeRegistration) bool { return slices.Contains(r.types, v.Type.Name) }))
				}
			}
		}),
	}
}

func checkGroupVersion(p *rules.Pass, s packageScope, v *api.Version, registrations []schemeRegistration) {
	var at ast.Expr
	var f rules.Finding
	for _, r := range registrations {
		writtenGroup, writtenVersion := literalFieldValue(r.groupVersion, "Group"), literalFieldValue(r.groupVersion, "Version")
		group, knowsGroup := s.stringValue(writtenGroup)
		version, knowsVersion := s.stringValue(writtenVersion)
		const effect = `, so Go clients get 404, or "no matches for kind"`
		switch marker := v.Type.Pkg.Markers.OnPackage.Get(markers.GroupName); {
		case knowsGroup && group != v.Kind.Group:
			at, f = writtenGroup, rules.Finding{
				Message: fmt.Sprintf("Go registers this package's kinds in the group %q, but their CRDs have %q%s", group, v.Kind.Group, effect),
				Hint:    fmt.Sprintf("write %q here, or +groupName=%s", v.Kind.Group, group), Related: p.RelatedAt(p.PlaceOf(marker), "the CRDs take their group from here"),
			}
		case knowsVersion && version != v.Name:
			at, f = writtenVersion, rules.Finding{
				Message: fmt.Sprintf("Go registers this package's kinds as version %q, but their CRDs serve %q%s", version, v.Name, effect),
				Hint:    fmt.Sprintf("write %q here, or mark the package +versionName=%s", v.Name, version),
			}
		default:
			return
		}
	}
	if at != nil {
		p.ReportOnce(api.Place{Start: at.Pos(), End: at.End(), Pkg: v.Type.Pkg}, f)
	}
}

func unregisteredKind() rules.Rule {
	return rules.Rule{
		Name: "unregistered-kind", Group: rules.Silent, Severity: report.Warning,
		Summary: "A kind or its list is not added to the scheme, though other types of its package are.",
		Details: "Each use of it in a Go client then fails with \"no kind is registered\", and without its list it cannot be listed, watched or cached. " +
			"The rule is silent if it cannot see all that the package registers, or if another package in the repository registers the type.",
		Bad: schemeExample("v1", "&Widget{}"), Good: schemeExample("v1", "&Widget{}, &WidgetList{}"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			packages, versions := servedVersionsByPackage(p)
			for _, pkg := range packages {
				all := scopeOf(p, pkg).registrations()
				if !slices.ContainsFunc(all, func(r schemeRegistration) bool { return !r.complete }) && slices.ContainsFunc(all, func(r schemeRegistration) bool { return r.types != nil }) {
					for _, v := range versions[pkg] {
						checkRegistered(p, v, all)
					}
				}
			}
		}),
	}
}

func checkRegistered(p *rules.Pass, v *api.Version, all []schemeRegistration) {
	var lacking []*api.Type
	var written []string
	for _, t := range []*api.Type{v.Type, v.Type.Pkg.Lookup(v.Type.Name + "List")} {
		if t != nil && isRuntimeObject(t) && !slices.ContainsFunc(all, func(r schemeRegistration) bool { return slices.Contains(r.types, t.Name) }) && !isRegisteredElsewhere(p, t) {
			lacking, written = append(lacking, t), append(written, "&"+t.Name+"{}")
		}
	}
	if lacking == nil {
		return
	}
	f := rules.Finding{
		Message: fmt.Sprintf(`%s has a CRD but is never added to the scheme, so Go clients fail with "no kind is registered for the type"`, v.Type.Name),
		Hint:    "register " + report.Series(written, "and") + " as the package's other types are",
	}
	if lacking[0] != v.Type {
		f.Message = fmt.Sprintf("%s is never added to the scheme, so Go clients cannot list, watch or cache a %s", lacking[0].Name, v.Type.Name)
	}
	call := all[slices.IndexFunc(all, func(r schemeRegistration) bool { return r.types != nil })].call.Fun
	f.Related = p.RelatedAt(api.Place{Start: call.Pos(), End: call.End()}, "others are registered here")
	p.Report(lacking[0].Place(), f)
}

// isRuntimeObject reports whether t implements runtime.Object, or has a marker to generate that. Only such a type can be
// registered.
func isRuntimeObject(t *api.Type) bool {
	method, _, _ := types.LookupFieldOrMethod(t.DeclaredGoType(), true, nil, "DeepCopyObject")
	root := t.Markers.Named("kubebuilder:object:root")
	return method != nil || root != nil && root.Argument() != "false" || t.Markers.Named("k8s:deepcopy-gen:interfaces") != nil
}

// isRegisteredElsewhere reports whether t is added to a scheme in another package, or in a generated file that
// controller-gen's build tag excludes.
func isRegisteredElsewhere(p *rules.Pass, t *api.Type) bool {
	hidden := packageScope{p.Repository, p.Repository.FilesHiddenFromGenerator(t.Pkg.Package)}
	if slices.ContainsFunc(hidden.registrations(), func(r schemeRegistration) bool { return slices.Contains(r.types, t.Name) }) {
		return true
	}
	made := regexp.MustCompile(`&\w+\.` + t.Name + `\{\}`)
	return slices.ContainsFunc(p.Repository.FilesWith("AddKnownType", "Builder.Register("), func(source load.Source) bool {
		return bytes.Contains(source.Text, []byte(strconv.Quote(t.Pkg.PkgPath))) && made.Match(source.Text)
	})
}
