package compare

import (
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Node holds the schema node at one path in each of two schemas. Old or New is nil if that schema lacks the path.
type Node struct {
	Old, New *schemapath.Schema
	Path     schemapath.Path
	// Parent is nil at the root.
	Parent *Node
}

// Ancestry yields the node, then its parent, and so on up to the root.
func (n *Node) Ancestry() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for at := n; at != nil && yield(at); {
			at = at.Parent
		}
	}
}

// KeptUnknown reports whether the old schema preserves unknown fields at this node. x-kubernetes-preserve-unknown-fields
// on a list also applies to its items.
func (n *Node) KeptUnknown() bool {
	return schemapath.KeepsUnknown(n.Old) || n.isItem() && n.Parent.KeptUnknown()
}

// KeepsUnknown is KeptUnknown for the new schema.
func (n *Node) KeepsUnknown() bool {
	return schemapath.KeepsUnknown(n.New) || n.isItem() && n.Parent.KeepsUnknown()
}

func (n *Node) isItem() bool { return n.Parent != nil && n.Step().Edge == schemapath.Items }

// Step returns the last step of the path. The node must not be the root.
func (n *Node) Step() schemapath.Step { return n.Path[len(n.Path)-1] }

// HasOtherJSONType reports whether the old and new nodes both declare a JSON type, and the types differ. If so, their
// other keywords and their children are not compared.
func (n *Node) HasOtherJSONType() bool {
	return n.Old.Type != "" && n.New.Type != "" && n.Old.Type != n.New.Type
}

// TypeDiffers reports whether the node's type has changed. Unlike HasOtherJSONType, it also tells a struct from a map, and
// a string from an int-or-string.
func (n *Node) TypeDiffers() bool { return typeName(n.Old) != typeName(n.New) }

func (n *Node) child(step schemapath.Step) *Node {
	return &Node{Old: step.In(n.Old), New: step.In(n.New), Path: n.Path.Join(step), Parent: n}
}

// Schemas returns the differences between two schemas. Those of a node come before those of its children.
func Schemas(old, now *schemapath.Schema) []Difference {
	if reflect.DeepEqual(old, now) { // this is the usual case, and much faster to find out
		return nil
	}
	var all differences
	all.compareNode(&Node{Old: old, New: now})
	return all
}

func (all *differences) compareNode(n *Node) {
	at := func(keyword Keyword) Difference { return Difference{Keyword: keyword, Node: n} }
	all.addIfDifferent(at(Type), []string{typeName(n.Old)}, []string{typeName(n.New)})
	if n.HasOtherJSONType() {
		return
	}
	all.addIfDifferent(at(Nullable), valueIf(n.Old.Nullable, "true"), valueIf(n.New.Nullable, "true"))
	all.addIfDifferent(at(PreserveUnknown), valueIf(n.KeptUnknown(), "true"), valueIf(n.KeepsUnknown(), "true"))
	for _, keyword := range schemaKeywords() {
		all.addIfDifferent(at(keyword), valuesInNode(n.Old, keyword), valuesInNode(n.New, keyword))
	}
	old, now := otherKeywords(n.Old), otherKeywords(n.New)
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(now)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		all.addIfDifferent(at(Keyword(name)), valueIf(old[name] != "", old[name]), valueIf(now[name] != "", now[name]))
	}
	all.compareFields(n)
}

func (all *differences) compareFields(n *Node) {
	old, now := requiredOf(n.Old), requiredOf(n.New)
	for _, name := range lists.Without(now, old) {
		*all = append(*all, Difference{Keyword: Required, Node: n.child(schemapath.Step{Name: name}), Added: []string{"true"}})
	}
	for _, name := range lists.Without(old, now) {
		*all = append(*all, Difference{Keyword: Required, Node: n.child(schemapath.Step{Name: name}), Removed: []string{"true"}})
	}
	for step := range schemapath.Children(n.Old) {
		if child := n.child(step); child.New == nil {
			*all = append(*all, Difference{Keyword: Field, Node: child, Removed: []string{typeName(child.Old)}})
		} else {
			all.compareNode(child)
		}
	}
	for step, child := range schemapath.Children(n.New) {
		if step.In(n.Old) == nil {
			*all = append(*all, Difference{Keyword: Field, Node: n.child(step), Added: []string{typeName(child)}})
		}
	}
}

// IsServerField reports whether the server keeps a field of this name in a resource, whatever the schema says.
func IsServerField(name string) bool {
	return name == "apiVersion" || name == "kind" || name == "metadata"
}
