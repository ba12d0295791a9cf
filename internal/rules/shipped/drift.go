package shipped

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Drift is the name of the rule that compares the shipped CRDs with the Go types.
const Drift = "shipped-drift"

func shippedDrift() rules.Rule {
	return rules.Rule{
		Name: Drift, Group: rules.Meta, Severity: report.Warning,
		Summary: "A CRD that users install is out of date compared with the Go types.",
		Details: "A copy under `shipped` lacks a kind, version, subresource, selectable field, field or constraint, or has a field that Go no longer has; " +
			"or the ClusterServiceVersion of a bundle does not own one of its CRDs. In a copy that is `exact`, a CRD whose kind is gone and every other difference in the spec count too, " +
			"except for conversion settings and descriptions. With `write`, descriptions count as well. " +
			"Four or more gaps in one copy are one finding, and so are the kinds that it lacks. It never stops `crdlint generate` from writing, but it fails `crdlint generate --check`.",
		Check: rules.On(checkDrift),
	}
}

func checkDrift(r *rules.Reporter, in Input) {
	for _, c := range lists.Filter(in.Copies, func(c *objects.CRDCopy) bool { return c.Entry.Exact && !c.IsBuilt }) {
		for _, d := range drift.LeftOverIn(c, in.Model, in.Repository) {
			r.Add(report.Finding{
				Position: d.Locate("metadata.name").Position, Declaration: d.CRD.Name, Message: c.Name + " still has " + d.CRD.Name + ", whose kind Go does not have",
				Hint: "delete the CRD from this copy; or, if it is there on purpose, take exact and write out of the copy's entry in shipped",
			})
		}
	}
	findings := findDrift(in, in.Copies)
	if findings == nil {
		return
	}
	// A kustomization may include the files of the output folder. If those are out of date, only crd-drift reports it, since
	// crdlint generate fixes both.
	if later := in.AfterGenerate(); later != nil {
		lasting := findDrift(in, later)
		findings = lists.Filter(findings, func(f report.Finding) bool {
			return slices.ContainsFunc(lasting, func(other report.Finding) bool { return other.Position == f.Position })
		})
	}
	// Many gaps in one copy mostly mean that one step of the build was not run. So do the kinds that it lacks.
	const gapsOfOneFinding = 4
	gapsByCopy := map[string]int{}
	for _, f := range findings {
		gapsByCopy[f.Related[0].Message]++
	}
	for _, f := range findings {
		if copied := f.Related[0].Message; gapsByCopy[copied] >= gapsOfOneFinding || strings.HasSuffix(copied, lacksKind) {
			f.Fold = &report.Fold{Key: Drift + " " + copied}
		}
		r.Add(f)
	}
}

// findDrift returns a finding for each place in the Go types that at least one shipped copy does not match.
func findDrift(in Input, copies []*objects.CRDCopy) []report.Finding {
	d := &driftCollector{Input: in, index: map[findingKey]int{}}
	for _, kind := range in.Model.Kinds {
		if kind.CRD == nil || !kind.MainVersion().Type.Pkg.Own {
			continue
		}
		for _, c := range drift.CopiesMissingKind(in.Model, kind, copies) {
			d.addMissingKind(kind, c, copies)
		}
		for _, c := range copies {
			if definition := c.Find(kind.CRD.Name); definition != nil {
				d.compareWithCopy(kind, c, definition)
				d.checkOwned(kind, c)
			}
		}
	}
	return d.findings
}

const lacksKind = " lacks it"

func (d *driftCollector) addMissingKind(kind *api.Kind, c *objects.CRDCopy, copies []*objects.CRDCopy) {
	hint := "add its CRD to " + c.Name
	if c.IsBuilt {
		hint = "list its file among the resources of " + c.Name
	} else if c.Entry.Write {
		hint = runGenerate
	}
	message := kind.CRD.Name + " is not among the shipped CRDs, so users cannot create one"
	if slices.ContainsFunc(copies, func(other *objects.CRDCopy) bool { return other.Find(kind.CRD.Name) != nil }) {
		message = kind.CRD.Name + " is not among the shipped CRDs of one copy, so users who install that copy cannot create one"
	}
	d.addFinding(kind.MainVersion().Type.Place(), findingKey{}, message,
		hint+", or name "+kind.Name+" in skipKinds", report.Related{Position: c.Start, Message: c.Name + lacksKind})
}

// checkOwned reports a kind whose CRD is in an OLM bundle that does not declare it as owned.
func (d *driftCollector) checkOwned(kind *api.Kind, c *objects.CRDCopy) {
	if !c.Mentions(objects.BundleKind) || c.Installation() == nil {
		return
	}
	bundles := c.Installation().Bundles()
	if bundles != nil && !slices.ContainsFunc(bundles, func(b objects.Bundle) bool { return b.Owns(kind.CRD.Name) }) {
		d.addFinding(kind.MainVersion().Type.Place(), findingKey{what: "owned"},
			"the ClusterServiceVersion of a bundle does not own "+kind.CRD.Name+", so the bundle fails OLM's validation",
			"list it under spec.customresourcedefinitions.owned, as operator-sdk generate bundle does",
			report.Related{Position: bundles[0].Locate("spec.customresourcedefinitions.owned").Position, Message: "the bundle in " + c.Name})
	}
}

