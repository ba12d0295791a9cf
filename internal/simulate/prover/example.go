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

// ExampleBuilder words the steps of a trial, each by the part of the object that matters.
type ExampleBuilder struct {
	kind  string
	shown schemapath.Path
	steps []report.Step
}

// NewExample starts to tell of a trial.
func (s *Field) NewExample() *ExampleBuilder {
	return NewExampleBuilder(s.Node.Version.Kind.Name, s.shown)
}

// NewExampleBuilder starts an example about one path in the objects of a kind.
func NewExampleBuilder(kind string, shown schemapath.Path) *ExampleBuilder {
	// An item or a map's value is shown with its field.
	for len(shown) > 0 && shown[len(shown)-1].Edge != schemapath.Property {
		shown = shown[:len(shown)-1]
	}
	return &ExampleBuilder{kind: kind, shown: shown}
}

// User adds a write by a user.
func (s *ExampleBuilder) User(label string, object apiserver.Object) *ExampleBuilder {
	return s.AddObject(report.UserWrites, label, object)
}

// Go adds a write by a Go client.
func (s *ExampleBuilder) Go(label string, object apiserver.Object) *ExampleBuilder {
	return s.AddObject(report.GoWrites, label, object)
}

// Stored adds what the server has after a write.
func (s *ExampleBuilder) Stored(object apiserver.Object) *ExampleBuilder {
	return s.Read("the server has", object)
}

// Read adds what the server hands out, in the object's version.
func (s *ExampleBuilder) Read(label string, object apiserver.Object) *ExampleBuilder {
	return s.AddObject(report.ServerStores, label, object)
}

// Refused adds the server's refusal of the last write.
func (s *ExampleBuilder) Refused(e solver.Error) *ExampleBuilder {
	return s.AddText(report.ServerRefuses, "the server refuses", e.Describe(s.kind))
}

// Unreadable adds why Go cannot read what is stored.
func (s *ExampleBuilder) Unreadable(cause error) *ExampleBuilder {
	return s.AddText(report.GoFails, "Go cannot read it", cause.Error())
}

// Example ends the story.
func (s *ExampleBuilder) Example() *report.Example {
	return &report.Example{Path: s.shown.String(), Steps: s.steps}
}

// AddText adds a step that has no object, such as an error message.
func (s *ExampleBuilder) AddText(event report.Event, label, text string) *ExampleBuilder {
	s.steps = append(s.steps, report.Step{Event: event, Label: label, Text: shorten(text)})
	return s
}

// AddObject adds a step with an object, of which the text shows only the part that the example is about.
func (s *ExampleBuilder) AddObject(event report.Event, label string, object apiserver.Object) *ExampleBuilder {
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
