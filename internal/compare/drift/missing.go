package drift

import (
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
)

// CopiesMissingKind returns the shipped copies that should contain a kind's CRD, and do not. If no copy has the kind or is
// expected to, it returns the first that is meant to hold CRDs.
func CopiesMissingKind(model *api.API, kind *api.Kind, copies []*objects.CRDCopy) []*objects.CRDCopy {
	found := lists.Filter(copies, func(c *objects.CRDCopy) bool { return !has(c, kind) && isExpectedIn(c, model, kind, copies) })
	mayHaveKind := func(c *objects.CRDCopy) bool { return has(c, kind) || c.MayHaveUnreadCRDs() }
	if found != nil || slices.ContainsFunc(copies, mayHaveKind) {
		return found
	}
	holdingCRDs := lists.Filter(copies, func(c *objects.CRDCopy) bool { return c.Definitions != nil || c.IsBuilt && !c.HasWorkload() })
	return holdingCRDs[:min(len(holdingCRDs), 1)]
}

// isExpectedIn reports whether a copy should have a kind. A project may ship its kinds in several parts, so there has to be a
// sign that this copy is the part for the kind.
func isExpectedIn(c *objects.CRDCopy, model *api.API, kind *api.Kind, copies []*objects.CRDCopy) bool {
	own := lists.Filter(model.Kinds, func(k *api.Kind) bool { return has(c, k) })
	if own == nil {
		return c.Entry.Write && c.Definitions == nil && !c.MayHaveUnreadCRDs()
	}
	withKind := lists.Filter(copies, func(other *objects.CRDCopy) bool { return has(other, kind) })
	isSeparateComponent := func(other *objects.CRDCopy) bool {
		return !slices.ContainsFunc(own, func(k *api.Kind) bool { return has(other, k) })
	}
	isFileOfOneCRD := c.IsFile && len(c.Definitions) == 1 && !c.Entry.Write && !c.HasWorkload()
	if isFileOfOneCRD || c.MayHaveUnreadCRDs() || slices.ContainsFunc(withKind, isSeparateComponent) {
		return false
	}
	hasKindOfSamePackage := slices.ContainsFunc(own, func(k *api.Kind) bool { return k.MainVersion().Type.Pkg == kind.MainVersion().Type.Pkg })
	return hasKindOfSamePackage || withKind != nil || c.Entry.Exact
}

func has(c *objects.CRDCopy, kind *api.Kind) bool {
	return kind.CRD != nil && c.Find(kind.CRD.Name) != nil
}

// LeftOverIn returns the CRDs of a copy that are in one of the API's groups, and whose kind no Go file of the project declares.
func LeftOverIn(c *objects.CRDCopy, model *api.API, repository *load.Repository) []*objects.Definition {
	return lists.Filter(c.Definitions, func(d *objects.Definition) bool {
		isOfGroup := slices.ContainsFunc(model.Kinds, func(kind *api.Kind) bool { return kind.Group == d.CRD.Spec.Group })
		isOfKind := slices.ContainsFunc(model.Kinds, func(kind *api.Kind) bool { return kind.CRD != nil && kind.CRD.Name == d.CRD.Name })
		return isOfGroup && !isOfKind && !d.From.File.IsPacked && repository.FilesWith(d.CRD.Spec.Names.Kind+" struct") == nil
	})
}
