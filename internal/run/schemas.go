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

// addAPISchemas adds the schemas of every API.
func addAPISchemas(ctx context.Context, p *Plan, to *validate.Schemas) ([]*compiled, error) {
	all, err := lists.TryMap(p.compilers(), func(c compiler) (*compiled, error) { return c.compileInstallable(ctx) })
	for _, c := range all {
		to.AddAPI(c.API)
	}
	return all, err
}

// compileInstallable compiles an API to validate objects against, and returns an error if the server would reject one of
// its schemas. If the project has shipped CRDs, the schemas include what its build adds to them.
func (c compiler) compileInstallable(ctx context.Context) (*compiled, error) {
	out, err := c.compileComplete(ctx, prefetch{verdicts: c.Shipped == nil})
	if err == nil && c.Shipped != nil {
		var copies []*objects.CRDCopy
		if copies, err = out.shippedCopies(ctx).afterGenerate(); err == nil {
			out, err = out.recompileAsShipped(ctx, copies, prefetch{verdicts: true})
		}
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
	r.scope = policy.Scope{Rules: own.Names(), Parts: []policy.Coverage{validated.Coverage}, ByFile: true}
	r.summary, r.notes, r.sources = validated.Summary, validated.Notes, []source{schemas}
	if obstacle := schemas.BlockingProblem(); obstacle != nil {
		r.unchecked = fmt.Errorf("some objects were not validated, because the server would refuse their CRD: %s; "+
			"the error is suppressed, but the schema is still unusable, so fix the CRD, or leave its objects out", obstacle.Describe(p.Paths))
	}
	return r, err
}
