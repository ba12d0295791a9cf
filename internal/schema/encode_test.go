package schema

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestFastEncoderMatchesLibrary(t *testing.T) {
	t.Parallel()
	encoder, seeds, unusual := &Encoder{}, testkit.SeedCount(t, 500), uint64(0)
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 4))
		definition := &apiextensionsv1.CustomResourceDefinition{}
		for _, name := range []string{"v1", "v2"}[:1+random.IntN(2)] {
			definition.Spec.Versions = append(definition.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
				Name: name, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: testkit.RandomHardToEncodeSchema(random, 5)},
			})
		}
		want, wantErr := encoder.encodeWithLibrary(definition)
		got, err := encoder.encodeFast(definition)
		if errors.Is(err, errNeedsLibrary) {
			unusual++
			continue
		}
		if changes := diff.Diff("library", want, "fast", got); err != nil || wantErr != nil || changes != nil {
			t.Fatalf("seed %d: %v, %v\n%s", seed, err, wantErr, changes)
		}
	}
	if unusual > seeds/2 {
		t.Errorf("%d of %d schemas needed the library, so little was compared", unusual, seeds)
	}
}
