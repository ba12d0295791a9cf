package crdtest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/manifest"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// ruleUse is a CEL rule at one place in one version.
type ruleUse struct {
	target manifest.Target
	path   string
	index  int
}

func useOf(target manifest.Target, ref apiserver.RuleRef) ruleUse {
	return ruleUse{target, ref.Path.InCRD(), ref.Index}
}

// ruleSource is a rule as its author sees it: once, however many places and versions have it.
type ruleSource struct{ declaration, expression string }

// reportCoverage adds a finding for each rule that no test made refuse an object.
func reportCoverage(r *report.Report, schemas *manifest.Schemas, trials []*trial) error {
	refusing, err := refusingRules(trials)
	if err != nil {
		return err
	}
	var written []manifest.WrittenRule
	tested, files := map[ruleSource]bool{}, map[string]bool{}
	for _, target := range schemas.Targets() {
		for _, rule := range target.Rules() {
			source := ruleSource{rule.Declaration, rule.Rule}
			if _, seen := tested[source]; !seen {
				written, files[rule.File] = append(written, rule), true
			}
			tested[source] = tested[source] || refusing[useOf(target, rule.RuleRef)]
		}
	}
	untested := 0
	for _, rule := range written {
		if !tested[ruleSource{rule.Declaration, rule.Rule}] {
			untested++
			r.Findings = append(r.Findings, untestedFinding(rule))
		}
	}
	covers := r.Covers
	r.Covers = func(s report.Subject) bool { return files[s.File] || covers(s) }
	r.Checked = append(r.Checked, untestedRule().Name)
	r.Notes = append(r.Notes, fmt.Sprintf("the tests make %d of %s refuse an object", len(written)-untested, report.Quantity(len(written), "CEL rule")))
	return nil
}

func refusingRules(trials []*trial) (map[ruleUse]bool, error) {
	refusing := map[ruleUse]bool{}
	for _, t := range trials {
		server, err := t.target.Validator()
		if err != nil {
			return nil, err
		}
		refs, err := server.RefusingRules(t.refused)
		if err != nil {
			return nil, err
		}
		for _, ref := range refs {
			refusing[useOf(t.target, ref)] = true
		}
	}
	return refusing, nil
}

func untestedFinding(rule manifest.WrittenRule) report.Finding {
	step := "a create"
	if strings.Contains(rule.Rule, "oldSelf") {
		step = "an update"
	}
	if len(rule.Path) > 0 && rule.Path[0].Name == "status" {
		step = "an updateStatus"
	}
	f := untestedRule().At(rule.Position,
		fmt.Sprintf("no test makes this rule on %s refuse an object: %s", rule.Path.Describe(), show(cmp.Or(rule.Message, rule.Rule))),
		"add a test with "+step+" that breaks it, and its message under errors; if no object can break it, correct or remove the rule")
	f.Declaration, f.FieldPath = rule.Declaration, rule.Path.String()
	return f
}
