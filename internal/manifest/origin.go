package manifest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// origin returns the Go marker or field behind an error at a schema node, or the node's line in a CRD file.
// With no error, it returns where the node's fields are declared.
func (k *kind) origin(version int, path schemapath.Path, err *field.Error) []report.Related {
	if k.written != nil {
		return []report.Related{{Position: k.written.placeInSchema(version, path), Message: "the schema of " + path.Describe()}}
	}
	node := k.goKind.Version(k.crd.Spec.Versions[version].Name).Root.Descend(path)
	if holder := node.Expr.Struct(); err == nil && holder != nil && holder.Pkg.Own {
		return []report.Related{k.model.Related(holder.Place(), holder.Name+" declares the fields here")}
	}
	var candidates markers.List
	if err != nil {
		candidates = constraintsBehind(node, err)
	}
	at := k.model.Locate(node, candidates)
	message := "declared as " + node.Blame().QualifiedName()
	if i := slices.IndexFunc(candidates, func(m *markers.Marker) bool { return m.Pos == at.Start }); i >= 0 {
		message = "constrained by +" + candidates[i].Name
	}
	return []report.Related{k.model.Related(at, message)}
}

func constraintsBehind(node *api.Node, err *field.Error) markers.List {
	// A rule with a fieldPath reports below the node that has it.
	for above := node; above != nil && err.Detail != ""; above = above.Parent {
		said := strings.TrimPrefix(err.Detail, "failed rule: ")
		if i := slices.IndexFunc(above.Markers(markers.CEL), func(m *markers.Marker) bool { return strings.Contains(m.Text, said) }); i >= 0 {
			return above.Markers(markers.CEL)[i:]
		}
	}
	switch err.Type {
	case field.ErrorTypeRequired:
		return node.Markers(markers.Required)
	case field.ErrorTypeNotSupported:
		return node.Markers(markers.Enum)
	case field.ErrorTypeTooLong:
		return node.Markers(markers.MaxLength)
	case field.ErrorTypeTooMany:
		return node.Markers(markers.MaxItems, markers.MaxProperties)
	case field.ErrorTypeTypeInvalid:
		return node.Markers(markers.Format, markers.Type)
	case field.ErrorTypeDuplicate:
		if node.Parent != nil {
			return node.Parent.Markers(markers.ListType)
		}
	}
	for _, sign := range []struct {
		phrase  string
		keyword markers.Keyword
	}{
		{"should match", markers.Pattern}, {"should be greater", markers.Minimum}, {"should be less", markers.Maximum},
		{"chars long", markers.MinLength}, {"multiple of", markers.MultipleOf}, {" items", markers.MinItems}, {" properties", markers.MinProperties},
	} {
		if strings.Contains(err.Detail, " in body ") && strings.Contains(err.Detail, sign.phrase) {
			return node.Markers(sign.keyword)
		}
	}
	return node.Markers(markers.CEL, markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf)
}
