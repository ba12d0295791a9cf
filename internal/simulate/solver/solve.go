package solver

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// Setting asks for a value at a path of an object. Value is a JSON value, Absent or Present.
type Setting struct {
	Path  schemapath.Path
	Value any
}

// maxAttempts limits how many objects one search submits to the server.
const maxAttempts = 96

// Solve searches for an object that has all the settings and that the server accepts. It returns the object, the
// server's answer, and whether it found one. There must be at least one setting, and the first names the node under
// test.
//
// If isTolerated is not nil, an object also counts as a solution when isTolerated is true for all its errors. Those
// errors stay in the answer, so a caller can use this to show that one particular value is rejected.
func (m *Maker) Solve(isTolerated func(Error) bool, settings ...Setting) (apiserver.Object, Answer, bool) {
	focus := settings[0].Path
	start := m.base(focus[:max(len(focus)-1, 0)])
	if start.object == nil || !start.accepted && isTolerated == nil {
		return nil, Answer{}, false
	}
	isUnrelated := func(e Error) bool { return start.hasUnmet(e) && !m.ruleReadsAny(e, settings) }
	tried := m.search(start.object, func(e Error) bool { return isUnrelated(e) || isTolerated != nil && isTolerated(e) }, settings)
	last := tried[len(tried)-1]
	if len(last.errors) > 0 {
		return nil, Answer{}, false
	}
	last.answer.Errors = slices.DeleteFunc(last.answer.Errors, isUnrelated)
	if len(last.answer.Errors) == 0 {
		last.answer.Errors = nil
	}
	return last.object, last.answer, true
}

// BaseObject returns a small object that has some value at path, and whether the server accepts it, apart from CEL rules
// that are assumed to be satisfiable. The object is cached, so the caller must not modify it.
func (m *Maker) BaseObject(path schemapath.Path) (apiserver.Object, bool) {
	b := m.base(path)
	return b.object, b.accepted
}

// searchBase is a small object that has a value at a certain path. Searches for objects start from it.
type searchBase struct {
	object   apiserver.Object
	accepted bool
	// unmet holds the errors of CEL rules that the search could not satisfy, such as a rule that requires a cron
	// schedule. Some value presumably satisfies them, so Solve ignores these errors unless the rule reads one of its
	// settings.
	unmet []Error
}

func (b searchBase) hasUnmet(e Error) bool {
	return slices.ContainsFunc(b.unmet, func(unmet Error) bool { return unmet.Field == e.Field && unmet.Detail == e.Detail })
}

// base returns the cached base object for a path. It builds that from the base object of the parent path.
func (m *Maker) base(path schemapath.Path) searchBase {
	return m.bases.Value(path.ServerNotation(), func() searchBase {
		b := searchBase{accepted: true}
		if len(path) > 0 {
			b = m.base(path[:len(path)-1])
		} else if b.object, _ = m.SampleValue(nil, 0).(apiserver.Object); b.object != nil {
			b.object["apiVersion"], b.object["kind"], b.object["metadata"] = m.apiVersion, m.kind, map[string]any{"name": "example"}
		}
		if b.object == nil {
			return searchBase{}
		}
		if b.accepted {
			tried := m.search(b.object, b.hasUnmet, []Setting{{path, Present}})
			slices.SortStableFunc(tried, fewerErrors)
			for _, a := range tried {
				if !slices.ContainsFunc(a.errors, func(e Error) bool { return !m.isAssumedSatisfiable(e, path) }) {
					return searchBase{a.object, true, slices.Concat(b.unmet, a.errors)}
				}
			}
		}
		return searchBase{object: m.Set(b.object, path, Present)}
	})
}

// isAssumedSatisfiable reports whether an error that the search could not fix presumably has a fix. That is assumed for
// a CEL rule at or below path that reads some value, and did not fail because of a missing field.
func (m *Maker) isAssumedSatisfiable(e Error, path schemapath.Path) bool {
	node, facts := m.factsOfSourceRules(e)
	return facts != nil && path.Contains(node) && facts[0].Reads != nil && e.MissingKey() == ""
}

// ruleReadsAny reports whether the CEL rule that produced an error refers to the value of one of the settings, or to a
// value that contains it or is inside it.
func (m *Maker) ruleReadsAny(e Error, settings []Setting) bool {
	node, all := m.factsOfSourceRules(e)
	for _, facts := range all {
		for _, value := range facts.Values() {
			if slices.ContainsFunc(settings, Setting{Path: slices.Concat(node, value.Path), Value: Absent}.conflictsWith) {
				return true
			}
		}
	}
	return false
}

func (m *Maker) factsOfSourceRules(e Error) (node schemapath.Path, all []celexpr.Facts) {
	node, indexes := m.SourceRules(e)
	for _, i := range indexes {
		all = append(all, m.reader.Analyze(node.In(m.Schema).XValidations[i].Rule, node.In(m.Schema)))
	}
	return node, all
}

// attempt is an object that the search submitted, with the server's answer. errors holds the answer's errors that are
// not tolerated.
type attempt struct {
	object apiserver.Object
	answer Answer
	errors []Error
}

func fewerErrors(a, b attempt) int { return cmp.Compare(len(a.errors), len(b.errors)) }

// search is a best-first search for an object without errors. It takes the attempt with the fewest errors, and tries
// each single change that might fix one of them and does not conflict with the fixed settings. It returns all attempts
// in order. If it succeeds, the last attempt is the solution.
func (m *Maker) search(object apiserver.Object, isTolerated func(Error) bool, fixed []Setting) (tried []attempt) {
	var queue []attempt
	seen := map[string]bool{}
	for candidates := []apiserver.Object{m.With(object, fixed...)}; ; {
		for _, candidate := range candidates {
			key, _ := json.Marshal(candidate) // candidates hold only JSON values
			if seen[string(key)] {
				continue
			}
			seen[string(key)] = true
			a := attempt{object: candidate, answer: m.Store(candidate, fixed[0].Path)}
			a.errors = lists.Filter(a.answer.Errors, func(e Error) bool { return !isTolerated(e) })
			tried, queue = append(tried, a), append(queue, a)
			if len(a.errors) == 0 || len(tried) == maxAttempts {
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
			for _, move := range m.candidateFixes(e) {
				if !slices.ContainsFunc(fixed, move.conflictsWith) {
					candidates = append(candidates, m.Set(best.object, move.Path, move.Value))
				}
			}
		}
	}
}

// conflictsWith reports whether applying s could undo the other setting.
func (s Setting) conflictsWith(other Setting) bool {
	if other.Value == Present {
		return s.Path.Contains(other.Path) && (len(s.Path) < len(other.Path) || s.Value == Absent)
	}
	return s.Path.Contains(other.Path) || other.Path.Contains(s.Path)
}
