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

// Compiled is what a release makes of one CEL rule.
type Compiled struct {
	// Problem is why the rule or its message expression does not compile, if so.
	Problem CELProblem
	// Cost is the rule's estimated cost over all the values it can apply to, and MessageCost that of its message.
	Cost, MessageCost uint64
}

// CELProblem is why the server refuses an expression.
type CELProblem struct {
	// Complaint is the compiler's first, without its drawing of the expression.
	Complaint string
	// UndefinedField and Undeclared hold the name that the compiler does not know, if that is the complaint.
	UndefinedField, Undeclared string
	// OwnFault means that no change to the schema could mend the expression: its syntax or one of its names is wrong.
	OwnFault bool
}

// Exists reports whether there is a problem.
func (p CELProblem) Exists() bool { return p.Complaint != "" }

var (
	celComplaint   = regexp.MustCompile(`ERROR: <input>:-?\d+:-?\d+: (.*)`)
	celUnknownName = regexp.MustCompile(`undefined field '([^']*)'|undeclared reference to '([^']*)'`)
)

// readCELProblem reads the server's text about an expression.
func readCELProblem(detail string) CELProblem {
	p := CELProblem{Complaint: selfType.ReplaceAllString(detail, "self")}
	p.OwnFault = strings.Contains(detail, "Syntax error") || strings.Contains(detail, "undeclared reference")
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
func CompileRules(root *schemapath.Schema, path schemapath.Path, release Release) ([]Compiled, error) {
	return compileRules(root, path, release, release)
}

// compileRules takes the CEL libraries of one release, and estimates costs as another does.
func compileRules(root *schemapath.Schema, path schemapath.Path, libraries, estimator Release) ([]Compiled, error) {
	// Only the node's own subtree is compiled. Its ancestors matter for how often it can occur, so they are kept bare.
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
		environment.MustBaseEnvSet(libraries.compatibility()), cel.NewExpressionsEnvLoader())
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

// WarmUp builds the CEL environment that every verdict needs, so that this can overlap with waiting for go list.
func WarmUp() { environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()) }
