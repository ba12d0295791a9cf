package reference

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// namedType returns the Go type whose name the page shows for a node: the first that is not an alias. It may return nil.
func namedType(n *api.Node) *api.Type {
	for _, t := range n.Expr.NamedTypeChain() {
		if !t.IsAlias() {
			return t
		}
	}
	return nil
}

// isExternal reports whether a type belongs to Kubernetes or to Go's standard library. The page links to such a type's
// documentation instead of giving it a section.
func isExternal(t *api.Type) bool {
	return t != nil && !t.Pkg.Own && (t.Pkg.Module == nil || strings.HasPrefix(t.Pkg.PkgPath, "k8s.io/"))
}

func externalLink(t *api.Type) string {
	return "[" + escape(t.Name) + "](https://pkg.go.dev/" + t.Pkg.PkgPath + "#" + t.Name + ")"
}

func (e *entry) link() string { return "[" + escape(e.title) + "](#" + e.anchor + ")" }

// elementOf returns the node of a list's items or a map's values, or nil.
func elementOf(n *api.Node) *api.Node {
	if items := n.Items(); items != nil {
		return items
	}
	return n.Child(schemapath.Step{Edge: schemapath.Values})
}

// typeMarkdown returns the Markdown for a node's type: a link to the type, followed by its JSON type unless that is object.
func (x *index) typeMarkdown(n *api.Node) string {
	t := namedType(n)
	switch {
	case t == nil:
		return x.describeJSONType(n)
	case isExternal(t):
		return externalLink(t) + jsonTypeSuffix(jsonType(n.Schema))
	}
	return x.entries[keyOf(t)].link() + jsonTypeSuffix(jsonType(n.Schema))
}

func jsonTypeSuffix(jsonType string) string {
	if jsonType == "object" {
		return ""
	}
	return " (" + jsonType + ")"
}

// describeJSONType describes a node's JSON type, including the type of its items or values, as in "list of string".
func (x *index) describeJSONType(n *api.Node) string {
	if element := elementOf(n); element != nil {
		return jsonType(n.Schema) + " of " + x.typeMarkdown(element)
	}
	return jsonType(n.Schema)
}

func jsonType(s *schemapath.Schema) string {
	switch {
	case s.XIntOrString:
		return "integer or string"
	case s.Type == "":
		return "any"
	case s.Type == "array":
		return "list"
	case s.AdditionalProperties != nil:
		return "map"
	}
	return s.Type
}

// row is a row in a struct's table of fields. It is either one field, or an external type that stands for all of its
// fields.
type row struct {
	field    *api.Node
	external *api.Type
}

// rowsOf returns the rows of a node in source order, with the fields of inline structs in their place.
func rowsOf(n *api.Node) (rows []row) {
	structure := n.Expr.Struct()
	if structure == nil {
		return nil
	} else if isExternal(structure) {
		return []row{{external: structure}}
	}
	for _, property := range structure.Properties() {
		field := n.ChildNamed(property.Field.JSONName)
		if field == nil || field.Field != property.Field {
			continue
		}
		next := row{field: field}
		for _, inline := range slices.Backward(property.Through) {
			// TypeMeta is external, but its fields apiVersion and kind get their own rows.
			if t := inline.Expr.Struct(); isExternal(t) && !t.Is(api.MetaV1, "TypeMeta") {
				next = row{external: t}
			}
		}
		if !slices.Contains(rows, next) {
			rows = append(rows, next)
		}
	}
	// TypeMeta declares kind first, but manifests start with apiVersion.
	if i := slices.IndexFunc(rows, func(r row) bool { return r.field != nil && r.field.Field.QualifiedName() == "TypeMeta.APIVersion" }); i > 0 {
		rows[i-1], rows[i] = rows[i], rows[i-1]
	}
	return rows
}
