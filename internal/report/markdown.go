package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// markdownLimit keeps the report within a GitHub comment's limit of 65,536 characters, with some room to spare.
const markdownLimit = 60_000

// writeMarkdown writes a report for a pull-request comment or a job summary, errors first.
func (r *Report) writeMarkdown(w io.Writer, style WriteOptions) error {
	var out strings.Builder
	fmt.Fprintf(&out, "### crdlint: %s\n", EscapeProse(r.summaryLine()))
	if r.Parts != nil {
		fmt.Fprintf(&out, "\n%s", r.markdownParts())
	}
	if len(r.Fixed) > 0 {
		fmt.Fprintf(&out, "\nFixed %s.\n", EscapeProse(describeFixed(r.Fixed)))
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&out, "\n> Note: %s\n", EscapeProse(note))
	}
	if r.Parts != nil && len(r.Findings) > 0 {
		out.WriteString("\n#### Findings\n")
	}
	groups := groupByCause(r.Findings)
	slices.SortStableFunc(groups, func(a, b []Finding) int { return cmp.Compare(a[0].Severity, b[0].Severity) })
	lines, left := r.newLineIndex(), len(r.Findings)
	for _, group := range groups {
		item := markdownItem(group, style, lines)
		if out.Len()+len(item) > markdownLimit {
			fmt.Fprintf(&out, "\n%s did not fit here; run crdlint to see all.\n", Quantity(left, "finding"))
			break
		}
		out.WriteString(item)
		left -= len(group)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func markdownItem(group []Finding, style WriteOptions, lines *lineIndex) string {
	f := group[0]
	place := func(at Position) string {
		return CodeSpan(fmt.Sprintf("%s:%d", style.Paths.RelativeToRoot(at.File), at.Line))
	}
	if len(group) > 1 {
		f.Message, f.Hint, f.Related = f.Cause.Message, f.Cause.Hint, nil
	}
	blocks := []string{fmt.Sprintf("**%s** at %s (%s): %s", f.Severity, place(f.Position), f.Rule, EscapeProse(f.Message))}
	var shown []string
	if before, inside, after, ok := lines.excerpt(f.Position); ok {
		shown = append(shown, strings.TrimSpace(before+inside+after))
	}
	if f.Example != nil {
		shown = slices.Concat(shown, []string{""}, f.Example.lines())
	}
	if shown != nil {
		blocks = append(blocks, FencedCodeBlock("text", strings.TrimSpace(strings.Join(shown, "\n"))))
	}
	shownRelated, rest := f.firstRelated(50)
	for _, related := range shownRelated {
		blocks = append(blocks, "See "+place(related.Position)+": "+EscapeProse(related.Message))
	}
	if rest != "" {
		blocks = append(blocks, EscapeProse(rest))
	}
	if len(group) > 1 {
		const most = 50
		var places []string
		for _, member := range group[:min(len(group), most)] {
			places = append(places, "- "+place(member.Position)+": "+EscapeProse(member.Cause.Subject))
		}
		blocks = append(blocks, "In "+Quantity(len(group), "place")+":", strings.Join(places, "\n"))
	}
	hint, code, hasCode := strings.Cut(f.Hint, "\n")
	blocks = append(blocks, "Fix: "+EscapeProse(hint))
	if hasCode {
		blocks = append(blocks, FencedCodeBlock("text", Printable(code)))
	}
	if entries := f.acceptedBreaksEntries(); len(entries) == 1 {
		blocks = append(blocks, "If the change is intended, add to `acceptedBreaks`: "+CodeSpan(entries[0]))
	} else if entries != nil {
		blocks = append(blocks, "If the changes are intended, add to `acceptedBreaks`:", FencedCodeBlock("yaml", Printable(strings.Join(entries, "\n"))))
	}
	var item strings.Builder
	for line := range strings.Lines(strings.Join(blocks, "\n\n") + "\n") {
		if line != "\n" && item.Len() > 0 {
			item.WriteString("  ")
		}
		item.WriteString(line)
	}
	return "\n- " + item.String()
}

var (
	backticks = regexp.MustCompile("`+")
	// proseToken is a quotation in backticks, or else a word.
	proseToken = regexp.MustCompile("`[^`]*`\\S*|\\S+")
	// plainWord matches a word without Markdown syntax, and without what GitHub turns into a link, mention, reference or
	// emoji.
	plainWord   = regexp.MustCompile(`^[\pL\pN.,;'"()=+/%?-]*:?$`)
	linkedAsIs  = regexp.MustCompile(`(?i)www\.|gh-\d`)
	quotedCode  = regexp.MustCompile("^`([^`]+)`([.,;:)]*)$")
	punctuation = regexp.MustCompile(`[,;:]$`)
)

// EscapeProse makes text safe to use in Markdown, by putting each word that could be read as markup in a code span.
// Backslash escapes are not enough, because GitHub looks for @mentions and #references after removing the backslashes.
func EscapeProse(text string) string {
	return proseToken.ReplaceAllStringFunc(oneLine(text), escapeWord)
}

func escapeWord(word string) string {
	if plainWord.MatchString(word) && !linkedAsIs.MatchString(word) {
		return word
	}
	end := punctuation.FindString(word)
	return CodeSpan(strings.TrimSuffix(word, end)) + end
}

// EscapeProseKeepingCode is like EscapeProse, but shows a quotation in backticks as code, without the backticks.
func EscapeProseKeepingCode(text string) string {
	return proseToken.ReplaceAllStringFunc(oneLine(text), func(word string) string {
		if match := quotedCode.FindStringSubmatch(word); match != nil {
			return CodeSpan(match[1]) + match[2]
		}
		return escapeWord(word)
	})
}

func longestBackticks(text string) (most int) {
	for _, run := range backticks.FindAllString(text, -1) {
		most = max(most, len(run))
	}
	return most
}

// CodeSpan returns Markdown that shows a text as it is, on one line.
func CodeSpan(text string) string {
	text = oneLine(text)
	fence := strings.Repeat("`", longestBackticks(text)+1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// FencedCodeBlock returns a block of Markdown that shows a text as it is.
func FencedCodeBlock(language, text string) string {
	fence := strings.Repeat("`", max(longestBackticks(text)+1, 3))
	return fence + language + "\n" + text + "\n" + fence
}
