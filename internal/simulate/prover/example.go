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

// ExampleBuilder records the steps of a simulation as a report.Example. The text of each step shows only the part of the
// object that the example is about.
type ExampleBuilder struct {
	kind  string
	shown schemapath.Path
	steps []report.Step
}

// NewExample starts an example about the field.
func (f *Field) NewExample() *ExampleBuilder {
	return NewExampleBuilder(f.Node.Version.Kind.Name, f.shown)
}

// NewExampleBuilder starts an example about one path in the objects of a kind.
func NewExampleBuilder(kind string, shown schemapath.Path) *ExampleBuilder {
	// For a list item or a map value, show the whole field that holds it.
	for len(shown) > 0 && shown[len(shown)-1].Edge != schemapath.Property {
		shown = shown[:len(shown)-1]
	}
	return &ExampleBuilder{kind: kind, shown: shown}
}

// UserSends adds a step in which a user writes an object.
func (b *ExampleBuilder) UserSends(label string, object apiserver.Object) *ExampleBuilder {
	return b.AddObject(report.UserWrites, label, object)
}

// GoSends adds a step in which a Go client writes an object.
func (b *ExampleBuilder) GoSends(label string, object apiserver.Object) *ExampleBuilder {
	return b.AddObject(report.GoWrites, label, object)
}

// Stored adds a step that shows the stored object after a write.
func (b *ExampleBuilder) Stored(object apiserver.Object) *ExampleBuilder {
	return b.ServerReturns("the server has", object)
}

// ServerReturns adds a step that shows an object as the server returns it. The object's apiVersion says in which version it is
// read.
func (b *ExampleBuilder) ServerReturns(label string, object apiserver.Object) *ExampleBuilder {
	return b.AddObject(report.ServerStores, label, object)
}

// Rejected adds a step in which the server rejects the previous write.
func (b *ExampleBuilder) Rejected(e solver.Error) *ExampleBuilder {
	return b.AddText(report.ServerRefuses, "the server refuses", e.Describe(b.kind))
}

// Unreadable adds a step in which a Go client fails to decode the stored object.
func (b *ExampleBuilder) Unreadable(cause error) *ExampleBuilder {
	return b.AddText(report.GoFails, "Go cannot read it", cause.Error())
}

// Example returns the example with the steps added so far.
func (b *ExampleBuilder) Example() *report.Example {
	return &report.Example{Path: b.shown.String(), Steps: b.steps}
}

// AddText adds a step that has no object, such as an error message.
func (b *ExampleBuilder) AddText(event report.Event, label, text string) *ExampleBuilder {
	b.steps = append(b.steps, report.Step{Event: event, Label: label, Text: shorten(text)})
	return b
}

// AddObject adds a step with an object, of which the text shows only the part that the example is about.
func (b *ExampleBuilder) AddObject(event report.Event, label string, object apiserver.Object) *ExampleBuilder {
	part := maps.Clone(object)
	delete(part, "apiVersion")
	delete(part, "kind")
	delete(part, "metadata")
	if len(b.shown) > 0 {
		part = map[string]any{}
		if value := solver.Get(object, b.shown); value != solver.Absent {
			part[b.shown[len(b.shown)-1].Name] = value
		}
	}
	b.steps = append(b.steps, report.Step{Event: event, Label: label, Text: ShortJSON(part), Object: object})
	return b
}

// ShortJSON formats a value on one line, with a space after each colon and comma. Long output is truncated.
func ShortJSON(value any) string {
	var compact, spaced bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the value was decoded from JSON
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
