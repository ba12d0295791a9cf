package run_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/testkit"
)

// BenchmarkGenerate is for profiles. make bench times the whole command.
func BenchmarkGenerate(b *testing.B) {
	for _, api := range testkit.Corpus(b) {
		b.Run(api.Name, func(b *testing.B) {
			plan := corpusPlan(b, api)
			for b.Loop() {
				if _, _, err := run.Generate(b.Context(), plan); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
