package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/shipped"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// shippedCopies gives the CRDs at each place where the project ships them. Each function loads them on its first call.
type shippedCopies struct {
	onDisk func() ([]*objects.CRDCopy, error)
	// afterGenerate gives the copies as they will be once the output folder is up to date. Otherwise a constraint that was
	// deleted from Go, and is still in that folder, would look like something that the build adds.
	afterGenerate func() ([]*objects.CRDCopy, error)
}

func (c *compiled) shippedCopies(ctx context.Context) shippedCopies {
	generated := sync.OnceValues(c.generatedFiles)
	onDisk := sync.OnceValues(func() ([]*objects.CRDCopy, error) {
		files, _ := generated() // without them, loading only takes longer
		return c.compiler.loadShippedCopies(ctx, objects.Generated{Schemas: files.Schemas})
	})
	afterGenerate := sync.OnceValues(func() ([]*objects.CRDCopy, error) {
		switch files, err := generated(); {
		case err != nil:
			return nil, err
		case len(files.Overlay) == 0:
			return onDisk()
		default:
			return c.compiler.loadShippedCopies(ctx, files)
		}
	})
	return shippedCopies{
		onDisk:        func() ([]*objects.CRDCopy, error) { return task.Await(ctx, onDisk) },
		afterGenerate: func() ([]*objects.CRDCopy, error) { return task.Await(ctx, afterGenerate) },
	}
}

// generatedFiles returns the schemas of the generated CRDs, and an overlay for each file in the output folder that is out of date.
func (c *compiled) generatedFiles() (generated objects.Generated, err error) {
	if c.compiler.Shipped == nil {
		return generated, nil
	}
	generated.Overlay = map[string][]byte{}
	for _, kind := range lists.Filter(c.Kinds, func(kind *api.Kind) bool { return kind.CRD != nil }) {
		files, err := c.files[kind]()
		if err != nil {
			return generated, err
		}
		for _, file := range files {
			path := ""
			if dir := c.compiler.Outputs[config.OutputDir]; dir != "" {
				path, _ = filepath.EvalSymlinks(filepath.Join(dir, file.Name)) // the file may not exist yet
			}
			generated.Schemas.Add(kind.CRD, file.Content, path)
			if current, _ := safefile.Read(path); path != "" && !bytes.Equal(current, file.Content) {
				generated.Overlay[path] = file.Content
			}
		}
	}
	return generated, nil
}

func (c compiler) loadShippedCopies(ctx context.Context, generated objects.Generated) ([]*objects.CRDCopy, error) {
	copies, errs := make([]*objects.CRDCopy, len(c.Shipped)), make([]error, len(c.Shipped))
	err := task.Each(ctx, c.Shipped, func(i int, entry config.Shipped) error {
		one, err := objects.LoadCRDCopy(ctx, c.Paths, entry, bytes.NewReader(c.Piped), generated)
		if err == nil && isPointless(one) {
			err = fmt.Errorf("found no CRD in %s; shipped names the files, folders, kustomizations and charts that users install, and helm template needs --include-crds", one.Name)
		}
		copies[i], errs[i] = one, err // the first place's error is reported, whichever fails first
		return nil
	})
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil || c.Shipped == nil {
		return nil, err
	}
	return copies, nil
}

// isPointless reports whether a shipped place has nothing to check, which suggests a wrong path. The operator may be installed
// apart from its CRDs.
func isPointless(one *objects.CRDCopy) bool {
	if one.Definitions != nil || one.IsBuilt || one.IsChart || one.Entry.Write && !one.IsFile {
		return false
	}
	return one.Entry.Path == objects.Stdin || !one.HasWorkload()
}

// hasGeneratedVersions reports whether a shipped CRD has just the versions of the generated one, with the same schemas.
func hasGeneratedVersions(copied *objects.Definition, kind *api.Kind) bool {
	return reflect.DeepEqual(copied.CRD.Spec.Versions, kind.CRD.Spec.Versions)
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
			if d := one.Find(generated.Name); d != nil && one.Entry.Exact {
				// The build adds only metadata, so whatever else the copy has is left over.
				current := *generated
				current.ObjectMeta = d.CRD.ObjectMeta
				return &current
			} else if d != nil {
				return drift.PredictShipped(generated, d.CRD, func(version string, field schemapath.Path) bool {
					return c.isInDependency(generated.Name, version, field)
				})
			}
		}
		return generated
	}
	recompiled, err := task.Await(ctx, func() (*compiled, error) { return again.compileModel(ctx, c.API, wanted) })
	if err == nil {
		recompiled.pinnedFailure = c.pinnedFailure
	}
	return recompiled, err
}

// isInDependency reports whether a field of a CRD is declared by a type of a dependency.
func (c *compiled) isInDependency(crdName, versionName string, field schemapath.Path) bool {
	for _, kind := range c.Kinds {
		if version := kind.Version(versionName); kind.CRD != nil && kind.CRD.Name == crdName && version != nil && version.Root != nil {
			declared := version.Root.Descend(field).Field
			return declared != nil && !declared.Pkg.Own
		}
	}
	return false
}

