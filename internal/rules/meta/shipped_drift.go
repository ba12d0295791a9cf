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
	Copies []*objects.Copy
	// AfterGenerate returns the copies as they will be once crdlint generate has updated the output folder. It returns nil
	// if they could not be built then.
	AfterGenerate func() []*objects.Copy
}

func shippedDrift() rules.Rule {
	return rules.Rule{
		Name: ShippedDrift, Group: rules.Meta, Severity: report.Warning,
		Summary: "A CRD that users install is behind the Go types.",
		Details: "A copy under `shipped` lacks a kind, version, subresource, selectable field, field or constraint, or has a field that Go no longer has. " +
			"Descriptions, labels, annotations, order, short names, categories, printer columns, conversion settings and constraints that the build adds are no drift. " +
			"It never keeps `crdlint generate` from writing, and it fails `crdlint generate --check`.",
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
	for _, f := range findings {
		r.Add(f)
	}
}

// findDrift returns a finding for each place in the Go types that some copies are behind.
func findDrift(model *api.API, copies []*objects.Copy) []report.Finding {
	d := &collector{model: model, index: map[topic]int{}}
	for _, kind := range model.Kinds {
		if kind.CRD == nil || !kind.Main().Type.Pkg.Own {
			continue
		}
		for _, c := range lacking(model, kind, copies) {
			hint := "add its CRD to " + c.Name
			if c.IsBuilt {
				hint = "list its file among the resources of " + c.Name
			}
			d.report(kind.Main().Type.Place(), topic{}, fmt.Sprintf("%s is not among the shipped CRDs, so users cannot create one", kind.CRD.Name),
				hint+", or name "+kind.Name+" in skipKinds", report.Related{Position: c.Start, Message: c.Name + " lacks it"})
		}
		for _, c := range copies {
			if definition := c.Find(kind.CRD.Name); definition != nil {
				d.compare(kind, c, definition)
			}
		}
	}
	return d.findings
}

// lacking returns the copies that should have a kind, and do not. A project may keep each package's CRDs in a place of
// their own, or name single files, so those are the copies that have the kind's neighbours.
func lacking(model *api.API, kind *api.Kind, copies []*objects.Copy) (found []*objects.Copy) {
	has := func(c *objects.Copy, k *api.Kind) bool { return k.CRD != nil && c.Find(k.CRD.Name) != nil }
	for _, c := range copies {
		hasNeighbour := slices.ContainsFunc(model.Kinds, func(k *api.Kind) bool { return k.Main().Type.Pkg == kind.Main().Type.Pkg && has(c, k) })
		if hasNeighbour && !has(c, kind) && (!c.IsFile || len(c.Definitions) > 1) {
			found = append(found, c)
		}
	}
	if found == nil && !slices.ContainsFunc(copies, func(c *objects.Copy) bool { return has(c, kind) }) {
		return copies[:1]
	}
	return found
}

// topic is what one finding is about. Many copies, and many uses of a type, may lead to it.
type topic struct {
	at   token.Pos
	what string
}

type collector struct {
	model    *api.API
	findings []report.Finding
	index    map[topic]int
}

func (d *collector) report(at api.Place, about topic, message, hint string, copied report.Related) {
	about.at = at.Start
	i, known := d.index[about]
	if !known {
		f := report.Finding{Position: d.model.Position(at), Declaration: at.Declaration(), FieldPath: at.FieldPath(), Message: message, Hint: hint}
		i, d.index[about], d.findings = len(d.findings), len(d.findings), append(d.findings, f)
	}
	if f := &d.findings[i]; !slices.ContainsFunc(f.Related, func(r report.Related) bool { return r.Message == copied.Message }) {
		f.Related = append(f.Related, copied)
	}
}

func (d *collector) compare(kind *api.Kind, c *objects.Copy, definition *objects.Definition) {
	for _, g := range drift.Gaps(kind.CRD, definition.CRD) {
		v := cmp.Or(kind.Version(g.Version), kind.Main())
		if v.Root == nil || g.Type == drift.LacksShortcut {
			continue
		}
		n := v.Root.Descend(g.Path)
		if !isAuthors(g, n, definition.CRD.Annotations[schema.VersionAnnotation]) {
			continue
		}
		at, about := n.Blame().Place(), topic{what: fmt.Sprint(g.Type, g.Keyword, g.Wanted)}
		if holder := n.Expr.Struct(); g.Type == drift.ExtraField && holder != nil && holder.Pkg.Own {
			at = holder.Place()
		} else if g.Type == drift.ExtraField {
			about.what = "in a dependency" // whose next release may differ in dozens
		}
		d.report(at, about, describe(g), "bring the copy up to date with the generated CRD; or, if the build does this on purpose, add // +crdlint:ignore shipped-drift and the reason",
			report.Related{Position: c.Place(definition, g.Version, g.Path), Message: "the copy in " + c.Name})
	}
}

// isAuthors reports whether a gap comes from the author's code. The constraints in a dependency's types, and those of
// newer markers, differ between releases of controller-gen.
func isAuthors(g drift.Gap, n *api.Node, release string) bool {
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
			return m.NewerThan(release) != "" || !d.Pkg.Own && m.Name != "" && m.Keyword != markers.Optional && m.Keyword != markers.Required
		})
	})
}
