package jsonschema

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestPortable(t *testing.T) {
	t.Parallel()
	for _, same := range []string{``, `^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`, `^(\*\.)?\d{1,3}(?:ms|s)$`, `^[^/\-]+?\/$`} {
		if got := portablePattern(same); got != same {
			t.Errorf("%s became %s", same, got)
		}
	}
	for pattern, want := range map[string]string{
		`(?i)^ab-$`: `^[Aa][Bb]-$`, `\A[[:digit:]]+\z`: `^[0-9]+$`, `^.*\S$`: `^[^\n]*[^\x09-\x0a\x0c-\x0d ]$`,
		`[\w-.]`: `[\--.0-9A-Z_a-z]`, `\_\-\#`: `_-#`, `a{,2}]`: `a\{,2\}\]`, `(?P<x>ab|c){2,}`: `(ab|c){2,}`, `^*a`: `(?:^)*a`,
		`(?m)^a$`: ``, `^\pL+$`: ``, `(`: `(`,
	} {
		if got := portablePattern(pattern); got != want {
			t.Errorf("%s became %s, not %s", pattern, got, want)
		}
	}
}

func TestPortableKeepsTheMeaning(t *testing.T) {
	t.Parallel()
	pieces := strings.Fields(`a b K é - . ^ $ | * + ? {2} {1,} {0,2} ( ) (?: (?i) (?s) \d \W \s \S \b \. \- \z [a-c] [^a] [\w-.] [[:upper:]] [^\s] []a] { ]`)
	letters := strings.Split("a,b,A,k,K,é,É,-,.,1,_, ,\n,\r,],{", ",")
	join := func(random *rand.Rand, parts []string, most int) (text string) {
		for range random.IntN(most + 1) {
			text += testkit.Pick(random, parts)
		}
		return text
	}
	matches := 0
	for seed := range testkit.SeedCount(t, 5000) {
		random := rand.New(rand.NewPCG(seed, 7))
		pattern := join(random, pieces, 7)
		original, err := regexp.Compile(pattern)
		if rewritten := portablePattern(pattern); err == nil && rewritten != "" && rewritten != pattern {
			copied := regexp.MustCompile(rewritten)
			for range 30 {
				text := join(random, letters, 4)
				if original.MatchString(text) != copied.MatchString(text) {
					t.Fatalf("%s and %s differ on %q", pattern, rewritten, text)
				} else if original.MatchString(text) {
					matches++
				}
			}
		}
	}
	if matches == 0 {
		t.Error("no rewritten pattern matched anything")
	}
}
