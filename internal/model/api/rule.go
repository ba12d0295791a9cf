package api

import (
	"regexp"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// immutableOnParent is the rule that +k8s:immutable on an optional field puts on its parent.
var immutableOnParent = regexp.MustCompile(`^!has\(oldSelf\.(.+?)\) \|\| has\(self\.`)

// RuleMarkers returns the markers that generate one of the node's CEL rules.
func (n *Node) RuleMarkers(index int) markers.List {
	if index >= len(n.Schema.XValidations) {
		return nil
	}
	rule := n.Schema.XValidations[index]
	candidates := n.Markers(markers.CEL, markers.Immutable, markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf)
	found := slices.DeleteFunc(candidates, func(m *markers.Marker) bool {
		effect := m.Effect()
		if !m.Active() || effect == nil || effect.XValidations == nil {
			return true
		}
		made := effect.XValidations[0]
		return made.Rule != rule.Rule || made.Message != rule.Message || made.MessageExpression != rule.MessageExpression || made.FieldPath != rule.FieldPath
	})
	if match := immutableOnParent.FindStringSubmatch(rule.Rule); len(found) == 0 && match != nil && n.Named(match[1]) != nil {
		return n.Named(match[1]).Markers(markers.Immutable)
	}
	return found
}

// Measured returns the CEL for the size of a value of the node, if that is a quantity or duration that CEL sees as text.
// Any other value it returns as it is.
func (n *Node) Measured(value string) string {
	switch {
	case n.Expr.Is(Resource, "Quantity"):
		return "quantity(string(" + value + "))"
	case n.Expr.IsDuration() && n.Schema.Format != "duration":
		return "duration(" + value + ")"
	}
	return value
}

// SameValue returns the rule that makes the node immutable, however Go spells its value.
func (n *Node) SameValue() string { return n.Measured("self") + " == " + n.Measured("oldSelf") }

// Removable returns the optional fields, from the node upwards, that an update can remove to get rid of the node.
// The root's spec and status do not count, nor anything above a list's item or a map's entry.
func (n *Node) Removable() []*Node {
	var found []*Node
	for ; n.Parent != nil && n.Step.Edge == schemapath.Property; n = n.Parent {
		isSection := n.Parent.Parent == nil && (n.Step.Name == "spec" || n.Step.Name == "status")
		if !isSection && schemapath.MayBeAbsent(n.Parent.Schema, n.Step) {
			found = append(found, n)
		}
	}
	return found
}

// UnkeyedList returns the outermost list above the node whose items the server cannot match with old ones, or nil.
func (n *Node) UnkeyedList() (list *Node) {
	for n = n.Parent; n != nil; n = n.Parent {
		if merge := n.Schema.XListType; n.Schema.Type == "array" && (merge == nil || *merge != "map") {
			list = n
		}
	}
	return list
}
