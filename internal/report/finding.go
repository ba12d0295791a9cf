// Package report defines Finding, which is one problem as the user sees it, and writes findings in each output format.
//
// Rules produce findings with absolute file names and byte columns. A Report holds the findings of one command, the counts
// for its summary, and the sources for showing snippets. Report.Write renders it as text, JSON, SARIF, GitHub annotations,
// GitLab code quality or Markdown. The writers convert file names (paths.go) and columns (lines.go) to what each reader
// expects. The parts of one finding are joined for every format (fold.go). Text and Markdown also print a
// cause that several findings have in common only once (cause.go).
//
// Messages quote the checked repository, which may be hostile, so each writer escapes what its reader would interpret:
// terminal escapes, CI commands or Markdown. Start reading at Finding, and then at Report.Write.
package report

import (
	"cmp"
	"slices"
	"strings"
)

// Severity says how bad a finding is.
type Severity string

// The severities, worst first.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Position is a place in a file. Line and Column start at 1, and Column counts bytes.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Length is how many bytes to underline.
	Length int `json:"-"`
	// BuiltFrom is set if File does not exist on disk, but names the output of a kustomize build. It is the kustomization
	// file.
	BuiltFrom string `json:"-"`
}

// onDisk returns a position in a real file: p itself, or for the output of kustomize, the start of the kustomization file.
func (p Position) onDisk() Position {
	if p.BuiltFrom == "" {
		return p
	}
	return Position{File: p.BuiltFrom, Line: 1, Column: 1}
}

// FindingsOnDisk returns the findings for formats that must point at real files, such as SARIF. A finding in the output of
// kustomize is moved to the kustomization file, and its message names the object, since the line number is lost.
func (r *Report) FindingsOnDisk() []Finding {
	findings := slices.Clone(r.Findings)
	for i, f := range findings {
		if f.BuiltFrom != "" {
			object, _, _ := strings.Cut(f.Declaration, " ")
			f.Message = "in " + object + ", as this kustomization builds it: " + f.Message
		}
		f.Position, f.Related = f.onDisk(), slices.Clone(f.Related)
		for j := range f.Related {
			f.Related[j].Position = f.Related[j].onDisk()
		}
		findings[i] = f
	}
	return findings
}

// Finding is one problem, reported at a line that the user can edit.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Position
	// Declaration names the type, field or object that has the problem. Unlike Line, it stays the same when code moves.
	Declaration string `json:"declaration,omitempty"`
	FieldPath   string `json:"fieldPath,omitempty"`
	// ErrorType is the apimachinery field.ErrorType for an invalid object, such as FieldValueRequired.
	ErrorType string    `json:"errorType,omitempty"`
	Message   string    `json:"message"`
	Hint      string    `json:"hint"`
	Fix       *Fix      `json:"fix,omitempty"`
	Related   []Related `json:"related,omitempty"`
	Example   *Example  `json:"example,omitempty"`
	// Change is the name of a breaking change, as it is written in the acceptedBreaks setting. OtherChanges names the
	// breaking changes that the same edit causes in other kinds and versions.
	Change       string   `json:"change,omitempty"`
	OtherChanges []string `json:"-"`
	// MoreChanges names the changes of the related places that need entries of their own in acceptedBreaks.
	MoreChanges []string `json:"moreChanges,omitempty"`
	// Objects names each stored object that the finding is about, as namespace/name.
	Objects []string `json:"objects,omitempty"`
	// Cause is set if other findings may have the same cause, so that the report can merge them.
	Cause SharedCause `json:"-"`
	Fold  *Fold       `json:"-"`
	// Hardening means that the finding is true, but that nothing shows it to matter in this project. It is reported only if
	// the group hardening, or the rule by its name, is enabled.
	Hardening bool `json:"hardening,omitempty"`
	// IsUniqueOnlyInFile means that another file may have the same Declaration, as it may have an object of the same name.
	IsUniqueOnlyInFile bool `json:"-"`
	// Part names the part of crdlint ci under which the finding is counted. It is "" for other commands.
	Part string `json:"-"`
}

// ChangeNames returns each name by which the setting acceptedBreaks can accept the finding.
func (f Finding) ChangeNames() []string { return append([]string{f.Change}, f.OtherChanges...) }

// Files returns the file of the finding, and those of its related places and its fix.
func (f Finding) Files() []string {
	files := []string{f.File}
	for _, related := range f.Related {
		files = append(files, related.File)
	}
	if f.Fix != nil {
		for _, edit := range f.Fix.Edits {
			files = append(files, edit.File)
		}
	}
	return files
}

// Related is another place that helps to understand a finding.
type Related struct {
	Position
	Message string `json:"message"`
}

// Fix is a set of edits that resolves a finding automatically.
type Fix struct {
	Safe bool `json:"safe"`
	// Effect says what an unsafe fix changes or gives up.
	Effect string `json:"effect,omitempty"`
	Edits  []Edit `json:"edits"`
}

// Edit replaces the bytes of File from Start up to End.
type Edit struct {
	File  string `json:"file"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`
}

// SortAndDeduplicate sorts findings by position and removes duplicates, so that every run prints the same bytes.
func SortAndDeduplicate(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(compare(a, b), cmp.Compare(a.FieldPath, b.FieldPath))
	})
	return slices.CompactFunc(findings, func(a, b Finding) bool { return compare(a, b) == 0 })
}

func compare(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(a.File, b.File),
		cmp.Compare(a.Line, b.Line),
		cmp.Compare(a.Column, b.Column),
		cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(a.Message, b.Message),
	)
}
