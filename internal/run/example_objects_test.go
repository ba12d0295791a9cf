package run_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestExampleObjectsOnTheCorpus makes an object around each of the authors' fields in published APIs. The validator of the
// whole version must agree with the sparse one that has found it, and on a damaged copy too.
func TestExampleObjectsOnTheCorpus(t *testing.T) {
	t.Parallel()
	for _, published := range testkit.Corpus(t) {
		t.Run(published.Name, func(t *testing.T) {
			t.Parallel()
			plan := corpusPlan(t, published)
			result := runtest.Must(schema.Compile(t.Context(), runtest.Model(t, plan), plan.Top.CRDOptions, func(*api.Kind) {}))(t)
			examples, whole, random := prover.New(plan.KubeVersion, nil), map[*api.Version]*apiserver.Validator{}, rand.New(rand.NewPCG(1, 7))
			var tried int
			var missed []string
			for _, f := range result.Fields {
				field := examples.At(f.Node)
				if field == nil || f.Inline() {
					continue
				}
				tried++
				object, _, found := field.StoreValue(solver.Present)
				if !found {
					missed = append(missed, f.QualifiedName())
					continue
				}
				v := f.Node.Version
				if whole[v] == nil {
					index := slices.IndexFunc(v.Kind.CRD.Spec.Versions, func(entry apiextensionsv1.CustomResourceDefinitionVersion) bool { return entry.Name == v.Name })
					whole[v] = runtest.Must(apiserver.NewValidator(v.Kind.CRD, index, plan.KubeVersion))(t)
				}
				if verdict := whole[v].Create(t.Context(), object); !verdict.Accepted() {
					t.Errorf("%s: the whole schema refuses %v: %v %v", f.QualifiedName(), object, verdict.Errors, verdict.Unknown)
				}
				damaged := field.Set(object, field.Path, testkit.Pick(random, []any{solver.Absent, "", "Not valid!", int64(-1), []any{}, map[string]any{}}))
				delete(damaged, "status")
				if sparse, full := field.Store(damaged, field.Path).Errors, whole[v].Create(t.Context(), damaged).Errors; len(sparse) != len(full) {
					t.Errorf("%s: of %v, the sparse validator says %v, and the whole one %v", f.QualifiedName(), damaged, sparse, full)
				}
			}
			if tried == 0 {
				t.Fatal("no field was tried")
			}
			summary := map[string]any{"fields": tried, "withoutAnObject": missed}
			testkit.Golden(t, "testdata/corpus/"+published.Name+".objects.golden", runtest.Must(yaml.Marshal(summary))(t))
		})
	}
}
