package apiserver

import (
	"errors"
	"math"
	"math/bits"
	"regexp"
	"strings"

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

// RuleCompilation is the result of compiling one CEL rule for a Kubernetes release.
type RuleCompilation struct {
	// Problem is why the rule or its message expression does not compile, if so.
	Problem CELProblem
	// Cost is the rule's estimated cost, multiplied by the number of values in an object that the rule can apply to.
	// MessageCost is the estimated cost of its messageExpression.
	Cost, MessageCost uint64
}

// CELProblem says why the server rejects a CEL expression.
type CELProblem struct {
	// Complaint is the compiler's first error message, without the lines that quote the expression and point into it.
	Complaint string
	// UndefinedField and Undeclared hold the name that the compiler does not know, if that is the complaint.
	UndefinedField, Undeclared string
	// IndependentOfSchema means that no change to the schema could fix the expression, because it has a syntax error or
	// uses an undeclared variable or function.
	IndependentOfSchema bool
}

// Exists reports whether there is a problem.
func (p CELProblem) Exists() bool { return p.Complaint != "" }

var (
	celComplaint   = regexp.MustCompile(`ERROR: <input>:-?\d+:-?\d+: (.*)`)
	celUnknownName = regexp.MustCompile(`undefined field '([^']*)'|undeclared reference to '([^']*)'`)
)

// readCELProblem parses the server's error message about an expression that does not compile.
func readCELProblem(detail string) CELProblem {
	p := CELProblem{Complaint: selfType.ReplaceAllString(detail, "self")}
	p.IndependentOfSchema = strings.Contains(detail, "Syntax error") || strings.Contains(detail, "undeclared reference")
	if match := celComplaint.FindStringSubmatch(p.Complaint); match != nil {
		p.Complaint, _, _ = strings.Cut(match[1], " (in container")
		p.Complaint, _, _ = strings.Cut(p.Complaint, " expecting ")
	}
	if match := celUnknownName.FindStringSubmatch(p.Complaint); match != nil {
		p.UndefinedField, p.Undeclared = match[1], match[2]
	}
	return p
}

// CompileRules compiles the CEL rules of the node at a path, as a release does when it creates the CRD.
func CompileRules(root *schemapath.Schema, path schemapath.Path, release Release) ([]RuleCompilation, error) {
	return compileRules(root, path, release, release)
}

// compileRules is CompileRules with two releases: the first decides which CEL functions exist, and the second decides how
// costs are estimated.
func compileRules(root *schemapath.Schema, path schemapath.Path, libraries, estimator Release) ([]RuleCompilation, error) {
	// Only the node's own subtree is compiled. Its ancestors only decide how many times the node can occur in an object,
	// so they are reduced to their types and size limits.
	node, err := internalSchema(estimator.withoutNewerBounds(path.In(root), len(path) == 0))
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
		environment.MustBaseEnvSet(libraries.compatibilityVersion()), cel.NewExpressionsEnvLoader())
	compiled := make([]RuleCompilation, len(results))
	for i, result := range results {
		occurrences := result.MaxCardinality
		if context.MaxCardinality != nil {
			occurrences = *context.MaxCardinality
		}
		overflow, cost := bits.Mul64(result.MaxCost, occurrences)
		if overflow != 0 {
			cost = math.MaxUint64
		}
		compiled[i] = RuleCompilation{Cost: cost, MessageCost: result.MessageExpressionMaxCost}
		if result.Error != nil {
			compiled[i].Problem = readCELProblem(result.Error.Detail)
		} else if result.MessageExpressionError != nil {
			compiled[i].Problem = readCELProblem(result.MessageExpressionError.Detail)
		}
	}
	return compiled, err
}

func internalSchema(schema *schemapath.Schema) (*apiextensions.JSONSchemaProps, error) {
	internal := &apiextensions.JSONSchemaProps{}
	return internal, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, internal, nil)
}

// WarmUpCEL builds the CEL environment that validating any CRD needs. Building it is slow, so callers do it while they wait
// for go list.
func WarmUpCEL() { environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()) }
