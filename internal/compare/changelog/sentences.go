package changelog

import (
	"regexp"
	"strings"
)

var (
	paragraphBreak = regexp.MustCompile(`\n\s*\n`)
	sentenceEnd    = regexp.MustCompile(`[.!?] `)
	abbreviation   = regexp.MustCompile(`(?i)\b(?:e\.g|i\.e|vs|a\.k\.a)$`)
	// saysDeprecated matches Go's "Deprecated: use x", and sentences such as "This field is deprecated". It does not match a
	// mention of something else that is deprecated.
	saysDeprecated  = regexp.MustCompile(`(?im)(?:^|[.!] +)(\W{0,2}deprecated\b|(?:this (?:field|option|setting)|\w+) (?:is|has been) (?:now )?deprecated\b)`)
	deprecatedLabel = regexp.MustCompile(`(?i)^deprecated(?:[:.] *|$)`)
)

// firstParagraph returns the start of a comment, up to the first empty line, on one line.
func firstParagraph(comment string) string {
	return strings.Join(strings.Fields(paragraphBreak.Split(strings.TrimSpace(comment), 2)[0]), " ")
}

// firstSentence does not use go/doc's Synopsis, which ends a sentence after "e.g." and drops one that starts with "Author".
func firstSentence(comment string) string {
	text := firstParagraph(comment)
	for _, end := range sentenceEnd.FindAllStringIndex(text, -1) {
		if !abbreviation.MatchString(text[:end[0]]) {
			return text[:end[0]+1]
		}
	}
	return text
}

// deprecationNotice reports whether a description says that its field is deprecated. The notice is the rest of that paragraph,
// without a leading "Deprecated:".
func deprecationNotice(description string) (notice string, isDeprecated bool) {
	match := saysDeprecated.FindStringSubmatchIndex(description)
	if match == nil {
		return "", false
	}
	return deprecatedLabel.ReplaceAllLiteralString(firstParagraph(description[match[2]:]), ""), true
}
