package apiserver

import (
	"math/rand/v2"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestSchemaSizeIsThatOfItsJSON(t *testing.T) {
	t.Parallel()
	for seed := range testkit.SeedCount(t, 500) {
		schema := testkit.RandomHardToEncodeSchema(rand.New(rand.NewPCG(seed, 5)), 4)
		if got, want := SchemaSize(schema), jsonSize(schema); got != want {
			t.Errorf("seed %d: got %d, want %d", seed, got, want)
		}
	}
}
