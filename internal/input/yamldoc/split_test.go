package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdlint/crdlint/internal/testkit"
)

func decoded(t *testing.T, text string) []*Document {
	t.Helper()
	file, err := Read("file", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	documents := file.Documents()
	for _, d := range documents {
		d.Decode()
	}
	return documents
}

// TestDocumentsAreKubectls compares the values, up to the first error, with those of the reader that kubectl uses.
func TestDocumentsAreKubectls(t *testing.T) {
	t.Parallel()
	pieces := []string{"a: 1", "b: 2", "  c: 3", "- d", `{"e": 4}`, "{f: 5}", "---", "---", "--- # g", "--- h", "----", "...", "# i", "", "%YAML 1.1", "j: |"}
	show := func(value any) string {
		encoded, _ := json.Marshal(value)
		return string(encoded)
	}
	values := 0
	for seed := range testkit.SeedCount(t, 5000) {
		random := rand.New(rand.NewPCG(seed, 4))
		var lines []string
		for range 1 + random.IntN(6) {
			lines = append(lines, pieces[random.IntN(len(pieces))]+[]string{"\n", "\n", "\n", "\r\n", "\r", " "}[random.IntN(6)])
		}
		text := strings.Join(lines, "") + "\n"
		var theirs, ours []string
		for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader([]byte(text)), 4096); !slices.Contains(theirs, "error"); {
			var value any
			if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				theirs = append(theirs, "error")
			} else if value != nil {
				theirs = append(theirs, show(value))
			}
		}
		for _, d := range decoded(t, text) {
			if d.Err != nil {
				ours = append(ours, "error")
			} else if d.Value != nil {
				ours = append(ours, show(d.Value))
			}
		}
		// At a bad separator, kubectl also drops the document before it.
		failed := slices.Contains(theirs, "error")
		if failed && slices.Contains(ours, "error") && len(ours) >= len(theirs) {
			theirs, ours = theirs[:len(theirs)-1], ours[:len(theirs)-1]
		}
		values += len(theirs)
		if !slices.Equal(theirs, ours) {
			t.Errorf("%q: kubectl reads %q, and crdlint %q", text, theirs, ours)
		}
	}
	if values == 0 {
		t.Error("no value was compared")
	}
}

func TestIgnoredTextIsFound(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int{
		"a: 1\n...\n\n# note\nb: 2\n":  5,
		"a: 1\r---\rb: 2\r":            3,
		"a: 1\u2028---\u2028b: 2\n":    1,
		"  a: 1\nb: 2\n":               2,
		"# note\n{a: 1}\n{b: 2}\n":     3,
		"---\n...\nb: 2\n":             3,
		"a: 1\n--- # note\rb: 2\n":     3,
		"a: 1\n...\n# note\n---\nb: 2": 0,
		"# note\r---\ra: 1\r...\r":     0,
		"a: |\n  ...\n  b\n...b: 2\n":  0,
	} {
		got := 0
		for _, d := range decoded(t, text) {
			if d.Ignored != nil {
				got = d.Ignored.Line
			}
		}
		if got != want {
			t.Errorf("%q: got line %d, want %d", text, got, want)
		}
	}
}

func TestTooManyValuesAreRefusedUnparsed(t *testing.T) {
	t.Parallel()
	for _, text := range []string{strings.Repeat("- 1\n", MaxValues+1), "a: [" + strings.Repeat("1,", MaxValues)} {
		if err := decoded(t, text)[0].Err; err == nil || err.Reason != TooManyValues {
			t.Errorf("%.20q: got %+v", text, err)
		}
	}
}
