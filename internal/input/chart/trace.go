package chart

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// A template consists of actions and of literal text. Before each piece of text, and each action but an if, withCalls inserts a
// call that prints nothing and records that the piece was reached. Afterwards, what was never reached is what the values
// switch off. The text that was reached appears in the output in the recorded order, so searching for each piece in turn tells
// which line of the template wrote which line of the output.

const (
	traceFunction = "crdlintReached"
	// startOfFile stands in for the index of a piece in the call at the top of a file.
	startOfFile = -1
	// maxRecorded bounds the memory that a long loop takes. Output after that many pieces only has less precise lines.
	maxRecorded = 100_000
)

// tracedFile is a file with what has been recorded about it.
type tracedFile struct {
	File
	pieces  []piece
	choices []choice
	// written holds the indexes of the pieces that are in the output, in the order in which they were reached.
	written []int
}

// piece is the text between two actions or, if text is "", an action.
type piece struct {
	offset, line int
	text         string
	// isInOutput is false for an action that prints nothing, and in a define, which is written by whichever template includes it.
	isInOutput, isReached bool
}

// choice is an if with an else. It holds the offsets of the pieces in each of its two branches.
type choice [2][]int

// Parses reports whether a text is a template whose actions are all closed.
func Parses(text []byte) bool { return parseTrees(text) != nil }

// parseTrees returns the tree of the file itself under the name "", and one for each define. It returns nil for a syntax error.
func parseTrees(text []byte) map[string]*parse.Tree {
	trees, top := map[string]*parse.Tree{}, parse.New("")
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(string(text), "", "", trees); err != nil {
		return nil
	}
	return trees
}

var trimmingAction = regexp.MustCompile(`^\{\{-\s`)

// withCalls finds the template's pieces, and returns the template with the calls in it. All lines keep their numbers. id
// identifies the file in those calls. A template with a syntax error is left for the engine to report.
func (f *tracedFile) withCalls(id int) []byte {
	for name, tree := range parseTrees(f.Text) {
		f.collectPieces(tree.Root, name != "")
	}
	slices.SortFunc(f.pieces, func(a, b piece) int { return a.offset - b.offset })
	traced, copied, line := fmt.Appendf(nil, "{{%s %d %d}}", traceFunction, id, startOfFile), 0, 1
	for i := range f.pieces {
		before := f.Text[copied:f.pieces[i].offset]
		line += bytes.Count(before, []byte("\n"))
		copied, f.pieces[i].line = f.pieces[i].offset, line
		// The call must trim the white space before it if the action would.
		opening := "{{"
		if trimmingAction.Match(f.Text[copied:]) {
			opening = "{{- "
		}
		traced = fmt.Appendf(append(traced, before...), "%s%s %d %d}}", opening, traceFunction, id, i)
	}
	return append(traced, f.Text[copied:]...)
}

// collectPieces adds the pieces in a part of a template, and returns their offsets.
func (f *tracedFile) collectPieces(list *parse.ListNode, isInDefine bool) (offsets []int) {
	if list == nil {
		return nil
	}
	add := func(p piece) { f.pieces, offsets = append(f.pieces, p), append(offsets, p.offset) }
	addAction := func(at parse.Pos, prints bool) {
		// An "else with" is not an action of its own.
		if start := bytes.LastIndex(f.Text[:at], []byte("{{")); !bytes.Contains(f.Text[start:at], []byte("else")) {
			add(piece{offset: start, isInOutput: prints && !isInDefine})
		}
	}
	for _, node := range list.Nodes {
		var branches parse.BranchNode
		switch node := node.(type) {
		case *parse.TextNode:
			// A define of only white space does not override another, so it must not get a call.
			if !isInDefine || len(bytes.TrimSpace(node.Text)) > 0 {
				add(piece{offset: int(node.Pos), text: string(node.Text), isInOutput: !isInDefine})
			}
		case *parse.ActionNode:
			addAction(node.Pos, node.Pipe.Decl == nil)
		case *parse.IfNode:
			branches = node.BranchNode
		case *parse.RangeNode:
			addAction(node.Pos, false)
			branches = node.BranchNode
		case *parse.WithNode:
			addAction(node.Pos, false)
			branches = node.BranchNode
		}
		both := choice{f.collectPieces(branches.List, isInDefine), f.collectPieces(branches.ElseList, isInDefine)}
		if offsets = append(append(offsets, both[0]...), both[1]...); both[1] != nil {
			f.choices = append(f.choices, both)
		}
	}
	return offsets
}

