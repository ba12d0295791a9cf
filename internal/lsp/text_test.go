package lsp

import (
	"math/rand/v2"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestChangeTurnsOneTextIntoTheOther(t *testing.T) {
	t.Parallel()
	differing := 0
	for seed := range testkit.SeedCount(t, 2000) {
		random := rand.New(rand.NewPCG(seed, 12))
		text := func() (s string) {
			for range random.IntN(7) {
				s += testkit.Pick(random, []string{"a", "é", "è", "😀", "\n", "\r\n", "b\n"})
			}
			return s
		}
		head, tail := text(), text()
		before, after := head+text()+tail, head+text()+tail
		e := positionEncoding(testkit.Pick(random, []protocol.PositionEncodingKind{"utf-8", "utf-16", "utf-32"}))
		edit := e.editBetween([]byte(before), []byte(after))
		if got := before[:e.offset([]byte(before), edit.Range.Start)] + edit.NewText + before[e.offset([]byte(before), edit.Range.End):]; got != after {
			t.Fatalf("%s: %+v turns %q into %q, not %q", e, edit, before, got, after)
		}
		if before != after {
			differing++
		}
	}
	if differing == 0 {
		t.Error("no pair differed")
	}
}
