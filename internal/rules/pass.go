// Package rules holds the checks of Go API types, one file for each rule or close family of rules.
package rules

import (
	"go/token"
	"iter"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

// Rule is a description, and a check for either stage or both.
type Rule struct {
	report.Rule
	// Source runs before the generator, and sets aside what would stop it.
	Source func(*Pass)
	// Schema runs once the CRDs are generated and the server has judged them.
	Schema func(*Pass)
}

// Finding is filled in by a rule. Report adds the rule and the place.
type Finding = report.Finding

// Verdict is what the server makes of a generated CRD.
type Verdict struct {
	Refusals []apiserver.Refusal
	Size     apiserver.Size
}

// Pass is one run of the rules over an API.
type Pass struct {
	*api.API
	// Release is the oldest Kubernetes to support.
	Release apiserver.Release
	House   []HouseRule
	// Verdicts and Failures are set between the stages.
	Verdicts map[*api.Kind]*Verdict
	Failures []schema.Failure

	Findings []Finding

	rule     report.Rule
	reported map[reportKey]bool
	foreign  []foreignFault
	cycles   []cycle
	users    map[*api.Type][]*api.Decl
}

type reportKey struct {
	rule, part string
	at         token.Pos
}

// CheckSource runs the rules' first stage.
func (p *Pass) CheckSource(rules []Rule) { p.run(rules, func(r Rule) func(*Pass) { return r.Source }) }

// CheckSchemas runs the rules' second stage.
func (p *Pass) CheckSchemas(rules []Rule) { p.run(rules, func(r Rule) func(*Pass) { return r.Schema }) }

func (p *Pass) run(rules []Rule, stage func(Rule) func(*Pass)) {
	for _, rule := range rules {
		if check := stage(rule); check != nil {
			p.rule = rule.Rule
			check(p)
		}
	}
}

// Report records a finding of the running rule. In a dependency, a warning is dropped, and an error is kept for
// foreign-type to report on the author's field.
func (p *Pass) Report(at api.Place, details Finding) {
	if !at.Pkg.Own {
		if p.rule.Severity == report.Error {
			p.foreign = append(p.foreign, foreignFault{at: at, rule: p.rule.Name, message: details.Message})
		}
		return
	}
	f := p.Finding(p.rule, at, details.Message, details.Hint)
	f.Fix, f.Related = details.Fix, details.Related
	f.StopsGenerator = details.StopsGenerator || p.rule.Group == report.Generator
	if details.FieldPath != "" {
		f.FieldPath = details.FieldPath
	}
	p.Findings = append(p.Findings, f)
}

// first reports whether the running rule comes to a place for the first time. Many paths may lead to one fault.
func (p *Pass) first(at api.Place) bool { return p.firstOf(at, "") }

// firstOf is first for one of the several parts that a place may have.
func (p *Pass) firstOf(at api.Place, part string) bool {
	if p.reported == nil {
		p.reported = map[reportKey]bool{}
	}
	key := reportKey{p.rule.Name, part, at.Start}
	seen := p.reported[key]
	p.reported[key] = true
	return !seen
}

// ReportOnce is Report, unless the running rule has reported the place before.
func (p *Pass) ReportOnce(at api.Place, details Finding) {
	if p.first(at) {
		p.Report(at, details)
	}
}

// see returns one related place.
func (p *Pass) see(at api.Place, message string) []report.Related {
	return []report.Related{p.Related(at, message)}
}

// ownDecls yields the author's types and fields that a kind reaches.
func (p *Pass) ownDecls() iter.Seq[*api.Decl] {
	return func(yield func(*api.Decl) bool) {
		for _, d := range p.Decls {
			if d.Pkg.Own && !yield(d) {
				return
			}
		}
	}
}

// soundFields yields the author's fields that are in a generated schema as they are declared.
func (p *Pass) soundFields() iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for _, f := range p.Fields {
			if f.Node != nil && !f.Patched() && !yield(f) {
				return
			}
		}
	}
}

// ownVersions yields the author's versions that are in a generated CRD.
func (p *Pass) ownVersions() iter.Seq[*api.Version] {
	return func(yield func(*api.Version) bool) {
		for _, kind := range p.Kinds {
			for _, v := range kind.Versions {
				if v.Type.Pkg.Own && v.Root != nil && v.Spec() != nil && !yield(v) {
					return
				}
			}
		}
	}
}

// allMarkers yields every marker line in every package that the generator reads.
func (p *Pass) allMarkers() iter.Seq[*markers.Marker] {
	return func(yield func(*markers.Marker) bool) {
		for _, pkg := range p.Packages {
			for _, m := range pkg.Markers.All {
				if !yield(m) {
					return
				}
			}
		}
	}
}

// constraints yields the author's active markers with one of the keywords or their items twins, each with the
// schema node that it shapes.
func (p *Pass) constraints(keywords ...markers.Keyword) iter.Seq2[*markers.Marker, *api.Node] {
	var both []markers.Keyword
	for _, keyword := range keywords {
		both = append(both, keyword, keyword.OnItems())
	}
	return func(yield func(*markers.Marker, *api.Node) bool) {
		for d := range p.ownDecls() {
			if d.Node == nil {
				continue
			}
			for _, m := range d.Markers.All(both...) {
				node := d.Node
				if _, onItems := m.Keyword.Base(); onItems {
					node = node.Items()
				}
				if node != nil && !yield(m, node) {
					return
				}
			}
		}
	}
}

// fieldsUsing returns the author's fields whose type is t, directly or through lists, maps and named types.
func (p *Pass) fieldsUsing(t *api.Type) []*api.Field {
	if p.users == nil {
		p.users = map[*api.Type][]*api.Decl{}
		for d := range p.ownDecls() {
			if leaf := d.Expr.Leaf(); leaf != nil && leaf.Shape == api.Named {
				p.users[leaf.Type] = append(p.users[leaf.Type], d)
			}
		}
	}
	var fields []*api.Field
	seen := map[*api.Type]bool{t: true}
	for queue := []*api.Type{t}; len(queue) > 0; queue = queue[1:] {
		for _, user := range p.users[queue[0]] {
			if user.Field != nil {
				fields = append(fields, user.Field)
			} else if !seen[user.Type] {
				seen[user.Type] = true
				queue = append(queue, user.Type)
			}
		}
	}
	return fields
}
