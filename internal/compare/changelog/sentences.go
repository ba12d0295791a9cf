package changelog

import (
	"regexp"
	"slices"
	"strings"
)

var (
	paragraphBreak = regexp.MustCompile(`\n\s*\n`)
	sentenceEnd    = regexp.MustCompile(`[.!?] `)
	abbreviation   = regexp.MustCompile(`(?i)\b(?:e\.g|i\.e|vs|a\.k\.a)$`)
	// startsNotice matches Go's "Deprecated: use x". At the start of a line, a lowercase "deprecated" needs its colon, since a
	// sentence may have been wrapped there.
	startsNotice = regexp.MustCompile(`(?m)(?:^|[.!] +)(\W{0,2}(?:Deprecated\b|DEPRECATED\b|deprecated:))`)
	// saysIsDeprecated matches sentences such as "This field is deprecated" and "The mode field is deprecated".
	saysIsDeprecated = regexp.MustCompile("(?im)(?:^|[.!] +)((?:the )?[`'\"]?(\\w+)[`'\"]?(?: field| option| setting)? (?:is|has been) (?:now )?deprecated\\b)")
	deprecatedLabel  = regexp.MustCompile(`(?i)^deprecated(?:[:.] *|$)`)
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

// deprecationNotice reports whether a description says that its own field or kind, which has the given name, is deprecated. The
// notice is the rest of that paragraph, without a leading "Deprecated:".
func deprecationNotice(description, name string) (notice string, isDeprecated bool) {
	noticeFrom := func(start int) string {
		return deprecatedLabel.ReplaceAllLiteralString(firstParagraph(description[start:]), "")
	}
	if match := startsNotice.FindStringSubmatchIndex(description); match != nil {
		return noticeFrom(match[2]), true
	}
	// A comment starts with the Go name, which may differ from the JSON name.
	goName, _, _ := strings.Cut(description, " ")
	for _, match := range saysIsDeprecated.FindAllStringSubmatchIndex(description, -1) {
		subject := description[match[4]:match[5]]
		if slices.ContainsFunc([]string{"this", "it", name, goName}, func(own string) bool { return strings.EqualFold(own, subject) }) {
			return noticeFrom(match[2]), true
		}
	}
	return "", false
}
