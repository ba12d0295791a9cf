package prover

import (
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// ExampleLostThroughVersion returns an example in which a value of this field is lost or becomes unreadable when the object passes
// through another version of its kind, and the CRD has no conversion webhook.
func (f *Field) ExampleLostThroughVersion(other *api.Version) *report.Example {
	if f != nil {
		f = f.prover.newField(f.Node, f.prover.maker(f.Node.Version)) // undo any narrowing: the other version needs a whole object
	}
	for _, value := range f.Samples() {
		sent, stored, ok := f.StoreValue(value)
		if !ok {
			continue
		}
		own, maker := f.Node.Version.Name, f.prover.maker(other)
		seen := maker.Read(stored)
		example := f.NewExample().UserSends("a user stores in "+own, sent)
		for _, failure := range f.prover.Go.RoundTrip(other.Type.DeclaredGoType(), seen).Failures {
			if other.Served() && f.Path.Contains(failure.Path) {
				return example.ServerReturns("a client of "+other.Name+" gets", seen).Unreadable(failure.Cause).Example()
			}
		}
		if !other.CRDVersion().Storage {
			answer := maker.Update(stored, seen, f.Path)
			if answer.Errors != nil {
				continue
			}
			example.UserSends("a client of "+other.Name+" sends back", seen)
			seen = answer.Object
		}
		if after := f.Read(seen); !solver.Equal(solver.Get(after, f.Path), solver.Get(stored, f.Path)) {
			return example.Stored(after).Example()
		}
	}
	return nil
}
