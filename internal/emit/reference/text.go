package reference

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// What this file writes reads the same on GitHub and in MkDocs, inside a table or not. The two disagree on what a
// backslash escapes, so a character that either might act on is written as a character reference.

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
			out.WriteRune(onOneLine(r))
		}
	}
	return out.String()
}

func onOneLine(r rune) rune {
	if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return ' '
	}
	return r
}

// code returns a text set as code, or "" for none.
func code(text string) string {
	text = strings.Map(onOneLine, text)
	switch {
	case text == "":
		return ""
	case strings.ContainsAny(text, "|`") || strings.HasSuffix(text, `\`) || strings.TrimSpace(text) != text:
		return "<code>" + escape(text) + "</code>"
	}
	return "`" + text + "`"
}

var (
	// codeOrAddress is all the markup that a comment keeps.
	codeOrAddress = regexp.MustCompile("`+[^`]+`+|https?://[\\w./?=#%+~:@&,;-]*[\\w/=-]")
	// blockOpening would turn a paragraph into a list, a rule or one of MkDocs' blocks.
	blockOpening = regexp.MustCompile(`^(?:[-+=!?:/]|\d+[.)])`)
	fence        = regexp.MustCompile("^(?:```+|~~~+)\\w*$")
	listItem     = regexp.MustCompile(`^(?:[-*•]|\d+[.)])\s`)
)

// inline returns a text as it is, but with its code spans and web addresses working.
func inline(text string) string {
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

// paragraphs returns a line of Markdown for each paragraph of a comment. Prose is joined, while the items of a list and
// the lines of code stay apart.
func paragraphs(comment string) (all []string) {
	var lines []string
	var prose string
	endLine := func() {
		if prose != "" {
			lines, prose = append(lines, inline(prose)), ""
		}
	}
	endParagraph := func() {
		endLine()
		if lines != nil {
			all, lines = append(all, asParagraph(strings.Join(lines, "<br>"))), nil
		}
	}
	var fenced, inCode bool
	for line := range strings.SplitSeq(comment, "\n") {
		text := strings.TrimSpace(line)
		// A tab starts code, unless it starts a list or carries on a sentence.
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

// codeLine keeps the indentation that YAML depends on, less the tab with which Go marks a block of code.
func codeLine(line string) string {
	line = strings.ReplaceAll(strings.TrimPrefix(line, "\t"), "\t", "  ")
	text := strings.TrimSpace(line)
	return strings.Repeat("&ensp;", strings.Index(line, text)) + code(text)
}

func asParagraph(text string) string {
	return blockOpening.ReplaceAllStringFunc(text, func(opening string) string {
		last := len(opening) - 1
		return fmt.Sprintf("%s&#%d;", opening[:last], opening[last])
	})
}
