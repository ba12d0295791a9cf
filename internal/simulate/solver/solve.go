package solver

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// Setting is a value, or a Presence, at a path.
type Setting struct {
	Path  schemapath.Path
	Value any
}

// mostWrites bounds the search for one object.
const mostWrites = 96

// Solve returns an object with the settings that the server accepts, and its answer. With a function, it lets the
// errors pass for which that is true. The first setting says what the object is about.
func (m *Maker) Solve(mayPass func(Error) bool, settings ...Setting) (apiserver.Object, Answer, bool) {
	about := settings[0].Path
	start := m.base(about[:max(len(about)-1, 0)])
	if start.object == nil || !start.accepted && mayPass == nil {
		return nil, Answer{}, false
	}
	isAside := func(e Error) bool { return start.excuses(e) && !m.looksAt(e, settings) }
	tried := m.search(start.object, func(e Error) bool { return isAside(e) || mayPass != nil && mayPass(e) }, settings)
	last := tried[len(tried)-1]
	if len(last.errors) > 0 {
		return nil, Answer{}, false
	}
	last.answer.Errors = slices.DeleteFunc(last.answer.Errors, isAside)
	if len(last.answer.Errors) == 0 {
		last.answer.Errors = nil
	}
	return last.object, last.answer, true
}

// Around returns an object that has a value at a path, and whether the server accepts it. It must not be changed.
func (m *Maker) Around(path schemapath.Path) (apiserver.Object, bool) {
	b := m.base(path)
	return b.object, b.accepted
}

// base is an object that has some node.
type base struct {
	object   apiserver.Object
	accepted bool
	// unmet holds the errors of rules that the search could not satisfy, such as one that wants a cron schedule. Some
	// value will, so they need not stop the trials of what they do not look at.
	unmet []Error
}

func (b base) excuses(e Error) bool {
	return slices.ContainsFunc(b.unmet, func(unmet Error) bool { return unmet.Field == e.Field && unmet.Detail == e.Detail })
}

func (m *Maker) base(path schemapath.Path) base {
	return m.bases.Value(path.InCRD(), func() base {
		b := base{accepted: true}
		if len(path) > 0 {
			b = m.base(path[:len(path)-1])
		} else if b.object, _ = m.Value(nil, 0).(apiserver.Object); b.object != nil {
			b.object["apiVersion"], b.object["kind"], b.object["metadata"] = m.apiVersion, m.kind, map[string]any{"name": "example"}
		}
		if b.object == nil {
			return base{}
		}
		if b.accepted {
			tried := m.search(b.object, b.excuses, []Setting{{path, Present}})
			slices.SortStableFunc(tried, fewerErrors)
			for _, a := range tried {
				if !slices.ContainsFunc(a.errors, func(e Error) bool { return !m.mayBeMet(e, path) }) {
					return base{a.object, true, slices.Concat(b.unmet, a.errors)}
				}
			}
		}
		return base{object: m.Set(b.object, path, Present)}
	})
}

// mayBeMet reports whether an error is that of a rule at or below a path, which asks something of a value.
func (m *Maker) mayBeMet(e Error, path schemapath.Path) bool {
	node, facts := m.factsBehind(e)
	return facts != nil && path.Contains(node) && facts[0].Reads != nil && e.MissingKey() == ""
}

// looksAt reports whether the rule of an error names one of the settings, or a value around or inside one.
func (m *Maker) looksAt(e Error, settings []Setting) bool {
	node, all := m.factsBehind(e)
	for _, facts := range all {
		for _, value := range facts.Values() {
			if slices.ContainsFunc(settings, Setting{Path: slices.Concat(node, value.Path), Value: Absent}.upsets) {
				return true
			}
		}
	}
	return false
}

func (m *Maker) factsBehind(e Error) (node schemapath.Path, all []celexpr.Facts) {
	node, indexes := m.RulesBehind(e)
	for _, i := range indexes {
		all = append(all, m.reader.Facts(node.In(m.Schema).XValidations[i].Rule, node.In(m.Schema)))
	}
	return node, all
}

// attempt is an object that was written, and those of the answer's errors that may not pass.
type attempt struct {
	object apiserver.Object
	answer Answer
	errors []Error
}

func fewerErrors(a, b attempt) int { return cmp.Compare(len(a.errors), len(b.errors)) }

// search changes one value at a time, of those that the errors depend on, and goes on from the object with
// the fewest errors. It returns all its attempts, and stops at one with no error.
func (m *Maker) search(object apiserver.Object, mayPass func(Error) bool, fixed []Setting) (tried []attempt) {
	var queue []attempt
	seen := map[string]bool{}
	for candidates := []apiserver.Object{m.With(object, fixed...)}; ; {
		for _, candidate := range candidates {
			key, _ := json.Marshal(candidate) // it is JSON
			if seen[string(key)] {
				continue
			}
			seen[string(key)] = true
			a := attempt{object: candidate, answer: m.Store(candidate, fixed[0].Path)}
			a.errors = slices.DeleteFunc(slices.Clone(a.answer.Errors), mayPass)
			tried, queue = append(tried, a), append(queue, a)
			if len(a.errors) == 0 || len(tried) == mostWrites {
				return tried
			}
		}
		if len(queue) == 0 {
			return tried
		}
		slices.SortStableFunc(queue, fewerErrors)
		best := queue[0]
		queue, candidates = queue[1:], nil
		for _, e := range best.errors {
			for _, move := range m.moves(e) {
				if !slices.ContainsFunc(fixed, move.upsets) {
					candidates = append(candidates, m.Set(best.object, move.Path, move.Value))
				}
			}
		}
	}
}

// upsets reports whether making one setting could undo another.
func (s Setting) upsets(other Setting) bool {
	if other.Value == Present {
		return s.Path.Contains(other.Path) && (len(s.Path) < len(other.Path) || s.Value == Absent)
	}
	return s.Path.Contains(other.Path) || other.Path.Contains(s.Path)
}
