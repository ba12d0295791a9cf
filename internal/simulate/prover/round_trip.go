package prover

import (
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Outcome is what happens to a stored value when a Go client reads its object and writes it back, as a controller does
// to add a finalizer.
type Outcome int

// The outcomes of a round trip.
const (
	// Inconclusive means that the value could not be stored, or that the result cannot be predicted, as with a custom
	// marshaler.
	Inconclusive Outcome = iota
	// Kept means that the stored value is the same afterwards.
	Kept
	// Unreadable means that the Go client cannot decode the value.
	Unreadable
	// Rejected means that the server rejects what the Go client writes back.
	Rejected
	// Changed means that the server accepts the write, and the stored value is different afterwards.
	Changed
)

// RoundTripResult describes what a round trip did to the value of a field.
type RoundTripResult struct {
	Outcome Outcome
	// Sent is the value that the Go client writes for the field, and After is the stored value at the end. Either may be
	// solver.Absent.
	Sent, After any
	// Refusal is the server's error, if the outcome is Rejected.
	Refusal solver.Error
	// IsRejectedUnchanged means that the server gives that error even for an update that changes nothing.
	IsRejectedUnchanged bool
	// Example is nil if the outcome is Kept or Inconclusive.
	Example *report.Example
}

// ExampleIf returns the example if the outcome is one of those given, and nil otherwise.
func (t RoundTripResult) ExampleIf(outcomes ...Outcome) *report.Example {
	if slices.Contains(outcomes, t.Outcome) {
		return t.Example
	}
	return nil
}

// RoundTrip simulates a user storing the value, and a Go client then reading the object and writing it back. Any other
// settings also apply to the object that the user stores.
func (f *Field) RoundTrip(value any, others ...solver.Setting) RoundTripResult {
	sent, stored, ok := f.StoreValue(value, others...)
	if !ok {
		return RoundTripResult{}
	}
	before, inGo := solver.Get(stored, f.Path), f.decodeAndEncodeInGo(stored)
	if inGo.unknown {
		return RoundTripResult{}
	}
	if inGo.failure != nil {
		example := f.NewExample().UserSends("a user stores", sent)
		if !solver.Equal(before, solver.Get(sent, f.Path)) {
			example.Stored(stored)
		}
		return RoundTripResult{Outcome: Unreadable, Example: example.Unreadable(inGo.failure).Example()}
	}
	trip := RoundTripResult{Outcome: Kept, Sent: solver.Get(inGo.object, f.Path), After: before}
	if solver.Equal(trip.Sent, before) {
		return trip
	}
	if solver.Equal(before, solver.Get(sent, f.Path)) {
		sent = stored // otherwise the example would suggest that Go added the defaults of nearby fields
	}
	back, answer := f.writeBack(stored, inGo.object)
	if answer.Errors != nil {
		trip.Outcome, trip.Refusal = Rejected, answer.Errors[0]
		trip.IsRejectedUnchanged = trip.Refusal.FromRule && slices.ContainsFunc(f.Update(stored, stored, f.Path).Errors, func(e solver.Error) bool {
			return slices.Equal(e.Node, trip.Refusal.Node) && e.Detail == trip.Refusal.Detail
		})
		trip.Example = f.showingSiblingsFor(trip.Refusal).NewExample().UserSends("a user stores", sent).GoSends("Go sends back", back).Rejected(trip.Refusal).Example()
		return trip
	}
	if trip.After = solver.Get(answer.Object, f.Path); !solver.Equal(trip.After, before) {
		trip.Outcome, trip.Example = Changed, f.NewExample().UserSends("a user stores", sent).GoSends("Go sends back", back).Stored(answer.Object).Example()
	}
	return trip
}

// ExampleLostInRoundTrip returns an example in which a valid sample value does not survive a round trip: it is unreadable, rejected or
// changed.
func (f *Field) ExampleLostInRoundTrip() *report.Example {
	return f.firstRoundTripExample(func(t RoundTripResult) bool { return t.Example != nil })
}

// ExampleDroppedByGo returns an example in which a Go client omits a valid sample value when it writes the object back.
func (f *Field) ExampleDroppedByGo() *report.Example {
	return f.firstRoundTripExample(func(t RoundTripResult) bool { return t.Example != nil && t.Sent == solver.Absent })
}

// firstRoundTripExample runs a round trip for each sample value, and returns the example of the first that satisfies the predicate.
// It skips the zero value of a scalar, which omitempty may drop without harm.
func (f *Field) firstRoundTripExample(shows func(RoundTripResult) bool) *report.Example {
	for _, value := range f.Samples() {
		if schemapath.IsScalar(f.Node.Schema) && solver.Equal(value, solver.Zero(f.Node.Schema)) {
			continue
		}
		if trip := f.RoundTrip(value); shows(trip) {
			return trip.Example
		}
	}
	return nil
}

// writeBack updates the stored object with what the Go client wrote, and returns the object sent and the server's
// answer. If the update is rejected, another field may be the cause, so writeBack retries with only this field changed.
func (f *Field) writeBack(stored, fromGo apiserver.Object) (apiserver.Object, solver.Answer) {
	if answer := f.Update(stored, fromGo, f.Path); answer.Errors == nil {
		return fromGo, answer
	}
	changed := f.Path
	for len(changed) > 1 && solver.Get(fromGo, changed[:len(changed)-1]) == solver.Absent {
		changed = changed[:len(changed)-1] // Go also omitted the parent, which had no other content
	}
	alone := f.Set(stored, changed, solver.Get(fromGo, changed))
	return alone, f.Update(stored, alone, f.Path)
}

// showingSiblingsFor returns a Field whose examples print the parent object, if the error is not about the field itself.
// Such an error comes from a rule further up, which may read the field's siblings.
func (f *Field) showingSiblingsFor(e solver.Error) *Field {
	if f.isAboutField(e) || len(f.shown) < len(f.Path) {
		return f
	}
	return f.Showing(f.Path[:len(f.Path)-1])
}

// goResult is an object after a Go client has decoded and encoded it. failure and unknown describe only the field under
// test.
type goResult struct {
	object  apiserver.Object
	failure error
	unknown bool
}

func (f *Field) decodeAndEncodeInGo(object apiserver.Object) (result goResult) {
	trip := f.prover.Go.RoundTripWithin(f.within, f.Node.Version.Type.DeclaredGoType(), object)
	touches := func(path schemapath.Path) bool { return path.Contains(f.Path) || f.Path.Contains(path) }
	result.object, _ = trip.Written.(apiserver.Object)
	result.unknown = slices.ContainsFunc(trip.Unknown, touches)
	for _, failure := range trip.Failures {
		// If decoding fails at a parent of the field, Go never reaches the field's value, so the result is unknown.
		if !f.Path.Contains(failure.Path) {
			result.unknown = result.unknown || touches(failure.Path)
		} else if result.failure == nil {
			result.failure = failure.Cause
		}
	}
	return result
}
