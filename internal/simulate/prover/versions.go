package prover

import (
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// LostThrough shows that a value does not survive another version of its kind, when nothing converts it.
func (s *Field) LostThrough(other *api.Version) *report.Example {
	if s != nil {
		s = s.prover.site(s.Node, s.prover.maker(s.Node.Version)) // the other version needs a whole object
	}
	for _, value := range s.Samples() {
		sent, stored, ok := s.Keep(value)
		if !ok {
			continue
		}
		own, maker := s.Node.Version.Name, s.prover.maker(other)
		seen := maker.Read(stored)
		story := s.NewExample().User("a user stores in "+own, sent)
		for _, failure := range s.prover.Go.RoundTrip(other.Type.Object(), seen).Failures {
			if other.Served() && s.Path.Contains(failure.Path) {
				return story.Read("a client of "+other.Name+" gets", seen).Unreadable(failure.Cause).Example()
			}
		}
		if !other.Spec().Storage {
			answer := maker.Update(stored, seen, s.Path)
			if answer.Errors != nil {
				continue
			}
			story.User("a client of "+other.Name+" sends back", seen)
			seen = answer.Object
		}
		if after := s.Read(seen); !solver.Equal(solver.Get(after, s.Path), solver.Get(stored, s.Path)) {
			return story.Stored(after).Example()
		}
	}
	return nil
}
