package rules

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/usage"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
)

// APIInput is the input of the rules about Go API types.
type APIInput struct {
	// Result is the model of the API, with its CRDs and the reasons why controller-gen would fail.
	*schema.Result
	// Verdict returns what the API server says about a kind's CRD. Its results are computed in the background, and reading
	// them may block.
	Verdict func(*api.Kind) apiserver.Verdict
	// Prover finds example objects that show that a warning has a real consequence.
	Prover *prover.Prover
	// Repository has the project's other Go files.
	Repository *load.Repository
	// Usage says what the project's other code does with the API. It reads that code on first use.
	Usage *usage.Index
	// Release is the oldest Kubernetes to support.
	Release apiserver.Release
	// ReleaseIsSet is false if the project names no release, so that Release is simply the newest.
	ReleaseIsSet bool
	House        []config.HouseRule
	// ControllerGen is the release of controller-gen that the project pins, or "".
	ControllerGen string
	// HasSettings means that the project has a settings file.
	HasSettings bool
}

// HowToSetCRDOption returns the words of a hint that tell the user to set one of controller-gen's crd options.
func (in *APIInput) HowToSetCRDOption(option string) string {
	if in.HasSettings {
		return "add " + option + " to crdOptions in the settings"
	}
	return "pass --crd-options " + option
}

// ReleaseForCosts returns the oldest Kubernetes release on which a CEL rule must fit the cost budget. If the project names
// no release, this is the one before the newest, because few clusters run the newest release.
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

	visited map[visitKey]bool
}

type visitKey struct {
	at   token.Pos
	name string
}

// OnAPI returns a check that reads Go API types.
func OnAPI(check func(*Pass)) Check {
	return On(func(r *Reporter, in *APIInput) { check(&Pass{APIInput: in, Reporter: r, visited: map[visitKey]bool{}}) })
}

// Report records a finding, unless it is in a dependency.
func (p *Pass) Report(at api.Place, f Finding) {
	if at.Pkg.Own {
		f = p.withoutUnsupportedFix(f)
		f.Hardening = f.Hardening || p.rule.Group == Silent && p.isNotMaintained(at.Decl)
		f.Declaration, f.FieldPath = cmp.Or(f.Declaration, at.DeclarationID()), cmp.Or(f.FieldPath, at.FieldPath())
		finding := f.toReportFinding(p.Position(at))
		if f.Fix != nil {
			packageOf := func(file *ast.File) *load.Package { return p.PackageOf(file).Package }
			finding.Fix = f.Fix.Resolve(p.Program.Fset, packageOf, p.Program.Source)
		}
		p.Add(finding)
	}
}

// isNotMaintained reports whether nobody would edit a declaration for a warning: it is generated, or only in versions that the
// project's code has moved on from. d may be nil.
func (p *Pass) isNotMaintained(d *api.Decl) bool {
	if d == nil || d.Node == nil {
		return false
	}
	isCurrent := func(n *api.Node) bool { return !p.Usage.IsLegacy(n.Version) }
	return ast.IsGenerated(d.File) || !isCurrent(d.Node) && !slices.ContainsFunc(p.Uses(d), isCurrent)
}

// ReportOnce is like Report, but does nothing if the rule has already reported this place. A type that is used at several
// paths of a schema would otherwise be reported once for each.
func (p *Pass) ReportOnce(at api.Place, f Finding) {
	if p.MarkVisited(at, "") {
		p.Report(at, f)
	}
}

// ReportIfProven reports a finding with the example object that demonstrates it, at most once for each place. If example is nil,
// the suspected mistake is taken to be harmless, and ReportIfProven calls Dismiss instead.
func (p *Pass) ReportIfProven(at api.Place, example *report.Example, f Finding) {
	if example == nil {
		p.Dismiss(at)
		return
	}
	f.Example = example
	p.ReportOnce(at, f)
}

// Dismiss records that a place looked like a mistake, but turned out to be harmless. Nothing is reported. A suppression
// comment there still counts as used, because an earlier release of crdlint may have reported the place.
func (p *Pass) Dismiss(at api.Place) {
	if at.Pkg.Own {
		p.outcome.Dismissed = append(p.outcome.Dismissed, Dismissal{p.rule.Name, p.Position(at)})
	}
}

// MarkVisited records that the rule has seen a place, and returns true the first time. The name argument distinguishes
// several things that the rule checks at the same place.
func (p *Pass) MarkVisited(at api.Place, name string) (first bool) {
	first = !p.visited[visitKey{at.Start, name}]
	p.visited[visitKey{at.Start, name}] = true
	return first
}

// RelatedAt returns a list of one related location, for use as Finding.Related.
func (p *Pass) RelatedAt(at api.Place, message string) []report.Related {
	return []report.Related{p.Related(at, message)}
}
