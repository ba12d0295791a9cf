package prover

import (
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Field is a node at which trials put their values. The rest of each object is the least that the server accepts.
// A value may be a solver.Presence. A trial returns no example unless it shows what its name says.
type Field struct {
	*solver.Maker
	Node *api.Node
	Path schemapath.Path

	// shown is the part of the object that examples print.
	shown schemapath.Path
	// within is the schema, if that has been narrowed.
	within *schemapath.Schema
	prover *Prover
}

// Showing returns the site with another part of the object in its examples.
func (s *Field) Showing(part schemapath.Path) *Field {
	if s == nil {
		return nil
	}
	changed := *s
	changed.shown = part
	return &changed
}

// Samples returns some different values that meet the node's OpenAPI keywords.
func (s *Field) Samples() []any {
	if s == nil {
		return nil
	}
	return s.Values(s.Path)
}

// Keep has a user store a value, and returns what was sent and what the server has. It fails if the server refuses.
func (s *Field) Keep(value any, beside ...solver.Setting) (sent, stored apiserver.Object, ok bool) {
	// Most values that the server refuses show without a whole object, which costs far more.
	if _, isPresence := value.(solver.Presence); s == nil || !isPresence && schemapath.IsScalar(s.Node.Schema) && !s.Fits(s.Node.Schema, value) {
		return nil, nil, false
	}
	sent, answer, ok := s.Solve(nil, append([]solver.Setting{{Path: s.Path, Value: value}}, beside...)...)
	return sent, answer.Object, ok
}

// Accepts shows that the server stores a value.
func (s *Field) Accepts(value any) *report.Example {
	sent, _, ok := s.Keep(value)
	if !ok {
		return nil
	}
	return s.NewExample().User("a user stores", sent).Example()
}

// Alters shows that the server takes a value, but stores another.
func (s *Field) Alters(value any) *report.Example {
	sent, stored, ok := s.Keep(value)
	if !ok || solver.Equal(solver.Get(sent, s.Path), solver.Get(stored, s.Path)) {
		return nil
	}
	return s.NewExample().User("a user sends", sent).Stored(stored).Example()
}

// Refuses shows that the server refuses a value.
func (s *Field) Refuses(value any) *report.Example {
	if s == nil {
		return nil
	}
	sent, answer, _ := s.Solve(s.concerns, solver.Setting{Path: s.Path, Value: value})
	if len(answer.Errors) == 0 {
		return nil
	}
	return s.NewExample().User("a user sends", sent).Refused(answer.Errors[0]).Example()
}

// RefusesSample shows that the server refuses the value that comes nearest to the node's OpenAPI keywords.
func (s *Field) RefusesSample() *report.Example {
	if s == nil {
		return nil
	}
	return s.Refuses(s.Value(s.Path, 0))
}

// MarkerBehind returns the marker of the CEL rule that gave an error, or nil.
func (s *Field) MarkerBehind(e solver.Error) *markers.Marker {
	if path, indexes := s.RulesBehind(e); indexes != nil {
		if written := s.Node.Version.Root.Descend(path).RuleMarkers(indexes[0]); len(written) > 0 {
			return written[0]
		}
	}
	return nil
}

// concerns reports whether an error is about the site, or something in it.
func (s *Field) concerns(e solver.Error) bool { return s.Path.Contains(e.Node) }

// GoSendsInVain shows that the server refuses what a Go client writes, once it holds a value.
func (s *Field) GoSendsInVain(value any) *report.Example {
	if s == nil {
		return nil
	}
	around, ok := s.Around(s.Path[:len(s.Path)-1])
	if !ok {
		return nil
	}
	trip := s.throughGo(s.Set(around, s.Path, value))
	if trip.unknown || trip.failure != nil {
		return nil
	}
	sent := s.Set(around, s.Path, solver.Get(trip.object, s.Path))
	errs := s.Store(sent, s.Path).Errors
	if i := slices.IndexFunc(errs, s.concerns); i >= 0 {
		return s.NewExample().Go("Go sends", sent).Refused(errs[i]).Example()
	}
	return nil
}
