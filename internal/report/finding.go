// Package report holds the Finding type and the formats it is written in.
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
	// BuiltFrom is set if File is no file, but the result of this kustomization file.
	BuiltFrom string `json:"-"`
}

// onDisk returns the position, or the top of the kustomization that it was built from.
func (p Position) onDisk() Position {
	if p.BuiltFrom == "" {
		return p
	}
	return Position{File: p.BuiltFrom, Line: 1, Column: 1}
}

// findingsOnDisk returns the findings for a format whose reader opens their files. A finding in the result of a
// kustomization moves to the kustomization file, and names its object instead of its line.
func (r *Report) findingsOnDisk() []Finding {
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

// Finding is one fault, at the line that the author can edit.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Position
	// Declaration names what is at fault in a way that survives moved lines.
	Declaration string `json:"declaration,omitempty"`
	FieldPath   string `json:"fieldPath,omitempty"`
	// ErrorType is apimachinery's name for the fault of an object, such as FieldValueRequired.
	ErrorType string    `json:"errorType,omitempty"`
	Message   string    `json:"message"`
	Hint      string    `json:"hint"`
	Fix       *Fix      `json:"fix,omitempty"`
	Related   []Related `json:"related,omitempty"`
	Example   *Example  `json:"example,omitempty"`
	// Change names a breaking change exactly, as the settings accept it. OtherChanges are those of the same edit in other
	// kinds and versions.
	Change       string   `json:"change,omitempty"`
	OtherChanges []string `json:"-"`
	// Cause is set if other findings may come from the same decision.
	Cause Share `json:"-"`
}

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

// Fix is a mechanical repair.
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

// Sort orders findings by place and drops repeats, so that every run prints the same bytes.
func Sort(findings []Finding) []Finding {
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
