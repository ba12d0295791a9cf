// Package phrase holds the turns of phrase that the messages of several rules share.
package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/schema"
)

// AType names a JSON type with its article.
func AType(jsonType string) string {
	switch jsonType {
	case "":
		return "a value of no one type"
	case "array":
		return "a list"
	case "integer", "object":
		return "an " + jsonType
	}
	return "a " + jsonType
}

// Shorten keeps the first words of a long list, and says how many more there are.
func Shorten(words []string, most int) []string {
	if len(words) <= most+1 {
		return words
	}
	return append(slices.Clip(words[:most]), fmt.Sprintf("%d more", len(words)-most))
}

// Abbreviate cuts a long value short.
func Abbreviate(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}

// Cycle writes the way from a type back to itself.
func Cycle(cycle schema.Cycle) string {
	names := make([]string, len(cycle))
	for i, d := range cycle {
		names[i] = d.QualifiedName()
	}
	return strings.Join(append(Shorten(names, 8), cycle[0].Owner().Name), " -> ")
}
