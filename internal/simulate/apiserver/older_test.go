package apiserver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/schemapath"
)

func TestOlderServersCheckNoRanges(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		field            string
		value            any
		before136, at136 bool
	}{
		{"type: integer, format: int32", int64(1 << 31), true, false},
		{"type: integer, format: int32", int64(1<<31 - 1), true, true},
		{"type: integer, format: int32, maximum: 4294967295", int64(1), true, false},
		{"type: integer, format: int32, maximum: 4294967295", int64(1 << 32), false, false},
		{"type: integer, format: int32", 1.5, false, false},
		{"type: integer, minimum: 0.5", int64(1), true, false},
		{"type: integer, minimum: 0.5", "1", false, false},
		{"type: number, format: float", 1e39, true, false},
	} {
		for release, want := range map[Release]bool{35: c.before136, 36: c.at136} {
			v, err := NewValidator(crdWith(t, c.field, ""), 0, release)
			if err != nil {
				t.Fatal(err)
			}
			object := Object{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": Object{"name": "a"}, "f": c.value}
			if answer := v.Create(t.Context(), object); answer.Accepted() != want {
				t.Errorf("%s, %v on %s: got %v", c.field, c.value, release, answer.Errors)
			}
		}
	}

	refusals := CheckCRD(t.Context(), crdWith(t, "type: integer, format: int32, maximum: 4294967295, default: 1", ""))
	if len(Release(36).FilterRefusals(refusals)) != 1 || len(Release(35).FilterRefusals(refusals)) != 0 {
		t.Errorf("only 1.36 rejects the default of such a field, but got %+v", refusals)
	}
}

func TestOlderServersEstimateMore(t *testing.T) {
	t.Parallel()
	rules := func(expression string, count int) string {
		return "x-kubernetes-validations: [" + strings.Repeat(fmt.Sprintf("{rule: %q},", expression), count) + "]"
	}
	list := func(items int) string {
		return fmt.Sprintf("type: array, maxItems: %d, items: {type: string, maxLength: 63}", items)
	}
	const onName = "self.f.all(p, p.startsWith(self.metadata.name))"
	for name, c := range map[string]struct {
		field, root string
		since       Release
		limit       uint64
	}{
		"the name":       {list(64), rules(onName, 1), 37, RuleCostLimit},
		"a short list":   {list(16), rules(onName, 1), 0, 0},
		"the total":      {list(16), rules(onName, 21), 37, SchemaCostLimit},
		"a cheap rule":   {list(64), rules("self.f.all(p, p != self.metadata.name)", 1), 0, 0},
		"dear on any":    {"type: array, items: {type: string}", rules("self.f.all(p, p.contains(self.metadata.name))", 1), 0, 0},
		"embedded":       {"type: object, x-kubernetes-embedded-resource: true, properties: {f: {" + list(64) + "}}, " + rules(onName, 1), "", 37, RuleCostLimit},
		"int-or-strings": {"type: array, maxItems: 64, items: {x-kubernetes-int-or-string: true, maxLength: 10, " + rules("self.matches('^[0-9]+%$')", 1) + "}", "", 34, RuleCostLimit},
	} {
		root := schemapath.SchemaOf(crdWith(t, c.field, c.root), 0)
		for release := Release(32); release <= Newest(); release++ {
			needs := release.CostOverruns(root)
			isRight := needs == nil
			if release < c.since {
				isRight = len(needs) == 1 && needs[0].Since == c.since && needs[0].Limit == c.limit && needs[0].Cost > c.limit
			}
			if !isRight {
				t.Errorf("%s on %s: got %+v", name, release, needs)
			}
		}
	}
}
