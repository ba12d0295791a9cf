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

// This file finds the tests, and the parts of tests, that hold whatever the API does.

func (t *trial) partsWithoutEffect() []objects.Problem {
	if t.exists && len(t.patches) == 0 && len(t.stored) == 0 {
		return []objects.Problem{t.noEffect(existing, "existing is not validated, and the test has no later step and no stored, so it cannot fail",
			"write create for existing to have the object validated, or add an update, an updateStatus or stored")}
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
		search.object("", t.target.Root(), part.value, []any{t.base, t.first, t.patches[update], t.patches[updateStatus]})
		for _, null := range search.found {
			problems = append(problems, t.unknownNull(part.key, null))
		}
	}
	return problems
}

func (t *trial) unknownNull(key string, null unknownNull) objects.Problem {
	consequence, wayOut := "so this null removes nothing", "remove it, or correct its name or its indentation"
	if key == stored {
		consequence, wayOut = "so it is always absent, and this null checks nothing", "correct its name; to test that it is pruned, send it with strict: false"
	}
	f := t.noEffect(key+"."+null.path, fmt.Sprintf("%s has no field %s, %s", t.object().GetKind(), null.path, consequence),
		suggest.Or(null.at.Missing, schemapath.Properties(null.at.Schema), wayOut))
	f.FieldPath = null.path
	return f
}

func (t *trial) noEffect(path, what, hint string) objects.Problem {
	f := newProblem(NoEffect, t.at(path), fmt.Sprintf("in the test %q, %s", t.name, what), hint)
	f.Declaration = t.name
	return f
}

// unknownNull is a null for a field that the schema does not have.
type unknownNull struct {
	path string
	at   schemapath.Lookup
}

// nullSearch looks for such nulls in a part of a test. It passes over a field to which the test gives a value elsewhere,
// since a null then removes that value, or shows that the server has pruned it.
type nullSearch struct {
	// entersLists is false for a patch, where a null inside a list is a value like any other.
	entersLists bool
	found       []unknownNull
}

// object searches an object at a schema node. sent holds the values that the test's steps have at the same place.
func (s *nullSearch) object(prefix string, at schemapath.Lookup, object apiserver.Object, sent []any) {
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
		s.value(prefix+key, field, object[key], sentHere)
	}
}

func (s *nullSearch) value(path string, at schemapath.Lookup, value any, sent []any) {
	if at.Unknown || at.Missing != "" {
		return
	}
	switch value := value.(type) {
	case apiserver.Object:
		s.object(path+".", at, value, sent)
	case []any:
		if !s.entersLists || schemapath.KeepsUnknown(at.Schema) { // on a list, that holds for its items too
			return
		}
		var sentItems []any
		for _, list := range sent {
			items, _ := list.([]any)
			sentItems = append(sentItems, items...)
		}
		for i, item := range value {
			s.value(fmt.Sprintf("%s[%d]", path, i), at.Item(), item, sentItems)
		}
	}
}
