package kinds

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
)

func rootWithoutCRD() rules.Rule {
	return rules.Rule{
		Name: "root-without-crd", Group: rules.Silent, Severity: report.Warning,
		Summary: "A type looks like a kind, but gets no CRD.",
		Details: "The generator treats a struct as a kind only if it embeds `metav1.TypeMeta` and `metav1.ObjectMeta`, by value and not through an alias. " +
			"Root types with no spec, metadata, list type or CRD marker, such as configuration files, are not reported.",
		Bad:  "// +kubebuilder:object:root=true\ntype Widget struct {\n\tmetav1.TypeMeta `json:\",inline\"`\n\n\tSpec WidgetSpec `json:\"spec\"`\n}",
		Good: example.Kind("+kubebuilder:object:root=true"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, pkg := range p.Packages {
				for _, t := range pkg.Types {
					if pkg.Named && !pkg.Hidden && !t.Reached && !p.Options.SkipsKind(pkg.Group, t.Name) {
						checkLooksLikeKind(p, t)
					}
				}
			}
		}),
	}
}

func checkLooksLikeKind(p *rules.Pass, t *api.Type) {
	field := func(test func(*api.Field) bool) *api.Field {
		if i := slices.IndexFunc(t.AllFields, test); i >= 0 {
			return t.AllFields[i]
		}
		return nil
	}
	named := func(name string) bool { return field(func(f *api.Field) bool { return f.Name == name }) != nil }
	root := t.Markers.Named("kubebuilder:object:root")
	isRoot := root != nil && root.Argument() != "false"
	marked := slices.ContainsFunc(t.Markers, (*markers.Marker).AppliesToWholeCRD)
	if !isRoot && (!marked || !named("TypeMeta")) {
		return
	}
	meta := field(func(f *api.Field) bool {
		return api.IsNamed(api.Deref(f.GoType()), api.MetaV1, "ObjectMeta") || f.Name == "ObjectMeta"
	})
	inherited, _, _ := types.LookupFieldOrMethod(t.DeclaredGoType(), true, nil, "ObjectMeta")
	hasMeta, looksCustom := meta != nil || inherited != nil, marked || t.Pkg.Lookup(t.Name+"List") != nil || named("Spec")
	isList := named("ListMeta") || named("Items") || !hasMeta && strings.HasSuffix(t.Name, "List")
	if isList || !hasMeta && !looksCustom {
		return
	}
	problem, hint := "does not embed metav1.ObjectMeta", "embed metav1.ObjectMeta `json:\"metadata,omitempty\"`"
	switch {
	case t.EmbedsMetaV1("ObjectMeta"):
		problem, hint = "does not embed metav1.TypeMeta itself", "embed metav1.TypeMeta `json:\",inline\"`"
	case meta != nil:
		problem = "has its ObjectMeta as a named, pointer, aliased or untagged field"
	case t.AllFields == nil:
		problem, hint = "is defined from another type", "declare it as a struct, or also pass crdlint the package of the type that it is defined from"
	}
	p.Report(t.Place(), rules.Finding{Message: fmt.Sprintf("%s %s, so the generator silently writes no CRD for it", t.Name, problem), Hint: hint})
}

func nameCollision() rules.Rule {
	const gadget = "\n\n// +kubebuilder:resource:path=%s\ntype Gadget struct {\n\tmetav1.TypeMeta   `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n}"
	return rules.Rule{
		Name: "name-collision", Group: rules.Silent, Severity: report.Warning,
		Summary: "Two kinds of a group share a plural, singular or short name.",
		Details: "With one plural, the second CRD overwrites the file of the first. With another name in common, the server creates both and serves only the first.",
		Bad:     example.Kind() + fmt.Sprintf(gadget, "widgets"),
		Good:    example.Kind() + fmt.Sprintf(gadget, "gadgets"),
		Check:   rules.OnAPI(checkNameCollisions),
	}
}

func checkNameCollisions(p *rules.Pass) {
	owners := map[[2]string]*api.Kind{}
	for _, kind := range p.Kinds {
		if kind.CRD == nil {
			continue
		}
		names := kind.CRD.Spec.Names
		for _, name := range append([]string{names.Plural, names.Singular}, names.ShortNames...) {
			other := owners[[2]string{kind.Group, name}]
			if other == nil || other == kind {
				owners[[2]string{kind.Group, name}] = kind
				continue
			}
			consequence := "the server serves only the one that is installed first"
			if other.CRD.Name == kind.CRD.Name {
				consequence = "the CRD of " + kind.Name + " overwrites that of " + other.Name
			}
			reported, related := kind, other
			if written := other.Markers(markers.Resource, name); len(written) > 0 && strings.Contains(written[0].Text, name) {
				reported, related = other, kind
			}
			p.Report(p.PlaceForFinding(reported.MainVersion().Root, reported.Markers(markers.Resource, name)), rules.Finding{
				Message: fmt.Sprintf("%s and %s both have the name %q, so %s", other.Name, kind.Name, name, consequence),
				Hint:    "give one of them another path, singular or shortName in +kubebuilder:resource",
				Related: p.RelatedAt(related.MainVersion().Type.Place(), "the other kind"),
			})
			break
		}
	}
}
