package report

import (
	"fmt"
)

// Cause is one decision that may lie behind many findings of a rule. The text report says it once.
type Cause struct {
	Message, Hint string
}

// fewestFolded returns how many findings it takes for a list of places to read better than each in full. An error has
// to be mended, so its own hint is worth more.
func fewestFolded(severity Severity) int {
	if severity == Error {
		return 3
	}
	return 2
}

// folded groups findings by their cause, each group at the place of its first. Most groups hold one finding.
func folded(findings []Finding) [][]Finding {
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
		case len(byCause[k]) < fewestFolded(f.Severity):
			groups = append(groups, findings[i:i+1])
		case !written[k]:
			groups, written[k] = append(groups, byCause[k]), true
		}
	}
	return groups
}

// Share is a finding's part in a cause.
type Share struct {
	Cause
	// Subject says what is at the finding's place, in the list of places.
	Subject string
}

// group writes the first of some findings under the words of their cause, and lists them all.
func (t *textWriter) group(findings []Finding) {
	first := findings[0]
	first.Message, first.Hint, first.Related = first.Cause.Message, first.Cause.Hint, nil
	t.head(first)
	fmt.Fprintf(t, "  %s\n", t.paint(cyan, "in "+Quantity(len(findings), "place")+":"))
	for _, f := range findings {
		fmt.Fprintf(t, "    %s: %s\n", t.place(f.Position), oneLine(f.Cause.Subject))
		if first.Fix != nil && (f.Fix == nil || f.Fix.Effect != first.Fix.Effect) {
			first.Fix = nil
		}
	}
	t.advice(first)
}