// findingKey identifies a finding, so that the same gap in several copies, or in several uses of a type, is reported once.
type findingKey struct {
	at   token.Pos
	what string
}

type driftCollector struct {
	Input
	findings []report.Finding
	index    map[findingKey]int
}

func (d *driftCollector) addFinding(at api.Place, about findingKey, message, hint string, copied report.Related) {
	about.at = at.Start
	i, known := d.index[about]
	if !known {
		f := report.Finding{Position: d.Model.Position(at), Declaration: at.DeclarationID(), FieldPath: at.FieldPath(), Message: message, Hint: hint}
		i, d.index[about], d.findings = len(d.findings), len(d.findings), append(d.findings, f)
	}
	if f := &d.findings[i]; !slices.ContainsFunc(f.Related, func(r report.Related) bool { return r.Message == copied.Message }) {
		f.Related = append(f.Related, copied)
	}
}

const runGenerate = "run crdlint generate"

func howToUpdate(c *objects.CRDCopy, isExact bool) string {
	const update, ifIntended = "bring the copy up to date with the generated CRD", "; or, if the build does this on purpose, "
	switch {
	case c.Entry.Write:
		return runGenerate
	case !isExact:
		return update + ifIntended + "add // +crdlint:ignore shipped-drift and the reason"
	case c.IsBuilt: // a kustomization cannot have write
		return update + ifIntended + "take exact out of its entry in shipped"
	}
	return update + ", which crdlint generate does if you change exact to write in its entry in shipped" + ifIntended + "take exact out of that entry"
}

func (d *driftCollector) compareWithCopy(kind *api.Kind, c *objects.CRDCopy, definition *objects.Definition) {
	// Two releases of controller-gen write different CRDs, so nothing can be said to be exact without the project's own.
	isExact := c.Entry.Exact && !d.IsFromOtherGenerator
	var gaps []drift.Gap
	if isExact {
		gaps = drift.ExactGaps(kind.CRD, definition.CRD, c.Entry.Write)
	} else {
		gaps = drift.Gaps(kind.CRD, definition.CRD)
	}
	hint := howToUpdate(c, isExact)
	for _, g := range gaps {
		v := cmp.Or(kind.Version(g.Version), kind.MainVersion())
		if v.Root == nil {
			continue
		}
		n := v.Root.Descend(g.Path)
		if !isExact && (g.Type == drift.LacksShortcut || !comesFromOwnCode(g, n, definition.CRD.Annotations[schema.VersionAnnotation])) {
			continue
		}
		at, about := n.EditableDecl().Place(), findingKey{what: fmt.Sprint(g.Type, g.Keyword, g.Wanted)}
		if holder := n.Expr.Struct(); g.Type == drift.ExtraField && holder != nil && holder.Pkg.Own {
			at = holder.Place()
		} else if g.Type == drift.ExtraField {
			// Share one finding: another release of the dependency may differ in dozens of fields.
			about.what = "in a dependency"
		}
		inCopy := c.SchemaPosition(definition, g.Version, g.Path)
		if g.Type == drift.OtherText && !c.IsBuilt {
			inCopy = definition.Locate(g.Wanted).Position
		}
		d.addFinding(at, about, messageForGap(g), hint, report.Related{Position: inCopy, Message: "the copy in " + c.Name})
	}
}

// comesFromOwnCode reports whether a gap is caused by the user's own code, and so should be reported. It is false for a
// constraint that is declared in a dependency, or by a marker that is newer than the given release of controller-gen,
// which wrote the copy. Such constraints differ between releases of controller-gen.
func comesFromOwnCode(g drift.Gap, n *api.Node, release string) bool {
	decls := n.Decls()
	switch g.Type {
	case drift.NotRequired:
		if n.Field == nil || !n.Field.Pkg.Own {
			return false
		}
		decls = []*api.Decl{&n.Field.Decl}
	case drift.LacksConstraint, drift.LacksSelectableField:
		if n.Parent != nil && n.Step.Edge == schemapath.Property && n.Field == nil {
			return false
		}
		for above := n; above.Field == nil && above.Parent != nil; above = above.Parent {
			decls = slices.Concat(decls, above.Parent.Decls())
		}
	default:
		return true
	}
	return !slices.ContainsFunc(decls, func(d *api.Decl) bool {
		return slices.ContainsFunc(d.Markers, func(m *markers.Marker) bool {
			isConstraint := m.Name != "" && m.Keyword != markers.Optional && m.Keyword != markers.Required
			return m.ReleaseIfNewerThan(release) != "" || isConstraint && !d.Pkg.Own
		})
	})
}
