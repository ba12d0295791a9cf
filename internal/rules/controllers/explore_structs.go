package controllers

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// This file holds the part of the search in explore.go that follows an object which is kept in a struct, as in
// &pass{widget: w}. It does not tell the values of the struct type apart. To make up for that, it follows only a field that
// is assigned only where its struct is created, and gives up if a second object is stored in that field.

// canKeep reports whether a store puts a pointer to a struct in a field that the search can follow.
func (x *explorer) canKeep(store *ssa.Store) bool {
	address, isField := store.Addr.(*ssa.FieldAddr)
	if !isField {
		return false
	}
	field := flow.FieldAt(address)
	// A pointer field of the object may be nil, and a test of its copy would not count for the original.
	isWholeObject := x.KindOf(store.Val.Type()) != nil
	_, isAddressOfPart := store.Val.(*ssa.FieldAddr)
	return (isWholeObject || isAddressOfPart) && x.Flow.IsFixedPointer(field) && x.IsOwn(field)
}

// locateKept returns the location of a path that leads through a field in which the object is kept.
func (x *explorer) locateKept(path flow.AccessPath) (location, bool) {
	for i, step := range slices.Backward(path.Steps) {
		if kept, isKept := x.kept[step.Field]; isKept {
			rest := flow.AccessPath{Steps: path.Steps[i+1:]}
			return location{kept.key + rest.StepsText(), true, slices.Concat(kept.steps, rest.Steps)}, true
		}
	}
	return location{}, false
}

// keptIn returns the parts of the object that are kept in a struct, or in the struct that a pointer or a variable refers to.
func (x *explorer) keptIn(v ssa.Value) []location {
	if len(x.kept) == 0 {
		return nil
	}
	return x.keptInType(api.Deref(api.Deref(flow.Concrete(v).Type())))
}

func (x *explorer) keptInType(t types.Type) (parts []location) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		for field := range fields.Fields() {
			if kept, isKept := x.kept[field]; isKept {
				parts = append(parts, kept)
			} else if field.Embedded() {
				parts = append(parts, x.keptInType(field.Type())...)
			}
		}
	}
	return parts
}

// markKeptUnknown handles a struct that goes where the search does not follow.
func (x *explorer) markKeptUnknown(c pathCursor, v ssa.Value) {
	for _, part := range x.keptIn(v) {
		c.facts.markUnknown(part.key)
	}
}

// fetchesAndKeeps reports whether a function fetches an object and stores it in a struct, as the constructor of a scope may.
func (x *explorer) fetchesAndKeeps(function *ssa.Function) bool {
	for store := range flow.Instructions[*ssa.Store](function) {
		if x.canKeep(store) && x.isFetched(x.Flow.AccessPathOf(store.Val).Root) {
			return true
		}
	}
	return false
}
