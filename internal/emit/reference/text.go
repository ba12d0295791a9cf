package reference

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// The Markdown that this file writes must render the same on GitHub and in MkDocs, inside and outside tables. The two
// disagree on what a backslash escapes, so special characters are written as HTML character references, such as &#42;.

// escape returns Markdown that shows a text as it is, on one line.
func escape(text string) string {
	var out strings.Builder
	runes := []rune(text)
	isInWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		switch {
		case r == '_' && isInWord(i-1) && isInWord(i+1):
			out.WriteRune(r)
		case r == '<':
			out.WriteString("&lt;")
		case r == '>':
			out.WriteString("&gt;")
		case r == '&':
			out.WriteString("&amp;")
		case strings.ContainsRune("\\`*_[]{|~#$", r):
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(controlToSpace(r))
		}
	}
	return out.String()
}

func controlToSpace(r rune) rune {
	if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return ' '
	}
	return r
}

// code returns Markdown that shows text as inline code. It returns "" for "".
func code(text string) string {
	text = strings.Map(controlToSpace, text)
	switch {
	case text == "":
		return ""
	case strings.ContainsAny(text, "|`") || strings.HasSuffix(text, `\`) || strings.TrimSpace(text) != text:
		return "<code>" + escape(text) + "</code>"
	}
	return "`" + text + "`"
}

var (
	// codeOrAddress matches a code span or a URL. These are the only markup in a Go comment that is kept; the rest is
	// escaped.
	codeOrAddress = regexp.MustCompile("`+[^`]+`+|https?://[\\w./?=#%+~:@&,;-]*[\\w/=-]")
	// blockOpening matches a start of a paragraph that would turn it into a list, a horizontal rule or an MkDocs block.
	blockOpening = regexp.MustCompile(`^(?:[-+=!?:/]|\d+[.)])`)
	fence        = regexp.MustCompile("^(?:```+|~~~+)\\w*$")
	listItem     = regexp.MustCompile(`^(?:[-*•]|\d+[.)])\s`)
)

// inlineMarkdown escapes text for Markdown, but keeps its code spans as code and turns its URLs into links.
func inlineMarkdown(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range codeOrAddress.FindAllStringIndex(text, -1) {
		out.WriteString(escape(text[done:at[0]]))
		switch found := text[at[0]:at[1]]; {
		case found[0] != '`':
			out.WriteString("<" + found + ">")
		case strings.HasPrefix(found, "``") == strings.HasSuffix(found, "``"):
			out.WriteString(code(strings.Trim(found, "`")))
		default:
			out.WriteString(escape(found))
		}
		done = at[1]
	}
	return out.String() + escape(text[done:])
}

// commentToParagraphs converts a Go comment to Markdown, with one string for each paragraph. Lines of prose are joined with spaces,
// while list items and lines of code are separated by <br>.
func commentToParagraphs(comment string) (all []string) {
	var lines []string
	var prose string
	endLine := func() {
		if prose != "" {
			lines, prose = append(lines, inlineMarkdown(prose)), ""
		}
	}
	endParagraph := func() {
		endLine()
		if lines != nil {
			all, lines = append(all, escapeBlockOpening(strings.Join(lines, "<br>"))), nil
		}
	}
	var fenced, inCode bool
	for line := range strings.SplitSeq(comment, "\n") {
		text := strings.TrimSpace(line)
		// A line that starts with a tab is code, unless it is a list item or continues the prose of the line before.
		inCode = fenced || strings.HasPrefix(line, "\t") && (inCode || prose == "" && !listItem.MatchString(text))
		switch {
		case fence.MatchString(text):
			endParagraph()
			fenced = !fenced
		case text == "":
			endParagraph()
		case inCode:
			lines = append(lines, codeLine(line))
		case strings.HasPrefix(text, "Deprecated:"): // which often lacks the empty line that Go asks for
			endParagraph()
			prose = text
		case listItem.MatchString(text):
			endLine()
			prose = text
		default:
			prose = strings.TrimPrefix(prose+" "+text, " ")
		}
	}
	endParagraph()
	return all
}

// codeLine formats one line of a code block. It removes the tab that marks code in a Go comment, and keeps the remaining
// indentation, which matters in YAML examples.
func codeLine(line string) string {
	line = strings.ReplaceAll(strings.TrimPrefix(line, "\t"), "\t", "  ")
	text := strings.TrimSpace(line)
	return strings.Repeat("&ensp;", strings.Index(line, text)) + code(text)
}

// escapeBlockOpening escapes the start of text if Markdown would read it as something other than a paragraph, such as "1." or "-".
func escapeBlockOpening(text string) string {
	return blockOpening.ReplaceAllStringFunc(text, func(opening string) string {
		last := len(opening) - 1
		return fmt.Sprintf("%s&#%d;", opening[:last], opening[last])
	})
}
