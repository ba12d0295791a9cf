package apiserver

import (
	"fmt"
	"regexp"
	"strconv"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// RuleRef identifies a CEL rule by the path of its schema node and its index in x-kubernetes-validations.
type RuleRef struct {
	Path  schemapath.Path
	Index int
}

// tracedRules is a schema's rules, compiled with each message replaced by the rule's index in refs. This tells which
// rule failed. The real errors do not, because rules can share a message or compute it.
type tracedRules struct {
	compiled *cel.Validator
	refs     []RuleRef
}

const traceFormat = "crdlint rule %d"

var traceNumber = regexp.MustCompile(`crdlint rule (\d+)$`)

func traceRules(root *schemapath.Schema) (*tracedRules, error) {
	traced, numbered := &tracedRules{}, root.DeepCopy()
	schemapath.Walk(numbered, func(path schemapath.Path, node *schemapath.Schema) {
		for i := range node.XValidations {
			rule := &node.XValidations[i]
			rule.Message, rule.MessageExpression = fmt.Sprintf(traceFormat, len(traced.refs)), ""
			traced.refs = append(traced.refs, RuleRef{path, i})
		}
	})
	internal, err := internalSchema(numbered)
	if err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(internal)
	if err != nil {
		return nil, err
	}
	traced.compiled = cel.NewValidator(structural, true, celconfig.PerCallLimit)
	return traced, nil
}

// FailedRules returns the CEL rules that produced an Admission's errors. The first call compiles the schema's rules a
// second time.
func (v *Validator) FailedRules(a Admission) ([]RuleRef, error) {
	if a.runRules == nil || len(a.Errors) == 0 {
		return nil, nil
	}
	traced, err := v.traced()
	if err != nil {
		return nil, err
	}
	var refs []RuleRef
	for _, refusal := range a.runRules(traced.compiled) {
		if match := traceNumber.FindStringSubmatch(refusal.Detail); match != nil {
			number, _ := strconv.Atoi(match[1])
			refs = append(refs, traced.refs[number])
		}
	}
	return refs, nil
}
