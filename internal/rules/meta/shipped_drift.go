package meta

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"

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

// ShippedDrift is the name of the rule that compares the shipped CRDs with the Go types.
const ShippedDrift = "shipped-drift"

// ShippedInput is an API, and the copies of its CRDs that users install.
type ShippedInput struct {
	Model  *api.API
	Copies []*objects.CRDCopy
	// AfterGenerate returns the copies as they will be once crdlint generate has updated the output folder. It returns nil
	// if building them would then fail, for example because a patch no longer applies.
	AfterGenerate func() []*objects.CRDCopy
}

func shippedDrift() rules.Rule {
	return rules.Rule{
		Name: ShippedDrift, Group: rules.Meta, Severity: report.Warning,
		Summary: "A CRD that users install is out of date compared with the Go types.",
		Details: "A copy under `shipped` lacks a kind, version, subresource, selectable field, field or constraint, or has a field that Go no longer has. " +
			"Descriptions, labels, annotations, order, short names, categories, printer columns, conversion settings and constraints that the build adds are not reported. " +
			"Four or more gaps in one copy are one finding. It never stops `crdlint generate` from writing, but it fails `crdlint generate --check`.",
		Check: rules.On(checkShipped),
	}
}

func checkShipped(r *rules.Reporter, in ShippedInput) {
	findings := findDrift(in.Model, in.Copies)
	if findings == nil {
		return
	}
	// A kustomization may include the files of the output folder. If those are out of date, only crd-drift reports it, since
	// crdlint generate fixes both.
	if later := in.AfterGenerate(); later != nil {
		lasting := findDrift(in.Model, later)
		findings = lists.Filter(findings, func(f report.Finding) bool {
			return slices.ContainsFunc(lasting, func(other report.Finding) bool { return other.Position == f.Position })
		})
	}
	// Many gaps in one copy mostly mean that one step of the build was not run.
	const gapsOfOneFinding = 4
	gapsByCopy := map[string]int{}
	for _, f := range findings {
		gapsByCopy[f.Related[0].Message]++
	}
	for _, f := range findings {
		if copied := f.Related[0].Message; gapsByCopy[copied] >= gapsOfOneFinding {
			f.Fold = &report.Fold{Key: ShippedDrift + " " + copied}
		}
		r.Add(f)
	}
}

// findDrift returns a finding for each place in the Go types that at least one shipped copy does not match.
func findDrift(model *api.API, copies []*objects.CRDCopy) []report.Finding {
	d := &driftCollector{model: model, index: map[findingKey]int{}}
	for _, kind := range model.Kinds {
		if kind.CRD == nil || !kind.MainVersion().Type.Pkg.Own {
			continue
		}
		for _, c := range copiesMissingKind(model, kind, copies) {
			hint := "add its CRD to " + c.Name
			if c.IsBuilt {
				hint = "list its file among the resources of " + c.Name
			}
			message := kind.CRD.Name + " is not among the shipped CRDs, so users cannot create one"
			if slices.ContainsFunc(copies, func(other *objects.CRDCopy) bool { return other.Find(kind.CRD.Name) != nil }) {
				message = kind.CRD.Name + " is not among the shipped CRDs of one copy, so users who install that copy cannot create one"
			}
			d.addFinding(kind.MainVersion().Type.Place(), findingKey{}, message,
				hint+", or name "+kind.Name+" in skipKinds", report.Related{Position: c.Start, Message: c.Name + " lacks it"})
		}
		for _, c := range copies {
			if definition := c.Find(kind.CRD.Name); definition != nil {
				d.compareWithCopy(kind, c, definition)
			}
		}
	}
	return d.findings
}

// copiesMissingKind returns the shipped copies that should contain a kind's CRD, and do not. A project may ship each Go
// package's CRDs separately, so a copy is expected to have the kind only if it has another kind from the same package. A
// file with a single CRD is never expected to, nor is a copy if the kind comes with a separate component, which is a copy that
// shares no kind with it. If no copy has the kind or is expected to, the first copy is returned.
func copiesMissingKind(model *api.API, kind *api.Kind, copies []*objects.CRDCopy) (found []*objects.CRDCopy) {
	has := func(c *objects.CRDCopy, k *api.Kind) bool { return k.CRD != nil && c.Find(k.CRD.Name) != nil }
	for _, c := range copies {
		hasKindOfSamePackage := slices.ContainsFunc(model.Kinds, func(k *api.Kind) bool { return k.MainVersion().Type.Pkg == kind.MainVersion().Type.Pkg && has(c, k) })
		comesSeparately := slices.ContainsFunc(copies, func(other *objects.CRDCopy) bool {
			return has(other, kind) && !slices.ContainsFunc(model.Kinds, func(k *api.Kind) bool { return has(c, k) && has(other, k) })
		})
		if hasKindOfSamePackage && !has(c, kind) && !comesSeparately && (!c.IsFile || len(c.Definitions) > 1) {
			found = append(found, c)
		}
	}
	if found == nil && !slices.ContainsFunc(copies, func(c *objects.CRDCopy) bool { return has(c, kind) }) {
		return copies[:1]
	}
	return found
}

// findingKey identifies a finding, so that the same gap in several copies, or in several uses of a type, is reported once.
type findingKey struct {
	at   token.Pos
	what string
}

type driftCollector struct {
	model    *api.API
	findings []report.Finding
	index    map[findingKey]int
}

func (d *driftCollector) addFinding(at api.Place, about findingKey, message, hint string, copied report.Related) {
	about.at = at.Start
	i, known := d.index[about]
	if !known {
		f := report.Finding{Position: d.model.Position(at), Declaration: at.DeclarationID(), FieldPath: at.FieldPath(), Message: message, Hint: hint}
		i, d.index[about], d.findings = len(d.findings), len(d.findings), append(d.findings, f)
	}
	if f := &d.findings[i]; !slices.ContainsFunc(f.Related, func(r report.Related) bool { return r.Message == copied.Message }) {
		f.Related = append(f.Related, copied)
	}
}

func (d *driftCollector) compareWithCopy(kind *api.Kind, c *objects.CRDCopy, definition *objects.Definition) {
	for _, g := range drift.Gaps(kind.CRD, definition.CRD) {
		v := cmp.Or(kind.Version(g.Version), kind.MainVersion())
		if v.Root == nil || g.Type == drift.LacksShortcut {
			continue
		}
		n := v.Root.Descend(g.Path)
		if !comesFromOwnCode(g, n, definition.CRD.Annotations[schema.VersionAnnotation]) {
			continue
		}
		at, about := n.EditableDecl().Place(), findingKey{what: fmt.Sprint(g.Type, g.Keyword, g.Wanted)}
		if holder := n.Expr.Struct(); g.Type == drift.ExtraField && holder != nil && holder.Pkg.Own {
			at = holder.Place()
		} else if g.Type == drift.ExtraField {
			// Share one finding: another release of the dependency may differ in dozens of fields.
			about.what = "in a dependency"
		}
		d.addFinding(at, about, messageForGap(g), "bring the copy up to date with the generated CRD; or, if the build does this on purpose, add // +crdlint:ignore shipped-drift and the reason",
			report.Related{Position: c.SchemaPosition(definition, g.Version, g.Path), Message: "the copy in " + c.Name})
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
