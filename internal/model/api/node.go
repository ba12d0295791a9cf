package api

import (
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Node is one node of a generated schema, linked to the Go declarations that it was generated from.
type Node struct {
	Version *Version
	Parent  *Node
	Step    schemapath.Step
	Schema  *schemapath.Schema
	// Property is the Go field that a property node was generated from. It is zero for the root, for the items of a list,
	// for the values of a map, and for a property in one of controller-gen's built-in schemas.
	Property
	// Expr is the node's Go type. It is nil if controller-gen does not use a Go type for the node.
	Expr *Expr
}

// BindSchema sets v.Root to the version's generated schema. It also sets Decl.Node on the user's own declarations to the first
// node that each contributes to, preferring a node in a served version.
func (v *Version) BindSchema(schema *schemapath.Schema) {
	v.Root = &Node{Version: v, Schema: schema, Expr: &Expr{Shape: Named, Type: v.Type, Go: v.Type.DeclaredGoType(), Syntax: v.Type.Spec.Name}}
	v.Root.bindDecls()
}

func (n *Node) bindDecls() {
	boundAny := false
	for _, d := range n.Decls() {
		if d.Pkg.Own && (d.Node == nil || n.Version.Served() && !d.Node.Version.Served()) {
			d.Node, boundAny = n, true
		}
	}
	// If no declaration was bound to this node, the nodes below it have been visited already. The exception is a list or
	// map nested in another list or map: it has no declaration of its own, so the walk must go on to its elements.
	if !boundAny && (n.Step.Edge == schemapath.Property || n.Expr == nil || n.Expr.Elem == nil) {
		return
	}
	for step := range schemapath.Children(n.Schema) {
		n.Child(step).bindDecls()
	}
}

// Child returns the node one step down, or nil if the schema has none.
func (n *Node) Child(step schemapath.Step) *Node {
	child := &Node{Version: n.Version, Parent: n, Step: step, Schema: step.In(n.Schema)}
	if child.Schema == nil {
		return nil
	}
	if step.Edge != schemapath.Property {
		if container := n.Expr.Resolved(); container != nil {
			child.Expr = container.Elem
		}
	} else if property, ok := n.Expr.Struct().Property(step.Name); ok {
		child.Property, child.Expr = property, property.Field.Expr
	}
	return child
}

// Items returns the node of a list's items, or nil.
func (n *Node) Items() *Node { return n.Child(schemapath.Step{Edge: schemapath.Items}) }

// Leaf returns the node of the innermost items or values of a list or map. For any other node it returns the node itself.
func (n *Node) Leaf() *Node {
	for container := n.Expr.Resolved(); container != nil && container.Elem != nil; container = n.Expr.Resolved() {
		element := n.Child(container.Steps()[0])
		if element == nil {
			break
		}
		n = element
	}
	return n
}

// ChildNamed returns the node of a property, or nil.
func (n *Node) ChildNamed(name string) *Node { return n.Child(schemapath.Step{Name: name}) }

// Descend follows a path down from the node, and returns the last node on that path that exists in the schema.
func (n *Node) Descend(path schemapath.Path) *Node {
	for _, step := range path {
		child := n.Child(step)
		if child == nil {
			break
		}
		n = child
	}
	return n
}

// Walk calls visit for the node and its descendants. If visit returns false, Walk skips the children of that node.
func (n *Node) Walk(visit func(*Node) bool) {
	if visit(n) {
		for step := range schemapath.Children(n.Schema) {
			n.Child(step).Walk(visit)
		}
	}
}

// Path returns the path from the root to the node.
func (n *Node) Path() schemapath.Path {
	var path schemapath.Path
	for ; n.Parent != nil; n = n.Parent {
		path = append(path, n.Step)
	}
	slices.Reverse(path)
	return path
}

// InStatus reports whether the node is a kind's status, or lies in it.
func (n *Node) InStatus() bool {
	for n.Parent != nil && n.Parent.Parent != nil {
		n = n.Parent
	}
	return n.Step.Name == "status"
}

// Decls returns the declarations that contribute to the node's schema: its field, the named types of that field, and the
// inline fields of those types with their own types.
func (n *Node) Decls() []*Decl {
	var decls []*Decl
	if n.Field != nil {
		decls = append(decls, &n.Field.Decl)
	}
	var add func(*Expr)
	add = func(e *Expr) {
		for _, t := range e.NamedTypeChain() {
			if slices.Contains(decls, &t.Decl) {
				return
			}
			decls = append(decls, &t.Decl)
			for _, f := range t.Fields {
				if f.Inline() {
					decls = append(decls, &f.Decl)
					add(f.Expr)
				}
			}
		}
	}
	add(n.Expr)
	return decls
}

// Markers returns the node's markers with any of the keywords, including inactive markers. For the items of a list, the
// list's items: markers come first. Markers on a field come before markers on its type.
func (n *Node) Markers(keywords ...markers.Keyword) markers.List {
	var found markers.List
	if n.Step.Edge == schemapath.Items {
		for _, d := range n.Parent.Decls() {
			for _, keyword := range keywords {
				found = append(found, d.Markers.AllIncludingInactive(keyword.OnItems())...)
			}
		}
	}
	for _, d := range n.Decls() {
		found = append(found, d.Markers.AllIncludingInactive(keywords...)...)
	}
	return found
}

// HasInactiveMarker reports whether one of the node's markers with the keywords has no effect, because of a fault.
func (n *Node) HasInactiveMarker(keywords ...markers.Keyword) bool {
	return slices.ContainsFunc(n.Markers(keywords...), func(m *markers.Marker) bool { return !m.Active() })
}

// LostTypeToFault reports whether the node's schema lacks its type, or some of its fields, because a fault forced crdlint to use
// a placeholder type or to leave out a marker.
func (n *Node) LostTypeToFault() bool {
	isPlaceholder := func(e *Expr) bool { return e != nil && e.Placeholder }
	return isPlaceholder(n.Expr) || slices.ContainsFunc(n.Decls(), func(d *Decl) bool { return isPlaceholder(d.Expr) }) ||
		n.HasInactiveMarker(markers.Type, markers.Format, markers.Schemaless, markers.PreserveUnknown, markers.IntOrString)
}

// HasScalarItems reports whether the node is a list of scalars that are not nullable, and so could have listType=set. The
// node may be nil.
func (n *Node) HasScalarItems() bool {
	return n != nil && n.Items() != nil && schemapath.IsScalar(n.Items().Schema) && !n.Items().Schema.Nullable
}

// ListMapKeyCandidates returns the properties of a list's items that the API server would accept as a listMapKey: scalars that
// are not nullable, and that are required or have a default. The node may be nil.
func (n *Node) ListMapKeyCandidates() []string {
	if n == nil || n.Items() == nil {
		return nil
	}
	items := n.Items().Schema
	return slices.DeleteFunc(schemapath.PropertyNames(items), func(name string) bool {
		key := items.Properties[name]
		return !schemapath.IsScalar(&key) || key.Nullable || key.Default == nil && !slices.Contains(items.Required, name)
	})
}

// EditableDecl returns the declaration in the user's own code that is nearest to the node, which is where a finding about
// the node belongs. That is the node's field if the user declared it. For a node inside a dependency's type, it is the
// user's field that has that type.
func (n *Node) EditableDecl() *Decl {
	for at := n; at != nil; at = at.Parent {
		if at.Field != nil && at.Field.Pkg.Own {
			return &at.Field.Decl
		}
		for _, f := range slices.Backward(at.Through) {
			if f.Pkg.Own {
				return &f.Decl
			}
		}
	}
	if n.Version.Type.Pkg.Own {
		return &n.Version.Type.Decl
	}
	return &n.Version.Kind.MainVersion().Type.Decl
}

// PlaceForFinding returns the place for a finding about a node: the first candidate that is active and in the user's own code, or
// else the node's EditableDecl.
func (a *API) PlaceForFinding(n *Node, candidates markers.List) Place {
	for _, m := range candidates {
		if at := a.PlaceOf(m); at.Pkg.Own && m.Active() {
			return at
		}
	}
	return n.EditableDecl().Place()
}
