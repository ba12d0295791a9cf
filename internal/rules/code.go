package rules

import (
	"go/ast"
	"go/token"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// CodeInput is the input of the rules about controllers and webhooks.
type CodeInput struct {
	Code *operator.Model
	// Repository has the project's other Go files.
	Repository *load.Repository
	// Objects has the Kubernetes objects in the project's YAML files and templates.
	Objects *objects.Repository
	// Installations holds the shipped places that have a workload.
	Installations []*objects.Installation
	// Release is the oldest Kubernetes to support.
	Release apiserver.Release
}

// CodePass is the run of one rule on function bodies.
type CodePass struct {
	*CodeInput
	*Reporter
}

// OnCode returns a check that reads function bodies.
func OnCode(check func(*CodePass)) Check {
	return On(func(r *Reporter, in *CodeInput) { check(&CodePass{CodeInput: in, Reporter: r}) })
}

// Report records a finding, unless it is outside the packages that are being checked.
func (p *CodePass) Report(at ast.Node, f Finding) {
	packageAt := func(pos token.Pos) *load.Package {
		_, pkg := p.Code.FileAt(pos)
		return pkg
	}
	if !p.Code.IsChecked(packageAt(at.Pos())) {
		return
	}
	f.Declaration = p.Code.DeclarationID(at.Pos())
	finding := f.toReportFinding(p.Code.Position(at.Pos(), at.End()))
	if f.Fix != nil {
		finding.Fix = f.Fix.Resolve(p.Code.Fset, func(file *ast.File) *load.Package { return packageAt(file.FileStart) }, p.Code.Source)
	}
	p.Add(finding)
}

// Dismiss records that the rule has decided not to report a place, so that a suppression comment there counts as used.
func (p *CodePass) Dismiss(at ast.Node) {
	p.outcome.Dismissed = append(p.outcome.Dismissed, Dismissal{p.rule.Name, p.Code.Position(at.Pos(), at.End())})
}

// ReportInShipped records a finding at a field of an object that users install.
func (p *CodePass) ReportInShipped(in *objects.Installation, o *objects.Object, path string, f Finding) {
	f.Declaration, f.FieldPath = o.KindAndName(), path
	p.Add(f.toReportFinding(in.Locate(o, path)))
}
