package changes

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// This file finds the changes that the author did not make, because they are inside the types of a dependency.

// Upgrade is a dependency whose types give another schema than before.
type Upgrade struct {
	// Subject names the upgrade in a message, and Name in the setting acceptedBreaks.
	Subject, Name string
}

// causeInDependency says why a change at or below a node is inside the types of a dependency, as in Source. Both results are zero
// if it is not.
func (g GoLocator) causeInDependency(node *api.Node, c breaking.Change) (upgrade *Upgrade, newType string) {
	module := declaringModule(g.Model, node, c)
	if module == nil || module.Replace != nil && module.Replace.Version == "" && g.IsInRepository(module.Replace.Dir) {
		return nil, ""
	}
	if upgrade = g.upgradeOf(module, c); upgrade != nil && hadTheSameTypes(node, c) {
		return upgrade, ""
	}
	d := node.EditableDecl()
	return nil, fmt.Sprintf("%s: type %s", d.Place().DeclarationID(), types.ExprString(d.TypeSyntax()))
}

// upgradeOf returns nil if it is known that neither the module nor the generator has changed.
func (g GoLocator) upgradeOf(module *packages.Module, c breaking.Change) *Upgrade {
	before, now := g.OldVersions[module.Path], module.Version
	if module.Replace != nil {
		now = cmp.Or(module.Replace.Version, now)
	}
	generatorBefore, generator := c.Old.Annotations[schema.VersionAnnotation], c.New.Annotations[schema.VersionAnnotation]
	switch {
	case before == "":
		return &Upgrade{fmt.Sprintf("the upgrade of %s to %s", module.Path, now), module.Path + ": upgrade to " + now}
	case before != now:
		return &Upgrade{fmt.Sprintf("the upgrade of %s from %s to %s", module.Path, before, now), module.Path + ": upgrade to " + now}
	case generatorBefore != generator && generator != "":
		return &Upgrade{fmt.Sprintf("controller-gen %s, which reads the types of %s in another way,", generator, module.Path), module.Path + ": controller-gen " + generator}
	}
	return nil
}

// declaringModule returns the dependency that declares what has changed, or nil if the project does.
func declaringModule(model *api.API, node *api.Node, c breaking.Change) *packages.Module {
	var pkg *api.Package
	if isRemoved := len(node.Path()) < len(c.Path); isRemoved && node.Expr.Struct() != nil {
		pkg = node.Expr.Struct().Pkg
	} else if written := node.Markers(markerKeywordsOf(c)...); written != nil && c.Keyword != breaking.Required {
		pkg = model.PlaceOf(written[0]).Pkg
	}
	for ; pkg == nil && node != nil; node = node.Parent {
		if node.Field != nil {
			pkg = node.Field.Pkg
		}
	}
	if pkg == nil || pkg.Own {
		return nil
	}
	return pkg.Module
}

// hadTheSameTypes reports whether the old schema was probably generated from the same type of a dependency. It was not if the author
// has given a field another type. The sign is that most fields of the outermost such type are still there, and that their
// descriptions start as they did.
func hadTheSameTypes(node *api.Node, c breaking.Change) bool {
	var outermost *api.Node
	for ; node != nil; node = node.Parent {
		if t := node.Expr.Struct(); t != nil && !t.Pkg.Own && node.Schema.Properties != nil {
			outermost = node
		}
	}
	if outermost == nil {
		return true
	}
	version := slices.IndexFunc(c.Old.Spec.Versions, func(v compare.CRDVersion) bool { return v.Name == c.Version })
	old, alike := outermost.Path().In(schemapath.SchemaOf(c.Old, version)), 0
	if old == nil {
		return false
	}
	for name := range old.Properties {
		const compared = 16
		before := old.Properties[name].Description
		now, isKept := outermost.Schema.Properties[name]
		if isKept && (now.Description == "" || strings.HasPrefix(before, now.Description[:min(len(now.Description), compared)]) || before == "") {
			alike++
		}
	}
	return alike > 0 && 2*alike >= len(old.Properties)
}

// asPartOf makes a finding one place of an upgrade. It stays an error only if an old object is rejected or loses a value.
func asPartOf(upgrade *Upgrade, f report.Finding, reason breaking.Reason) report.Finding {
	f.Fold = &report.Fold{
		Key: upgrade.Name, Change: upgrade.Name, Subject: withoutEffect(f.Message),
		Message: upgrade.Subject + " changes the schemas of the fields that use its types",
		Hint:    "tell users in the release notes, and check their stored objects against the changes listed; to avoid the changes, keep the old version, or declare a type of your own",
	}
	f.OtherChanges = append(f.OtherChanges, upgrade.Name)
	if reason == breaking.DefaultChanged {
		f.Severity = report.Warning
	}
	return f
}
