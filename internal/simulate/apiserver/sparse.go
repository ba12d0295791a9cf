package apiserver

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// SparseValidatorBuilder builds Validators for a few small objects of one CRD version. Each Validator holds only the part of the
// schema that its objects use, because compiling a large CRD takes a thousand times longer than validating a small
// object. It is safe for concurrent use.
type SparseValidatorBuilder struct {
	definition *CRD
	version    int
	release    Release
	// rules holds the compiled CEL of single nodes, by their paths.
	rules    task.Memo[string, *cel.Validator]
	compiled *CompiledRuleCache
}

// CompiledRuleCache caches the compiled CEL rules of schema nodes. The key is the rules and the part of the schema that they
// mention, not the node's path. One entry therefore serves every use of a Go type, and also the next check of an API
// that is being edited.
type CompiledRuleCache = task.RecentCache[compiledKey, *cel.Validator]

type compiledKey struct {
	schema     string
	isResource bool
}

// NewSparseValidatorBuilder prepares to build Validators that each cover only a few objects, for the CRD's version with the
// given index. CEL rules are compiled on first use, and kept in the given cache.
func NewSparseValidatorBuilder(definition *CRD, version int, release Release, compiled *CompiledRuleCache) *SparseValidatorBuilder {
	return &SparseValidatorBuilder{definition: definition, version: version, release: release, compiled: compiled}
}

// ValidatorFor returns a Validator that is only valid for these objects and their pruned and defaulted forms. On them it gives
// the same results as a Validator for the whole schema.
func (s *SparseValidatorBuilder) ValidatorFor(objects ...Object) (*Validator, error) {
	values := make([]any, len(objects))
	for i, object := range objects {
		values[i] = object
	}
	v, err := newValidatorWithoutRules(s.definition, s.version, schemaReachedBy(schemapath.SchemaOf(s.definition, s.version), values), s.release)
	if err != nil {
		return nil, err
	}
	v.rules, err = s.assembleCELValidator(nil, v.structural)
	return v, err
}

// schemaReachedBy returns a copy of a schema with only the nodes that are needed to validate the given values, including the
// defaults that the server would add to them.
func schemaReachedBy(schema *schemapath.Schema, values []any) *schemapath.Schema {
	kept := *schema
	kept.Description, kept.Properties = "", nil
	if schema.Default != nil {
		var value any
		_ = utiljson.Unmarshal(schema.Default.Raw, &value) // a default holds JSON
		values = append(slices.Clip(values), value)
	}
	var elements []any
	byName, hasObject := map[string][]any{}, false
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			elements = append(elements, value...)
		case Object:
			hasObject, elements = true, slices.AppendSeq(elements, maps.Values(value))
			for name, child := range value {
				byName[name] = append(byName[name], child)
			}
		}
	}
	if hasObject && len(schema.Properties) > 0 {
		kept.Properties = map[string]schemapath.Schema{}
		for name := range schema.Properties {
			// To CEL, an object with no property at all is malformed, so one is always kept.
			if byName[name] != nil || schema.Properties[name].Default != nil || len(kept.Properties) == 0 {
				child := schema.Properties[name]
				kept.Properties[name] = *schemaReachedBy(&child, byName[name])
			}
		}
	}
	if len(values) == 0 {
		kept.XValidations = nil
	}
	replaceElementSchemas(&kept, func(element *schemapath.Schema) *schemapath.Schema { return schemaReachedBy(element, elements) })
	return &kept
}

// replaceElementSchemas replaces the schema of a node's list items or map values with what the replace function returns for it.
// The node is a shallow copy, so new wrappers are allocated to leave the original unchanged.
func replaceElementSchemas(node *schemapath.Schema, replace func(*schemapath.Schema) *schemapath.Schema) {
	if items := (schemapath.Step{Edge: schemapath.Items}).In(node); items != nil {
		node.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: replace(items)}
	}
	if values := (schemapath.Step{Edge: schemapath.Values}).In(node); values != nil {
		node.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: replace(values)}
	}
}

