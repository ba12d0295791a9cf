package inclusion

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestPattern(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		old, now string
		want     bool
	}{
		{`^[a-z]+$`, `^[a-z][a-z0-9-]*$`, true},
		{`^[a-z]+$`, `^[a-z][a-z0-9-]+$`, false},
		{`^[a-z]+$`, `[a-z]`, true},
		{`[a-z]`, `^[a-z]+$`, false},
		{`^(on|off)$`, `(?i)^(on|off)$`, true},
		{`(?i)^k$`, `^[kK]$`, false}, // the Kelvin sign
		{`^a$`, `(?m)^a$`, true},
		{`(?m)^a$`, `^a$`, false},
		{``, `.*`, true},
		{``, `^.*$`, false}, // a line break
		{`^\d{1,3}$`, `^[0-9]{1,63}$`, true},
		{`^[a-z0-9]{1,253}$`, `^[a-z0-9.]{1,253}$`, true},
		{`a[ab]{40}$`, `a[abc]{40}$`, false}, // true, but too costly to prove
		{`(`, `a`, false},
	} {
		if got := Pattern(c.old, c.now); got != c.want {
			t.Errorf("%s in %s: got %t", c.old, c.now, got)
		}
	}
}

func randomPattern(random *rand.Rand, depth int) string {
	if depth == 0 {
		return testkit.Pick(random, []string{"a", "b", "[ab]", "[^a]", ".", "^", "$", `\b`, "(?i:a)", "(?m:$)", ""})
	}
	a, b := randomPattern(random, depth-1), randomPattern(random, random.IntN(depth))
	return testkit.Pick(random, []string{a + b, a + b, "(" + a + "|" + b + ")", "(" + a + ")*", "(" + a + ")+", "(" + a + ")?", "^" + a + "$"})
}

// TestPatternAgreesWithRegexp compares with all short strings. The patterns are so small that they differ on one of those, if at all.
func TestPatternAgreesWithRegexp(t *testing.T) {
	t.Parallel()
	texts := []string{""}
	for i := 0; len(texts[i]) < 5; i++ {
		for _, character := range []string{"a", "b", "c", "A", " ", "\n"} {
			texts = append(texts, texts[i]+character)
		}
	}
	answers := map[bool]int{}
	for seed := range testkit.SeedCount(t, 300) {
		random := rand.New(rand.NewPCG(seed, 27))
		old, now := randomPattern(random, 2), randomPattern(random, 2)
		before, after, want := regexp.MustCompile(old), regexp.MustCompile(now), true
		for _, text := range texts {
			want = want && (!before.MatchString(text) || after.MatchString(text))
		}
		if answers[want]++; Pattern(old, now) != want {
			t.Errorf("seed %d: whether %q is in %q should be %t", seed, old, now, want)
		}
	}
	if answers[true] == 0 || answers[false] == 0 {
		t.Errorf("the comparisons gave %v", answers)
	}
}
