package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// SchemaSources says where Validate and Test get schemas from, in addition to the CRDs among their inputs. The zero value means
// the plan's Go packages, if there are any.
type SchemaSources struct {
	// FromAPI means that the user has explicitly asked for the Go packages, as with --api.
	FromAPI bool
	CRDs    []string
	// Shipped is a file, folder, kustomization or chart whose CRDs are used exactly as they are, without the Go types.
	Shipped string
}

func (s SchemaSources) namesFiles() bool { return s.CRDs != nil || s.Shipped != "" }

func (s SchemaSources) addFiles(ctx context.Context, p *Plan, to *validate.Schemas, stdin io.Reader) error {
	if s.Shipped != "" {
		c, err := objects.LoadCRDCopy(ctx, p.Paths, p.ShippedAt([]string{s.Shipped})[0], stdin, objects.Generated{})
		if err == nil && !to.AddCRDs(ctx, c.Set) {
			return fmt.Errorf("found no CRD in %s; name the file, folder, kustomization or chart that holds the CRDs", c.Name)
		}
		return err
	}
	crds, err := objects.Load(ctx, p.Paths, s.CRDs, stdin, objects.Options{Kinds: []string{objects.CRDKind}, Charts: p.ShippedAt(s.CRDs)})
	if err == nil && !to.AddCRDs(ctx, crds) && s.CRDs != nil {
		return errors.New("found no CRD in what --crds names; name the files or folders that hold the CRDs")
	}
	return err
}

// addAll adds the schemas of the files, and those of the Go types unless the user has named only files. It returns the APIs that
// it has compiled.
func (s SchemaSources) addAll(ctx context.Context, p *Plan, to *validate.Schemas, stdin io.Reader) ([]*compiled, error) {
	if err := task.Run(ctx, func() error { return s.addFiles(ctx, p, to, stdin) }); err != nil || !s.FromAPI && s.namesFiles() {
		return nil, err
	}
	return addAPISchemas(p.installableAPIs(ctx), to)
}

// addAPISchemas adds the schemas of every API.
func addAPISchemas(loadAPIs apiLoader, to *validate.Schemas) ([]*compiled, error) {
	all, err := loadAPIs()
	for _, c := range all {
		to.AddAPI(c.API)
	}
	return all, err
}

// installableAPIs returns a loader that compiles the APIs to validate objects against.
func (p *Plan) installableAPIs(ctx context.Context) apiLoader {
	return func() ([]*compiled, error) {
		return lists.TryMap(p.compilers(), func(c compiler) (*compiled, error) {
			out, err := c.compile(ctx, prefetch{verdicts: c.Shipped == nil})
			if err != nil {
				return nil, err
			}
			return out.asInstalled(ctx, out.shippedCopies(ctx))
		})
	}
}

// asInstalled returns the API with what the project's build adds to its shipped CRDs. It returns an error if the API is not
// complete, or if the server would reject one of its schemas.
func (c *compiled) asInstalled(ctx context.Context, places shippedCopies) (*compiled, error) {
	out, err := c.requireComplete(ctx)
	if err != nil {
		return nil, err
	}
	copies, err := places.afterGenerate()
	if err == nil && !c.areShippedWithSameVersionsAndNames(copies) {
		out, err = c.recompileAsShipped(ctx, copies, prefetch{verdicts: true})
	}
	if err != nil {
		return nil, err
	}
	return out, task.Run(ctx, func() error {
		for _, kind := range out.Kinds {
			if slices.ContainsFunc(out.verdicts[kind].Refusals(), apiserver.Refusal.InSchema) {
				return fmt.Errorf("the server would refuse the schema of %s, so nothing can be validated against it; run crdlint on the API to see why", kind.Name)
			}
		}
		return nil
	})
}

// validationResult turns the problems of a validation into findings. The parameter own lists the rules that belong to the
// command, and sets the scope for the baseline. Other rules may report too: crdlint test, for example, also reports
// problems in its CRD files.
func validationResult(ctx context.Context, p *Plan, validated validate.Result, schemas *validate.Schemas, own rules.Catalog) (result, error) {
	r, err := runRules(ctx, p, p.Policy.Catalog, validated.Problems)
	r.scope = policy.Scope{Rules: own.Names(), Parts: []policy.Coverage{validated.Coverage}}
	r.summary, r.notes, r.sources = validated.Summary, validated.Notes, []source{schemas}
	if obstacle := schemas.BlockingProblem(); obstacle != nil {
		r.unchecked = fmt.Errorf("some objects were not validated, because the server would refuse their CRD: %s; "+
			"the error is suppressed, but the schema is still unusable, so fix the CRD, or leave its objects out", obstacle.Describe(p.Paths))
	}
	return r.withEachFinding(markUniqueOnlyInFile), err
}

func markUniqueOnlyInFile(f *report.Finding) { f.IsUniqueOnlyInFile = true }
