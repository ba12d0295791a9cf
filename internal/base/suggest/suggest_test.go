package suggest

import "testing"

func TestDistance(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"", "", 0},
		{"", "abc", 3},
		{"spec", "spec", 0},
		{"spec", "specs", 1},
		{"spec", "spek", 1},
		{"spec", "sepc", 1}, // swapping neighbours is one edit
		{"spec", "psce", 2},
		{"kitten", "sitting", 3},
	} {
		if forward, backward := editDistance(c.a, c.b), editDistance(c.b, c.a); forward != c.want || backward != c.want {
			t.Errorf("%q and %q: got %d, and %d in reverse; want %d", c.a, c.b, forward, backward, c.want)
		}
	}
}

func TestClosest(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, word string
		choices    []string
		want       string
	}{
		{"no choices", "spec", nil, ""},
		{"case is ignored", "MAXITEMS", []string{"minItems", "maxItems"}, "maxItems"},
		{"the nearest wins", "maxItem", []string{"maxIt", "maxItems"}, "maxItems"},
		{"the first wins a tie", "cat", []string{"car", "cap"}, "car"},
		{"two letters allow no edit", "id", []string{"ip"}, ""},
		{"five letters allow only one edit", "abcde", []string{"abcxy"}, ""},
		{"six letters allow two edits", "abcdef", []string{"abcdxy"}, "abcdxy"},
		{"a long word allows three edits", "abcdefghijklmno", []string{"abcdefghijkl"}, "abcdefghijkl"},
		{"no word allows four edits", "abcdefghijklmno", []string{"abcdefghijkwxyz"}, ""},
	} {
		if got := Closest(c.word, c.choices); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWithinUsesTheGivenLimit(t *testing.T) {
	t.Parallel()
	for limit, want := range []string{"", "", "name"} {
		if got := ClosestWithin("na", []string{"name"}, limit); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestOr(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]string{"enabel": `did you mean "enable"?`, "colour": "remove it"} {
		if got := DidYouMeanOr(word, []string{"disable", "enable"}, "remove it"); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}
