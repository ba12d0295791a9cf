package api

import (
	"regexp"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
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
