package api

import (
	"regexp"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// immutableOnParent matches the CEL rule that +k8s:immutable on an optional field adds to the enclosing object.
var immutableOnParent = regexp.MustCompile(`^!has\(oldSelf\.(.+?)\) \|\| has\(self\.`)

// RuleMarkers returns the markers that generate the CEL rule n.Schema.XValidations[index].
func (n *Node) RuleMarkers(index int) markers.List {
	if index >= len(n.Schema.XValidations) {
		return nil
	}
	rule := n.Schema.XValidations[index]
	candidates := n.Markers(markers.CEL, markers.Immutable, markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf)
	found := slices.DeleteFunc(candidates, func(m *markers.Marker) bool {
		effect := m.AppliedToEmptySchema()
		if !m.Active() || effect == nil || effect.XValidations == nil {
			return true
		}
		made := effect.XValidations[0]
		return made.Rule != rule.Rule || made.Message != rule.Message || made.MessageExpression != rule.MessageExpression || made.FieldPath != rule.FieldPath
	})
	if match := immutableOnParent.FindStringSubmatch(rule.Rule); len(found) == 0 && match != nil && n.ChildNamed(match[1]) != nil {
		return n.ChildNamed(match[1]).Markers(markers.Immutable)
	}
	return found
}

// ComparableCEL wraps a CEL expression for the node's value so that it compares by amount. CEL sees a Quantity or Duration
// as text, in which "60s" differs from "1m", so self becomes quantity(string(self)) or duration(self). For a node of any
// other type, the expression is returned unchanged.
func (n *Node) ComparableCEL(value string) string {
	switch {
	case n.Expr.Is(Resource, "Quantity"):
		return "quantity(string(" + value + "))"
	case n.Expr.IsDuration() && n.Schema.Format != "duration":
		return "duration(" + value + ")"
	}
	return value
}

// ImmutabilityRule returns the CEL rule that makes the node immutable. The rule still holds when a Go client writes the
// same quantity or duration in a different form, such as "1m0s" for "1m".
func (n *Node) ImmutabilityRule() string {
	return n.ComparableCEL("self") + " == " + n.ComparableCEL("oldSelf")
}

// RemovableFields returns the optional fields among the node and its ancestors, innermost first. An update can delete the
// node's value by removing any of them. The top-level spec and status are left out, and the search stops at the item of a
// list or the value of a map.
func (n *Node) RemovableFields() []*Node {
	var found []*Node
	for ; n.Parent != nil && n.Step.Edge == schemapath.Property; n = n.Parent {
		isSection := n.Parent.Parent == nil && (n.Step.Name == "spec" || n.Step.Name == "status")
		if !isSection && schemapath.MayBeAbsent(n.Parent.Schema, n.Step) {
			found = append(found, n)
		}
	}
	return found
}

// UnkeyedListAbove returns the outermost list above the node that does not have listType=map, or nil. On an update, the API
// server cannot match the items of such a list with the old items.
func (n *Node) UnkeyedListAbove() (list *Node) {
	for n = n.Parent; n != nil; n = n.Parent {
		if merge := n.Schema.XListType; n.Schema.Type == "array" && (merge == nil || *merge != "map") {
			list = n
		}
	}
	return list
}
