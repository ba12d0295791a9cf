package run

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/shipped"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// copies waits for the shipped CRDs.
type copies func() ([]*objects.Copy, error)

// readShipped starts to read the shipped CRDs.
func (j Job) readShipped(ctx context.Context) copies {
	read := sync.OnceValues(func() ([]*objects.Copy, error) { return j.readCopies(ctx, nil) })
	inBackground(func() { _, _ = read() }) // whoever asks for them gets the error
	return func() ([]*objects.Copy, error) { return task.Result(ctx, read) }
}

func (j Job) readCopies(ctx context.Context, overlay map[string][]byte) ([]*objects.Copy, error) {
	return collect(j.Shipped, func(name string) (*objects.Copy, error) {
		c, err := objects.LoadCopy(ctx, j.Paths, name, bytes.NewReader(j.Piped), overlay)
		if err == nil && len(c.Definitions) == 0 && !c.IsBuilt {
			err = fmt.Errorf("found no CRD in %s; shipped names the files, folders or kustomizations that hold the CRDs, and helm template needs --include-crds", c.Name)
		}
		return c, err
	})
}

// afterGenerate returns the copies as they will be once the output folder is up to date. Otherwise what was deleted
// from Go, and is still in that folder, would pass for something that the build adds.
func (j Job) afterGenerate(ctx context.Context, c *compiled, now []*objects.Copy) ([]*objects.Copy, error) {
	if j.OutputDir == "" {
		return now, nil
	}
	return task.Result(ctx, func() ([]*objects.Copy, error) {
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
				if actual, err := filepath.EvalSymlinks(filepath.Join(j.OutputDir, file.Name)); err == nil {
					overlay[actual] = file.Content
				}
			}
		}
		return j.readCopies(ctx, overlay)
	})
}

// asShipped returns the job with each generated CRD replaced by that of the first copy that has one.
func (j Job) asShipped(all []*objects.Copy) Job {
	earlier := j.CRDOptions.Replace
	j.verdicts = nil // they are those of the generated CRDs
	j.CRDOptions.Replace = func(kind *api.Kind, generated *apiserver.CRD) *apiserver.CRD {
		if earlier != nil {
			generated = earlier(kind, generated)
		}
		if generated == nil {
			return nil
		}
		for _, c := range all {
			if d := c.Find(generated.Name); d != nil {
				return drift.Completed(generated, d.CRD)
			}
		}
		return generated
	}
	return j
}

// cure waives the findings that the rules would give on none of the copies.
func (j Job) cure(ctx context.Context, c *compiled, findings []report.Finding, all []*objects.Copy) error {
	type key struct {
		rule string
		at   report.Position
	}
	cured := map[key]bool{}
	for _, f := range findings {
		if !f.Waived && len(all) > 0 && j.Policy.Catalog.Select(f.Rule)[0].Group != rules.Generator {
			cured[key{f.Rule, f.Position}] = true
		}
	}
	if len(cured) == 0 {
		return nil
	}
	all, err := j.afterGenerate(ctx, c, all)
	if err != nil {
		return context.Cause(ctx) // a patch that no longer fits cures nothing, and is reported once the files are written
	}
	for i := 0; i < len(all) && len(cured) > 0; i++ {
		j.Stage("checking the shipped CRDs")
		open := map[string]bool{}
		for k := range cured {
			open[k.rule] = true
		}
		built, err := task.Result(ctx, func() (*compiled, error) {
			return j.asShipped(slices.Concat(all[i:], all[:i])).compileModel(ctx, c.API, needs{})
		})
		if err != nil {
			return err
		}
		family := slices.DeleteFunc(catalog.API(), func(rule rules.Rule) bool { return !open[rule.Name] })
		standing, err := runRules(ctx, j, family, j.apiInput(built))
		if err != nil {
			return err
		}
		for _, f := range standing.Findings {
			if !f.Waived {
				delete(cured, key{f.Rule, f.Position})
			}
		}
	}
	for i, f := range findings {
		findings[i].Waived = f.Waived || cured[key{f.Rule, f.Position}]
	}
	return nil
}

// shippedFaults returns where the copies are behind the Go types, and what the server refuses only in a copy.
func (j Job) shippedFaults(ctx context.Context, c *compiled, all []*objects.Copy) ([]report.Finding, error) {
	j.Stage("checking the shipped CRDs")
	refusals := make([][]report.Finding, len(c.Kinds))
	err := task.Each(ctx, c.Kinds, func(i int, kind *api.Kind) error {
		if kind.CRD == nil {
			return nil
		}
		known := func(r apiserver.Refusal) bool {
			return slices.ContainsFunc(c.verdict(kind).Refusals(), func(ours apiserver.Refusal) bool {
				return ours.Class == r.Class && ours.Keyword == r.Keyword && slices.Equal(ours.Path, r.Path)
			})
		}
		for _, one := range all {
			if d := one.Find(kind.CRD.Name); d != nil && !equality.Semantic.DeepEqual(d.CRD, kind.CRD) {
				refusals[i] = append(refusals[i], findingsOf(validate.Rejections(ctx, d, j.KubeVersion, known))...)
			}
		}
		return nil
	})
	// With a part of the schema replaced, a difference may be crdlint's own.
	if err != nil || !c.Whole() && j.CRDOptions.Replace == nil {
		return slices.Concat(refusals...), err
	}
	found, err := task.Result(ctx, func() ([]report.Finding, error) { return j.lastingDrift(ctx, c, all), nil })
	return append(slices.Concat(refusals...), found...), err
}

// lastingDrift leaves out what a copy lacks only because the output folder is out of date, which is crd-drift.
func (j Job) lastingDrift(ctx context.Context, c *compiled, all []*objects.Copy) []report.Finding {
	found := shipped.Drift(c.API, all)
	if found == nil || j.OutputDir == "" {
		return found
	}
	later, err := j.afterGenerate(ctx, c, all)
	if err != nil { // a patch no longer fits, so generate would not mend the copy
		return found
	}
	lasting := shipped.Drift(c.API, later)
	return slices.DeleteFunc(found, func(f report.Finding) bool {
		return !slices.ContainsFunc(lasting, func(other report.Finding) bool { return other.Position == f.Position })
	})
}
