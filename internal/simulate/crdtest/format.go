// Package crdtest implements crdlint test: it reads *.crdtest.yaml files, and runs their tests through the API server's
// own validation code, without a cluster.
//
// A test starts from an object, which it either creates or takes as already stored (existing). It may then apply an update
// and a status update, each as a JSON merge patch. It can list the errors that it expects from its last step, and the
// values that it expects to be stored in the end.
//
// Start reading in suite.go: Read parses the files (format.go), and Suite.Run runs each test (run.go) against the CRDs in
// a validate.Schemas. The result is a list of problems: failed tests, malformed tests, parts of tests that check nothing
// (no_effect.go), and CEL rules that no test triggers (coverage.go).
package crdtest

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

const formatVersion int64 = 1

// These are the keys of a test whose value is an object or a patch.
const (
	create       = "create"
	existing     = "existing"
	update       = "update"
	updateStatus = "updateStatus"
	stored       = "stored"
)

func fileKeys() []string { return []string{"version", "base", "tests"} }

func testKeys() []string {
	return []string{"name", create, existing, update, updateStatus, "errors", stored, "strict"}
}

func errorKeys() []string { return []string{"field", "message"} }

// test is one entry of the tests list in a test file.
type test struct {
	node yamldoc.Node
	// name is the name that the file gives the test, or "number N" if it gives none.
	name string
	// first is the object that the test starts from. If exists is true, it is taken as already stored and is not
	// validated. Otherwise the first step creates it.
	first  apiserver.Object
	exists bool
	// base is the file's base object, or nil. If there is a base, the values of create and existing are patches to it, and
	// basePatches holds those patches by key.
	base        apiserver.Object
	basePatches map[string]apiserver.Object
	// patches holds the values of update and updateStatus, by key.
	patches map[string]apiserver.Object
	// errors lists the errors expected from the last step, and is nil if every step must succeed. stored has the values
	// expected in the final object, and is nil if the test does not check them.
	errors []expectedError
	stored apiserver.Object
	strict bool
}

// expectedError is an entry of a test's errors list. If field is nil, an error at any field matches.
type expectedError struct {
	at      report.Position
	field   *string
	message string
}

// positionOf returns the position of one of the test's keys, or the position of the test itself if it lacks the key.
func (t *test) positionOf(key string) report.Position { return t.node.Locate(key).Position }

// mapping is a YAML mapping in a test file: its decoded values, and its node for finding positions.
type mapping struct {
	values apiserver.Object
	node   yamldoc.Node
}

func (m mapping) positionOf(key string) report.Position { return m.node.Locate("." + key).Position }

// fileReader collects the tests in test files, and the problems with their syntax.
type fileReader struct {
	tests    []*test
	problems []objects.Problem
	// skipped counts the tests that cannot run because they, or their file, are malformed.
	skipped int
}

func (r *fileReader) addSyntaxProblem(at report.Position, message, hint string) {
	f := newProblem(BadSyntax, at, message, hint)
	f.Declaration = filepath.Base(at.File)
	r.problems = append(r.problems, f)
}

// read reads a test file. Each YAML document in the file is independent, with its own version, base and tests.
func (r *fileReader) read(file *yamldoc.File) {
	suites := 0
	for _, d := range file.Documents() {
		d.Decode()
		switch {
		case d.Err != nil:
			r.addSyntaxProblem(d.Err.At, "the test file cannot be read: "+d.Err.Message, objects.SyntaxHint(d))
		case d.Ignored != nil:
			r.addSyntaxProblem(*d.Ignored, "this text comes after the end of the YAML document", "remove the ... line above it, or put --- there")
		case d.Garbled != nil:
			r.addSyntaxProblem(*d.Garbled, "a byte here is invalid in the file's encoding", "save the file as UTF-8")
		case d.Value == nil:
			continue
		default:
			r.readSuite(d)
		}
		suites++
	}
	if suites == 0 {
		r.addSyntaxProblem(report.Position{File: file.Name, Line: 1, Column: 1}, "the file has no tests", "add a list under tests, or delete the file")
	}
}

func (r *fileReader) readSuite(d *yamldoc.Document) {
	before := len(r.problems)
	if content, _ := d.Value.(apiserver.Object); content["version"] != nil && content["version"] != formatVersion {
		// Another version of the format may have other keys, so nothing else in the document is checked.
		r.addSyntaxProblem(d.Root().Locate("version").Position, fmt.Sprintf("this crdlint reads version %d of test files, not %s", formatVersion, shortJSON(content["version"])),
			"write version: 1, or use a newer crdlint")
		return
	}
	suite := r.readMapping(d.Value, d.Root(), "a test file", fileKeys())
	for _, repeat := range d.Root().Duplicates() {
		r.addSyntaxProblem(repeat.Second, fmt.Sprintf("%s is already set on line %d", repeat.Path, repeat.First.Line), "keep one of the two; each test starts with a dash")
	}
	base := r.readObject(suite, "base")
	entries, _ := suite.values["tests"].([]any)
	if len(r.problems) == before && len(entries) == 0 {
		r.addSyntaxProblem(suite.positionOf("tests"), "tests must be a list of at least one test", "start each with a dash, as in - name: size has a ceiling")
	}
	if len(r.problems) > before {
		r.skipped += len(entries)
		return
	}
	for i, entry := range entries {
		before = len(r.problems)
		t := r.readTest(r.readMapping(entry, d.Root().Locate(fmt.Sprintf("tests[%d]", i)).Node, "a test", testKeys()), base)
		if len(r.problems) == before {
			r.checkSteps(t)
		}
		if len(r.problems) > before {
			r.skipped++
			continue
		}
		t.name = cmp.Or(t.name, fmt.Sprint("number ", i+1))
		r.tests = append(r.tests, t)
	}
}

