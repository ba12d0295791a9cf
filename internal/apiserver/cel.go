package apiserver

import (
	"errors"
	"math"
	"math/bits"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The server's budgets for the estimated cost of CEL.
const (
	RuleCostLimit   uint64 = validation.StaticEstimatedCostLimit
	SchemaCostLimit uint64 = validation.StaticEstimatedCRDCostLimit
)

// Compiled is what a release makes of one CEL rule.
type Compiled struct {
	// Problem is why the rule or its message expression does not compile, or "".
	Problem string
	// Cost is the rule's estimated cost over all the values it can apply to, and MessageCost that of its message.
	Cost, MessageCost uint64
}

// CompileRules compiles the CEL rules of the node at a path, as a release does when it creates the CRD.
func CompileRules(root *schemapath.Schema, path schemapath.Path, release Release) ([]Compiled, error) {
	// Only the node's own subtree is compiled. Its ancestors matter for how often it can occur, so they are kept bare.
	node, err := internalSchema(path.In(root))
	if err != nil {
		return nil, err
	}
	schemas := make([]*apiextensions.JSONSchemaProps, len(path)+1)
	schemas[len(path)] = node
	for i := range path {
		ancestor := path[:i].In(root)
		schemas[i] = &apiextensions.JSONSchemaProps{Type: ancestor.Type, MaxItems: ancestor.MaxItems, MaxProperties: ancestor.MaxProperties}
		if ancestor.AdditionalProperties != nil {
			schemas[i].AdditionalProperties = &apiextensions.JSONSchemaPropsOrBool{Allows: true}
		}
	}
	context := validation.RootCELContext(schemas[0])
	for i, step := range path {
		context = context.ChildPropertyContext(schemas[i+1], step.Name)
	}
	info, err := context.TypeInfo()
	if err != nil || info == nil {
		return nil, errors.Join(errors.New("the schema has no CEL type"), err)
	}
	results, err := cel.Compile(info.Schema, info.DeclType, celconfig.PerCallLimit,
		environment.MustBaseEnvSet(release.compatibility()), cel.NewExpressionsEnvLoader())
	compiled := make([]Compiled, len(results))
	for i, result := range results {
		occurrences := result.MaxCardinality
		if context.MaxCardinality != nil {
			occurrences = *context.MaxCardinality
		}
		overflow, cost := bits.Mul64(result.MaxCost, occurrences)
		if overflow != 0 {
			cost = math.MaxUint64
		}
		compiled[i] = Compiled{Cost: cost, MessageCost: result.MessageExpressionMaxCost}
		if result.Error != nil {
			compiled[i].Problem = result.Error.Detail
		} else if result.MessageExpressionError != nil {
			compiled[i].Problem = result.MessageExpressionError.Detail
		}
		compiled[i].Problem = selfType.ReplaceAllString(compiled[i].Problem, "self")
	}
	return compiled, err
}

func internalSchema(schema *schemapath.Schema) (*apiextensions.JSONSchemaProps, error) {
	internal := &apiextensions.JSONSchemaProps{}
	return internal, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, internal, nil)
}

// WarmUp builds the CEL environment that every verdict needs, so that this can overlap with waiting for go list.
func WarmUp() { environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()) }
