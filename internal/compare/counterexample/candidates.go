package counterexample

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// maxValueSize limits the size of the strings, lists and maps that are built to exceed a new bound.
const maxValueSize = 4096

// candidates returns the settings that might be valid under the old schema and affected by the change, the most likely
// first.
func (u exampleSearch) candidates() (settings []solver.Setting) {
	old, now := u.Path.In(u.before.Schema), u.Path.In(u.after.Schema)
	var values []any
	switch {
	case u.Keyword == breaking.Required, u.Keyword == "default":
		return []solver.Setting{{Path: u.Path, Value: solver.Absent}}
	case old == nil:
		return nil
	case u.Keyword == "nullable":
		values = []any{nil}
	case u.Keyword == breaking.Validations:
		return u.candidatesForRule(old)
	case u.Keyword == breaking.PreserveUnknown:
		if fields, ok := u.before.SampleValue(u.Path, 0).(map[string]any); ok && len(u.Path) > 0 {
			fields["unknown"] = "a"
			values = []any{fields}
		}
	case u.Reason == breaking.ListKeysChanged:
		item := u.before.SampleValue(u.Path.Join(schemapath.Step{Edge: schemapath.Items}), 0)
		values = []any{[]any{item, item}}
		for _, key := range old.XListMapKeys {
			if fields, ok := item.(map[string]any); ok {
				otherItem := maps.Clone(fields)
				otherItem[key] = u.before.SampleValue(u.Path.Join(schemapath.Step{Edge: schemapath.Items}).Join(schemapath.Step{Name: key}), 1)
				values = append(values, []any{item, otherItem})
			}
		}
	case u.Reason == breaking.BoundTightened:
		values = u.valuesOutsideBound(old, now)
	default:
		values = slices.Concat(u.before.SampleValues(u.Path), solver.EnumOf(old))
		if old.Type == "string" {
			values = append(values, "A", "1", "a-b", "a.b", "a_b", "a b", " ", "")
		}
		if old.Type == "number" {
			values = append(values, 0.5)
		}
	}
	for _, value := range values {
		if len(u.Path) > 0 && (!schemapath.IsScalar(old) || value == nil || u.before.Fits(old, value)) {
			settings = append(settings, solver.Setting{Path: u.Path, Value: value})
		}
	}
	return settings
}

// valuesOutsideBound returns values just outside a new bound.
func (u exampleSearch) valuesOutsideBound(old, now *schemapath.Schema) (values []any) {
	limit := schemapath.TightestBound(now, u.Keyword).Limit
	step := 1.0
	if strings.HasPrefix(u.Keyword, "min") {
		step = -1
	}
	if u.Keyword == "minimum" || u.Keyword == "maximum" || u.Keyword == "multipleOf" {
		for _, number := range []float64{limit + step, limit, schemapath.TightestBound(old, u.Keyword).Limit, limit + step/2} {
			if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
				values = append(values, int64(number))
			} else if number != math.Trunc(number) {
				values = append(values, number)
			}
		}
		return append(values, u.before.SampleValues(u.Path)...)
	}
	if limit+step > maxValueSize {
		return nil
	}
	switch size := int(limit + step); {
	case strings.HasSuffix(u.Keyword, "Length"):
		values = []any{strings.Repeat("a", size)}
		for _, text := range solver.StringsMatching(old.Pattern, size) {
			values = append(values, text)
		}
	case strings.HasSuffix(u.Keyword, "Items"):
		items := make([]any, size)
		for i := range items {
			items[i] = u.before.SampleValue(u.Path.Join(schemapath.Step{Edge: schemapath.Items}), i)
		}
		values = []any{items}
	default:
		values = []any{u.objectWithPropertyCount(old, size)}
	}
	return append(values, u.before.SampleValues(u.Path)...)
}

func (u exampleSearch) objectWithPropertyCount(old *schemapath.Schema, count int) map[string]any {
	fields, names := map[string]any{}, slices.Concat(old.Required, schemapath.PropertyNames(old))
	for _, name := range names {
		if len(fields) < count {
			fields[name] = u.before.SampleValue(u.Path.Join(schemapath.Step{Name: name}), 0)
		}
	}
	for i := 0; names == nil && i < count; i++ {
		fields["a"+strconv.Itoa(i)] = u.before.SampleValue(u.Path.Join(schemapath.Step{Edge: schemapath.Values}), 0)
	}
	return fields
}

// candidatesForRule returns the candidates for a new CEL rule. Each one varies a single value that the rule reads and
// that exists in the old schema.
func (u exampleSearch) candidatesForRule(old *schemapath.Schema) []solver.Setting {
	const most = 24
	settings := []solver.Setting{{Path: u.Path, Value: solver.Present}}
	facts := u.finder.celCache.Reader.Analyze(u.MarkerText, old)
	for _, value := range facts.Values() {
		path := slices.Concat(u.Path, value.Path)
		if value.Old || len(path) == 0 || path[0].Name == "metadata" {
			continue
		}
		for _, choice := range u.before.ValuesToTryForRule(path, u.MarkerText, facts) {
			settings = append(settings, solver.Setting{Path: path, Value: choice})
		}
	}
	return settings[:min(len(settings), most)]
}
