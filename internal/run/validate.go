package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit/migrate"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// Schemas says where Validate takes schemas from, besides the CRDs among its inputs. If it names nothing, the job's
// packages are used if there are any.
type Schemas struct {
	// FromAPI means that the user has named the job's packages.
	FromAPI bool
	CRDs    []string
	// Shipped is a place whose CRDs are taken as they are, and with no Go types.
	Shipped string
}

func (s Schemas) namesFiles() bool { return s.CRDs != nil || s.Shipped != "" }

// Manifests says what Validate reads.
type Manifests struct {
	Paths []string
	// Old names the stored objects that those of Paths update.
	Old      []string
	Markdown objects.Markdown
}

// Validate reports what the server would refuse in manifests.
func (j Job) Validate(ctx context.Context, input Manifests, schemas Schemas, stdin io.Reader) (*report.Report, error) {
	j.Stage("reading manifests")
	in, err := task.Result(ctx, func() (*objects.Set, error) {
		return objects.Load(ctx, j.Paths, input.Paths, stdin, objects.Options{Markdown: input.Markdown})
	})
	if err != nil {
		return nil, err
	}
	v, err := task.Result(ctx, func() (*validate.Validation, error) { return j.newValidation(ctx, in, input.Old, schemas, stdin) })
	if err != nil {
		return nil, err
	}
	var notes []string
	isIncomplete := false
	if custom, uncovered := v.Needs(); schemas.FromAPI || custom && !schemas.namesFiles() {
		apis, err := j.addAPIs(ctx, v.Schemas)
		// A repository of manifests has no Go API, but one whose settings name packages is meant to have.
		expectsAPI := !noAPI(err) || j.namesPackages()
		switch {
		case err == nil:
			for _, c := range apis {
				notes = append(notes, j.unmatchedPatterns(c.Program.Workspace)...)
			}
			isIncomplete = uncovered && notes != nil
		case schemas.FromAPI || ctx.Err() != nil:
			return nil, err
		case !expectsAPI:
		case uncovered && isNoMatch(err):
			return nil, fmt.Errorf("some objects have no schema, so correct the packages in the settings: %w", err)
		case uncovered && !errors.Is(err, load.ErrNoToolchain):
			return nil, err
		default:
			notes, isIncomplete = []string{"only the CRDs in the input were used, not the Go types: " + err.Error()}, uncovered
		}
	}
	j.Stage("validating objects")
	result, err := task.Result(ctx, func() (validate.Result, error) { return v.Run(ctx) })
	if err != nil {
		return nil, err
	}
	r := reportOf(result, manifests.Rules(), v.Schemas)
	crds := r.Source
	r.Source = func(name string) []byte {
		if text := in.Source(name); text != nil {
			return text
		}
		return crds(name)
	}
	j.Policy.Apply(r, nil)
	skipped := suppressedErrors(j.Paths, result.Problems, r.Findings)
	r.Summary.Skipped, r.Notes = r.Summary.Skipped+len(skipped), append(r.Notes, skipped.Notes()...)
	r.Notes = append(notes, r.Notes...)
	r.Summary.Incomplete = r.Summary.Incomplete || isIncomplete
	r.Unchecked = j.blocked(v.Schemas)
	return r, nil
}

func (j Job) newValidation(ctx context.Context, in *objects.Set, oldPaths []string, schemas Schemas, stdin io.Reader) (*validate.Validation, error) {
	v := validate.New(ctx, in, j.KubeVersion)
	if oldPaths != nil {
		old, err := objects.Load(ctx, j.Paths, oldPaths, stdin, objects.Options{})
		if err != nil {
			return nil, err
		}
		if f := old.Unreadable(); f != nil {
			return nil, fmt.Errorf("cannot read the old objects: %s; %s", f.Describe(j.Paths), f.Hint)
		}
		v.UpdateFrom(old)
	}
	return v, j.addCRDs(ctx, v.Schemas, schemas, stdin)
}

func (j Job) addCRDs(ctx context.Context, schemas *validate.Schemas, from Schemas, stdin io.Reader) error {
	if from.Shipped != "" {
		c, err := objects.LoadCopy(ctx, j.Paths, from.Shipped, stdin, nil)
		if err == nil && !schemas.AddCRDs(ctx, c.Set) {
			return fmt.Errorf("found no CRD in %s; name the file, folder or kustomization that holds the CRDs", c.Name)
		}
		return err
	}
	crds, err := objects.Load(ctx, j.Paths, from.CRDs, stdin, objects.Options{Kinds: []string{objects.CRDKind}})
	if err == nil && !schemas.AddCRDs(ctx, crds) && from.CRDs != nil {
		return errors.New("found no CRD in what --crds names; name the files or folders that hold the CRDs")
	}
	return err
}

