package run

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/meta"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// awaitShippedFunc waits until the shipped CRDs are loaded.
type awaitShippedFunc func() ([]*objects.CRDCopy, error)

// startLoadingShipped starts to load the shipped CRDs in the background.
func (c compiler) startLoadingShipped(ctx context.Context) awaitShippedFunc {
	copies := sync.OnceValues(func() ([]*objects.CRDCopy, error) { return c.loadShippedCopies(ctx, nil) })
	inBackground(func() { _, _ = copies() }) // an error is cached, and returned to the later caller
	return func() ([]*objects.CRDCopy, error) { return task.Await(ctx, copies) }
}

func (c compiler) loadShippedCopies(ctx context.Context, overlay map[string][]byte) ([]*objects.CRDCopy, error) {
	return lists.TryMap(c.Shipped, func(name string) (*objects.CRDCopy, error) {
		one, err := objects.LoadCRDCopy(ctx, c.Paths, name, bytes.NewReader(c.Piped), overlay)
		if err == nil && len(one.Definitions) == 0 && !one.IsBuilt {
			err = fmt.Errorf("found no CRD in %s; shipped names the files, folders or kustomizations that hold the CRDs, and helm template needs --include-crds", one.Name)
		}
		return one, err
	})
}

// copiesAfterGenerate returns the copies as they will be once the output folder is up to date. Otherwise a constraint that
// was deleted from Go, and is still in that folder, would look like something that the build adds.
func (c *compiled) copiesAfterGenerate(ctx context.Context, now []*objects.CRDCopy) ([]*objects.CRDCopy, error) {
	dir := c.compiler.Outputs[config.OutputDir]
	if dir == "" {
		return now, nil
	}
	return task.Await(ctx, func() ([]*objects.CRDCopy, error) {
		overlay := map[string][]byte{}
		for _, kind := range c.Kinds {
			if kind.CRD == nil {
				continue
			}
			files, err := c.files[kind]()
			if err != nil {
				return nil, err
			}
			for _, file := range files {
				if actual, err := filepath.EvalSymlinks(filepath.Join(dir, file.Name)); err == nil {
					overlay[actual] = file.Content
				}
			}
		}
		return c.compiler.loadShippedCopies(ctx, overlay)
	})
}

// recompileAsShipped compiles the API again, and replaces each generated CRD with its shipped form, taken from the first copy that
// has it.
func (c *compiled) recompileAsShipped(ctx context.Context, copies []*objects.CRDCopy, wanted prefetch) (*compiled, error) {
	again, earlier := c.compiler, c.compiler.CRDOptions.Replace
	again.verdicts = nil // the cache holds the verdicts on the generated CRDs, which do not apply to the shipped ones
	again.CRDOptions.Replace = func(kind *api.Kind, generated *apiserver.CRD) *apiserver.CRD {
		if earlier != nil {
			generated = earlier(kind, generated)
		}
		if generated == nil {
			return nil
		}
		for _, one := range copies {
			if d := one.Find(generated.Name); d != nil {
				return drift.PredictShipped(generated, d.CRD)
			}
		}
		return generated
	}
	shipped, err := task.Await(ctx, func() (*compiled, error) { return again.compileModel(ctx, c.API, wanted) })
	if err == nil {
		shipped.pinnedFailure = c.pinnedFailure
	}
	return shipped, err
}

// dropFindingsFixedInShippedCRDs runs the rules again on each shipped copy, and dismisses the findings that appear on none
// of them. The project's build fixes those, for example with a kustomize patch.
func (c *compiled) dropFindingsFixedInShippedCRDs(ctx context.Context, found rules.Outcome, copies []*objects.CRDCopy) (rules.Outcome, error) {
	plan := c.compiler.Plan
	if copies == nil {
		return found, nil
	}
	mayBeFixed := map[rules.Dismissal]bool{}
	for _, f := range found.Findings {
		if !plan.isGeneratorFinding(f) {
			mayBeFixed[rules.Dismissal{Rule: f.Rule, At: f.Position}] = true
		}
	}
	if len(mayBeFixed) == 0 {
		return found, nil
	}
	copies, err := c.copiesAfterGenerate(ctx, copies)
	if err != nil {
		// The copies cannot be built, so they fix nothing; that error is reported once the files are written.
		return found, context.Cause(ctx)
	}
	for i := 0; i < len(copies) && len(mayBeFixed) > 0; i++ {
		plan.Stage("checking the shipped CRDs")
		shipped, err := c.recompileAsShipped(ctx, slices.Concat(copies[i:], copies[:i]), prefetch{})
		if err != nil {
			return found, err
		}
		names := map[string]bool{}
		for finding := range mayBeFixed {
			names[finding.Rule] = true
		}
		repeated, err := runRules(ctx, plan, lists.Filter(plan.Policy.Catalog, func(rule rules.Rule) bool { return names[rule.Name] }), shipped.ruleInput())
		if err != nil {
			return found, err
		}
		for _, f := range repeated.found.Findings {
			delete(mayBeFixed, rules.Dismissal{Rule: f.Rule, At: f.Position})
		}
	}
	return found.WithDismissed(func(f report.Finding) bool { return mayBeFixed[rules.Dismissal{Rule: f.Rule, At: f.Position}] }), nil
}

// resultWithShippedFindings returns the API's result plus the findings about its shipped CRDs: where a copy is out of date, and what the
// server rejects in a copy but not in the generated CRD.
func (c *checked) resultWithShippedFindings(ctx context.Context) (result, error) {
	plan := c.compiler.Plan
	copies, err := c.shipped()
	if err != nil || copies == nil {
		return c.result, err
	}
	plan.Stage("checking the shipped CRDs")
	problems, err := c.rejectedOnlyInCopies(ctx, copies)
	if err != nil {
		return result{}, err
	}
	rejected, err := runRules(ctx, plan, plan.Policy.Catalog.Select(string(objects.InvalidCRD)), problems)
	if err != nil {
		return result{}, err
	}
	rejected.sources = lists.Map(copies, func(one *objects.CRDCopy) source { return one })
	// Where the generator has failed, crdlint has put a placeholder in the schema, which any copy would differ from.
	if !c.isComplete() {
		return merge(c.result, rejected), nil
	}
	afterGenerate := func() []*objects.CRDCopy {
		later, _ := c.copiesAfterGenerate(ctx, copies) // if a patch no longer applies, generate would not fix the copy
		return later
	}
	behind, err := runRules(ctx, plan, plan.Policy.Catalog, meta.ShippedInput{Model: c.API, Copies: copies, AfterGenerate: afterGenerate})
	return merge(c.result, rejected, behind), err
}

func (c *compiled) rejectedOnlyInCopies(ctx context.Context, copies []*objects.CRDCopy) ([]objects.Problem, error) {
	problems := make([][]objects.Problem, len(c.Kinds))
	err := task.Each(ctx, c.Kinds, func(i int, kind *api.Kind) error {
		if kind.CRD == nil {
			return nil
		}
		isInGoToo := func(r apiserver.Refusal) bool {
			return slices.ContainsFunc(c.verdicts[kind].Refusals(), func(ours apiserver.Refusal) bool {
				return ours.Class == r.Class && ours.Keyword == r.Keyword && slices.Equal(ours.Path, r.Path)
			})
		}
		for _, one := range copies {
			if d := one.Find(kind.CRD.Name); d != nil && !equality.Semantic.DeepEqual(d.CRD, kind.CRD) {
				problems[i] = append(problems[i], validate.CRDRejections(ctx, d, c.compiler.KubeVersion, isInGoToo)...)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(problems...), nil
}
