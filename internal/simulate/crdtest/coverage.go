package crdtest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// ruleUse is a CEL rule at one place in one version.
type ruleUse struct {
	target validate.Target
	path   string
	index  int
}

func useOf(target validate.Target, ref apiserver.RuleRef) ruleUse {
	return ruleUse{target, ref.Path.ServerNotation(), ref.Index}
}

// ruleSource identifies a CEL rule as it is written in the source. One ruleSource can have many ruleUses, because a type
// can appear at several paths and in several versions.
type ruleSource struct{ declaration, expression string }

// addUntestedRules adds a problem for each CEL rule that did not reject an object in any test.
func addUntestedRules(r *validate.Result, schemas *validate.Schemas, runs []*testRun) error {
	refusing, err := refusingRules(runs)
	if err != nil {
		return err
	}
	var written []validate.WrittenRule
	tested := map[ruleSource]bool{}
	for _, target := range schemas.Targets() {
		for _, rule := range target.Rules() {
			source := ruleSource{rule.Declaration, rule.Rule}
			if _, seen := tested[source]; !seen {
				written, r.Coverage[report.BaselineSubject{File: rule.File}] = append(written, rule), true
			}
			tested[source] = tested[source] || refusing[useOf(target, rule.RuleRef)]
		}
	}
	untested := 0
	for _, rule := range written {
		if !tested[ruleSource{rule.Declaration, rule.Rule}] {
			untested++
			r.Problems = append(r.Problems, untestedProblem(rule))
		}
	}
	r.Notes = append(r.Notes, fmt.Sprintf("the tests make %d of %s refuse an object", len(written)-untested, report.Quantity(len(written), "CEL rule")))
	return nil
}

func refusingRules(runs []*testRun) (map[ruleUse]bool, error) {
	refusing := map[ruleUse]bool{}
	for _, t := range runs {
		server, err := t.target.Validator()
		if err != nil {
			return nil, err
		}
		refs, err := server.FailedRules(t.refused)
		if err != nil {
			return nil, err
		}
		for _, ref := range refs {
			refusing[useOf(t.target, ref)] = true
		}
	}
	return refusing, nil
}

func untestedProblem(rule validate.WrittenRule) objects.Problem {
	step := "a create"
	if strings.Contains(rule.Rule, "oldSelf") {
		step = "an update"
	}
	if len(rule.Path) > 0 && rule.Path[0].Name == "status" {
		step = "an updateStatus"
	}
	f := newProblem(UntestedRule, rule.Position,
		fmt.Sprintf("no test makes this rule on %s refuse an object: %s", rule.Path.Describe(), shortJSON(cmp.Or(rule.Message, rule.Rule))),
		"add a test with "+step+" that breaks it, and its message under errors; if no object can break it, correct or remove the rule")
	f.Declaration, f.FieldPath = rule.Declaration, rule.Path.String()
	return f
}