func (r *fileReader) readTest(m mapping, base apiserver.Object) *test {
	t := &test{node: m.node, name: r.readText(m, "name"), patches: map[string]apiserver.Object{}, stored: r.readObject(m, stored), strict: true}
	created, old := r.readObject(m, create), r.readObject(m, existing)
	if created != nil && old != nil {
		r.addSyntaxProblem(m.positionOf(existing), "a test starts from create or from existing, not from both", "keep one, and put the change under update")
	}
	t.first, t.exists = created, old != nil
	if t.exists {
		t.first = old
	}
	if base != nil {
		t.first = mergePatch(base, t.first)
		t.base, t.basePatches = base, map[string]apiserver.Object{create: created, existing: old}
	}
	for _, key := range []string{update, updateStatus} {
		if patch := r.readObject(m, key); patch != nil {
			t.patches[key] = patch
		}
	}
	switch strict := m.values["strict"].(type) {
	case nil:
	case bool:
		t.strict = strict
	default:
		r.addSyntaxProblem(m.positionOf("strict"), "strict must be true or false, not "+shortJSON(strict), "write strict: false to have unknown fields pruned")
	}
	if _, given := m.values["errors"]; given {
		t.errors = r.readErrors(m)
	}
	return t
}

func (r *fileReader) readErrors(of mapping) []expectedError {
	entries, _ := of.values["errors"].([]any)
	if len(entries) == 0 {
		r.addSyntaxProblem(of.positionOf("errors"), "errors must be a list of at least one error", "write errors: [{field: PATH, message: TEXT}], or leave errors out if the test must pass")
	}
	var all []expectedError
	for i, entry := range entries {
		spot := of.node.Locate(fmt.Sprintf("errors[%d]", i))
		m := r.readMapping(entry, spot.Node, "an entry of errors", errorKeys())
		expected := expectedError{at: spot.Position, message: r.readText(m, "message")}
		if m.values["field"] != nil {
			expected.field = new(r.readText(m, "field"))
		}
		all = append(all, expected)
	}
	return all
}

// checkSteps reports a test that could not pass with any schema, such as one that expects a rejected create to be stored.
func (r *fileReader) checkSteps(t *test) {
	apiVersion, _ := t.first["apiVersion"].(string)
	kind, _ := t.first["kind"].(string)
	switch updates := len(t.patches) > 0; {
	case apiVersion == "" || kind == "":
		r.addSyntaxProblem(t.positionOf(""), "the test's object lacks its apiVersion or its kind", "give both in base, or in the test's create or existing")
	case t.errors != nil && t.exists && !updates:
		r.addSyntaxProblem(t.positionOf("errors"), "the test has no step that could be refused, since existing is not validated", "add an update or an updateStatus, or use create instead of existing")
	case t.errors != nil && t.stored != nil && !t.exists && !updates:
		r.addSyntaxProblem(t.positionOf(stored), "nothing is stored when the create is refused", "remove stored, or remove errors")
	}
}

// readMapping returns the given value as a mapping. It reports a problem if the value is not a mapping, or has a key other
// than the given ones.
func (r *fileReader) readMapping(value any, node yamldoc.Node, what string, keys []string) mapping {
	values, ok := value.(apiserver.Object)
	m, choices := mapping{values, node}, "the keys of "+what+" are "+report.Series(keys, "and")
	if !ok {
		r.addSyntaxProblem(node.Locate("").Position, what+" must be a mapping, not "+shortJSON(value), choices)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if slices.Contains(keys, key) {
			continue
		}
		hint := choices
		if meant := suggest.Closest(key, keys); meant != "" {
			hint = fmt.Sprintf("did you mean %q? %s", meant, choices)
		}
		r.addSyntaxProblem(m.positionOf(key), fmt.Sprintf("unknown key %q", key), hint)
	}
	return m
}

// readObject returns the object under a key, or nil if the key is absent. A key with no value, as in "create:", gives an empty
// readObject.
func (r *fileReader) readObject(m mapping, key string) apiserver.Object {
	value, present := m.values[key]
	object, ok := value.(apiserver.Object)
	switch {
	case present && value == nil:
		return apiserver.Object{}
	case present && !ok:
		r.addSyntaxProblem(m.positionOf(key), key+" must be a mapping, not "+shortJSON(value), "write the fields of the object below it, as in "+key+": {spec: {size: 1}}")
	}
	return object
}

// readText returns the scalar under a key as a string. A number or boolean is returned as written, so "name: 1.0" gives "1.0".
func (r *fileReader) readText(m mapping, key string) string {
	switch value := m.values[key].(type) {
	case nil:
		return ""
	case string:
		return value
	case []any, apiserver.Object:
		r.addSyntaxProblem(m.positionOf(key), key+" must be text, not "+shortJSON(value), "put it in quotes if it holds a colon or a bracket")
		return ""
	default:
		return cmp.Or(m.node.Locate(key).Unquoted(), fmt.Sprint(value))
	}
}

// isTestFile reports whether a file name marks a test file. It selects the files to read when a folder is searched.
func isTestFile(name string) bool {
	return strings.HasSuffix(name, ".crdtest.yaml") || strings.HasSuffix(name, ".crdtest.yml")
}
