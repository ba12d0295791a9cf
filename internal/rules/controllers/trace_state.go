package controllers

import (
	"go/types"
	"maps"
)

// place is a part of the submitted object. All items of a list count as one place.
type place struct {
	// path is empty for a value that is no part of the object.
	path string
	// custom means that the way there leads through a kind with a CRD.
	custom bool
	// field is the last field on the way.
	field types.Object
}

func (p place) item() place {
	if p.path == "" {
		return p
	}
	return place{path: p.path + ".[]", custom: p.custom}
}

// known holds the paths that are not nil. One that ends in a dot stands for all below it. Its nil value means that
// the code cannot be reached.
type known map[string]bool

func (k known) with(paths ...string) known {
	if k == nil {
		return nil
	}
	more := maps.Clone(k)
	for _, path := range paths {
		more[path] = true
	}
	return more
}

func (k known) covers(path string) bool {
	for i := range len(path) {
		if path[i] == '.' && k[path[:i+1]] {
			return true
		}
	}
	return k == nil || k[path]
}

// and returns what is known once both are.
func (k known) and(other known) known {
	if k == nil || other == nil {
		return k
	}
	both := maps.Clone(k)
	maps.Copy(both, other)
	return both
}

// either returns what is known where two ways meet.
func either(a, b known) known {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	both := a.and(b)
	maps.DeleteFunc(both, func(path string, _ bool) bool { return !a.covers(path) || !b.covers(path) })
	return both
}

// value is what an expression refers to, and what follows if it is true or not nil (yes), and otherwise (no).
type value struct {
	place
	yes, no known
}
