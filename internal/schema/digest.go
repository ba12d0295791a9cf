package schema

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"io"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// digest is the cache key of a type: a hash of everything that the generator reads for the type and for the types that it
// contains. The zero digest means that the type cannot be cached, because its schema depends on something else too.
type digest [sha256.Size]byte

// digests computes and caches the digests of the types of one model.
type digests struct {
	model  *api.API
	byType map[*api.Type]digest
}

func newDigests(model *api.API) digests { return digests{model, map[*api.Type]digest{}} }

func (all digests) of(t *api.Type) digest {
	if _, started := all.byType[t]; !started {
		// A recursive type finds this zero digest while its own is being computed, and so is never cached. That is
		// intended: the point at which the generator cuts the cycle depends on which kinds it has generated before.
		all.byType[t] = digest{}
		all.byType[t] = all.compute(t)
	}
	return all.byType[t]
}

func (all digests) compute(t *api.Type) digest {
	h := sha256.New()
	fmt.Fprintln(h, t.Pkg.PkgPath, t.Pkg.Group, t.Pkg.Version, t.MarshalMethod(), t.Doc().Text())
	writeMarkers(h, t.Pkg.Markers.OnPackage)
	if at := all.model.Program.Fset.PositionFor(t.Spec.Pos(), false); t.Pkg.Own {
		h.Write(all.model.Program.Source(at.Filename)[at.Offset:][:t.Spec.End()-t.Spec.Pos()])
	} else {
		fmt.Fprintln(h, t.Spec.Pos()) // a workspace parses a dependency only once, so the position identifies the source
	}
	if t.K8sEnumMarker() != nil {
		for _, constant := range t.Constants() {
			fmt.Fprintf(h, "%#v %T\n", constant.Value, constant.Written)
		}
	}
	for _, d := range t.DeclAndFieldDecls() {
		writeMarkers(h, d.Markers)
		if d.HasPlaceholderOrGuessedName() {
			return digest{}
		}
		if e := d.Expr.Leaf(); e != nil && !all.writeLeaf(h, d, e) {
			return digest{}
		}
	}
	return digest(h.Sum(nil))
}

// writeLeaf hashes e, the innermost type of d without pointers, lists and maps. It returns false if d cannot be cached.
func (all digests) writeLeaf(w io.Writer, d *api.Decl, e *api.Expr) (ok bool) {
	_, isBareName := e.Syntax.(*ast.Ident)
	switch {
	case e.Shape != api.Named:
		fmt.Fprintln(w, e.Shape)
		return true
	case isBareName && e.Type.Pkg != d.Pkg && d.Pkg.Lookup(e.Type.Name) != nil && e.JSONType() != "object":
		// The generator looks a scalar type up by its unqualified name in d's package, and finds a different type there.
		return false
	}
	sum := all.of(e.Type)
	fmt.Fprintf(w, "%s", sum[:])
	return sum != digest{}
}

func writeMarkers(w io.Writer, list markers.List) {
	for _, m := range list {
		fmt.Fprintln(w, m.Text, m.Withheld, m.Failed)
	}
}
