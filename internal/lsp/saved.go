package lsp

import (
	"bytes"
	"context"
	"slices"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
)

// The rules of crdlint controllers take seconds, so they run only on saved files, and in a goroutine of their own. Their findings
// are added to those of each later check, and follow their lines while the user types.

// checkSavedLoop checks the project's code on disk each time that it is woken, until lifetime is cancelled.
func (s *server) checkSavedLoop(lifetime context.Context, p *project) {
	for {
		select {
		case <-lifetime.Done():
			return
		case <-p.wakeSaved:
		}
		ctx, cancel := context.WithTimeout(lifetime, checkLimit)
		var found *report.Report
		err := task.CatchPanic(func() (err error) {
			found, err = run.CheckSavedCode(ctx, p.dir)
			return err
		})
		cancel()
		if err != nil {
			// This is mostly code that does not compile, which gopls shows already, so it gets no pop-up.
			s.logError("controllers was not run: " + err.Error())
		}
		s.mutex.Lock()
		p.saved = found
		p.scheduleCheck()
		s.mutex.Unlock()
	}
}

// findings returns the findings of the check, together with those about the saved code.
func (o *checkResult) findings() []report.Finding {
	all := o.FindingsOnDisk()
	if o.saved == nil || o.failure != nil {
		return all
	}
	for _, f := range o.saved.FindingsOnDisk() {
		if moved, isKept := o.followEdits(f); isKept && !o.IsBroken(f.File) {
			all = append(all, moved)
		}
	}
	return report.SortAndDeduplicate(all)
}

// followEdits returns a finding about the saved code at its place in the text that the editor has now. isKept is false if its line
// has been edited. A fix is dropped if one of its files has, since its byte offsets are then wrong.
func (o *checkResult) followEdits(f report.Finding) (_ report.Finding, isKept bool) {
	move := func(at *report.Position) (isKept bool) {
		if d := o.documents[at.File]; d != nil {
			at.Line, isKept = lineAfterEdits(o.saved.Sources[at.File], d.text, at.Line)
			return isKept
		}
		return true
	}
	isEdited := func(edit report.Edit) bool { return !bytes.Equal(o.source(edit.File), o.saved.Sources[edit.File]) }
	if f.Fix != nil && slices.ContainsFunc(f.Fix.Edits, isEdited) {
		f.Fix = nil
	}
	for i := range f.Related {
		move(&f.Related[i].Position)
	}
	isKept = move(&f.Position)
	return f, isKept
}

// lineAfterEdits returns the number that a line of an old text has in a new one. isKept is false, and the number unchanged, if the
// line has been edited, or can no longer be told from others with the same text.
func lineAfterEdits(old, now []byte, line int) (moved int, isKept bool) {
	linesOf := func(text []byte) [][]byte {
		return slices.Collect(bytes.Lines(bytes.TrimPrefix(text, []byte(report.BOM))))
	}
	// An editor may hold a file with other line ends than it has on disk.
	isSame := func(a, b []byte) bool { return bytes.Equal(bytes.TrimRight(a, "\r\n"), bytes.TrimRight(b, "\r\n")) }
	before, after := linesOf(old), linesOf(now)
	if line < 1 || line > len(before) {
		return line, false
	}
	if line <= len(after) && slices.EqualFunc(before[:line], after[:line], isSame) {
		return line, true
	}
	if moved = line + len(after) - len(before); moved >= 1 && slices.EqualFunc(before[line-1:], after[moved-1:], isSame) {
		return moved, true
	}
	// There are edits both above and below the line, so look for its text.
	numbersIn := func(lines [][]byte) (numbers []int) {
		for i, text := range lines {
			if isSame(text, before[line-1]) {
				numbers = append(numbers, i+1)
			}
		}
		return numbers
	}
	if oldNumbers, newNumbers := numbersIn(before), numbersIn(after); len(oldNumbers) == len(newNumbers) {
		return newNumbers[slices.Index(oldNumbers, line)], true
	}
	return line, false
}
