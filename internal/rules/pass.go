package rules

import (
	"cmp"
	"go/ast"
	"go/token"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Input is all that rules read. Nothing may change it, since they run at the same time.
type Input struct {
	// Result is the model, with its CRDs and faults. It is nil for the rules that read Code.
	*schema.Result
	// Verdict waits for what the server makes of a kind's CRD.
	Verdict func(*api.Kind) apiserver.Verdict
	// Workshop, if it is set, spares the trials the work of an earlier run.
	Workshop *solver.Workshop
	// Repository is the top folder of the project.
	Repository string
	// Release is the oldest Kubernetes to support.
	Release apiserver.Release
	// ReleaseIsSet is false if the project has not said which that is, and Release is only the newest.
	ReleaseIsSet bool
	House        []config.HouseRule
	// ControllerGen is the release that the project pins, or "".
	ControllerGen string
	// Changes is for crdlint breaking, and Code for crdlint controllers.
	Changes []breaking.Change
	Code    *operator.Model
	// PlaceInFiles returns the line of a change, if the new CRDs are files. Result is then nil too.
	PlaceInFiles func(breaking.Change) report.Position
}

// ReleaseForCosts returns the oldest release whose estimates a CEL rule must fit. Few clusters run the newest release, so
// a project that names none is taken to support the one before it too.
func (in Input) ReleaseForCosts() apiserver.Release {
	if in.ReleaseIsSet {
		return in.Release
	}
	return apiserver.Newest() - 1
}

// Pass is one rule's run.
type Pass struct {
	Input
	// Lab proves what happens to objects.
	Lab *prover.Lab

	rule      Rule
	findings  []report.Finding
	unchecked []string
	seen      map[part]bool
}

type part struct {
	at   token.Pos
	name string
}

// Finding is what a rule says of a place.
type Finding struct {
	Message, Hint string
	Fix           *edit.Fix
	Related       []report.Related
	Example       *report.Example
	Cause         report.Share
	// Changes names the breaking changes that it stands for.
	Changes []string
	// Declaration, by which a baseline knows the finding, and FieldPath default to those of the place.
	Declaration, FieldPath string
}

// Report records a finding, unless it is in a dependency.
func (p *Pass) Report(at api.Place, f Finding) {
	if at.Pkg.Own {
		f.Declaration, f.FieldPath = cmp.Or(f.Declaration, at.Declaration()), cmp.Or(f.FieldPath, at.FieldPath())
		p.ReportPosition(p.Position(at), f)
	}
}

// NoteUnchecked tells the user what the rule had to leave out, and why.
func (p *Pass) NoteUnchecked(text string) { p.unchecked = append(p.unchecked, p.rule.Name+": "+text) }

// Prove reports a finding with its example, once for each place. Without an example, it waives the finding.
func (p *Pass) Prove(at api.Place, example *report.Example, f Finding) {
	if example == nil {
		p.Waive(at)
		return
	}
	f.Example = example
	p.ReportOnce(at, f)
}

// Waive records that the rule has looked at a suspect place, and has nothing to say. The released crdlint may have
// reported it, so a suppression there is not called unused.
func (p *Pass) Waive(at api.Place) {
	if at.Pkg.Own {
		p.findings = append(p.findings, report.Finding{Rule: p.rule.Name, Position: p.Position(at), Waived: true})
	}
}

// ReportOnce is Report, unless the rule has reported the place before. Many paths may lead to one mistake.
func (p *Pass) ReportOnce(at api.Place, f Finding) {
	if p.Visit(at, "") {
		p.Report(at, f)
	}
}

// ReportPosition is Report for code that is no part of the model.
func (p *Pass) ReportPosition(position report.Position, f Finding) {
	finding := p.rule.At(position, f.Message, f.Hint)
	finding.Declaration, finding.FieldPath, finding.Related = f.Declaration, f.FieldPath, f.Related
	finding.Example, finding.Cause = f.Example, f.Cause
	if f.Changes != nil {
		finding.Change, finding.OtherChanges = f.Changes[0], f.Changes[1:]
	}
	if f.Fix != nil {
		finding.Fix = p.resolve(f.Fix)
	}
	p.findings = append(p.findings, finding)
}

// ReportCode is Report for the rules that read Code. It drops a finding outside the packages that are checked.
func (p *Pass) ReportCode(at ast.Node, f Finding) {
	if _, pkg := p.Code.FileAt(at.Pos()); p.Code.IsChecked(pkg) {
		f.Declaration = p.Code.Declaration(at.Pos())
		p.ReportPosition(p.Code.Position(at.Pos(), at.End()), f)
	}
}

func (p *Pass) resolve(fix *edit.Fix) *report.Fix {
	if p.Code == nil {
		return fix.Resolve(p.Program.Fset, func(file *ast.File) *load.Package { return p.PackageOf(file).Package }, p.Program.Source)
	}
	packageOf := func(file *ast.File) *load.Package {
		_, pkg := p.Code.FileAt(file.FileStart)
		return pkg
	}
	return fix.Resolve(p.Code.Fset, packageOf, p.Code.Source)
}

// Visit records that the rule has come to a named part of a place, and reports whether that is the first time.
func (p *Pass) Visit(at api.Place, name string) (first bool) {
	first = !p.seen[part{at.Start, name}]
	p.seen[part{at.Start, name}] = true
	return first
}

// See returns one related place.
func (p *Pass) See(at api.Place, message string) []report.Related {
	return []report.Related{p.Related(at, message)}
}
