package crdtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// mergePatch returns a copy of an object with a JSON merge patch (RFC 7386) applied. Unchanged values are shared with the
// original.
func mergePatch(object, patch apiserver.Object) apiserver.Object {
	merged := apiserver.Object{}
	maps.Copy(merged, object)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case apiserver.Object:
			inner, _ := merged[key].(apiserver.Object)
			merged[key] = mergePatch(inner, value)
		default:
			merged[key] = value
		}
	}
	return merged
}

// difference is one way in which the stored object differs from what a test expects.
type difference struct{ path, message string }

// comparison collects the differences between the values under a test's stored key and the object that was really stored.
type comparison struct{ differences []difference }

func (c *comparison) add(path, format string, args ...any) {
	c.differences = append(c.differences, difference{path, path + " " + fmt.Sprintf(format, args...)})
}

// compareObjects compares only the keys of the expected object (want). Inside a list the match must be exact, so extra keys in
// the stored object (got) are differences too.
func (c *comparison) compareObjects(prefix string, want, got apiserver.Object, inList bool) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, present := got[key]
		switch {
		case !present && want[key] != nil:
			c.add(prefix+key, "is absent, and the test expects %s", shortJSON(want[key]))
		case want[key] == nil && value != nil: // a stored null matches too: a test cannot express it otherwise
			c.add(prefix+key, "is stored as %s, and the test expects it to be absent", shortJSON(value))
		case present:
			c.compareValues(prefix+key, want[key], value, inList)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(got)) {
		if _, given := want[key]; inList && !given {
			c.add(prefix+key, "is stored as %s, and the test leaves it out of a list, which must match exactly", shortJSON(got[key]))
		}
	}
}

func (c *comparison) compareValues(path string, want, got any, inList bool) {
	wantObject, wantsObject := want.(apiserver.Object)
	gotObject, isObject := got.(apiserver.Object)
	wantList, wantsList := want.([]any)
	gotList, isList := got.([]any)
	switch {
	case wantsObject && isObject:
		c.compareObjects(path+".", wantObject, gotObject, inList)
	case wantsList && isList && len(wantList) == len(gotList):
		for i := range wantList {
			c.compareValues(fmt.Sprintf("%s[%d]", path, i), wantList[i], gotList[i], true)
		}
	case wantsList && isList:
		c.add(path, "has %s, and the test expects %d; it is stored as %s", report.Quantity(len(gotList), "item"), len(wantList), shortJSON(got))
	case !bytes.Equal(encodeJSON(want), encodeJSON(got)): // as JSON, 1 and 1.0 are the same
		c.add(path, "is stored as %s, and the test expects %s", shortJSON(got), shortJSON(want))
	}
}

func encodeJSON(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return bytes.TrimSpace(out.Bytes())
}

// shortJSON returns a value as JSON that fits in a message.
func shortJSON(value any) string {
	const longest = 160
	text := []rune(string(encodeJSON(value)))
	if len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(text)
}
