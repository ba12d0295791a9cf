package apiserver

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// Each simulation in a struct with many fields has its own schema, and a compiled rule takes a lot of memory.
func TestRuleIsCompiledOnceForWhatItNames(t *testing.T) {
	t.Parallel()
	var shared CompiledRuleCache
	compile := func(sizeType, neighbor string) *cel.Validator {
		definition := &CRD{}
		definition.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{{
			Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schemapath.Schema{
				Type: "object", Required: []string{"size", neighbor},
				Properties:   map[string]schemapath.Schema{"size": {Type: sizeType}, neighbor: {Type: "string"}},
				XValidations: apiextensionsv1.ValidationRules{{Rule: "has(self.size)"}},
			}},
		}}
		compiled, err := NewSparseValidatorBuilder(definition, 0, Newest(), &shared).compileNodeRules(nil)
		if err != nil {
			t.Fatal(err)
		}
		return compiled
	}
	first := compile("integer", "color")
	if compile("integer", "weight") != first {
		t.Error("a field that the rule does not name had it compiled again")
	}
	if compile("string", "color") == first {
		t.Error("the rule was not compiled again for another type of its field")
	}
}
