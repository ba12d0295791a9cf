package prover

import (
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Field is a schema node on which simulations run. Each simulation puts a value at the node, inside the smallest object
// that the server accepts. The value may also be solver.Absent or solver.Present. A simulation returns an example only
// if what its name says really happens, and nil otherwise.
type Field struct {
	*solver.Maker
	Node *api.Node
	Path schemapath.Path

	// shown is the part of the object that examples print.
	shown schemapath.Path
	// within is the narrowed schema (see narrow.go), or nil if the whole schema is used.
	within *schemapath.Schema
	prover *Prover
}

// Showing returns a copy of the Field whose examples print the given part of the object.
func (f *Field) Showing(part schemapath.Path) *Field {
	if f == nil {
		return nil
	}
	changed := *f
	changed.shown = part
	return &changed
}

// Samples returns some different values that meet the node's OpenAPI keywords.
func (f *Field) Samples() []any {
	if f == nil {
		return nil
	}
	return f.SampleValues(f.Path)
}

// StoreValue simulates a user creating an object with the value in this field, and with any other settings. It returns
// the object as sent and as stored. ok is false if no such object was found that the server accepts.
func (f *Field) StoreValue(value any, others ...solver.Setting) (sent, stored apiserver.Object, ok bool) {
	// Check a scalar against its own schema first. That catches most invalid values, and is much cheaper than building
	// an object.
	_, isPresence := value.(solver.Presence)
	if f == nil || !isPresence && schemapath.IsScalar(f.Node.Schema) && !f.Fits(f.Node.Schema, value) {
		return nil, nil, false
	}
	sent, answer, ok := f.Solve(nil, append([]solver.Setting{{Path: f.Path, Value: value}}, others...)...)
	return sent, answer.Object, ok
}

// ExampleAccepted returns an example in which the server accepts the value.
func (f *Field) ExampleAccepted(value any) *report.Example {
	sent, _, ok := f.StoreValue(value)
	if !ok {
		return nil
	}
	return f.NewExample().UserSends("a user stores", sent).Example()
}

// ExampleAltered returns an example in which the server accepts the value but stores a different one, as by pruning or
// defaulting.
func (f *Field) ExampleAltered(value any) *report.Example {
	sent, stored, ok := f.StoreValue(value)
	if !ok || solver.Equal(solver.Get(sent, f.Path), solver.Get(stored, f.Path)) {
		return nil
	}
	return f.NewExample().UserSends("a user sends", sent).Stored(stored).Example()
}

// ExampleRejected returns an example in which the server rejects the value.
func (f *Field) ExampleRejected(value any) *report.Example {
	if f == nil {
		return nil
	}
	sent, answer, _ := f.Solve(f.isAboutField, solver.Setting{Path: f.Path, Value: value})
	if len(answer.Errors) == 0 {
		return nil
	}
	return f.NewExample().UserSends("a user sends", sent).Rejected(answer.Errors[0]).Example()
}

// ExampleSampleRejected returns an example in which the server rejects even the solver's best guess at a valid value for the
// field.
func (f *Field) ExampleSampleRejected() *report.Example {
	if f == nil {
		return nil
	}
	return f.ExampleRejected(f.SampleValue(f.Path, 0))
}

// SourceMarker returns the marker that declares the CEL rule that produced an error, or nil.
func (f *Field) SourceMarker(e solver.Error) *markers.Marker {
	if path, indexes := f.SourceRules(e); indexes != nil {
		if written := f.Node.Version.Root.Descend(path).RuleMarkers(indexes[0]); len(written) > 0 {
			return written[0]
		}
	}
	return nil
}

// isAboutField reports whether an error is about the field, or about a value inside it.
func (f *Field) isAboutField(e solver.Error) bool { return f.Path.Contains(e.Node) }

// ExampleGoValueRejected returns an example in which a Go client has the value in this field, and the server rejects the
// JSON that the client sends for it. With solver.Absent, the Go field has its zero value.
func (f *Field) ExampleGoValueRejected(value any) *report.Example {
	if f == nil {
		return nil
	}
	around, ok := f.BaseObject(f.Path[:len(f.Path)-1])
	if !ok {
		return nil
	}
	trip := f.decodeAndEncodeInGo(f.Set(around, f.Path, value))
	if trip.unknown || trip.failure != nil {
		return nil
	}
	sent := f.Set(around, f.Path, solver.Get(trip.object, f.Path))
	errs := f.Store(sent, f.Path).Errors
	if i := slices.IndexFunc(errs, f.isAboutField); i >= 0 {
		return f.NewExample().GoSends("Go sends", sent).Rejected(errs[i]).Example()
	}
	return nil
}

// ExampleGoValueKeepsDefaultAway returns an example in which a Go client sends a value for an unset field, and the server stores
// that value, although it gives an object without the field a default that differs.
func (f *Field) ExampleGoValueKeepsDefaultAway(value any) *report.Example {
	sent, stored, ok := f.StoreValue(value)
	if !ok {
		return nil
	}
	without := f.Set(sent, f.Path, solver.Absent)
	defaulted := f.Store(without, f.Path)
	if defaulted.Errors != nil || solver.Equal(solver.Get(defaulted.Object, f.Path), solver.Get(stored, f.Path)) {
		return nil
	}
	example := f.NewExample().GoSends("Go sends", sent).Stored(stored)
	// A second write in an example is an update, which a transition rule may reject.
	if updated := f.Update(stored, without, f.Path); updated.Errors == nil {
		example.UserSends("a user sends", without).Stored(updated.Object)
	}
	return example.Example()
}

// ExampleDroppedUnderName returns an example in which a user writes a valid value for the field under another name, and the
// server drops it or misses the field.
func (f *Field) ExampleDroppedUnderName(name string) *report.Example {
	if f == nil {
		return nil
	}
	valid, _, ok := f.StoreValue(solver.Present)
	if !ok {
		return nil
	}
	parent := f.Path[:len(f.Path)-1]
	fields, _ := solver.Get(valid, parent).(map[string]any)
	fields = maps.Clone(fields)
	fields[name] = fields[f.Node.Step.Name]
	delete(fields, f.Node.Step.Name)
	sent := fields
	if len(parent) > 0 {
		sent = f.Set(valid, parent, fields)
	}
	example := f.Showing(parent).NewExample().UserSends("a user sends", sent)
	if answer := f.Store(sent, f.Path); answer.Errors != nil {
		example.Rejected(answer.Errors[0])
	} else {
		example.Stored(answer.Object)
	}
	return example.Example()
}
