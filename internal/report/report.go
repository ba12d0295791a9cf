package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Report is the outcome of one command.
type Report struct {
	Findings []Finding
	Summary  Summary
	// OfObjects means that the summary counts objects, even if there were none.
	OfObjects bool
	// OfTests means the same for tests.
	OfTests bool
	// OfPackages means the same for packages.
	OfPackages bool
	// FailingRule names a rule whose findings fail the run, whatever their severity.
	FailingRule string
	// Fixed holds the findings that --fix repaired.
	Fixed []Finding
	// Unchecked is why a part of the input was not checked. If no finding fails the run, this does.
	Unchecked error
	// Notes are for standard error. Only Markdown, whose reader never sees that, has them too.
	Notes []string
	// Sources holds the files that the findings name, for their snippets. A file may be missing.
	Sources Sources
}

// Sources holds the content of files, by name.
type Sources map[string][]byte

// Source returns the content of a file, or nil.
func (s Sources) Source(file string) []byte { return s[file] }

// Subject is what a baseline remembers of a finding's place. File is absolute, and empty unless the finding is in YAML.
type Subject struct{ Declaration, File string }

// Summary counts what was looked at and what was found.
type Summary struct {
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	CRDs     int `json:"crds"`
	// Packages is counted by commands that read code rather than CRDs.
	Packages   int `json:"packages,omitempty"`
	Objects    int `json:"objects,omitempty"`
	Tests      int `json:"tests,omitempty"`
	Skipped    int `json:"skipped,omitempty"`
	Suppressed int `json:"suppressed,omitempty"`
	Baselined  int `json:"baselined,omitempty"`
	Accepted   int `json:"accepted,omitempty"`
	Fixed      int `json:"fixed,omitempty"`
	// Incomplete means that the command could not finish its job, for a reason that is no finding.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Plus returns the summary of two parts of a run.
func (s Summary) Plus(other Summary) Summary {
	return Summary{
		Errors: s.Errors + other.Errors, Warnings: s.Warnings + other.Warnings,
		CRDs: s.CRDs + other.CRDs, Packages: s.Packages + other.Packages, Objects: s.Objects + other.Objects, Tests: s.Tests + other.Tests,
		Skipped: s.Skipped + other.Skipped, Suppressed: s.Suppressed + other.Suppressed, Baselined: s.Baselined + other.Baselined,
		Accepted: s.Accepted + other.Accepted, Fixed: s.Fixed + other.Fixed, Incomplete: s.Incomplete || other.Incomplete,
	}
}

// Count returns how many findings have the severity.
func (r *Report) Count(severity Severity) int {
	n := 0
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Fails reports whether any finding is at least as bad as the threshold.
func (r *Report) Fails(threshold Severity) bool {
	return r.Count(Error) > 0 || threshold == Warning && len(r.Findings) > 0 ||
		slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == r.FailingRule })
}

func (r *Report) summary() Summary {
	s := r.Summary
	s.Errors, s.Warnings, s.Fixed = r.Count(Error), r.Count(Warning), len(r.Fixed)
	return s
}

// Format is a form in which a report is written.
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	SARIF    Format = "sarif"
	GitHub   Format = "github"
	GitLab   Format = "gitlab"
	Markdown Format = "markdown"
)

// Formats lists the names that Write accepts.
func Formats() []string {
	return []string{string(Text), string(JSON), string(SARIF), string(GitHub), string(GitLab), string(Markdown)}
}

// Style says how to write a report.
type Style struct {
	Format Format
	Color  bool
	Paths  Paths
	// Rules and Version describe the tool to formats that carry such metadata.
	Rules   func() []RuleHelp
	Version string
}

// RuleHelp describes a rule. Text and Markdown are its whole page.
type RuleHelp struct {
	Name, Summary, Details, Text, Markdown string
	Severity                               Severity
}

// Write writes the report in the style's format.
func (r *Report) Write(w io.Writer, style Style) error {
	switch style.Format {
	case Text:
		return r.writeText(w, style)
	case JSON:
		return r.writeJSON(w, style)
	case SARIF:
		return r.writeSARIF(w, style)
	case GitHub:
		return r.writeGitHub(w, style)
	case GitLab:
		return r.writeGitLab(w, style)
	case Markdown:
		return r.writeMarkdown(w, style)
	}
	return fmt.Errorf("unknown format %q; use one of %s", style.Format, strings.Join(Formats(), ", "))
}

func (r *Report) writeJSON(w io.Writer, style Style) error {
	findings := make([]Finding, len(r.Findings))
	for i, f := range r.Findings {
		f.File = style.Paths.Display(f.File)
		f.Related = slices.Clone(f.Related)
		for j := range f.Related {
			f.Related[j].File = style.Paths.Display(f.Related[j].File)
		}
		if f.Fix != nil {
			fix := *f.Fix
			fix.Edits = slices.Clone(fix.Edits)
			for j := range fix.Edits {
				fix.Edits[j].File = style.Paths.Display(fix.Edits[j].File)
			}
			f.Fix = &fix
		}
		findings[i] = f
	}
	return EncodeJSON(w, struct {
		Findings []Finding `json:"findings"`
		Summary  Summary   `json:"summary"`
	}{findings, r.summary()})
}

// EncodeJSON writes a value as indented JSON, leaving <, > and & readable.
func EncodeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
