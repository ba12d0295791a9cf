package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Example demonstrates a finding: it shows, step by step, what happened to an example object in the API server's code.
type Example struct {
	// Path is the part of the object that the steps show.
	Path  string `json:"path"`
	Steps []Step `json:"steps"`
}

// Event is a kind of step.
type Event string

// The events. A write was accepted unless the step after it is a rejection.
const (
	UserWrites    Event = "user-writes"
	GoWrites      Event = "go-writes"
	GoFails       Event = "go-fails"
	ServerStores  Event = "server-stores"
	ServerRefuses Event = "server-refuses"
	// The NewCRD events are for breaking changes. NewCRDStores and NewCRDRefuses show what the changed CRD does with the
	// write in an earlier step. NewCRDUpdates shows what it does with updates to an object that was stored before the
	// change.
	NewCRDStores  Event = "new-crd-stores"
	NewCRDRefuses Event = "new-crd-refuses"
	NewCRDUpdates Event = "new-crd-updates"
)

// Step is one line of an example.
type Step struct {
	Event Event  `json:"event"`
	Label string `json:"label"`
	// Text is the value at Example.Path as JSON, or an error message.
	Text string `json:"text"`
	// Object is the whole object that is written or stored.
	Object map[string]any `json:"object,omitempty"`
}

// lines returns one line for each step, with labels and texts aligned in two columns. It returns nil for a nil example.
func (e *Example) lines() []string {
	if e == nil {
		return nil
	}
	width := 0
	for _, step := range e.Steps {
		width = max(width, len(step.Label))
	}
	lines := make([]string, len(e.Steps))
	for i, step := range e.Steps {
		lines[i] = fmt.Sprintf("%-*s  %s", width, step.Label, oneLine(step.Text))
	}
	return lines
}

// Explanation returns the lines that follow a finding's message in plain-text formats: the example, the hint, and how to
// accept a breaking change.
func (f Finding) Explanation() []string {
	var parts []string
	if f.Example != nil {
		steps := make([]string, len(f.Example.Steps))
		for i, step := range f.Example.Steps {
			steps[i] = step.Label + " " + step.Text
		}
		parts = append(parts, "example: "+strings.Join(steps, "; "))
	}
	parts = append(parts, "fix: "+f.Hint)
	for _, entry := range f.acceptedBreaksEntries() {
		parts = append(parts, "if the change is intended, add to acceptedBreaks: "+entry)
	}
	return parts
}

// acceptedBreaksEntries returns the YAML to add to the acceptedBreaks setting for this finding, with the reasons left blank.
func (f Finding) acceptedBreaksEntries() (entries []string) {
	if f.Change == "" {
		return nil
	}
	for _, change := range slices.Concat([]string{f.Change}, f.MoreChanges) {
		entries = append(entries, fmt.Sprintf(`- {change: %s, reason: ""}`, strconv.Quote(change))) // a Go string literal is valid YAML too
	}
	return entries
}
