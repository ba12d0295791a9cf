package prover

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Story words the steps of a trial, each by the part of the object that matters.
type Story struct {
	kind  string
	shown schemapath.Path
	steps []report.Step
}

// Story starts to tell of a trial.
func (s *Site) Story() *Story { return newStory(s.Node.Version.Kind.Name, s.shown) }

func newStory(kind string, shown schemapath.Path) *Story {
	// An item or a map's value is shown with its field.
	for len(shown) > 0 && shown[len(shown)-1].Edge != schemapath.Property {
		shown = shown[:len(shown)-1]
	}
	return &Story{kind: kind, shown: shown}
}

// User adds a write by a user.
func (s *Story) User(label string, object apiserver.Object) *Story {
	return s.add(report.UserWrites, label, object)
}

// Go adds a write by a Go client.
func (s *Story) Go(label string, object apiserver.Object) *Story {
	return s.add(report.GoWrites, label, object)
}

// Stored adds what the server has after a write.
func (s *Story) Stored(object apiserver.Object) *Story {
	return s.Read("the server has", object)
}

// Read adds what the server hands out, in the object's version.
func (s *Story) Read(label string, object apiserver.Object) *Story {
	return s.add(report.ServerStores, label, object)
}

// Refused adds the server's refusal of the last write.
func (s *Story) Refused(e solver.Error) *Story {
	return s.say(report.ServerRefuses, "the server refuses", e.Describe(s.kind))
}

// Unreadable adds why Go cannot read what is stored.
func (s *Story) Unreadable(cause error) *Story {
	return s.say(report.GoFails, "Go cannot read it", cause.Error())
}

// Example ends the story.
func (s *Story) Example() *report.Example {
	return &report.Example{Path: s.shown.String(), Steps: s.steps}
}

func (s *Story) say(event report.Event, label, text string) *Story {
	s.steps = append(s.steps, report.Step{Event: event, Label: label, Text: shorten(text)})
	return s
}

func (s *Story) add(event report.Event, label string, object apiserver.Object) *Story {
	part := maps.Clone(object)
	delete(part, "apiVersion")
	delete(part, "kind")
	delete(part, "metadata")
	if len(s.shown) > 0 {
		part = map[string]any{}
		if value := solver.Get(object, s.shown); value != solver.Absent {
			part[s.shown[len(s.shown)-1].Name] = value
		}
	}
	s.steps = append(s.steps, report.Step{Event: event, Label: label, Text: JSON(part), Object: object})
	return s
}

// JSON writes a value on one line, with a space after each colon and comma.
func JSON(value any) string {
	var compact, spaced bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was JSON before
	_ = json.Indent(&spaced, compact.Bytes(), "", "")
	return shorten(strings.NewReplacer(",\n", ", ", "\n", "").Replace(spaced.String()))
}

func shorten(text string) string {
	const most = 200
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}
