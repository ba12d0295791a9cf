package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quantity writes a count with its noun: "1 error", "2,000 errors".
func Quantity(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return FormatNumber(n) + " " + noun
}

// FormatNumber writes a count with thousands separators.
func FormatNumber[N int | uint64](n N) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Series joins words as prose does: "a, b and c".
func Series(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// Printable escapes the characters that a terminal or a CI log would interpret instead of showing: control characters, and
// "::" at the start of a line. It keeps tabs and line feeds.
func Printable(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if r != '\t' && r != '\n' && (invalid || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			quoted := strconv.QuoteToASCII(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	if !strings.Contains(out.String(), "::") {
		return out.String()
	}
	return workflowCommand.ReplaceAllString(out.String(), `$1\x3a:`)
}

// workflowCommand matches the start of a line that GitHub Actions would run as a command, such as "::error".
var workflowCommand = regexp.MustCompile(`(?m)^([ \t]*)::`)

// oneLine is like Printable, but also escapes line feeds.
func oneLine(text string) string {
	return Printable(strings.ReplaceAll(text, "\n", `\n`))
}

// ShortSeries is like Series with "and", but lists at most six names and counts the rest. The parameter more is the noun
// for the rest: "other kind" gives "a, b, c, d, e, f and 2 other kinds".
func ShortSeries(names []string, more string) string {
	const mostNamed = 6
	if len(names) > mostNamed {
		names = append(slices.Clip(names[:mostNamed]), Quantity(len(names)-mostNamed, more))
	}
	return Series(names, "and")
}

var plainShellWord = regexp.MustCompile(`^[\w./,-]+$`)

// ShellWord quotes a text if need be, so that it is one word in a command that the user may paste into a shell.
func ShellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
