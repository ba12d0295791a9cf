package prover

import (
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Fate is what becomes of a stored value when a Go client reads its object and writes it back, as it does to add a
// finalizer.
type Fate int

// The fates. Untried means that the server does not store the value, or that the author's marshaler decides.
const (
	Untried Fate = iota
	Kept
	Unreadable
	Refused
	Changed
)

// Trip is the outcome of a round trip.
type Trip struct {
	Fate Fate
	// Sent is what Go writes at the site, and After what the server has there in the end. Either may be Absent.
	Sent, After any
	// Refusal is set if the fate is Refused.
	Refusal solver.Error
	// Example is nil if the value is kept, or untried.
	Example *report.Example
}

// Shows returns the example, if the value has one of the fates.
func (t Trip) Shows(fates ...Fate) *report.Example {
	if slices.Contains(fates, t.Fate) {
		return t.Example
	}
	return nil
}

// RoundTrip has a user store a value, and a Go client read the object and write it back.
func (s *Field) RoundTrip(value any, beside ...solver.Setting) Trip {
	sent, stored, ok := s.Keep(value, beside...)
	if !ok {
		return Trip{}
	}
	before, inGo := solver.Get(stored, s.Path), s.throughGo(stored)
	if inGo.unknown {
		return Trip{}
	}
	if inGo.failure != nil {
		story := s.NewExample().User("a user stores", sent)
		if !solver.Equal(before, solver.Get(sent, s.Path)) {
			story.Stored(stored)
		}
		return Trip{Fate: Unreadable, Example: story.Unreadable(inGo.failure).Example()}
	}
	trip := Trip{Fate: Kept, Sent: solver.Get(inGo.object, s.Path), After: before}
	if solver.Equal(trip.Sent, before) {
		return trip
	}
	if solver.Equal(before, solver.Get(sent, s.Path)) {
		sent = stored // or the defaults around the site would seem to come from Go
	}
	back, answer := s.writeBack(stored, inGo.object)
	if answer.Errors != nil {
		trip.Fate, trip.Refusal = Refused, answer.Errors[0]
		trip.Example = s.around(trip.Refusal).NewExample().User("a user stores", sent).Go("Go sends back", back).Refused(trip.Refusal).Example()
		return trip
	}
	if trip.After = solver.Get(answer.Object, s.Path); !solver.Equal(trip.After, before) {
		trip.Fate, trip.Example = Changed, s.NewExample().User("a user stores", sent).Go("Go sends back", back).Stored(answer.Object).Example()
	}
	return trip
}

// Loses shows that an ordinary value does not survive the round trip.
func (s *Field) Loses() *report.Example {
	return s.firstTrip(func(t Trip) bool { return t.Example != nil })
}

// Drops shows that Go leaves an ordinary value out of what it writes back.
func (s *Field) Drops() *report.Example {
	return s.firstTrip(func(t Trip) bool { return t.Example != nil && t.Sent == solver.Absent })
}

// firstTrip tries the samples other than zero, which omitempty may drop with no harm.
func (s *Field) firstTrip(shows func(Trip) bool) *report.Example {
	for _, value := range s.Samples() {
		if schemapath.IsScalar(s.Node.Schema) && solver.Equal(value, solver.Zero(s.Node.Schema)) {
			continue
		}
		if trip := s.RoundTrip(value); shows(trip) {
			return trip.Example
		}
	}
	return nil
}

// writeBack updates an object with what Go writes. If that is refused, another field may be at fault, so the answer
// is then that to the site's change alone.
func (s *Field) writeBack(stored, fromGo apiserver.Object) (apiserver.Object, solver.Answer) {
	if answer := s.Update(stored, fromGo, s.Path); answer.Errors == nil {
		return fromGo, answer
	}
	changed := s.Path
	for len(changed) > 1 && solver.Get(fromGo, changed[:len(changed)-1]) == solver.Absent {
		changed = changed[:len(changed)-1] // Go has left out a parent that held nothing else
	}
	alone := s.Set(stored, changed, solver.Get(fromGo, changed))
	return alone, s.Update(stored, alone, s.Path)
}

// around shows the site's siblings too, if an error is that of a rule above it.
func (s *Field) around(e solver.Error) *Field {
	if s.concerns(e) || len(s.shown) < len(s.Path) {
		return s
	}
	return s.Showing(s.Path[:len(s.Path)-1])
}

// goResult is an object that has been through Go, as far as the site is concerned.
type goResult struct {
	object  apiserver.Object
	failure error
	unknown bool
}

func (s *Field) throughGo(object apiserver.Object) (result goResult) {
	trip := s.prover.Go.RoundTripWithin(s.within, s.Node.Version.Type.Object(), object)
	touches := func(path schemapath.Path) bool { return path.Contains(s.Path) || s.Path.Contains(path) }
	result.object, _ = trip.Written.(apiserver.Object)
	result.unknown = slices.ContainsFunc(trip.Unknown, touches)
	for _, failure := range trip.Failures {
		// Above the site, Go never comes to its value.
		if !s.Path.Contains(failure.Path) {
			result.unknown = result.unknown || touches(failure.Path)
		} else if result.failure == nil {
			result.failure = failure.Cause
		}
	}
	return result
}