// blocked returns an error if a refused CRD has kept objects from being judged.
func (j Job) blocked(schemas *validate.Schemas) error {
	f := schemas.Obstacle()
	if f == nil {
		return nil
	}
	return fmt.Errorf("some objects were not validated, because the server would refuse their CRD: %s; "+
		"the error is suppressed, but the schema is still unusable, so repair the CRD, or leave its objects out", f.Describe(j.Paths))
}

// addAPIs takes the schemas of every API.
func (j Job) addAPIs(ctx context.Context, schemas *validate.Schemas) ([]*compiled, error) {
	all, err := collect(j.each(), func(one Job) (*compiled, error) { return one.installable(ctx) })
	for _, c := range all {
		schemas.AddAPI(c.API)
	}
	return all, err
}

// installable compiles an API whose schemas are to be used, so they must be whole and valid. They include what the
// project's build adds.
func (j Job) installable(ctx context.Context) (*compiled, error) {
	shipped, err := j.readShipped(ctx)()
	if err != nil {
		return nil, err
	}
	c, err := j.compileWhole(ctx, needs{verdicts: shipped == nil})
	if err == nil && shipped != nil {
		if shipped, err = j.afterGenerate(ctx, c, shipped); err == nil {
			c, err = task.Result(ctx, func() (*compiled, error) { return j.asShipped(shipped).compileModel(ctx, c.API, needs{verdicts: true}) })
		}
	}
	if err != nil {
		return nil, err
	}
	return c, task.Run(ctx, func() error {
		for _, kind := range c.Kinds {
			if slices.ContainsFunc(c.verdict(kind).Refusals(), apiserver.Refusal.InSchema) {
				return fmt.Errorf("the server would refuse the schema of %s, so nothing can be validated against it; run crdlint on the API to see why", kind.Name)
			}
		}
		return nil
	})
}

// faultyAPIError means that controller-gen would fail on an API.
type faultyAPIError struct{ fault string }

func (e faultyAPIError) Error() string {
	return "the API does not generate: " + e.fault + "; run crdlint on it to see how to repair that"
}

// compileWhole compiles an API that must have kinds, and no fault.
func (j Job) compileWhole(ctx context.Context, wanted needs) (*compiled, error) {
	c, err := j.compile(ctx, wanted)
	switch {
	case err != nil:
		return nil, err
	case len(c.Kinds) == 0:
		return nil, errNoKind
	case !c.Whole():
		return nil, faultyAPIError{j.firstFault(ctx, c)}
	}
	return c, nil
}

// noAPI reports whether an error says that there is no API at all, rather than a broken one.
func noAPI(err error) bool {
	return isNoMatch(err) || errors.Is(err, errNoKind) || errors.Is(err, load.ErrNoModule) || errors.Is(err, load.ErrNoToolchain)
}

func isNoMatch(err error) bool {
	_, noMatch := errors.AsType[*load.NoMatchError](err)
	return noMatch
}

func reportOf(result validate.Result, checked rules.Catalog, schemas *validate.Schemas) *report.Report {
	return &report.Report{
		Findings: findingsOf(result.Problems), Summary: result.Summary, Notes: result.Notes, Checked: checked.Names(),
		Covers: result.Coverage.Covers, Source: schemas.Source, ByFile: true,
	}
}

// suppressedErrors returns the documents that could not be validated because of an error that the user does not get to see.
func suppressedErrors(paths report.Paths, problems []objects.Problem, shown []report.Finding) (skipped objects.Skips) {
	stopsValidation := func(rule string) bool {
		return rule == string(objects.BadSyntax) || rule == string(objects.UnknownKind)
	}
	hidden := map[report.Position]bool{}
	for _, p := range problems {
		if stopsValidation(string(p.Type)) {
			hidden[p.Position] = true
		}
	}
	for _, f := range shown {
		if stopsValidation(f.Rule) {
			delete(hidden, f.Position)
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(hidden), func(a, b report.Position) int { return strings.Compare(a.File, b.File) }) {
		skipped.Add("what has a suppressed error, in", paths.Display(at.File))
	}
	return skipped
}

// Migrate converts the v1beta1 CRDs in files.
func (j Job) Migrate(ctx context.Context, paths []string, stdin io.Reader) (*report.Report, []migrate.Migration, error) {
	j.Stage("converting CRDs")
	in, err := task.Result(ctx, func() (*objects.Set, error) {
		return objects.Load(ctx, j.Paths, paths, stdin, objects.Options{Kustomizations: objects.NeverBuild})
	})
	if err != nil {
		return nil, nil, err
	}
	result, err := task.Result(ctx, func() (*migrate.Result, error) { return migrate.Convert(ctx, in) })
	if err != nil {
		return nil, nil, err
	}
	return &report.Report{Findings: findingsOf(result.Problems), Summary: result.Summary, Notes: result.Notes, Source: in.Source}, result.Migrations, nil
}
