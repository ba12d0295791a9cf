package counterexample

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/testkit"
)

// wideStruct returns a struct with many required fields and rules, some of which tie two fields together. The same seed
// gives the same struct, apart from the limit in its rules.
func wideStruct(seed uint64, limit int) schemapath.Schema {
	const width = 30
	random := rand.New(rand.NewPCG(seed, 0))
	node := schemapath.Schema{Type: "object", Properties: map[string]schemapath.Schema{}}
	for i := range width {
		name, field := fmt.Sprint("f", i), schemapath.Schema{Type: "integer"}
		node.Required = append(node.Required, name)
		switch rule := (apiextensionsv1.ValidationRule{Rule: fmt.Sprintf("self.f%d < %d", i, limit)}); random.IntN(6) {
		case 0:
			node.XValidations = append(node.XValidations, rule)
		case 1:
			rule.Rule = fmt.Sprintf("self < %d", limit)
			field.XValidations = append(field.XValidations, rule)
		case 2:
			field.Maximum = new(float64(limit))
		case 3:
			rule.Rule = fmt.Sprintf("self.f%d >= self.f%d", i, random.IntN(width))
			node.XValidations = append(node.XValidations, rule)
		}
		node.Properties[name] = field
	}
	return node
}

// wideCRD has such structs as its spec, and in a list and a map there.
func wideCRD(seed uint64, limit int) *apiserver.CRD {
	spec := wideStruct(seed, limit)
	spec.Properties["list"] = schemapath.Schema{
		Type: "array", MaxItems: new(int64(4)), Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(wideStruct(seed+1000, limit))},
	}
	spec.Properties["map"] = schemapath.Schema{
		Type: "object", MaxProperties: new(int64(4)),
		AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(wideStruct(seed+2000, limit))},
	}
	return crdWithSpec(spec)
}

func crdWithSpec(spec schemapath.Schema) *apiserver.CRD {
	definition := &apiserver.CRD{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
		Group: "example.com", Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", Plural: "widgets"},
	}}
	definition.Name = "widgets.example.com"
	root := &schemapath.Schema{Type: "object", Properties: map[string]schemapath.Schema{"spec": spec}}
	return prover.WithOneVersion(definition, apiextensionsv1.CustomResourceDefinitionVersion{Name: "v1", Served: true, Storage: true}, root)
}

func examplesOf(t *testing.T, old, now *apiserver.CRD) ([]breaking.Change, []*report.Example) {
	t.Helper()
	changes, err := breaking.Compare(t.Context(), []breaking.Pair{{Old: old, New: now}}, breaking.YAML)
	if err != nil {
		t.Fatal(err)
	}
	return changes, NewFinder(apiserver.Newest()).Find(changes)
}

// TestExamplesInWideStructsHoldForTheWholeCRD gives the objects that come from reduced schemas to the whole ones.
func TestExamplesInWideStructsHoldForTheWholeCRD(t *testing.T) {
	t.Parallel()
	compared, total := 0, 0
	for seed := range min(testkit.SeedCount(t, 4), 20) {
		old, now := wideCRD(seed, 1000), wideCRD(seed, 500)
		before, oldErr := apiserver.NewValidator(old, 0, apiserver.Newest())
		after, newErr := apiserver.NewValidator(now, 0, apiserver.Newest())
		if err := errors.Join(oldErr, newErr); err != nil {
			t.Fatal(err)
		}
		changes, examples := examplesOf(t, old, now)
		total += len(changes)
		for i, example := range examples {
			if example == nil {
				continue
			}
			compared++
			object := example.Steps[0].Object
			if accepted := before.Create(t.Context(), object); !accepted.Accepted() || after.Create(t.Context(), object).Accepted() {
				t.Errorf("seed %d, %s: the old CRD says %v of %v", seed, changes[i].Name(), accepted.Errors, object)
			}
		}
	}
	if compared == 0 || compared < total*3/4 {
		t.Errorf("only %d of %d changes have an example", compared, total)
	}
}

func TestOnlySomeChangesGetALargeSimulation(t *testing.T) {
	t.Parallel()
	rulesOnOneField := func(first int) *apiserver.CRD {
		spec := schemapath.Schema{Type: "object", Required: []string{"size"}, Properties: map[string]schemapath.Schema{"size": {Type: "integer"}}}
		for i := range 2 * prover.MaxRequired {
			spec.XValidations = append(spec.XValidations, apiextensionsv1.ValidationRule{Rule: fmt.Sprint("self.size != ", first+i)})
		}
		return crdWithSpec(spec)
	}
	changes, examples := examplesOf(t, rulesOnOneField(1000), rulesOnOneField(2000))
	shown := slices.DeleteFunc(examples, func(e *report.Example) bool { return e == nil })
	if len(changes) != 2*prover.MaxRequired || len(shown) != maxLargeSimulations {
		t.Errorf("%d of %d changes have an example", len(shown), len(changes))
	}
}
