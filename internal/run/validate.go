package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/rules/rbac"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// Manifests says what Validate reads.
type Manifests struct {
	Paths []string
	// Old names the stored objects that those of Paths update.
	Old      []string
	Markdown objects.MarkdownMode
}

// SampleManifests returns the manifests that the settings list under samples.
func (p *Plan) SampleManifests() Manifests {
	return Manifests{Paths: lists.Map(p.Samples, p.Paths.Display), Markdown: objects.AllMarkdown}
}

// Validate reports what the server would reject in manifests.
func Validate(ctx context.Context, p *Plan, input Manifests, from SchemaSources, stdin io.Reader) (*Outcome, error) {
	p = p.withPinUse(installOrFallBack)
	r, err := validateManifests(ctx, p, input, from, p.installableAPIs(ctx), stdin)
	if err != nil {
		return nil, err
	}
	outcome, err := finish(p, r)
	if err != nil {
		return nil, err
	}
	outcome.CountsObjects = true
	return outcome, nil
}

func validateManifests(ctx context.Context, p *Plan, input Manifests, from SchemaSources, loadAPIs apiLoader, stdin io.Reader) (result, error) {
	p.Stage("reading manifests")
	set, err := task.Await(ctx, func() (*objects.Set, error) {
		return objects.Load(ctx, p.Paths, input.Paths, stdin, objects.Options{Markdown: input.Markdown, Charts: p.ShippedAt(input.Paths)})
	})
	if err != nil {
		return result{}, err
	}
	v, err := task.Await(ctx, func() (*validate.Validation, error) {
		v := validate.New(ctx, set, p.KubeVersion)
		if err := addOldObjects(ctx, v, p.Paths, input.Old, stdin); err != nil {
			return nil, err
		}
		return v, from.addFiles(ctx, p, v.Schemas, stdin)
	})
	if err != nil {
		return result{}, err
	}
	apis, aboutAPIs, err := addAPISchemasIfNeeded(ctx, p, v, from, loadAPIs)
	if err != nil {
		return result{}, err
	}

	var repository *load.Repository
	if apis != nil {
		repository = apis[0].repository()
	}
	inRoles, err := runRules(ctx, p, p.Policy.Catalog, rbac.RolesIn(set, v.CRDs(), repository))
	if err != nil {
		return result{}, err
	}
	v.HasOtherFindings = len(inRoles.found.Findings) > 0
	p.Stage("validating objects")
	validated, err := task.Await(ctx, func() (validate.Result, error) { return v.Run(ctx) })
	if err != nil {
		return result{}, err
	}
	validate.MarkOtherReleases(validated.Problems, lists.Map(input.Paths, func(name string) string { return safefile.AbsolutePath(p.Paths.Dir, name) }))
	r, err := validationResult(ctx, p, validated, v.Schemas, manifests.Rules())
	r.afterPolicy = append(r.afterPolicy, func(outcome *Outcome) {
		skipped := skippedForSuppressedErrors(p.Paths, validated.Problems, slices.Concat(outcome.Findings, outcome.hardening))
		outcome.Summary.Skipped += len(skipped)
		inManifests := lists.Filter(outcome.hardening, func(f report.Finding) bool { return f.IsUniqueOnlyInFile })
		outcome.Notes = slices.Concat(outcome.Notes, skipped.Notes(), notesOnHardening(p.Paths, inManifests))
	})
	return merge(aboutAPIs, r, inRoles.withEachFinding(markUniqueOnlyInFile), result{sources: []source{set}}), err
}

// notesOnHardening says what the server would reject, but is not reported because the file is only documentation.
func notesOnHardening(paths report.Paths, notShown []report.Finding) (notes []string) {
	var excerpts, others []string
	for _, f := range lists.Filter(notShown, func(f report.Finding) bool { return f.Severity == report.Error }) {
		if place := fmt.Sprintf("%s:%d", paths.Display(f.File), f.Line); f.ErrorType == string(field.ErrorTypeRequired) {
			excerpts = append(excerpts, place)
		} else {
			others = append(others, place)
		}
	}
	add := func(places []string, format, noun string) {
		if places != nil {
			notes = append(notes, fmt.Sprintf(format+": %s; --enable hardening reports that too",
				report.Quantity(len(places), noun), report.ShortSeries(slices.Compact(places), "other place")))
		}
	}
	add(excerpts, "examples in Markdown lack %s, and are taken to be excerpts", "required field")
	add(others, "left out %s in proposals, upgrade guides and the files of earlier releases", "error")
	return notes
}

func addOldObjects(ctx context.Context, v *validate.Validation, paths report.Paths, names []string, stdin io.Reader) error {
	if names == nil {
		return nil
	}
	old, err := objects.Load(ctx, paths, names, stdin, objects.Options{})
	if err != nil {
		return err
	}
	if problem := old.FirstKubectlRejection(); problem != nil {
		return fmt.Errorf("cannot read the old objects: %s; %s", problem.Describe(paths), problem.Hint)
	}
	v.SetStoredObjects(old)
	return nil
}

// addAPISchemasIfNeeded adds the schemas of the Go types, if the user has asked for them or the objects may need them. The notes
// of the result say what could not be loaded.
func addAPISchemasIfNeeded(ctx context.Context, p *Plan, v *validate.Validation, from SchemaSources, loadAPIs apiLoader) (apis []*compiled, r result, err error) {
	hasCustom, lacksSchema := v.SchemaNeeds()
	if !from.FromAPI && (!hasCustom || from.namesFiles()) {
		return nil, r, nil
	}
	apis, err = addAPISchemas(loadAPIs, v.Schemas)
	// It is normal for a repository of manifests to have no Go API. But if the settings name packages, an API is expected.
	namesPackages := slices.ContainsFunc(p.APIs, func(t *Target) bool { return len(t.Packages.Patterns) > 0 })
	switch {
	case err == nil:
		for _, c := range apis {
			r = merge(r, c.resultAboutGenerator(), result{notes: p.unmatchedPatterns(c.Program.Workspace)})
			r.summary.Incomplete = r.summary.Incomplete || lacksSchema && c.Program.Workspace.UnmatchedPatterns() != nil
		}
	case from.FromAPI || ctx.Err() != nil:
		return nil, r, err
	case isNoAPI(err) && !namesPackages:
	case lacksSchema && isNoMatch(err):
		return nil, r, fmt.Errorf("some objects have no schema, so correct the packages in the settings: %w", err)
	case lacksSchema && !errors.Is(err, load.ErrNoToolchain):
		return nil, r, err
	default:
		r.notes = []string{"only the CRDs in the input were used, not the Go types: " + err.Error()}
	}
	r.summary.Incomplete = r.summary.Incomplete || lacksSchema && err != nil && r.notes != nil
	return apis, r, nil
}

// skippedForSuppressedErrors returns the documents that were not validated because of a syntax error or an unknown kind, where the
// project hides that finding. They are counted as skipped, so that they do not appear to have passed.
func skippedForSuppressedErrors(paths report.Paths, problems []objects.Problem, shown []report.Finding) (skipped objects.Skips) {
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
