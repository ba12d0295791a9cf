// Package fix applies the fixes of findings to Go files.
//
// All edits go to in-memory copies in a Draft. Apply skips a fix that overlaps an earlier one, so the caller can check the
// draft's Overlay again and apply the remaining fixes in another round. Files that were formatted with gofmt stay
// formatted. At the end, Write saves the draft, or Diff returns it as a patch.
package fix

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/format"
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/report"
)

// Draft holds edited copies of Go files, by absolute name. Its zero value is ready for use.
type Draft struct {
	original, edited map[string][]byte
}

// Overlay returns the edited files.
func (d *Draft) Overlay() map[string][]byte { return d.edited }

// Apply applies the fixes of the findings to the draft, and returns the findings that it fixed. The offsets of the edits
// refer to the content that the function source returns. A fix that overlaps an earlier one is skipped entirely, for a
// later call to apply.
func (d *Draft) Apply(findings []report.Finding, source func(file string) []byte) ([]report.Finding, error) {
	var applied []report.Finding
	accepted, taken := map[string][]report.Edit{}, map[string][]bool{}
	// span returns the part of taken that an edit covers, one flag for each byte. An insertion covers the byte after it.
	span := func(e report.Edit) []bool {
		if taken[e.File] == nil {
			taken[e.File] = make([]bool, len(source(e.File))+1)
		}
		return taken[e.File][e.Start:max(e.End, e.Start+1)]
	}
	for _, f := range findings {
		if slices.ContainsFunc(f.Fix.Edits, func(e report.Edit) bool { return slices.Contains(span(e), true) }) {
			continue
		}
		for _, e := range f.Fix.Edits {
			for i := range span(e) {
				taken[e.File][e.Start+i] = true
			}
			accepted[e.File] = append(accepted[e.File], e)
		}
		applied = append(applied, f)
	}
	if d.original == nil {
		d.original, d.edited = map[string][]byte{}, map[string][]byte{}
	}
	for _, file := range slices.Sorted(maps.Keys(accepted)) {
		before := source(file)
		after, err := reformatIfWasFormatted(before, applyEdits(before, accepted[file]))
		if err != nil {
			return nil, fmt.Errorf("a fix would break %s (%w), so nothing was changed; fix the finding by hand, and report this to crdlint's maintainers", file, err)
		}
		if d.original[file] == nil {
			d.original[file] = before
		}
		d.edited[file] = after
	}
	return applied, nil
}

func applyEdits(content []byte, edits []report.Edit) []byte {
	slices.SortStableFunc(edits, func(a, b report.Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	var out []byte
	done := 0
	for _, e := range slices.Compact(edits) {
		out = append(append(out, content[done:max(e.Start, done)]...), e.Text...)
		done = max(e.End, done)
	}
	return append(out, content[done:]...)
}

// reformatIfWasFormatted runs gofmt on the edited content if the file was formatted before the edit, ignoring line endings and a byte
// order mark. It fails if the edited content does not parse.
func reformatIfWasFormatted(before, after []byte) ([]byte, error) {
	formatted, err := gofmt(after, before)
	if err != nil {
		return nil, err
	}
	if clean, err := gofmt(before, before); err == nil && bytes.Equal(clean, before) {
		return formatted, nil
	}
	return after, nil
}

// gofmt formats Go source. The result has CRLF line endings or a byte order mark if the text in the parameter model has
// them.
func gofmt(content, model []byte) ([]byte, error) {
	formatted, err := format.Source(bytes.TrimPrefix(content, []byte(report.BOM)))
	if bytes.Contains(model, []byte("\r\n")) {
		formatted = bytes.ReplaceAll(formatted, []byte("\n"), []byte("\r\n"))
	}
	if bytes.HasPrefix(model, []byte(report.BOM)) {
		formatted = append([]byte(report.BOM), formatted...)
	}
	return formatted, err
}

// changedFiles returns the sorted names of the files that differ from what was read.
func (d *Draft) changedFiles() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.edited)), func(file string) bool { return bytes.Equal(d.original[file], d.edited[file]) })
}

// Write saves each changed file, unless another program has changed the file since it was read. A file that cannot be
// written keeps its old content, and the other files are still written.
func (d *Draft) Write() error {
	var errs []error
	for _, file := range d.changedFiles() {
		_, err := safefile.Update(file, d.original[file], d.edited[file])
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
