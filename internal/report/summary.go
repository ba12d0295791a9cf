package report

import (
	"fmt"
	"strings"
)

// summaryLine returns the line that counts the findings, and what they were found in.
func (r *Report) summaryLine() string {
	s := r.summary()
	found := countsOf(s.Errors, s.Warnings)
	switch {
	case found != nil:
	case s.Incomplete:
		found = []string{"no findings"}
	default:
		found = []string{"no problems"}
	}
	line := Series(found, "and")
	// Each part of crdlint ci has a line of its own, which says what it has checked and skipped, and what --fix repairs.
	if r.Parts == nil {
		line += " in " + r.describeChecked()
	} else {
		s.Skipped = 0
	}
	hidden := nonZero(labelledCount{s.Skipped, "skipped"}, labelledCount{s.Suppressed, "suppressed"}, labelledCount{s.Baselined, "in the baseline"}, labelledCount{s.Accepted, "accepted"})
	if hidden != nil {
		line += " (" + strings.Join(hidden, ", ") + ")"
	}
	if outcomes := s.Stored.describe(); outcomes != "" {
		line += ": " + outcomes
	}
	if s.Incomplete {
		line += ", but the run is incomplete"
	}
	if r.FailureReason != "" {
		line += "; " + r.FailureReason
	}
	if r.Parts == nil {
		line += r.fixSummary("--fix")
	}
	return line
}

func (r *Report) describeChecked() string {
	switch s := r.Summary; {
	case r.CountsTests:
		return Quantity(s.Tests, "test")
	case s.Objects > 0 || r.CountsObjects:
		return Quantity(s.Objects, "object")
	case r.CountsPackages:
		return Quantity(s.Packages, "package")
	default:
		return Quantity(s.CRDs, "CRD")
	}
}

// describe lists the outcomes that some object has. It returns "" if there are none, or if o is nil.
func (o *StoredOutcomes) describe() string {
	if o == nil {
		return ""
	}
	return strings.Join(nonZero(labelledCount{o.UnknownKind, "not served"}, labelledCount{o.Unreadable, "unreadable"}, labelledCount{o.Stuck, "stuck"},
		labelledCount{o.Pruned, "pruned"}, labelledCount{o.Ratcheted, "ratcheted"}, labelledCount{o.Unaffected, "unaffected"}), ", ")
}

// countsOf returns the counts that are not zero, as in "2 errors" and "1 warning".
func countsOf(errors, warnings int) (counts []string) {
	if errors > 0 {
		counts = append(counts, Quantity(errors, "error"))
	}
	if warnings > 0 {
		counts = append(counts, Quantity(warnings, "warning"))
	}
	return counts
}

type labelledCount struct {
	count int
	label string
}

// nonZero returns each count that is not zero, followed by its label.
func nonZero(counts ...labelledCount) (texts []string) {
	for _, c := range counts {
		if c.count > 0 {
			texts = append(texts, FormatNumber(c.count)+" "+c.label)
		}
	}
	return texts
}

// fixSummary returns the end of a summary line, which says how many findings a command such as "--fix" can fix. It returns ""
// for none.
func (r *Report) fixSummary(command string) string {
	safe, unsafe := 0, 0
	for _, f := range r.Findings {
		switch {
		case f.Fix == nil:
		case f.Fix.Safe:
			safe++
		default:
			unsafe++
		}
	}
	howMany := func(n int) string {
		switch {
		case n < len(r.Findings):
			return FormatNumber(n)
		case n == 1:
			return "it"
		}
		return "them"
	}
	switch {
	case safe > 0 && unsafe > 0:
		return fmt.Sprintf("; %s repairs %s, and %s more with --unsafe-fixes", command, FormatNumber(safe), FormatNumber(unsafe))
	case safe > 0:
		return "; " + command + " repairs " + howMany(safe)
	case unsafe > 0:
		return "; " + command + " --unsafe-fixes repairs " + howMany(unsafe)
	}
	return ""
}
