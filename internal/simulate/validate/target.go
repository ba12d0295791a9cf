package validate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Target is one served version of a CRD, which objects can be validated against. It also knows the Go types or the file
// that the CRD came from.
type Target struct {
	kind    *knownKind
	version int
}

// Validator returns the version's compiled schema.
func (t Target) Validator() (*apiserver.Validator, error) {
	validator, err := t.kind.validators[t.version]()
	if err != nil {
		return nil, fmt.Errorf("cannot validate against the CRD %s: %w; fix the CRD first", t.kind.crd.Name, err)
	}
	return validator, nil
}

// simulateWrite validates o as the API server would: as an update of the old object, or as a create if that is nil.
func (t Target) simulateWrite(ctx context.Context, o, old *objects.Object) (apiserver.Admission, error) {
	validator, err := t.Validator()
	switch {
	case err != nil:
		return apiserver.Admission{}, err
	case old == nil:
		return validator.Create(ctx, o.Object), nil
	}
	return validator.Update(ctx, old.Object, o.Object), nil
}

// Root returns the top of the version's schema.
func (t Target) Root() schemapath.JSONPathMatch {
	return schemapath.JSONPathMatch{Schema: schemapath.SchemaOf(t.kind.crd, t.version)}
}

// lookup returns the schema node for a location in an object. The location may be a field that the object omits.
func (t Target) lookup(spot yamldoc.PathMatch) schemapath.JSONPathMatch {
	at := t.Root()
	for _, step := range spot.Steps {
		if step.IsItem {
			at = at.Item()
		} else {
			at = at.Field(step.Key)
		}
	}
	if spot.Rest == "" {
		return at
	}
	for part := range strings.SplitSeq(spot.Rest, ".") {
		name, _, _ := strings.Cut(part, "[")
		at = at.Field(name)
		for range strings.Count(part, "[") {
			at = at.Item()
		}
	}
	return at
}

// SourceOfError returns where the constraint that caused a validation error is declared: a Go marker or field, or a line
// in a CRD file. It returns nil for an error in the object's metadata, which the server checks without the schema.
func (t Target) SourceOfError(object yamldoc.Node, err apiserver.FieldError) []report.Related {
	if isMetadata(err.Path()) {
		return nil
	}
	return t.sourceOfConstraint(t.lookup(object.Locate(err.Field)).Path, &err)
}

func isMetadata(path string) bool { return path == "metadata" || strings.HasPrefix(path, "metadata.") }

// WrittenRule is a CEL rule, with the position of the Go marker or YAML line that declares it.
type WrittenRule struct {
	report.Position
	// Declaration identifies where the rule is declared without using a line number, so that a baseline entry stays valid
	// when lines move.
	Declaration string
	apiserver.RuleRef
	apiextensionsv1.ValidationRule
}

// Rules returns the CEL rules of the version, except those declared in dependencies. If a type with a rule is used at
// several paths in the schema, the rule is returned once for each path.
func (t Target) Rules() []WrittenRule {
	var all []WrittenRule
	schemapath.Walk(schemapath.SchemaOf(t.kind.crd, t.version), func(path schemapath.Path, node *schemapath.Schema) {
		for i, rule := range node.XValidations {
			written := WrittenRule{RuleRef: apiserver.RuleRef{Path: path, Index: i}, ValidationRule: rule}
			if t.kind.written != nil {
				written.Position = t.kind.written.Locate(fmt.Sprintf("%s.x-kubernetes-validations[%d].rule", schemapath.FieldPathInCRD(t.version, path), i)).Position
				written.Declaration = t.kind.crd.Name + " " + path.Describe()
				all = append(all, written)
				continue
			}
			for _, m := range t.node(path).RuleMarkers(i) {
				if at := t.kind.model.PlaceOf(m); at.Pkg.Own {
					written.Position, written.Declaration = t.kind.model.Position(at), at.DeclarationID()
					all = append(all, written)
				}
			}
		}
	})
	return all
}

func (t Target) node(path schemapath.Path) *api.Node {
	return t.kind.goKind.Version(t.kind.crd.Spec.Versions[t.version].Name).Root.Descend(path)
}

// sourceOfConstraint returns the Go marker or field that declares the constraint which err violates, or the schema node's line in a
// CRD file. If err is nil, it returns where the fields of the node are declared.
func (t Target) sourceOfConstraint(path schemapath.Path, err *apiserver.FieldError) []report.Related {
	k := t.kind
	if k.written != nil {
		return []report.Related{{Position: k.written.SchemaPosition(t.version, path), Message: "the schema of " + path.Describe()}}
	}
	node := t.node(path)
	if holder := node.Expr.Struct(); err == nil && holder != nil && holder.Pkg.Own {
		return []report.Related{k.model.Related(holder.Place(), holder.Name+" declares the fields here")}
	}
	var candidates markers.List
	if err != nil {
		candidates = markersForError(node, err)
	}
	at := k.model.PlaceForFinding(node, candidates)
	message := "declared as " + node.EditableDecl().QualifiedName()
	if i := slices.IndexFunc(candidates, func(m *markers.Marker) bool { return m.Pos == at.Start }); i >= 0 {
		message = "constrained by +" + candidates[i].Name
	}
	return []report.Related{k.model.Related(at, message)}
}

// markersForError returns the markers that may declare the constraint which err violates.
func markersForError(node *api.Node, err *apiserver.FieldError) markers.List {
	switch {
	case err.FromRule:
		return markersOfFailedRule(node, err)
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

// markersOfFailedRule returns the markers of the CEL rule that produced err. It first looks for an exact match, and then
// guesses.
func markersOfFailedRule(node *api.Node, err *apiserver.FieldError) markers.List {
	for _, guess := range []bool{false, true} {
		// A rule with a fieldPath reports its error at a descendant of its own node, so the ancestors are searched too.
		for above := node; above != nil; above = above.Parent {
			if i := err.RuleIndex(above.Schema.XValidations, guess); i >= 0 {
				return above.RuleMarkers(i)
			}
		}
	}
	return nil
}
