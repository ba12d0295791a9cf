package specimen

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/celexpr"
	"github.com/crdlint/crdlint/internal/schemapath"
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
	start, ok := m.Around(about[:max(len(about)-1, 0)])
	if start == nil || !ok && mayPass == nil {
		return nil, Answer{}, false
	}
	return m.search(start, mayPass, settings)
}

// base is an object that has some node.
type base struct {
	object   apiserver.Object
	accepted bool
}

// Around returns an object that has a value at a path, and whether the server accepts it. It must not be changed.
func (m *Maker) Around(path schemapath.Path) (apiserver.Object, bool) {
	b := m.bases.Value(path.InCRD(), func() base {
		var draft apiserver.Object
		hopeful := true
		if len(path) > 0 {
			draft, hopeful = m.Around(path[:len(path)-1])
		} else if draft, _ = m.Value(nil, 0).(apiserver.Object); draft != nil {
			draft["apiVersion"], draft["kind"], draft["metadata"] = m.apiVersion, m.kind, map[string]any{"name": "example"}
		}
		if draft == nil {
			return base{}
		}
		if hopeful {
			if object, _, ok := m.search(draft, nil, []Setting{{path, Present}}); ok {
				return base{object, true}
			}
		}
		return base{m.Set(draft, path, Present), false}
	})
	return b.object, b.accepted
}

// attempt is an object that the server has refused.
type attempt struct {
	object apiserver.Object
	errors []Error
}

// search changes one value at a time, of those that the first error depends on, and goes on from the object with
// the fewest errors.
func (m *Maker) search(object apiserver.Object, mayPass func(Error) bool, fixed []Setting) (apiserver.Object, Answer, bool) {
	object = m.With(object, fixed...)
	var queue []attempt
	seen := map[string]bool{}
	for candidates := []apiserver.Object{object}; ; {
		for _, candidate := range candidates {
			key, _ := json.Marshal(candidate) // it is JSON
			if seen[string(key)] || len(seen) >= mostWrites {
				continue
			}
			seen[string(key)] = true
			answer := m.Store(candidate, fixed[0].Path)
			left := slices.DeleteFunc(slices.Clone(answer.Errors), func(e Error) bool { return mayPass != nil && mayPass(e) })
			if len(left) == 0 {
				return candidate, answer, true
			}
			queue = append(queue, attempt{candidate, left})
		}
		if len(queue) == 0 || len(seen) >= mostWrites {
			return nil, Answer{}, false
		}
		slices.SortStableFunc(queue, func(a, b attempt) int { return cmp.Compare(len(a.errors), len(b.errors)) })
		best := queue[0]
		queue, candidates = queue[1:], nil
		for _, move := range m.moves(best.errors[0]) {
			if !slices.ContainsFunc(fixed, move.upsets) {
				candidates = append(candidates, m.Set(best.object, move.Path, move.Value))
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

// moves returns the single changes that may cure an error.
func (m *Maker) moves(e Error) (moves []Setting) {
	node, indexes := m.RulesBehind(e)
	for _, i := range indexes {
		rule := node.In(m.Schema).XValidations[i].Rule
		facts := m.reader.Facts(rule, node.In(m.Schema))
		for _, value := range facts.Values() {
			path := slices.Concat(node, value.Path)
			if len(path) == 1 && path[0].Name == "metadata" {
				for _, name := range facts.Literals {
					moves = append(moves, Setting{path, map[string]any{"name": name}})
				}
				continue
			}
			for _, choice := range m.Choices(path, rule, facts) {
				moves = append(moves, Setting{path, choice})
			}
		}
	}
	if indexes != nil || len(e.Node) == 0 {
		return moves
	}
	for _, value := range m.Values(e.Node) {
		moves = append(moves, Setting{e.Node, value})
	}
	if e.Keyword == "minProperties" {
		for _, name := range scalarsFirst(e.Node.In(m.Schema)) {
			moves = append(moves, Setting{e.Node.Join(schemapath.Step{Name: name}), Present})
		}
	}
	return moves
}

// Choices returns what is worth trying at a path, to change the outcome of a rule that looks there.
func (m *Maker) Choices(path schemapath.Path, rule string, facts celexpr.Facts) (choices []any) {
	if len(path) == 0 {
		return nil
	}
	schema, last := path.In(m.Schema), len(path)-1
	if schemapath.MayBeAbsent(path[:last].In(m.Schema), path[last]) {
		choices = append(choices, Absent)
	}
	choices = append(choices, m.Values(path)...)
	for _, guess := range append(guessesFrom(rule, facts), Zero(schema)) {
		isNew := !slices.ContainsFunc(choices, func(choice any) bool { return Equal(choice, guess) })
		if guess != nil && isNew && m.Fits(schema, guess) {
			choices = append(choices, guess)
		}
	}
	return choices
}

// guessesFrom returns the values that a rule names or hints at.
func guessesFrom(rule string, facts celexpr.Facts) (guesses []any) {
	for _, literal := range facts.Literals {
		switch literal := literal.(type) {
		case int64:
			guesses = append(guesses, literal, literal+1, literal-1)
		case string:
			texts := []string{literal}
			if strings.Contains(rule, "matches(") {
				texts = append(Matching(literal, 1), literal)
			}
			for _, text := range texts {
				guesses = append(guesses, text)
			}
		default:
			guesses = append(guesses, literal)
		}
	}
	for _, hint := range [][2]string{{"duration(", "duration"}, {"url(", "uri"}, {"ip(", "ipv4"}, {"cidr(", "cidr"}, {"timestamp(", "date-time"}} {
		if strings.Contains(strings.ToLower(rule), hint[0]) {
			guesses = append(guesses, inFormat(hint[1])[0])
		}
	}
	return guesses
}