// assembleCELValidator builds the tree of cel.Validators that the server would compile in one step, from the separately compiled and
// cached rules of each node. It returns nil for a subtree without rules.
func (s *SparseValidatorBuilder) assembleCELValidator(path schemapath.Path, node *structuralschema.Structural) (*cel.Validator, error) {
	tree := cel.Validator{}
	if len(node.XValidations) > 0 {
		own, err := s.rules.Get(path.ServerNotation(), func() (*cel.Validator, error) { return s.compileNodeRules(path) })
		if err != nil {
			return nil, err
		}
		tree = *own
	}
	tree.Schema, tree.Properties = node, map[string]cel.Validator{}
	var err error
	below := func(step schemapath.Step, child *structuralschema.Structural) (rules *cel.Validator) {
		if child != nil && err == nil {
			rules, err = s.assembleCELValidator(path.Join(step), child)
		}
		return rules
	}
	tree.Items = below(schemapath.Step{Edge: schemapath.Items}, node.Items)
	if node.AdditionalProperties != nil {
		tree.AdditionalProperties = below(schemapath.Step{Edge: schemapath.Values}, node.AdditionalProperties.Structural)
	}
	for name, property := range node.Properties {
		if rules := below(schemapath.Step{Name: name}, &property); rules != nil {
			tree.Properties[name] = *rules
		}
	}
	if len(node.XValidations)+len(tree.Properties) == 0 && tree.Items == nil && tree.AdditionalProperties == nil {
		return nil, err
	}
	return &tree, err
}

// compileNodeRules compiles the rules of one node, and none below it.
func (s *SparseValidatorBuilder) compileNodeRules(path schemapath.Path) (*cel.Validator, error) {
	node := path.In(schemapath.SchemaOf(s.definition, s.version))
	var text strings.Builder
	for _, rule := range node.XValidations {
		text.WriteString(unescapeAndLower(rule.Rule + " " + rule.MessageExpression + " " + rule.FieldPath + " "))
	}
	typed := withPropertiesNamedIn(node, text.String())
	typed.XValidations = node.XValidations
	internal, err := internalSchema(typed)
	if err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(internal)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(typed)
	if err != nil {
		return nil, err
	}
	key := compiledKey{string(encoded), len(path) == 0 || node.XEmbeddedResource}
	return s.compiled.Value(key, func() *cel.Validator {
		return cmp.Or(cel.NewValidator(structural, key.isResource, celconfig.PerCallLimit), &cel.Validator{})
	}), nil
}

// withPropertiesNamedIn returns a copy of a schema without rules, defaults and descriptions, and with only the properties whose names
// occur in the given text, which is lower-case CEL source.
func withPropertiesNamedIn(schema *schemapath.Schema, text string) *schemapath.Schema {
	kept := *schema
	kept.Description, kept.XValidations, kept.Default, kept.Properties = "", nil, nil, map[string]schemapath.Schema{}
	for name := range schema.Properties {
		if strings.Contains(text, strings.ToLower(name)) {
			child := schema.Properties[name]
			kept.Properties[name] = *withPropertiesNamedIn(&child, text)
		}
	}
	// Required is part of the cache key. Keeping the names of dropped properties would make equal rules compile twice.
	kept.Required = lists.Filter(schema.Required, func(name string) bool {
		_, isKept := kept.Properties[name]
		return isKept
	})
	replaceElementSchemas(&kept, func(element *schemapath.Schema) *schemapath.Schema { return withPropertiesNamedIn(element, text) })
	return &kept
}

// RuleErrors runs only the CEL rules, even on an object that the server would reject before running them. For a create,
// the stored object is nil.
func (v *Validator) RuleErrors(ctx context.Context, stored, submitted Object) []FieldError {
	var old Object
	if stored != nil {
		old = v.decode(stored, true).object
	}
	errs, _ := v.rules.Validate(ctx, nil, v.structural, v.decode(submitted, false).object, old, celconfig.RuntimeCELCostBudget)
	return fieldErrors(nil, slices.DeleteFunc(errs, isUncompiledRule))
}

// Fits reports whether a value meets the OpenAPI keywords of a node. It runs no CEL rule.
func Fits(schema *schemapath.Schema, value any, release Release) bool {
	internal, err := internalSchema(schemaReachedBy(schema, []any{value}))
	if err != nil {
		return false
	}
	validator, err := newSchemaValidator(internal, release)
	return err == nil && validator.Validate(value).IsValid()
}
