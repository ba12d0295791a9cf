package report

import (
	"fmt"
	"strconv"
	"strings"
)

// Example is what happened to one object, when it was sent through the server's code.
type Example struct {
	// Path is the part of the object that the steps show.
	Path  string `json:"path"`
	Steps []Step `json:"steps"`
}

// Event is a kind of step.
type Event string

// The events. A write is accepted, unless the next step refuses it.
const (
	UserWrites    Event = "user-writes"
	GoWrites      Event = "go-writes"
	GoFails       Event = "go-fails"
	ServerStores  Event = "server-stores"
	ServerRefuses Event = "server-refuses"
	// NewCRDStores and NewCRDRefuses tell of the write before them under a changed CRD, and NewCRDUpdates of updates to
	// an object that was stored before the change.
	NewCRDStores  Event = "new-crd-stores"
	NewCRDRefuses Event = "new-crd-refuses"
	NewCRDUpdates Event = "new-crd-updates"
)

// Step is one line of an example.
type Step struct {
	Event Event  `json:"event"`
	Label string `json:"label"`
	// Text is the part of the object as JSON, or the error.
	Text string `json:"text"`
	// Object is the whole object that is written or stored.
	Object map[string]any `json:"object,omitempty"`
}

// lines returns the steps in two columns. A nil example has none.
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

// Explanation is what follows a finding's message in a format that has only plain text for it.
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
	if f.Change != "" {
		parts = append(parts, "if it is meant, add to acceptedBreaks: "+f.acceptance())
	}
	return parts
}

// acceptance returns the entry of the settings that accepts a breaking change, but for its reason.
func (f Finding) acceptance() string {
	return fmt.Sprintf("- {change: %s, reason: }", strconv.Quote(f.Change)) // YAML has all of Go's escapes
}
