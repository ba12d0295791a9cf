// Package schema generates CRDs from an api.API with controller-tools, the library behind controller-gen, and encodes them
// as the same bytes that controller-gen writes.
//
// controller-gen stops at its first problem, and often names no line. Compile instead reports every problem as a Fault
// (fault.go) at a place in the user's own code, and still produces CRDs that the rules can check. It has three steps:
//
//  1. The checks in compile.go and check_*.go predict where the generator would fail. Each records a fault and works around
//     it in a copy of the model: it hides a marker, guesses a JSON name, or replaces a type with a placeholder that accepts
//     any value.
//
//  2. The generator (generate.go) runs controller-tools on a view of the packages that includes those workarounds
//     (view.go). Markers are wrapped so that a failure is traced to the marker's line (apply_markers.go), and the remaining
//     errors are turned into faults (errors.go).
//
//  3. Faults in dependencies are reported at the user's declarations that use the faulty types (foreign.go).
//
// Cache (cache.go) speeds up repeated calls in the language server. Encoder (encode.go) writes the YAML. Two files depend
// on private details of controller-tools, and need a look when it is upgraded: loader.go and apply_markers.go. Start
// reading at Compile.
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
	// API is a copy of the model, with the workarounds for faults applied. Each kind has its CRD, and each declaration in
	// the user's own code is linked to its schema node.
	*api.API
	// Faults are all located in the user's own code. A fault in a dependency is wrapped in a FaultyDependencyType or
	// FaultyDependencyVersion.
	Faults []Fault
	// Replaced holds each place where crdlint worked around a fault by giving the generator something other than the
	// source.
	Replaced []api.Place
	// Cycles holds the recursive types that are not faults, because the API server accepts their CRDs.
	Cycles []Cycle

	uses func() map[*api.Decl][]*api.Node
}

// Uses returns every schema node that is generated from d, which must be a declaration in the user's own code.
func (r *Result) Uses(d *api.Decl) []*api.Node { return r.uses()[d] }

// findUses builds the index for Uses, on the first call of Uses. It skips the types of dependencies, which make up most of
// a large schema, unless they contain one of the user's own types.
func (r *Result) findUses() map[*api.Decl][]*api.Node {
	uses, reaches := map[*api.Decl][]*api.Node{}, map[*api.Type]bool{}
	var reachesUserType func(*api.Type) bool
	reachesUserType = func(t *api.Type) bool {
		if _, known := reaches[t]; t != nil && !known {
			reaches[t] = t.Pkg.Own
			reaches[t] = t.Pkg.Own || slices.ContainsFunc(t.DeclAndFieldDecls(), func(d *api.Decl) bool { return reachesUserType(d.ReferencedType()) })
		}
		return reaches[t]
	}
	visit := func(n *api.Node) bool {
		for _, d := range n.Decls() {
			if d.Pkg.Own {
				uses[d] = append(uses[d], n)
			}
		}
		leaf := n.Expr.Leaf()
		return leaf != nil && reachesUserType(leaf.Type)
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

// MatchesControllerGen reports whether the CRDs are exactly what controller-gen would write, which is the case if there
// were no faults and no workarounds.
func (r *Result) MatchesControllerGen() bool { return len(r.Replaced) == 0 && len(r.Faults) == 0 }

// IsTooLarge reports whether a schema is so large that any release of controller-gen would run out of time or memory on it.
func (r *Result) IsTooLarge() bool {
	return slices.ContainsFunc(r.Faults, func(f Fault) bool {
		_, isTooLarge := f.(TooLarge)
		return isTooLarge
	})
}

// Compile generates the CRDs of a model, without changing the model. Where controller-gen would stop, Compile records a
// fault and continues, so that one run finds all faults. It calls the generated callback for each kind as soon as that
// kind's CRD is ready.
func Compile(ctx context.Context, model *api.API, options Options, generated func(*api.Kind)) (*Result, error) {
	c := &compiler{Result: Result{API: model.Copy()}}
	c.uses = sync.OnceValue(c.findUses)
	// Each check sees the workarounds of the earlier checks, so that no fault is reported twice.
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
		if slices.ContainsFunc(slices.Concat(c.Faults, c.dependencyFaults), isUntracedFault) {
			options.Cache = nil
			return Compile(ctx, model, options, generated)
		}
		g.stubs.saveToCache()
	}
	g.recordFailedMarkers()
	c.attributeToUses()
	c.attributeToVersions()
	return &c.Result, nil
}

// compiler holds the state of one call of Compile. It owns a copy of the model, which it modifies.
type compiler struct {
	Result
	// dependencyFaults holds the faults outside the user's own code. See foreign.go.
	dependencyFaults []Fault
}

func (c *compiler) recordFault(f Fault) {
	if f.Place().Pkg.Own {
		c.Faults = append(c.Faults, f)
	} else {
		c.dependencyFaults = append(c.dependencyFaults, f)
	}
}

// usePlaceholder makes the generator see a type that accepts any value instead of e, which is all or part of d's type.
func (c *compiler) usePlaceholder(d *api.Decl, e *api.Expr) {
	e.Placeholder = true
	c.Replaced = append(c.Replaced, d.PlaceOf(e.Syntax))
}

// hideMarkers hides markers from the generator.
func (c *compiler) hideMarkers(list ...*markers.Marker) {
	for _, m := range list {
		m.Withheld = true
		c.Replaced = append(c.Replaced, c.PlaceOf(m))
	}
}

// assumeJSONName makes the generator see f as an optional field with the given JSON name, whatever the field's tag says.
func (c *compiler) assumeJSONName(f *api.Field, name string) {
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
			// The type of a field without a JSON tag is not loaded, so it may look undefined when it is not.
			if e.Unsupported != api.Undefined || d.Field == nil || d.Field.Tag.Present {
				c.recordFault(UnsupportedType{at(d.PlaceOf(e.Syntax)), e})
			}
		}
	}
}

