package report

import (
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// Part is one of the jobs that crdlint ci does in one run, such as the check or the tests. Its findings are those whose Part
// field has its name.
type Part struct {
	Name string
	// Checked says what the part looked at, as in "3 CRDs". It may be "".
	Checked string
	// NotRun says why the part does not apply, or is "".
	NotRun string
	// Err says why the part could not be done, or is nil.
	Err error
	// FixCommand is the command that takes --fix for the part's findings, or "".
	FixCommand string
}

// PartStatus says how a part has ended.
type PartStatus string

// The statuses of a part.
const (
	PartPassed PartStatus = "passed"
	PartFailed PartStatus = "failed"
	PartNotRun PartStatus = "not-run"
	PartError  PartStatus = "error"
)

// PartResult is a part as the report shows it.
type PartResult struct {
	Name     string     `json:"name"`
	Status   PartStatus `json:"status"`
	Errors   int        `json:"errors"`
	Warnings int        `json:"warnings"`
	Checked  string     `json:"checked,omitempty"`
	// Reason says why the part was not run, or could not be done.
	Reason string `json:"reason,omitempty"`

	fixSummary string
}

func (r *Report) partResults() []PartResult {
	return lists.Map(r.Parts, func(part Part) PartResult {
		own := &Report{Findings: lists.Filter(r.Findings, func(f Finding) bool { return f.Part == part.Name }), FailingRule: r.FailingRule}
		result := PartResult{Name: part.Name, Status: PartPassed, Errors: own.Count(Error), Warnings: own.Count(Warning), Checked: part.Checked}
		if part.FixCommand != "" {
			result.fixSummary = own.fixSummary(part.FixCommand + " --fix")
		}
		switch {
		case part.Err != nil:
			result.Status, result.Reason = PartError, part.Err.Error()
		case own.Fails(r.PartsFailOn):
			result.Status = PartFailed
		case part.NotRun != "":
			result.Status, result.Reason = PartNotRun, part.NotRun
		}
		return result
	})
}

// describe returns the part's status in one or two words, and the rest of its line.
func (p PartResult) describe() (status, details string) {
	reason, _, _ := strings.Cut(p.Reason, "\n")
	found := Series(countsOf(p.Errors, p.Warnings), "and")
	switch {
	case p.Status == PartNotRun:
		return "not run", reason
	case p.Status == PartError && found != "":
		return "could not finish", strings.TrimSuffix(reason, ":") + " (it found " + found + ")"
	case p.Status == PartError:
		return "could not run", strings.TrimSuffix(reason, ":")
	case found != "" && p.Checked != "":
		return string(p.Status), found + " in " + p.Checked + p.fixSummary
	}
	return string(p.Status), found + p.Checked + p.fixSummary
}

// partLines returns one line for each part. colorize is applied to each status.
func (r *Report) partLines(colorize func(code, text string) string) []string {
	width := 0
	for _, part := range r.Parts {
		width = max(width, len(part.Name))
	}
	colors := map[PartStatus]string{PartPassed: green, PartFailed: red, PartNotRun: faint, PartError: red}
	return lists.Map(r.partResults(), func(part PartResult) string {
		status, details := part.describe()
		return fmt.Sprintf("%-*s  %s", width, part.Name, strings.TrimSuffix(colorize(colors[part.Status], status)+": "+oneLine(details), ": "))
	})
}

// markdownParts returns a list with an item for each part. A table would not do, because a | in a code span ends its cell.
func (r *Report) markdownParts() string {
	var list strings.Builder
	for _, part := range r.partResults() {
		status, details := part.describe()
		if part.Status == PartFailed || part.Status == PartError {
			status = "**" + status + "**"
		}
		fmt.Fprintf(&list, "- %s %s\n", CodeSpan(part.Name), strings.TrimSuffix(status+": "+EscapeProse(details), ": "))
	}
	return list.String()
}
