package changelog

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
)

// compareVersions puts the changes of the whole kind first, and then the versions from the most stable to the least.
func compareVersions(a, b string) int {
	if a == "" || b == "" {
		return len(a) - len(b)
	}
	return version.CompareKubeAwareVersionStrings(b, a)
}

func (c Category) title() string {
	return map[Category]string{
		Breaking: "Breaking changes", Deprecation: "Deprecations", NewField: "New fields", NewEnumValue: "New enum values",
		Tighter: "Tighter constraints", Looser: "Looser constraints", Other: "Other changes",
	}[c]
}

// Markdown returns the release notes, with a section for each kind and version.
func (c *Changelog) Markdown() string {
	var out strings.Builder
	out.WriteString("## API changes")
	if c.Since != "" {
		out.WriteString(" since " + report.EscapeProse(c.Since))
	}
	out.WriteString("\n")
	if len(c.Changes) == 0 {
		out.WriteString("\nThe API has not changed.\n")
	}
	for _, ofKind := range runsOf(c.Changes, func(e Entry) string { return e.Kind + "." + e.Group }) {
		fmt.Fprintf(&out, "\n### %s\n", report.EscapeProse(ofKind[0].Kind+" ("+ofKind[0].Group+")"))
		versionOf := map[string]string{}
		for _, ofVersion := range runsOf(ofKind, func(e Entry) string { return e.Version }) {
			name, section := ofVersion[0].Version, markdownSection(ofVersion)
			if name != "" {
				fmt.Fprintf(&out, "\n#### %s\n", report.EscapeProse(name))
			}
			if same, isRepeated := versionOf[section]; isRepeated && strings.Contains(section, "\n- ") {
				section = "\nThe changes are the same as in " + report.EscapeProse(same) + ".\n"
			} else {
				versionOf[section] = name
			}
			out.WriteString(section)
		}
	}
	return out.String()
}

// runsOf splits sorted entries where their key changes.
func runsOf(entries []Entry, key func(Entry) string) (runs [][]Entry) {
	for i, entry := range entries {
		if i == 0 || key(entry) != key(entries[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], entry)
	}
	return runs
}

func markdownSection(entries []Entry) string {
	var out strings.Builder
	for _, ofCategory := range runsOf(entries, func(e Entry) string { return string(e.Category) }) {
		out.WriteString("\n")
		title := ofCategory[0].Category.title()
		if title == "" {
			out.WriteString(sentenceAbout(ofCategory[:1]) + "\n")
			continue
		}
		fmt.Fprintf(&out, "**%s**\n\n", title)
		for _, same := range groupByFieldName(ofCategory) {
			out.WriteString("- " + sentenceAbout(same) + "\n")
		}
	}
	return out.String()
}

// groupByFieldName groups the entries that say the same about fields of one name, as they do if a type is used in several places.
func groupByFieldName(entries []Entry) (groups [][]Entry) {
	indexOf := map[Entry]int{}
	for _, entry := range entries {
		key := entry
		key.Field = entry.Field[strings.LastIndexByte(entry.Field, '.')+1:]
		if _, isKnown := indexOf[key]; !isKnown {
			indexOf[key], groups = len(groups), append(groups, nil)
		}
		groups[indexOf[key]] = append(groups[indexOf[key]], entry)
	}
	return groups
}

// sentenceAbout returns the text for entries that differ only in their fields.
func sentenceAbout(same []Entry) string {
	slices.SortStableFunc(same, func(a, b Entry) int { return strings.Count(a.Field, ".") - strings.Count(b.Field, ".") })
	first, subject := same[0], "This kind"
	if first.Field != "" {
		subject = report.CodeSpan(first.Field)
	} else if first.Version != "" {
		subject = "This version"
	}
	sentences := []string{subject + " " + report.EscapeProseKeepingCode(first.Text) + "."}
	if first.Description != "" {
		sentences = append(sentences, asSentence(first.Description))
	}
	const mostNamed = 3
	if others := lists.Map(same[1:], func(e Entry) string { return report.CodeSpan(e.Field) }); len(others) > mostNamed {
		sentences = append(sentences, "The same goes for "+report.Quantity(len(others), "other field")+" of that name.")
	} else if others != nil {
		sentences = append(sentences, "The same goes for "+report.Series(others, "and")+".")
	}
	if first.Reason != "" {
		sentences = append(sentences, "Reason: "+asSentence(first.Reason))
	}
	return strings.Join(sentences, " ")
}

// asSentence returns the Markdown for a user's text, on one line. It adds a full stop unless the text ends as a sentence does.
func asSentence(text string) string {
	text, end := strings.Join(strings.Fields(text), " "), "."
	if last, size := utf8.DecodeLastRuneInString(text); unicode.Is(unicode.Sentence_Terminal, last) {
		text, end = text[:len(text)-size], string(last)
	}
	return report.EscapeProseKeepingCode(text) + end
}
