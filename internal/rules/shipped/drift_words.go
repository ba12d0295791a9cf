package shipped

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func messageForGap(g drift.Gap) string {
	path := g.Path.Describe()
	switch g.Type {
	case drift.LacksVersion:
		return "a shipped CRD does not serve the version " + g.Wanted + ", so the server refuses objects of it"
	case drift.OtherKind:
		return fmt.Sprintf("a shipped CRD has the kind %s, so the server refuses each %s", g.Found, g.Wanted)
	case drift.OtherScope:
		return fmt.Sprintf("a shipped CRD has the scope %s, not %s, so clients look for its objects at the wrong path", g.Found, g.Wanted)
	case drift.LacksSubresource:
		return "a shipped CRD lacks the " + g.Wanted + " subresource, so each request for it gets a 404"
	case drift.LacksSelectableField:
		return "a shipped CRD lacks the selectable field " + g.Wanted + ", so the server refuses a list or watch that selects by it"
	case drift.LacksField:
		return "a shipped CRD lacks " + path + ", so the server drops it from users' objects, and kubectl refuses them"
	case drift.ExtraField:
		return "a shipped CRD has " + g.Path.Join(schemapath.Step{Name: g.Wanted}).Describe() + ", which Go lacks, so users can set it, and a Go client drops it"
	case drift.NotRequired:
		return "a shipped CRD does not require " + path + ", so the server takes objects without it"
	case drift.LacksShortcut:
		return "a shipped CRD lacks " + formatConstraint(g.Keyword, g.Wanted) + ", so kubectl does not offer it"
	case drift.Differs:
		return messageForDifference(g)
	case drift.StaleDescription:
		return "a shipped CRD has another description of " + path + ", which kubectl explain shows"
	case drift.OtherText:
		return "a shipped CRD differs from the generated one in " + g.Wanted
	}
	wanted, found := formatConstraint(g.Keyword, g.Wanted), formatConstraint(g.Keyword, g.Found)
	switch {
	case g.Found == "":
		return fmt.Sprintf("a shipped CRD lacks %s on %s, so %s", wanted, path, effectOfLacking(g.Keyword))
	case g.Keyword == compare.Validations:
		return fmt.Sprintf("a shipped CRD has %s on %s without optionalOldSelf, so the rule does not run when there is no old value", found, path)
	}
	return fmt.Sprintf("a shipped CRD has %s on %s, where Go has %s, so the server applies the shipped one to users' values", found, path, wanted)
}

// messageForDifference describes what an exact copy has, and the generated CRD does not.
func messageForDifference(g drift.Gap) string {
	place := ""
	if len(g.Path) > 0 {
		place = " on " + g.Path.Describe()
	}
	switch {
	case g.Keyword == compare.Required && g.Found != "":
		return "a shipped CRD requires " + g.Path.Describe() + ", which Go does not, so the server rejects objects without it"
	case g.Keyword == compare.Field && g.Found != "":
		return "a shipped CRD has " + g.Path.Describe() + ", which the generated one lacks"
	case g.Keyword == compare.Field || g.Keyword == compare.Required:
		return fmt.Sprintf("a shipped CRD does not declare or require %s as the generated one does", g.Path.Describe())
	case g.Wanted == "":
		return fmt.Sprintf("a shipped CRD has %s%s, which Go does not ask for", formatConstraint(g.Keyword, g.Found), place)
	case g.Found == "":
		return fmt.Sprintf("a shipped CRD lacks %s%s", formatConstraint(g.Keyword, g.Wanted), place)
	}
	return fmt.Sprintf("a shipped CRD has %s%s, where Go has %s", formatConstraint(g.Keyword, g.Found), place, formatConstraint(g.Keyword, g.Wanted))
}

// formatConstraint formats a keyword and its value as one short line.
func formatConstraint(keyword compare.Keyword, value string) string {
	nouns := map[compare.Keyword]string{
		compare.Validations: "the CEL rule", compare.ShortNames: "the short name", compare.Categories: "the category", compare.Columns: "the printer column", compare.Version: "the version",
	}
	name := cmp.Or(nouns[keyword], string(keyword))
	if keyword == compare.Validations {
		value = strings.Join(strings.Fields(value), " ")
	}
	const longest = 60
	if runes := []rune(value); len(runes) > longest {
		value = string(runes[:longest]) + "..."
	}
	return name + " " + value
}

func effectOfLacking(keyword compare.Keyword) string {
	switch keyword {
	case compare.Default:
		return "the server leaves it unset"
	case compare.Nullable, compare.PreserveUnknown:
		return "the server drops or refuses values that Go allows"
	case compare.MapType:
		return "server-side apply merges its fields, where it should replace the whole value"
	}
	return "the server takes values that Go rules out"
}
