package conventions

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schemapath"
)

const listsSection = "Lists of named subobjects preferred over maps"

func explicitListType() rules.Rule {
	const field = "Tags []string `json:\"tags,omitempty\"`"
	return conventionRule(rules.Rule{
		Name:    "explicit-list-type",
		Summary: "A list has no `listType`.",
		Details: "Server-side apply then replaces the whole list at once, and changing that later breaks the API's users.",
		Bad:     field, Good: "// +listType=set\n" + field,
	}, listsSection, func(p *rules.Pass, f *api.Field) {
		if f.Node.Schema.Type == "array" && f.Node.Markers(markers.ListType) == nil && !isStatusConditions(f) && !p.Markers.HasNearMiss(f.Markers, markers.ListType) {
			p.Report(f.Place(), rules.Finding{
				Message: f.Name + " has no listType",
				Hint:    "add +listType=atomic, which it is today; or set or map, if several managers will write to it",
				Fix:     edit.Safe(edit.AddMarkers(&f.Decl, "+listType=atomic")),
			})
		}
	})
}

func listItemRequired() rules.Rule {
	const list = "Ports []Port `json:\"ports,omitempty\"`\n\ntype Port struct {\n\tName string `json:\"name%s\"`\n}"
	return conventionRule(rules.Rule{
		Name:    "list-item-required",
		Summary: "The items of a list have no required field.",
		Details: "A stray dash in YAML then splits one item into two valid ones, with another meaning.",
		Bad:     fmt.Sprintf(list, ",omitempty"), Good: fmt.Sprintf(list, ""),
	}, listsSection, func(p *rules.Pass, f *api.Field) {
		items := f.Node.Items()
		if items == nil || items.Expr.Struct() == nil || !items.Expr.Struct().Pkg.Own || items.Markers(markers.ExactlyOneOf, markers.AtLeastOneOf) != nil {
			return
		}
		if !schemaOrAllOfSatisfies(items.Schema, func(s *schemapath.Schema) bool { return s.Required != nil }) {
			name := items.Expr.Struct().Name
			p.Report(f.Place(), rules.Finding{Message: "the items of " + f.Name + " have no required field", Hint: "mark the field that identifies a " + name + " +required"})
		}
	})
}

// sizeKeywords returns the marker keywords for the minimum and maximum size of a node, such as MinLength and MaxLength
// for a string. Both are "" if the node is not a string, list or map, or if an enum or a format such as uuid already
// limits its size.
func sizeKeywords(n *api.Node) (minimum, maximum markers.Keyword) {
	switch e := n.Expr.Resolved(); {
	case e == nil || schemaOrAllOfSatisfies(n.Schema, func(s *schemapath.Schema) bool {
		return s.Enum != nil || slices.Contains([]string{"date", "date-time", "duration", "uuid", "ipv4", "ipv6", "cidr", "mac"}, s.Format)
	}):
	case n.Schema.Type == "string":
		return markers.MinLength, markers.MaxLength
	case n.Schema.Type == "array":
		return markers.MinItems, markers.MaxItems
	case e.Shape == api.Map:
		return markers.MinProperties, markers.MaxProperties
	}
	return "", ""
}

// reportUnbounded reports the field f if the node n, which is f itself or its items or values, has no marker with the
// keyword. The last two arguments are pieces of text. The first, such as "=<limit>", follows the marker's name in the
// hint. The second, such as " may be empty", follows the field's name in the message.
func reportUnbounded(p *rules.Pass, f *api.Field, n *api.Node, keyword markers.Keyword, value, problem string) {
	if keyword == "" || n.Markers(keyword) != nil || p.Markers.HasNearMiss(f.Markers, keyword, keyword.OnItems()) {
		return
	}
	hint := "add " + keyword.MarkerText() + value
	if n.Parent.Field == f && n.Step.Edge == schemapath.Items {
		hint = "add " + keyword.OnItems().MarkerText() + value
	} else if n != f.Node {
		hint = "use a named type there, marked " + keyword.MarkerText() + value
	}
	p.Report(f.Place(), rules.Finding{Message: messageSubject(f, n) + problem, Hint: hint})
}

func upperBound() rules.Rule {
	const field = "Name string `json:\"name\"`"
	return conventionRule(rules.Rule{
		Name:    "upper-bound",
		Summary: "A string, list or map has no upper bound.",
		Details: "A bound cannot be added later without breaking users, and without one the server estimates the cost of CEL rules for the largest possible request.",
		Bad:     field, Good: "// +kubebuilder:validation:MaxLength=63\n" + field,
	}, "Validation", func(p *rules.Pass, f *api.Field) {
		for n := range editableNodes(f) {
			// Skip the values of a map[string]string, such as labels: a marker can bound a map's values only through a
			// named type.
			if _, maximum := sizeKeywords(n); !isStatusConditions(f) && (n.Step.Edge != schemapath.Values || n.Expr.Shape == api.Named) {
				reportUnbounded(p, f, n, maximum, "=<limit>", " has no upper bound on its size")
			}
		}
	})
}

func lowerBound() rules.Rule {
	const field = "Name string `json:\"name\"`"
	return conventionRule(rules.Rule{
		Name: "lower-bound", Group: rules.Contested,
		Summary: "A string, list or map has no lower bound.",
		Details: "If an empty value has no meaning of its own, it is only a second way to leave the field unset. A bound of 0 says that an empty value is allowed on purpose.",
		Bad:     field, Good: "// +kubebuilder:validation:MinLength=1\n" + field,
	}, "Validation", func(p *rules.Pass, f *api.Field) {
		if minimum, _ := sizeKeywords(f.Node); !isStatusConditions(f) {
			reportUnbounded(p, f, f.Node, minimum, "=1, or =0 if an empty value means something", " may be empty")
		}
	})
}

func noObjectMap() rules.Rule {
	const port = "\n\ntype Port struct {\n\tName string `json:\"name\"`\n}"
	return conventionRule(rules.Rule{
		Name:    "no-object-map",
		Summary: "A map holds objects.",
		Details: "In YAML its keys look like the API's own fields. Maps are for plain data, such as labels.",
		Bad:     "Ports map[string]Port `json:\"ports,omitempty\"`" + port,
		Good:    "// +listType=map\n// +listMapKey=name\nPorts []Port `json:\"ports,omitempty\"`" + port,
	}, listsSection, func(p *rules.Pass, f *api.Field) {
		for n := range editableNodes(f) {
			if n.Step.Edge == schemapath.Values && n.Schema.Type == "object" {
				p.ReportOnce(f.Place(), rules.Finding{Message: f.Name + " holds a map of objects", Hint: "use a list of objects with a name field, marked +listType=map and +listMapKey=name"})
			}
		}
	})
}
