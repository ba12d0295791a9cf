package report

import (
	"cmp"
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
	// CountsObjects makes the summary line count objects instead of CRDs, even if there were no objects.
	CountsObjects bool
	// CountsTests makes the summary line count tests instead of CRDs.
	CountsTests bool
	// CountsPackages makes the summary line count packages instead of CRDs.
	CountsPackages bool
	// FailingRule names a rule whose findings fail the run, whatever their severity.
	FailingRule string
	// FailureReason ends the summary line, if the counts of findings do not show why the run fails.
	FailureReason string
	// Parts is set by crdlint ci. PartsFailOn is the lowest severity that fails a part.
	Parts       []Part
	PartsFailOn Severity
	// Generators holds each controller-gen whose CRDs the command has used.
	Generators []Generator
	// Fixed holds the findings that --fix has fixed.
	Fixed []Finding
	// Unchecked says why part of the input was not checked. It fails the run even if no finding does.
	Unchecked error
	// Notes are printed to standard error. The Markdown format includes them too, since its readers do not see standard
	// error.
	Notes []string
	// Sources holds the files that the findings name, for their snippets. A file may be missing.
	Sources Sources
}

// Generator is a controller-gen: a release, or the path of a binary that the user has named.
type Generator struct {
	Release string `json:"release,omitempty"`
	Path    string `json:"path,omitempty"`
	BuiltIn bool   `json:"builtIn"`
}

// Sources holds the content of files, by name.
type Sources map[string][]byte

// Source returns the content of a file, or nil.
func (s Sources) Source(file string) []byte { return s[file] }

// BaselineSubject identifies a finding's place in a baseline file, without a line number. File is absolute, and is set only for a
// finding in a YAML file.
type BaselineSubject struct{ Declaration, File string }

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
	// Incomplete means that the command could not finish, for a reason that is not reported as a finding.
	Incomplete bool `json:"incomplete,omitempty"`
	// Stored is set by validate --stored.
	Stored *StoredOutcomes `json:"stored,omitempty"`
}

// StoredOutcomes counts a cluster's objects by what new CRDs would do to them. Each object is counted once.
type StoredOutcomes struct {
	UnknownKind int `json:"unknownKind"`
	Unreadable  int `json:"unreadable"`
	Stuck       int `json:"stuck"`
	Pruned      int `json:"pruned"`
	Ratcheted   int `json:"ratcheted"`
	Unaffected  int `json:"unaffected"`
}

// Plus returns the summary of two parts of a run.
func (s Summary) Plus(other Summary) Summary {
	return Summary{
		Errors: s.Errors + other.Errors, Warnings: s.Warnings + other.Warnings,
		CRDs: s.CRDs + other.CRDs, Packages: s.Packages + other.Packages, Objects: s.Objects + other.Objects, Tests: s.Tests + other.Tests,
		Skipped: s.Skipped + other.Skipped, Suppressed: s.Suppressed + other.Suppressed, Baselined: s.Baselined + other.Baselined,
		Accepted: s.Accepted + other.Accepted, Fixed: s.Fixed + other.Fixed, Incomplete: s.Incomplete || other.Incomplete,
		Stored: cmp.Or(s.Stored, other.Stored),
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

// Fails reports whether any finding is at least as severe as the threshold, or belongs to FailingRule.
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

// WriteOptions says how to write a report.
type WriteOptions struct {
	Format Format
	Color  bool
	Paths  Paths
	// Rules and Version describe the tool to formats that carry such metadata.
	Rules   func() []RuleHelp
	Version string
}

// RuleHelp describes a rule. Text and Markdown each hold the rule's full documentation, in that format.
type RuleHelp struct {
	Name, Summary, Details, Text, Markdown string
	Severity                               Severity
}

// Write writes the report in the style's format.
func (r *Report) Write(w io.Writer, style WriteOptions) error {
	r = new(*r)
	r.Findings = folded(r.Findings)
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

func (r *Report) writeJSON(w io.Writer, style WriteOptions) error {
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
		Findings   []Finding    `json:"findings"`
		Summary    Summary      `json:"summary"`
		Parts      []PartResult `json:"parts,omitempty"`
		Generators []Generator  `json:"generators,omitempty"`
	}{findings, r.summary(), r.partResults(), r.Generators})
}

// EncodeJSON writes a value as indented JSON, leaving <, > and & readable.
func EncodeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
