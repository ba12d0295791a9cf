package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/usage"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/meta"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
)

// Check reports what is wrong with the APIs and their shipped CRDs. It uses the project's own controller-gen if that
// is installed.
func Check(ctx context.Context, p *Plan) (*Outcome, error) { return check(ctx, p, p.compilers()) }

func check(ctx context.Context, p *Plan, compilers []compiler) (*Outcome, error) {
	results, err := lists.TryMap(compilers, func(c compiler) (result, error) {
		one, err := c.check(ctx, prefetch{verdicts: true})
		if err != nil {
			return result{}, err
		}
		return one.resultWithShippedFindings(ctx)
	})
	if err != nil {
		return nil, err
	}
	return finish(p, results...)
}

// checked is one API, with what the rules have found in its Go types.
type checked struct {
	*compiled
	result  result
	shipped shippedCopies
}

// check compiles the API, and runs the rules about its types.
func (c compiler) check(ctx context.Context, wanted prefetch) (*checked, error) {
	wanted.files = wanted.files || c.Shipped != nil
	out, err := c.compile(ctx, wanted)
	if err != nil {
		return nil, err
	}
	shipped := out.shippedCopies(ctx)
	inBackground(func() { _, _ = shipped.afterGenerate() }) // an error is cached, and returned to the later caller
	c.Stage("checking schemas")
	r, err := runRules(ctx, c.Plan, c.Policy.Catalog, out.ruleInput())
	if err != nil {
		return nil, err
	}
	if len(out.Kinds) == 0 && len(r.found.Findings) == 0 {
		if c.SkipKinds != nil {
			return nil, fmt.Errorf("%w; or take a kind out of skipKinds", errNoKind)
		}
		return nil, errNoKind
	}
	if r.found, err = out.dropFindingsFixedInShippedCRDs(ctx, r.found, shipped); err != nil {
		return nil, err
	}
	r.scope.Rules, r.notes = append(r.scope.Rules, meta.SuppressionRules().Names()...), out.misspelledSkipKinds()
	ofPinned, err := out.resultOfPinned(ctx)
	if err != nil {
		return nil, err
	}
	return &checked{compiled: out, result: merge(out.resultWithoutFindings(), r, ofPinned), shipped: shipped}, nil
}

func (c *compiled) ruleInput() *rules.APIInput {
	settings := c.compiler
	return &rules.APIInput{
		Result: c.Result, Verdict: func(kind *api.Kind) apiserver.Verdict { return c.verdicts[kind] },
		Prover: prover.New(settings.KubeVersion, settings.celCache), Repository: c.repository(), Usage: usage.New(c.API, c.repository()),
		Release: settings.KubeVersion, ReleaseIsSet: settings.KubeVersionIsSet, House: settings.House, ControllerGen: settings.Generator.Release,
		HasSettings: settings.SettingsDir() != "",
	}
}

// isGeneratorFinding reports whether a finding is a reason why controller-gen fails.
func (p *Plan) isGeneratorFinding(f report.Finding) bool {
	return p.Policy.Catalog.Select(f.Rule)[0].Group == rules.Generator
}

// misspelledSkipKinds returns a note for each entry of skipKinds that looks like a typo for one of the API's kinds. Other
// unknown entries get no note, because they may be meant for another API.
func (c *compiled) misspelledSkipKinds() (notes []string) {
	kinds := lists.Map(c.Kinds, func(kind *api.Kind) string { return kind.Name })
	for _, name := range c.compiler.SkipKinds {
		isType := slices.ContainsFunc(c.Packages, func(pkg *api.Package) bool { return pkg.Lookup(name) != nil })
		if meant := suggest.Closest(name, kinds); meant != "" && !isType {
			notes = append(notes, fmt.Sprintf("skipKinds names %s, which is no kind here; did you mean %s?", name, meant))
		}
	}
	return notes
}
