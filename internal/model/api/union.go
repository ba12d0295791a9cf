package api

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
)

// excludesAnother matches the usual ways in which a CEL rule allows only one of several fields.
var excludesAnother = regexp.MustCompile(`has\([\w.]+\) *!= *has\(|!\(has\([\w.]+\) *&& *has\(|exists_one|\? *1 *: *0|\.filter\(`)

// IsUnionMember reports whether the node is one of several fields of which an object sets only one. To switch to another
// member, an update has to remove this one.
func (n *Node) IsUnionMember() bool {
	parent := n.Parent
	if limit := parent.Schema.MaxProperties; limit != nil && *limit == 1 {
		return true
	}
	if slices.ContainsFunc(parent.Decls(), func(d *Decl) bool {
		return slices.ContainsFunc(d.Markers, func(m *markers.Marker) bool { return m.Head() == "+union" })
	}) {
		return true
	}
	for _, rule := range parent.Schema.XValidations {
		if !strings.Contains(rule.Rule, "has(self."+n.Step.Name+")") || strings.Contains(rule.Rule, "oldSelf") {
			continue
		}
		if excludesAnother.MatchString(rule.Rule) {
			return true
		}
		// A rule that ties the field to an enum, as in has(self.disk) == (self.type == 'Disk'), has a discriminator.
		for name := range parent.Schema.Properties {
			if parent.Schema.Properties[name].Enum != nil && name != n.Step.Name && strings.Contains(rule.Rule, "self."+name) {
				return true
			}
		}
	}
	return false
}
