// Package schema compiles a model to CRDs with controller-tools' generator, and encodes them as controller-gen does.
package schema

import (
	"context"
	"slices"
	"sync"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Result is what Compile makes of a model.
type Result struct {
	// API is a copy of the model as the generator was shown it. Each kind has its CRD, and each of the author's
	// declarations its place in a schema.
	*api.API
	// Faults all lie in the author's code. Those in a dependency are inside a ForeignType or ForeignVersion.
	Faults []Fault
	// Replaced holds each place where the generator was shown something else than the source says, to get past a fault.
	Replaced []api.Place
	// Cycles holds the types that contain themselves, and whose CRD installs all the same.
	Cycles []Cycle

	uses func() map[*api.Decl][]*api.Node
}

// Uses returns every node that one of the author's declarations shapes.
func (r *Result) Uses(d *api.Decl) []*api.Node { return r.uses()[d] }

// findUses waits until someone asks. It stays out of the dependencies' types, which make up most of a large schema.
func (r *Result) findUses() map[*api.Decl][]*api.Node {
	uses, leads := map[*api.Decl][]*api.Node{}, map[*api.Type]bool{}
	var leadsToAuthor func(*api.Type) bool
	leadsToAuthor = func(t *api.Type) bool {
		if _, known := leads[t]; t != nil && !known {
			leads[t] = t.Pkg.Own
			leads[t] = t.Pkg.Own || slices.ContainsFunc(t.Parts(), func(d *api.Decl) bool { return leadsToAuthor(d.Target()) })
		}
		return leads[t]
	}
	visit := func(n *api.Node) bool {
		for _, d := range n.Decls() {
			if d.Pkg.Own {
				uses[d] = append(uses[d], n)
			}
		}
		leaf := n.Expr.Leaf()
		return leaf != nil && leadsToAuthor(leaf.Type)
	}
	for _, kind := range r.Kinds {
		for _, v := range kind.Versions {
			if v.Root != nil {
				v.Root.Walk(visit)
			}
		}
	}
	return uses
}

// Whole reports whether the CRDs are those that controller-gen would write: nothing was replaced, and nothing failed.
func (r *Result) Whole() bool { return len(r.Replaced) == 0 && len(r.Faults) == 0 }

// Compile generates the CRDs of a model, which it does not change. Where controller-gen would stop, it records the
// fault and goes on, so that one run finds them all. It calls generated with each kind as soon as it is done.
func Compile(ctx context.Context, model *api.API, options Options, generated func(*api.Kind)) (*Result, error) {
	c := &compiler{Result: Result{API: model.Copy()}}
	c.uses = sync.OnceValue(c.findUses)
	// Each step sees the replacements of those before it, so that one fault is not found twice.
	c.checkMarkers()
	c.checkTypes()
	c.checkTags()
	c.checkCycles()
	c.checkConflicts()
	c.checkOneOfs()
	c.checkFloats()
	c.attributeToUses()
	c.checkSizes()
	c.checkKinds()

	g, err := newGenerator(c, options)
	if err != nil {
		return nil, err
	}
	for _, kind := range c.Kinds {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		g.generate(kind)
		generated(kind)
	}
	if g.stubs != nil {
		if slices.ContainsFunc(slices.Concat(c.Faults, c.foreign), hasNoKnownType) {
			options.Cache = nil
			return Compile(ctx, model, options, generated)
		}
		g.stubs.save()
	}
	g.recordFailedMarkers()
	c.attributeToUses()
	c.attributeToVersions()
	return &c.Result, nil
}

// compiler is one call of Compile. It alone changes its copy of the model.
type compiler struct {
	Result
	// foreign holds the faults in dependencies.
	foreign []Fault
}

func (c *compiler) record(f Fault) {
	if f.Place().Pkg.Own {
		c.Faults = append(c.Faults, f)
	} else {
		c.foreign = append(c.foreign, f)
	}
}

// usePlaceholder shows the generator a type that accepts anything, in place of a part of a declaration's.
func (c *compiler) usePlaceholder(d *api.Decl, e *api.Expr) {
	e.Placeholder = true
	c.Replaced = append(c.Replaced, d.PlaceOf(e.Syntax))
}

// withhold keeps markers from the generator.
func (c *compiler) withhold(list ...*markers.Marker) {
	for _, m := range list {
		m.Withheld = true
		c.Replaced = append(c.Replaced, c.PlaceOf(m))
	}
}

// guessName shows the generator a field as optional, under a name that its tag does not give.
func (c *compiler) guessName(f *api.Field, name string) {
	f.JSONName, f.Guessed = name, true
	c.Replaced = append(c.Replaced, f.TagPlace())
}

func (c *compiler) atMarker(m *markers.Marker) at { return at(c.PlaceOf(m)) }

func (c *compiler) checkTypes() {
	for _, d := range c.Decls {
		for e := range d.Expr.Levels() {
			if e.Unsupported == api.Supported {
				continue
			}
			c.usePlaceholder(d, e)
			// The type of an untagged field is not loaded, so it only seems undefined.
			if e.Unsupported != api.Undefined || d.Field == nil || d.Field.Tag.Present {
				c.record(UnsupportedType{at(d.PlaceOf(e.Syntax)), e})
			}
		}
	}
}

// checkFloats replaces nothing in the model. The generator is told to allow floats, which keeps their markers and
// CEL rules checkable.
func (c *compiler) checkFloats() {
	for _, d := range c.Decls {
		e := d.Expr.Leaf()
		if e != nil && e.Shape == api.Scalar && e.JSONType() == "number" && !c.Options.AllowFloats {
			c.record(Float{at(d.PlaceOf(e.Syntax)), e})
			c.Replaced = append(c.Replaced, d.PlaceOf(e.Syntax))
		}
	}
}

func (c *compiler) checkKinds() {
	var ungrouped []*api.Package
	for _, kind := range c.Kinds {
		c.checkStorage(kind)
		hiding := func(v *api.Version) *markers.Marker { return v.Type.Markers.Get(markers.SkipVersion, markers.Unserved) }
		if !slices.ContainsFunc(kind.Versions, func(v *api.Version) bool { return hiding(v) == nil }) {
			c.record(NothingServed{c.atMarker(hiding(kind.Main())), kind})
		}
		t := kind.Main().Type
		if !t.Pkg.PlaceholderGroup || slices.Contains(ungrouped, t.Pkg) {
			continue
		}
		ungrouped, c.Replaced = append(ungrouped, t.Pkg), append(c.Replaced, t.Place())
		if !slices.ContainsFunc(t.Pkg.Markers.OnPackage.Written(markers.GroupName), isWithheld) {
			c.record(NoGroup{at(t.Place())})
		}
	}
}

func isWithheld(m *markers.Marker) bool { return m.Withheld }

func (c *compiler) checkStorage(kind *api.Kind) {
	f := StorageVersions{at: at(kind.Main().Type.Place()), Kind: kind}
	for _, v := range kind.Versions {
		if v.Skipped() {
			continue
		}
		f.Versions = append(f.Versions, v.Name)
		if written := v.Type.Markers.Written(markers.StorageVersion); written != nil {
			f.Claims = append(f.Claims, written[0])
		}
	}
	if len(f.Versions) < 2 || len(f.Claims) == 1 {
		return
	}
	// The last claim that the author can edit is the one to remove.
	for _, claim := range f.Claims {
		if c.PlaceOf(claim).Pkg.Own {
			f.at = c.atMarker(claim)
		}
	}
	c.record(f)
}
