package validate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// This file decides which of the server's errors about an object are worth telling. Several can be about one mistake, and an
// example or a sample is often not meant to be applied as it is.

// placeholder matches a value that a script or the reader is to replace: $NAME, ${NAME}, $(NAME), {{ name }} or <name>.
var placeholder = regexp.MustCompile(`^(?:\$[A-Za-z_]\w*|\$\{[^{}]+\}|\$\([^()]+\)|\$?\{\{[^{}]+\}\}|<[A-Za-z][^<>]*>)$`)

func isPlaceholder(value any) bool {
	text, _ := value.(string)
	return placeholder.MatchString(text)
}

// repeatsItsKey reports whether a value is a placeholder in capitals, such as name: NAME or id: WORKSPACE_ID.
func repeatsItsKey(value any, steps []yamldoc.Step) bool {
	text, _ := value.(string)
	if len(steps) == 0 || steps[len(steps)-1].IsItem || !capitals.MatchString(text) {
		return false
	}
	return strings.HasSuffix(strings.ReplaceAll(text, "_", ""), strings.ToUpper(steps[len(steps)-1].Key))
}

var capitals = regexp.MustCompile(`^[A-Z]+(?:_[A-Z]+)*$`)

// isAboutPlaceholder reports whether an error is about a value that is only a placeholder, or comes from a rule that reads one.
func (s *objectValidation) isAboutPlaceholder(err apiserver.FieldError) bool {
	spot := s.Locate(err.Field)
	value := s.valueAt(spot.Steps)
	// An error about a label is at the map of labels. For other types of error, the server may put <value omitted> in BadValue.
	if err.Type == field.ErrorTypeInvalid && isPlaceholder(err.BadValue) || spot.Rest == "" && (isPlaceholder(value) || repeatsItsKey(value, spot.Steps)) {
		return true
	}
	schema := s.lookup(spot).Schema
	if !err.FromRule || schema == nil {
		return false
	}
	i := err.RuleIndex(schema.XValidations, true)
	return i >= 0 && readsPlaceholder(schema.XValidations[i].Rule, value)
}

// isSkeleton reports whether an object has so many rejected empty strings that they must be placeholders, as in a generated list of
// all fields.
func isSkeleton(errs []apiserver.FieldError) bool {
	const emptyStringsOfSkeleton = 4
	return len(lists.Filter(errs, isAboutEmptyString)) >= emptyStringsOfSkeleton
}

func isAboutEmptyString(err apiserver.FieldError) bool {
	return err.BadValue == "" && (err.Type == field.ErrorTypeInvalid || err.Type == field.ErrorTypeNotSupported) && !err.FromRule
}

// valueAt returns the value that some steps lead to in the object, or nil.
func (s *objectValidation) valueAt(steps []yamldoc.Step) any {
	var value any = s.Object.Object
	for _, step := range steps {
		if items, _ := value.([]any); step.IsItem && step.Index < len(items) {
			value = items[step.Index]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step.Key]
		}
	}
	return value
}

// readsPlaceholder reports whether a rule may read a placeholder inside a value.
func readsPlaceholder(rule string, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			if celexpr.MayMentionField(rule, name) && readsPlaceholder(rule, child) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return readsPlaceholder(rule, item) })
	}
	return isPlaceholder(value)
}

// withoutEchoesOfWrongTypes drops what the server says about a value of the wrong type, apart from its type: that it is not in an
// enum, or that each key in it is unknown.
func withoutEchoesOfWrongTypes(errs []apiserver.FieldError, unknown []string) ([]apiserver.FieldError, []string) {
	wrongTypes := map[string]bool{}
	for _, err := range lists.Filter(errs, isWrongType) {
		wrongTypes[err.Field] = true
	}
	isBelowWrongType := func(path string) bool {
		for i := range path {
			if strings.ContainsRune(".[", rune(path[i])) && wrongTypes[path[:i]] {
				return true
			}
		}
		return false
	}
	errs = lists.Filter(errs, func(err apiserver.FieldError) bool {
		return !isBelowWrongType(err.Field) && (isWrongType(err) || !wrongTypes[err.Field])
	})
	return errs, lists.Filter(unknown, func(path string) bool { return !isBelowWrongType(path) })
}

func isWrongType(err apiserver.FieldError) bool {
	return err.Type == field.ErrorTypeTypeInvalid && !err.FromRule
}

// wrongTypeAbove returns the path of the value above an unknown field that is a list where the schema wants none, or an object where
// it wants a scalar or a list. It returns "" if there is none. The server reports no wrong type in a status that it drops.
func (s *objectValidation) wrongTypeAbove(unknown string) string {
	at, steps := s.Root(), s.Locate(unknown).Steps
	for i, step := range steps {
		written, next := "object", at.Field(step.Key)
		if step.IsItem {
			written, next = "array", at.Item()
		}
		if at.Schema != nil && !at.Unknown && at.Schema.Type != "" && at.Schema.Type != written {
			return pathOf(steps[:i])
		}
		at = next
	}
	return ""
}

// mappingWithNoKnownKey returns the place of the mapping that some steps lead to, if none of its keys is a field of the schema or a
// misspelling of one. Its content then belongs elsewhere, and all that the server says about it is one mistake.
func (s *objectValidation) mappingWithNoKnownKey(steps []yamldoc.Step) *report.Position {
	// Each unknown key asks, and a mapping may have thousands.
	path := pathOf(steps)
	if _, isKnown := s.mappingPlaces[path]; !isKnown {
		if s.mappingPlaces == nil {
			s.mappingPlaces = map[string]*report.Position{}
		}
		if s.mappingPlaces[path] = nil; s.hasNoKnownKey(steps) {
			s.mappingPlaces[path] = new(s.Locate(path).Position)
		}
	}
	return s.mappingPlaces[path]
}

func (s *objectValidation) hasNoKnownKey(steps []yamldoc.Step) bool {
	mapping, _ := s.valueAt(steps).(map[string]any)
	at := s.lookup(yamldoc.PathMatch{Steps: steps})
	if len(mapping) == 0 || at.Schema == nil || at.Schema.Properties == nil {
		return false
	}
	fields := schemapath.PropertyNames(at.Schema)
	for key := range mapping {
		if slices.Contains(fields, key) || suggest.DidYouMeanOr(key, fields, "") != "" {
			return false
		}
	}
	return true
}

func pathOf(steps []yamldoc.Step) (path string) {
	for _, step := range steps {
		if step.IsItem {
			path += fmt.Sprintf("[%d]", step.Index)
		} else {
			path += "." + step.Key
		}
	}
	return strings.TrimPrefix(path, ".")
}

// hasVersionToMoveTo reports whether the kind is served in a version that is not deprecated.
func (k *knownKind) hasVersionToMoveTo() bool {
	return slices.ContainsFunc(k.withSiblings(), func(k *knownKind) bool {
		return slices.ContainsFunc(k.crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served && !v.Deprecated })
	})
}
