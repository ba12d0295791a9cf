package rules

import (
	"cmp"
	"go/ast"
	"go/token"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
)

// APIInput is the input of the rules about Go API types.
type APIInput struct {
	// Result is the model of the API, with its CRDs and the generator's faults.
	*schema.Result
	// Verdict waits for the API server's answer to a kind's CRD.
	Verdict func(*api.Kind) apiserver.Verdict
	// Prover finds the example objects that prove a warning.
	Prover *prover.Prover
	// Repository has the project's other Go files.
	Repository *load.Repository
	// Release is the oldest Kubernetes to support.
	Release apiserver.Release
	// ReleaseIsSet is false if the project names no release, so that Release is simply the newest.
	ReleaseIsSet bool
	House        []config.HouseRule
	// ControllerGen is the release of controller-gen that the project pins, or "".
	ControllerGen string
}

// ReleaseForCosts returns the oldest release whose cost estimates a CEL rule must fit. Few clusters run the newest release,
// so a project that names none is taken to support the one before it too.
func (in *APIInput) ReleaseForCosts() apiserver.Release {
	if in.ReleaseIsSet {
		return in.Release
	}
	return apiserver.Newest() - 1
}

// Pass is the run of one rule on an API.
type Pass struct {
	*APIInput
	*Reporter

	visited map[visit]bool
}

type visit struct {
	at   token.Pos
	name string
}

// OnAPI returns a check that reads Go API types.
func OnAPI(check func(*Pass)) Check {
	return On(func(r *Reporter, in *APIInput) { check(&Pass{APIInput: in, Reporter: r, visited: map[visit]bool{}}) })
}

// Report records a finding, unless it is in a dependency.
func (p *Pass) Report(at api.Place, f Finding) {
	if at.Pkg.Own {
		f.Declaration, f.FieldPath = cmp.Or(f.Declaration, at.Declaration()), cmp.Or(f.FieldPath, at.FieldPath())
		finding := f.at(p.Position(at))
		if f.Fix != nil {
			packageOf := func(file *ast.File) *load.Package { return p.PackageOf(file).Package }
			finding.Fix = f.Fix.Resolve(p.Program.Fset, packageOf, p.Program.Source)
		}
		p.Add(finding)
	}
}

// ReportOnce is Report, unless the rule has reported the place before. Many paths in a schema may lead to one mistake.
func (p *Pass) ReportOnce(at api.Place, f Finding) {
	if p.Visit(at, "") {
		p.Report(at, f)
	}
}

// Prove reports a finding with its example, once for each place. If there is no example, it dismisses the finding.
func (p *Pass) Prove(at api.Place, example *report.Example, f Finding) {
	if example == nil {
		p.Dismiss(at)
		return
	}
	f.Example = example
	p.ReportOnce(at, f)
}

// Dismiss records that a place looks like a mistake, but proved harmless. An earlier crdlint may have reported it, so a
// suppression comment there still counts as used.
func (p *Pass) Dismiss(at api.Place) {
	if at.Pkg.Own {
		p.outcome.Dismissed = append(p.outcome.Dismissed, Dismissal{p.rule.Name, p.Position(at)})
	}
}

// Visit reports whether the rule comes to a place for the first time. The name tells apart several subjects at one place.
func (p *Pass) Visit(at api.Place, name string) (first bool) {
	first = !p.visited[visit{at.Start, name}]
	p.visited[visit{at.Start, name}] = true
	return first
}

// See returns one related place.
func (p *Pass) See(at api.Place, message string) []report.Related {
	return []report.Related{p.Related(at, message)}
}
