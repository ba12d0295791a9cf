package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// origin returns the Go marker or field behind an error at a schema node, or the node's line in a CRD file.
// With no error, it returns where the node's fields are declared.
func (k *kind) origin(version int, path schemapath.Path, err *apiserver.FieldError) []report.Related {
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

func constraintsBehind(node *api.Node, err *apiserver.FieldError) markers.List {
	switch {
	case err.FromRule:
		return ruleBehind(node, err)
	case err.Keyword != "":
		return node.Markers(markers.Keyword(err.Keyword))
	case err.Type == field.ErrorTypeTooMany:
		return node.Markers(markers.MaxItems, markers.MaxProperties)
	case err.Type == field.ErrorTypeTypeInvalid:
		return node.Markers(markers.Format, markers.Type)
	case err.Type == field.ErrorTypeDuplicate && node.Parent != nil:
		return node.Parent.Markers(markers.ListType)
	}
	return nil
}

func ruleBehind(node *api.Node, err *apiserver.FieldError) markers.List {
	for _, guess := range []bool{false, true} {
		// A rule with a fieldPath reports below the node that has it.
		for above := node; above != nil; above = above.Parent {
			if i := err.Rule(above.Schema.XValidations, guess); i >= 0 {
				return above.RuleMarkers(i)
			}
		}
	}
	return nil
}