// checkFloats records a fault for each float, unless the options allow floats. It needs no placeholder: the generator
// always runs with floats allowed, so that the markers and CEL rules on a float can still be checked.
func (c *compiler) checkFloats() {
	for _, d := range c.Decls {
		e := d.Expr.Leaf()
		if e != nil && e.Shape == api.Scalar && e.JSONType() == "number" && !c.Options.AllowFloats {
			c.recordFault(DisallowedFloat{at(d.PlaceOf(e.Syntax)), e})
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
			c.recordFault(NothingServed{c.atMarker(hiding(kind.MainVersion())), kind})
		}
		t := kind.MainVersion().Type
		if !t.Pkg.PlaceholderGroup || slices.Contains(ungrouped, t.Pkg) {
			continue
		}
		ungrouped, c.Replaced = append(ungrouped, t.Pkg), append(c.Replaced, t.Place())
		if !slices.ContainsFunc(t.Pkg.Markers.OnPackage.AllIncludingInactive(markers.GroupName), isWithheld) {
			c.recordFault(NoGroup{at(t.Place())})
		}
	}
}

func isWithheld(m *markers.Marker) bool { return m.Withheld }

func (c *compiler) checkStorage(kind *api.Kind) {
	f := WrongStorageVersionCount{at: at(kind.MainVersion().Type.Place()), Kind: kind}
	for _, v := range kind.Versions {
		if v.Skipped() {
			continue
		}
		f.Versions = append(f.Versions, v.Name)
		if written := v.Type.Markers.AllIncludingInactive(markers.StorageVersion); written != nil {
			f.StorageMarkers = append(f.StorageMarkers, written[0])
		}
	}
	if len(f.Versions) < 2 || len(f.StorageMarkers) == 1 {
		return
	}
	// If several versions have the storageversion marker, report the last such marker in the user's own code.
	for _, claim := range f.StorageMarkers {
		if c.PlaceOf(claim).Pkg.Own {
			f.at = c.atMarker(claim)
		}
	}
	c.recordFault(f)
}
