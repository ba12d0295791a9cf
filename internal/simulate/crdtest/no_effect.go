package crdtest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file finds tests, and parts of tests, that check nothing because they pass with any schema. The usual cause is a
// null for a misspelled field.

func (t *testRun) partsWithoutEffect() []objects.Problem {
	if t.exists && len(t.patches) == 0 && len(t.stored) == 0 {
		return []objects.Problem{t.noEffectProblem(existing, "existing is not validated, and the test has no later step and no stored, so it cannot fail",
			"use create instead of existing to have the object validated, or add an update, an updateStatus or stored")}
	}
	var problems []objects.Problem
	for _, part := range []struct {
		key   string
		value apiserver.Object
	}{
		{create, t.basePatches[create]}, {existing, t.basePatches[existing]},
		{update, t.patches[update]}, {updateStatus, t.patches[updateStatus]}, {stored, t.stored},
	} {
		search := nullSearch{entersLists: part.key == stored}
		search.searchObject("", t.target.Root(), part.value, []any{t.base, t.first, t.patches[update], t.patches[updateStatus]})
		for _, null := range search.found {
			problems = append(problems, t.unknownNullProblem(part.key, null))
		}
	}
	return problems
}

func (t *testRun) unknownNullProblem(key string, null unknownNull) objects.Problem {
	consequence, hint := "so this null removes nothing", "remove it, or correct its name or its indentation"
	if key == stored {
		consequence, hint = "so it is always absent, and this null checks nothing", "correct its name; to test that it is pruned, send it with strict: false"
	}
	f := t.noEffectProblem(key+"."+null.path, fmt.Sprintf("%s has no field %s, %s", t.initialObject().GetKind(), null.path, consequence),
		suggest.DidYouMeanOr(null.at.Missing, schemapath.PropertyNames(null.at.Schema), hint))
	f.FieldPath = null.path
	return f
}

func (t *testRun) noEffectProblem(path, what, hint string) objects.Problem {
	f := newProblem(NoEffect, t.positionOf(path), fmt.Sprintf("in the test %q, %s", t.name, what), hint)
	f.Declaration = t.name
	return f
}

// unknownNull is a null for a field that the schema does not have.
type unknownNull struct {
	path string
	at   schemapath.JSONPathMatch
}

// nullSearch finds the nulls in a part of a test that name a field which the schema does not have. It skips a field that
// the test sets elsewhere, because the null then has a purpose: it removes that value, or checks that the server pruned
// it.
type nullSearch struct {
	// entersLists is false when searching a merge patch, because a null inside a list does not remove anything there.
	entersLists bool
	found       []unknownNull
}

// searchObject searches an object, given its schema node. The last argument holds the values that the test's base, first
// searchObject and patches have at the same path.
func (s *nullSearch) searchObject(prefix string, at schemapath.JSONPathMatch, object apiserver.Object, sent []any) {
	isResource := len(at.Path) == 0 || at.Schema.XEmbeddedResource
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if isResource && (key == "apiVersion" || key == "kind" || key == "metadata") {
			continue
		}
		var sentHere []any
		for _, parent := range sent {
			if fields, _ := parent.(apiserver.Object); fields[key] != nil {
				sentHere = append(sentHere, fields[key])
			}
		}
		field := at.Field(key)
		if field.Missing != "" && object[key] == nil && sentHere == nil {
			s.found = append(s.found, unknownNull{prefix + key, field})
		}
		s.searchValue(prefix+key, field, object[key], sentHere)
	}
}

func (s *nullSearch) searchValue(path string, at schemapath.JSONPathMatch, value any, sent []any) {
	if at.Unknown || at.Missing != "" {
		return
	}
	switch value := value.(type) {
	case apiserver.Object:
		s.searchObject(path+".", at, value, sent)
	case []any:
		// A list that preserves unknown fields does so for its items too.
		if !s.entersLists || schemapath.KeepsUnknown(at.Schema) {
			return
		}
		var sentItems []any
		for _, list := range sent {
			items, _ := list.([]any)
			sentItems = append(sentItems, items...)
		}
		for i, item := range value {
			s.searchValue(fmt.Sprintf("%s[%d]", path, i), at.Item(), item, sentItems)
		}
	}
}
