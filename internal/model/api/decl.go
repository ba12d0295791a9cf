package api

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Decl is the declaration of a type or of a field. Type and Field both embed it.
type Decl struct {
	// Name is the Go name. For an embedded field, it is the name of the field's type.
	Name    string
	Pkg     *Package
	File    *ast.File
	Markers markers.List
	// Exactly one of Type and Field is set.
	Type  *Type
	Field *Field

	// Reached means that the declaration is reachable from a kind, and so is part of that kind's schema.
	Reached bool
	// Expr is the declared type. It is nil if controller-gen does not look at the type, as for a field marked Schemaless.
	Expr *Expr
	// Node is the first schema node that the declaration contributes to, in a served version if there is one. It is set
	// only for the user's own declarations, and only in the model that schema.Compile returns. For an inline field, it is
	// the node of the enclosing struct.
	Node *Node

	ident ast.Node
	// from is the declaration through which this one was first reached.
	from *Decl
}

// Place returns the place of the declaration's name.
func (d *Decl) Place() Place {
	return Place{Start: d.ident.Pos(), End: d.ident.End(), Pkg: d.Pkg, Decl: d}
}

// PlaceOf returns the place of a part of the declaration.
func (d *Decl) PlaceOf(part ast.Node) Place {
	return Place{Start: part.Pos(), End: part.End(), Pkg: d.Pkg, Decl: d}
}

// Owner returns the struct that holds the field, or, for the declaration of a type, that type.
func (d *Decl) Owner() *Type {
	if d.Field != nil {
		return d.Field.Struct
	}
	return d.Type
}

// QualifiedName returns Type, or Type.Field.
func (d *Decl) QualifiedName() string {
	if d.Field != nil {
		return d.Field.Struct.Name + "." + d.Name
	}
	return d.Name
}

// TypeSyntax returns the syntax of the declared type.
func (d *Decl) TypeSyntax() ast.Expr {
	if d.Field != nil {
		return d.Field.written
	}
	return d.Type.written
}

// GoType returns the declared type, which is invalid if the partial type check did not resolve it.
func (d *Decl) GoType() types.Type {
	if t := d.Pkg.TypesInfo.TypeOf(d.TypeSyntax()); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// Start returns where the syntax of the declaration starts.
func (d *Decl) Start() token.Pos {
	switch {
	case d.Field != nil:
		return d.Field.Syntax.Pos()
	case d.Type.GenDecl.Lparen == token.NoPos:
		return d.Type.GenDecl.Pos()
	}
	return d.Type.Spec.Pos()
}

// Doc returns the comment directly above the declaration, or nil.
func (d *Decl) Doc() *ast.CommentGroup {
	switch {
	case d.Field != nil:
		return d.Field.Syntax.Doc
	case d.Type.GenDecl.Lparen == token.NoPos:
		return d.Type.GenDecl.Doc
	}
	return d.Type.Spec.Doc
}

// LeafKeyword returns the keyword that a marker on this declaration needs in order to constrain the innermost element. For
// maxLength, that is maxLength on a string and items:maxLength on a []string. It returns "" for a map or a nested list,
// whose elements no marker on the declaration can constrain.
func (d *Decl) LeafKeyword(keyword markers.Keyword) markers.Keyword {
	switch {
	case d.Expr.Elem == nil:
		return keyword
	case d.Expr.Shape == List && d.Expr.Elem.Elem == nil:
		return keyword.OnItems()
	}
	return ""
}

// Path returns the JSON path from a kind's root to the declaration. If there are several, it returns the first that Build
// found.
func (d *Decl) Path() schemapath.Path {
	var path schemapath.Path
	for at := d; at != nil; at = at.from {
		if at != d {
			for _, step := range slices.Backward(at.Expr.Steps()) {
				path = append(path, step)
			}
		}
		if at.Field != nil && !at.Field.Inline() {
			path = append(path, schemapath.Step{Name: at.Field.JSONName})
		}
	}
	slices.Reverse(path)
	return path
}

// ReferencedType returns the named type that the declaration refers to, looking through lists and maps: Port for []Port. It
// returns nil if there is no such type, or if the type was replaced by a placeholder (see Expr.Placeholder).
func (d *Decl) ReferencedType() *Type {
	for e := range d.Expr.Levels() {
		if e.Placeholder {
			return nil
		}
		if e.Shape == Named {
			return e.Type
		}
	}
	return nil
}

// HasPlaceholderOrGuessedName reports whether crdlint gives controller-gen a placeholder type or a guessed JSON name for the declaration, in
// order to get past a fault.
func (d *Decl) HasPlaceholderOrGuessedName() bool {
	for e := range d.Expr.Levels() {
		if e.Placeholder {
			return true
		}
	}
	return d.Field != nil && d.Reached && d.Field.Guessed
}

// markTypeReached marks a type, and everything that the generator reaches from it, as reachable from a kind.
func (a *API) markTypeReached(t *Type, from *Decl) {
	if t.Reached {
		return
	}
	a.Types = append(a.Types, t)
	a.markDeclReached(&t.Decl, from, !t.OpaqueToGenerator())
	if t.OpaqueToGenerator() {
		return
	}
	for _, f := range t.AllFields {
		if f.Tag.Value == "-" || a.Options.IgnoreUnexported && !f.Embedded && !f.Exported() {
			continue
		}
		t.Fields = append(t.Fields, f)
		a.Fields = append(a.Fields, f)
		a.markDeclReached(&f.Decl, &t.Decl, !f.DroppedFromSchema() && !f.Markers.Has(markers.Schemaless))
	}
}

func (a *API) markDeclReached(d, from *Decl, looksAtType bool) {
	d.Reached, d.from = true, from
	a.Decls = append(a.Decls, d)
	if !looksAtType {
		return
	}
	d.Expr = a.newExpr(d, d.TypeSyntax())
	if target := d.ReferencedType(); target != nil {
		if d.Pkg.Own {
			target.users = append(target.users, d)
		}
		a.markTypeReached(target, d)
	}
}
