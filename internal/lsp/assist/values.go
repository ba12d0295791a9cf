package assist

import (
	"slices"
	"strings"

	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// argumentValues returns the values to offer for a marker's argument, or nil if they cannot be listed. controller-tools' registry
// knows only the argument's Go type, so the values come from fixedValues or from the schema.
func argumentValues(s *cursorSubject, definition *ctmarkers.Definition, argument string) []string {
	if field, known := definition.Fields[argument]; known && field.Type == ctmarkers.BoolType {
		return []string{"true", "false"}
	}
	keyword, _ := markers.KeywordOf(definition.Name).CutItemsPrefix()
	if values := fixedValues(strings.TrimSuffix(string(keyword)+" "+argument, " ")); values != nil {
		return values
	}
	n := s.schemaNode()
	switch {
	case keyword == markers.Format:
		return formatsFor(n)
	case n == nil:
	case keyword == markers.ListMapKey:
		return n.ListMapKeyCandidates()
	case keyword == markers.Default:
		return schemapath.RawValues(n.Schema.Enum)
	case keyword == markers.ExactlyOneOf, keyword == markers.AtMostOneOf, keyword == markers.AtLeastOneOf:
		return schemapath.PropertyNames(n.Schema)
	case keyword == markers.Scale && argument == "selectorpath":
		return scalarPaths(n.Version.Root, "", "string")
	case keyword == markers.Scale:
		part := "." + strings.TrimSuffix(argument, "path") + "."
		return slices.DeleteFunc(scalarPaths(n.Version.Root, "", "integer"), func(path string) bool { return !strings.HasPrefix(path, part) })
	case argument != "JSONPath":
	case keyword == markers.SelectableField:
		return scalarPaths(n.Version.Root, "", "string", "integer", "boolean")
	default:
		return append(scalarPaths(n.Version.Root, "", "string", "integer", "number", "boolean"), ".metadata.creationTimestamp")
	}
	return nil
}

func fixedValues(keywordAndArgument string) []string {
	return map[string][]string{
		"listType":              schema.ListTypes(),
		"mapType":               {"atomic", "granular"},
		"structType":            {"atomic", "granular"},
		"type":                  {"string", "integer", "number", "boolean", "object", "array"},
		"resource scope":        {"Namespaced", "Cluster"},
		"printcolumn type":      {"string", "integer", "number", "boolean", "date"},
		"printcolumn format":    {"int32", "int64", "float", "double", "byte", "date", "date-time", "password"},
		"validation reason":     {"FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"},
		"rbac verbs":            {"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"},
		"webhook verbs":         {"create", "update", "delete", "connect"},
		"webhook failurePolicy": {"fail", "ignore"},
		"webhook matchPolicy":   {"Exact", "Equivalent"},
		"webhook sideEffects":   {"None", "NoneOnDryRun"},
	}[keywordAndArgument]
}

// formatsFor returns the usual formats for the JSON type of a node. If n is nil, it assumes a string.
func formatsFor(n *api.Node) []string {
	if n == nil {
		return apiserver.UsualFormats("string")
	}
	return apiserver.UsualFormats(n.Leaf().Schema.Type)
}

// scalarPaths returns the paths, such as ".spec.replicas", of the fields below n that have one of the given JSON types. It
// skips fields that dependencies declare, since a pod template alone has hundreds.
func scalarPaths(n *api.Node, path string, jsonTypes ...string) (paths []string) {
	for _, name := range schemapath.PropertyNames(n.Schema) {
		switch child := n.ChildNamed(name); {
		case child.Field == nil || !child.Field.Pkg.Own:
		case slices.Contains(jsonTypes, child.Schema.Type):
			paths = append(paths, path+"."+name)
		default:
			paths = slices.Concat(paths, scalarPaths(child, path+"."+name, jsonTypes...))
		}
	}
	return paths
}
