// Package rules holds the checks of Go API types, one file for each rule or close family of rules.
package rules

import (
	"go/token"
	"iter"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/task"
)

// Rule is a description and a check.
type Rule struct {
	report.Rule
	Check func(*Pass)
}

// Finding is filled in by a rule. Report adds the rule and the place.
type Finding = report.Finding

// Input is all that rules read.
type Input struct {
	*schema.Result
	// Verdict waits for what the server makes of a kind's CRD.
	Verdict func(*api.Kind) apiserver.Verdict
	// Release is the oldest Kubernetes to support.
	Release apiserver.Release
	House   []HouseRule
}

// Pass is one rule's run.
type Pass struct {
	Input

	rule     report.Rule
	findings []Finding
	reported map[reportKey]bool
}

type reportKey struct {
	rule, part string
	at         token.Pos
}

// Run runs rules, all at the same time.
func Run(rules []Rule, input Input) ([]Finding, error) {
	found := make([][]Finding, len(rules))
	var group task.Group
	for i, rule := range rules {
		group.Go(func() error {
			p := &Pass{Input: input, rule: rule.Rule}
			rule.Check(p)
			found[i] = p.findings
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

// Report records a finding, unless it is in a dependency.
func (p *Pass) Report(at api.Place, details Finding) {
	if !at.Pkg.Own {
		return
	}
	f := p.Finding(p.rule, at, details.Message, details.Hint)
	f.Fix, f.Related = details.Fix, details.Related
	if details.FieldPath != "" {
		f.FieldPath = details.FieldPath
	}
	p.findings = append(p.findings, f)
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
			if f.Node != nil && !f.Replaced() && !yield(f) {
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
