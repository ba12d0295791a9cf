package report

import (
	"fmt"
)

// Cause is a common reason for several findings of one rule. The text and Markdown formats print its message and hint once,
// followed by a list of the findings' places.
type Cause struct {
	Message, Hint string
}

// minGroupSize returns how many findings must share a cause before they are merged. The minimum is higher for errors: each
// error has to be fixed, so its individual hint is worth more.
func minGroupSize(severity Severity) int {
	if severity == Error {
		return 3
	}
	return 2
}

// groupByCause groups the findings that share a rule and a cause, in the order of each group's first finding. Every other
// finding is a group of its own.
func groupByCause(findings []Finding) [][]Finding {
	type key struct {
		rule  string
		cause Cause
	}
	byCause := map[key][]Finding{}
	for _, f := range findings {
		if f.Cause.Message != "" {
			byCause[key{f.Rule, f.Cause.Cause}] = append(byCause[key{f.Rule, f.Cause.Cause}], f)
		}
	}
	var groups [][]Finding
	written := map[key]bool{}
	for i, f := range findings {
		switch k := (key{f.Rule, f.Cause.Cause}); {
		case len(byCause[k]) < minGroupSize(f.Severity):
			groups = append(groups, findings[i:i+1])
		case !written[k]:
			groups, written[k] = append(groups, byCause[k]), true
		}
	}
	return groups
}

// SharedCause links a finding to a Cause that other findings may have too.
type SharedCause struct {
	Cause
	// Subject describes this finding in the merged list of places, for example by the name of its field.
	Subject string
}

// writeGroup writes findings that share a cause: the cause's message at the first finding's place, and then all the places.
func (t *textWriter) writeGroup(findings []Finding) {
	first := findings[0]
	first.Message, first.Hint, first.Related = first.Cause.Message, first.Cause.Hint, nil
	t.writeProblem(first)
	fmt.Fprintf(t, "  %s\n", t.colorize(cyan, "in "+Quantity(len(findings), "place")+":"))
	for _, f := range findings {
		fmt.Fprintf(t, "    %s: %s\n", t.formatPosition(f.Position), oneLine(f.Cause.Subject))
		if first.Fix != nil && (f.Fix == nil || f.Fix.Effect != first.Fix.Effect) {
			first.Fix = nil
		}
	}
	t.writeAdvice(first)
}
