// Package phrase formats the pieces of text that the messages of several rules share, so that all rules word them
// alike. Its functions are independent of each other: they name a JSON type, shorten a long list or value, or print a
// cycle of types.
package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/schema"
)

// TypeWithArticle returns the name of a JSON type for use in a sentence, such as "an integer", or "a list" for "array".
// An empty jsonType stands for a schema that has no single type, such as an int-or-string.
func TypeWithArticle(jsonType string) string {
	switch jsonType {
	case "":
		return "a value with no single JSON type"
	case "array":
		return "a list"
	case "integer", "object":
		return "an " + jsonType
	}
	return "a " + jsonType
}

// ShortenList returns the first limit words followed by an entry such as "3 more". A list that this would not make shorter
// is returned unchanged.
func ShortenList(words []string, limit int) []string {
	if len(words) <= limit+1 {
		return words
	}
	return append(slices.Clip(words[:limit]), fmt.Sprintf("%d more", len(words)-limit))
}

// Abbreviate truncates text to 60 characters, and appends "..." if it removed any.
func Abbreviate(text string) string {
	const limit = 60
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return text
}

// FormatCycle formats the fields that lead from a recursive type back to itself, as in "Tree.Branch -> Branch.Tree -> Tree".
func FormatCycle(cycle schema.Cycle) string {
	names := make([]string, len(cycle))
	for i, d := range cycle {
		names[i] = d.QualifiedName()
	}
	return strings.Join(append(ShortenList(names, 8), cycle[0].Owner().Name), " -> ")
}