func (f *tracedFile) record(index int) {
	if index == startOfFile {
		// Another template may include this whole file, as for a checksum. It then writes the same again.
		f.written = nil
		return
	}
	f.pieces[index].isReached = true
	if f.pieces[index].isInOutput && len(f.written) < maxRecorded {
		f.written = append(f.written, index)
	}
}

// offLines returns the values for File.OffLines and File.AlternativeLines.
func (f *tracedFile) offLines() (off, alternative []int) {
	isReached, isAlternative := map[int]bool{}, map[int]bool{}
	for _, p := range f.pieces {
		isReached[p.offset] = p.isReached
	}
	for _, both := range f.choices {
		for i, branch := range both {
			isOtherReached := slices.ContainsFunc(both[1-i], func(offset int) bool { return isReached[offset] })
			for _, offset := range branch {
				isAlternative[offset] = isAlternative[offset] || isOtherReached
			}
		}
	}
	for _, p := range lists.Filter(f.pieces, func(p piece) bool { return !p.isReached }) {
		for i, line := range strings.Split(p.text, "\n") {
			if p.text != "" && strings.TrimSpace(line) == "" {
				continue
			}
			if off = append(off, p.line+i); isAlternative[p.offset] {
				alternative = append(alternative, p.line+i)
			}
		}
	}
	return slices.Compact(off), slices.Compact(alternative)
}

// gluedSeparator matches a "---" with a key on the same line. Templates that trim too much white space write that, and Helm
// accepts it.
var gluedSeparator = regexp.MustCompile(`^---[ \t]*([^\s#])`)

// addOutput appends what the template has rendered to. A subchart that is used under several aliases renders several times.
func (f *tracedFile) addOutput(output string) {
	if strings.TrimSpace(output) == "" {
		return
	}
	if f.Output != nil {
		f.Output, f.OutputLines = append(f.Output, "---\n"...), append(f.OutputLines, 1)
	}
	origins := f.originsOf(output)
	for i, line := range strings.Split(output, "\n") {
		if match := gluedSeparator.FindStringSubmatchIndex(line); match != nil {
			f.Output, f.OutputLines, line = append(f.Output, "---\n"...), append(f.OutputLines, origins[i]), line[match[2]:]
		}
		f.Output, f.OutputLines = append(append(f.Output, line...), '\n'), append(f.OutputLines, origins[i])
	}
}

// originsOf returns the template's line for each line of its output. What several actions in a row have written belongs to the
// first of them.
func (f *tracedFile) originsOf(output string) (origins []int) {
	isAtLineStart := true
	// consume assigns each line that starts in a text to a line of the template. step is 1 if those advance together, and else 0.
	consume := func(text string, line, step int) {
		for part := range strings.Lines(text) {
			if isAtLineStart {
				origins = append(origins, line)
			}
			isAtLineStart, line = strings.HasSuffix(part, "\n"), line+step
		}
	}
	actionLine := 0
	for _, index := range f.written {
		p := f.pieces[index]
		if p.text == "" {
			actionLine = cmp.Or(actionLine, p.line)
		} else if before, after, found := strings.Cut(output, p.text); found {
			consume(before, cmp.Or(actionLine, p.line), 0)
			consume(p.text, p.line, 1)
			output, actionLine = after, 0
		}
	}
	consume(output+"\n", max(actionLine, 1), 0)
	return origins
}
