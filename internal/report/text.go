package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// ANSI colour codes.
const (
	bold   = "1"
	faint  = "2"
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
	cyan   = "36"
)

type textWriter struct {
	*bufio.Writer
	style WriteOptions
	lines *lineIndex
}

func (r *Report) writeText(w io.Writer, style WriteOptions) error {
	t := &textWriter{Writer: bufio.NewWriter(w), style: style, lines: r.newLineIndex()}
	for _, group := range groupByCause(r.Findings) {
		if len(group) > 1 {
			t.writeGroup(group)
			continue
		}
		t.writeProblem(group[0])
		t.writeAdvice(group[0])
	}
	if len(r.Fixed) > 0 {
		fmt.Fprintf(t, "%s %s\n", t.colorize(green, "fixed"), describeFixed(r.Fixed))
	}
	fmt.Fprintln(t, t.colorize(bold, r.summaryLine()))
	if r.Parts != nil {
		fmt.Fprintf(t, "\n%s\n", strings.Join(r.partLines(t.colorize), "\n"))
	}
	return t.Flush() // which returns the first error of any write
}

func (t *textWriter) colorize(code, text string) string {
	if !t.style.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (t *textWriter) formatPosition(at Position) string {
	return fmt.Sprintf("%s:%d:%d", oneLine(t.style.Paths.Display(at.File)), at.Line, at.Column)
}

// writeProblem writes the first part of a finding: its place, message, snippet, example and related places.
func (t *textWriter) writeProblem(f Finding) {
	color := yellow
	if f.Severity == Error {
		color = red
	}
	fmt.Fprintf(t, "%s %s %s %s\n", t.colorize(bold, t.formatPosition(f.Position)+":"), t.colorize(color, string(f.Severity)+":"),
		oneLine(f.Message), t.colorize(faint, "["+f.Rule+"]"))
	t.writeSnippet(f.Position, color)
	if lines := f.Example.lines(); lines != nil {
		fmt.Fprintf(t, "  %s %s\n", t.colorize(cyan, "example:"), strings.Join(lines, "\n           "))
	}
	shown, rest := f.firstRelated(20)
	for _, related := range shown {
		fmt.Fprintf(t, "  %s %s: %s\n", t.colorize(cyan, "see:"), t.formatPosition(related.Position), oneLine(related.Message))
	}
	if rest != "" {
		fmt.Fprintf(t, "       %s\n", rest)
	}
}

func (t *textWriter) writeAdvice(f Finding) {
	fmt.Fprintf(t, "  %s %s\n", t.colorize(green, "fix:"), strings.ReplaceAll(Printable(f.Hint), "\n", "\n       "))
	if f.Fix != nil && !f.Fix.Safe {
		fmt.Fprintf(t, "  %s %s\n", t.colorize(faint, "--unsafe-fixes:"), oneLine(f.Fix.Effect))
	}
	if entries := f.acceptedBreaksEntries(); len(entries) == 1 {
		fmt.Fprintf(t, "  %s %s\n", t.colorize(faint, "if the change is intended, add to acceptedBreaks:"), oneLine(entries[0]))
	} else if entries != nil {
		fmt.Fprintf(t, "  %s\n", t.colorize(faint, "if the changes are intended, add to acceptedBreaks:"))
		for _, entry := range entries {
			fmt.Fprintf(t, "    %s\n", oneLine(entry))
		}
	}
	fmt.Fprintln(t)
}

func (t *textWriter) writeSnippet(at Position, color string) {
	before, inside, after, ok := t.lines.excerpt(at)
	if !ok {
		return
	}
	number := fmt.Sprintf("%5d", at.Line)
	caret := "^" + strings.Repeat("~", max(terminalWidth(inside)-1, 0))
	fmt.Fprintf(t, "%s %s\n", t.colorize(faint, number+" |"), before+inside+after)
	fmt.Fprintf(t, "%s %s%s\n", t.colorize(faint, strings.Repeat(" ", len(number))+" |"),
		strings.Repeat(" ", terminalWidth(before)), t.colorize(color, caret))
}

// terminalWidth returns how many terminal cells the text fills.
func terminalWidth(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

func describeFixed(fixed []Finding) string {
	byRule, files := map[string]int{}, map[string]bool{}
	for _, f := range fixed {
		byRule[f.Rule]++
		for _, edit := range f.Fix.Edits {
			files[edit.File] = true
		}
	}
	var counts []string
	for _, rule := range slices.Sorted(maps.Keys(byRule)) {
		counts = append(counts, FormatNumber(byRule[rule])+" "+rule)
	}
	return fmt.Sprintf("%s in %s: %s", Quantity(len(fixed), "finding"), Quantity(len(files), "file"), strings.Join(counts, ", "))
}