// dropFindingsFixedInShippedCRDs runs the rules again on each shipped copy, and dismisses the findings that appear on none
// of them. The project's build fixes those, for example with a kustomize patch.
func (c *compiled) dropFindingsFixedInShippedCRDs(ctx context.Context, found rules.Outcome, places shippedCopies) (rules.Outcome, error) {
	plan := c.compiler.Plan
	candidates := lists.Filter(found.Findings, func(f report.Finding) bool { return !plan.isGeneratorFinding(f) })
	if c.compiler.Shipped == nil || candidates == nil {
		return found, nil
	}
	copies, err := places.afterGenerate()
	if err != nil {
		// The copies cannot be built, so they fix nothing; that error is reported once the files are written.
		return found, context.Cause(ctx)
	}
	if c.areShippedWithSameVersionsAndNames(copies) {
		// The build can then only have fixed what the server says about the rest, such as a missing annotation.
		candidates = lists.Filter(candidates, func(f report.Finding) bool { return plan.Policy.Catalog.Select(f.Rule)[0].Group == rules.Server })
	}
	mayBeFixed, isHardening := map[rules.Dismissal]bool{}, map[rules.Dismissal]bool{}
	for _, f := range candidates {
		key := rules.Dismissal{Rule: f.Rule, At: f.Position}
		mayBeFixed[key], isHardening[key] = true, f.Hardening
	}
	for i := 0; i < len(copies) && len(mayBeFixed) > 0; i++ {
		plan.Stage("checking the shipped CRDs")
		recompiled, err := c.recompileAsShipped(ctx, slices.Concat(copies[i:], copies[:i]), prefetch{})
		if err != nil {
			return found, err
		}
		names := map[string]bool{}
		for finding := range mayBeFixed {
			names[finding.Rule] = true
		}
		repeated, err := runRules(ctx, plan, lists.Filter(plan.Policy.Catalog, func(rule rules.Rule) bool { return names[rule.Name] }), recompiled.ruleInput())
		if err != nil {
			return found, err
		}
		for _, f := range repeated.found.Findings {
			// If only a hardening finding is left at a place, the build has fixed what was reported there.
			if key := (rules.Dismissal{Rule: f.Rule, At: f.Position}); !f.Hardening || isHardening[key] {
				delete(mayBeFixed, key)
			}
		}
	}
	return found.WithDismissed(func(f report.Finding) bool { return mayBeFixed[rules.Dismissal{Rule: f.Rule, At: f.Position}] }), nil
}

func (c *compiled) areShippedWithSameVersionsAndNames(copies []*objects.CRDCopy) bool {
	for _, kind := range lists.Filter(c.Kinds, func(kind *api.Kind) bool { return kind.CRD != nil }) {
		for _, one := range copies {
			d := one.Find(kind.CRD.Name)
			if d != nil && (!hasGeneratedVersions(d, kind) || !equality.Semantic.DeepEqual(d.CRD.Spec.Names, kind.CRD.Spec.Names)) {
				return false
			}
		}
	}
	return true
}

// resultWithShippedFindings returns the API's result plus resultOfShipped.
func (c *checked) resultWithShippedFindings(ctx context.Context) (result, error) {
	ofShipped, err := c.resultOfShipped(ctx)
	return merge(c.result, ofShipped), err
}

// resultOfShipped returns the findings about the API's shipped CRDs: where a copy is out of date, and what the server rejects in a
// copy but not in the generated CRD.
func (c *checked) resultOfShipped(ctx context.Context) (result, error) {
	plan := c.compiler.Plan
	copies, err := c.shipped.onDisk()
	if err != nil || copies == nil {
		return result{}, err
	}
	plan.Stage("checking the shipped CRDs")
	problems, err := c.rejectedOnlyInCopies(ctx, copies)
	if err != nil {
		return result{}, err
	}
	for _, one := range copies {
		problems = append(problems, one.Set.ChartProblems...)
	}
	rejected, err := runRules(ctx, plan, plan.Policy.Catalog.Select(string(objects.InvalidCRD)), problems)
	if err != nil {
		return result{}, err
	}
	rejected = merge(rejected, resultAboutCopies(copies))
	// Where the generator has failed, crdlint has put a placeholder in the schema, which any copy would differ from.
	if !c.isComplete() {
		return rejected, nil
	}
	afterGenerate := func() []*objects.CRDCopy {
		later, _ := c.shipped.afterGenerate() // if a patch no longer applies, generate would not fix the copy
		return later
	}
	behind, err := runRules(ctx, plan, plan.Policy.Catalog, shipped.Input{
		Model: c.API, Copies: copies, AfterGenerate: afterGenerate, IsFromOtherGenerator: c.compiler.generatorNote != "", Repository: c.repository(),
	})
	return merge(rejected, behind), err
}

// resultAboutCopies returns a result with the text of some copies' files, and the notes on what could not be read in them.
func resultAboutCopies(copies []*objects.CRDCopy) (r result) {
	for _, one := range copies {
		r = merge(r, result{sources: []source{one}, notes: one.Notes()})
	}
	return r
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
			d := one.Find(kind.CRD.Name)
			if d == nil {
				continue
			}
			if hasGeneratedVersions(d, kind) {
				d = withoutSchemas(d) // the server has judged those already, which is most of its work
			}
			problems[i] = append(problems[i], validate.CRDRejections(ctx, d, c.compiler.KubeVersion, isInGoToo)...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(problems...), nil
}

// withoutSchemas returns a copy of a CRD whose versions accept any object.
func withoutSchemas(d *objects.Definition) *objects.Definition {
	copied := *d
	copied.CRD = new(*d.CRD)
	copied.CRD.Spec.Versions = lists.Map(d.CRD.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) apiextensionsv1.CustomResourceDefinitionVersion {
		v.Schema, v.SelectableFields = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}}, nil
		return v
	})
	return &copied
}
