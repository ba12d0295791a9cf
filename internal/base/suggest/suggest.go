// Package suggest finds the word that a misspelling probably stands for, for "did you mean" hints. It picks the choice
// with the smallest edit distance, ignoring case, and the first such choice in a tie. Closest and DidYouMeanOr allow one
// edit for every three bytes of the word, up to three edits.
package suggest

import (
	"fmt"
	"strings"
)

// Closest returns the choice that word most plausibly misspells, or "" if none is near. Case is ignored.
func Closest(word string, choices []string) string {
	return ClosestWithin(word, choices, min(len(word)/3, 3))
}

// ClosestWithin returns the choice nearest to word and at most limit edits from it, or "". Case is ignored.
func ClosestWithin(word string, choices []string, limit int) string {
	best, word := "", strings.ToLower(word)
	for _, choice := range choices {
		if gap := len(choice) - len(word); gap > limit || -gap > limit {
			continue
		}
		if d := editDistance(word, strings.ToLower(choice)); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best
}

// DidYouMeanOr returns "did you mean ...?" if word is near a choice, and the fallback otherwise.
func DidYouMeanOr(word string, choices []string, fallback string) string {
	if closest := Closest(word, choices); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return fallback
}

// editDistance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := previous[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(previous[j]+1, row[j-1]+1, substitution)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
