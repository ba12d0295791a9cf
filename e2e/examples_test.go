//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestObjectsLives builds the cases, the rules' own examples and random APIs, and holds crdlint's warnings against the
// real encoding/json and the real server, in both directions.
func TestObjectsLives(t *testing.T) {
	apis, titles, holders := map[string][]txtar.File{}, map[string]string{}, map[string][]holder{}
	add := func(title string, files []txtar.File) string {
		folder := fmt.Sprint("api", len(apis))
		apis[folder], titles[folder] = files, title
		return folder
	}
	for _, c := range testkit.Archives(t, "testdata/cases") {
		if c.Header["apiserver"][0] == "accepts" && c.Header["want"][0] != "clean" {
			add(c.Name, c.Files)
		}
	}
	for _, rule := range slices.Concat(rules.WithInput[*rules.APIInput](catalog.All()).Select("silent"), rules.WithInput[*rules.APIInput](catalog.All()).Select("optional-spec"), splitRules()) {
		add(rule.Name, testkit.CompleteFragment(rule.Bad))
	}
	for seed := range testkit.SeedCount(t, 12) {
		code, made := randomHolders(rand.New(rand.NewPCG(seed, 6)))
		holders[add(fmt.Sprint("seed-", seed), testkit.CompleteFragment(code))] = made
	}
	b := build(t, apis, "--enable", strings.Join(append(splitRules().Names(), "optional-spec"), ","))

	t.Run("every example happens", func(t *testing.T) {
		replayed := map[string]int{}
		for _, folder := range slices.Sorted(maps.Keys(b.findings)) {
			for _, f := range b.findings[folder] {
				if f.Example != nil {
					replayed[f.Rule]++
					t.Run(fmt.Sprint(titles[folder], ":", f.Line), func(t *testing.T) { (&replay{built: b, folder: folder, example: f.Example}).run(t) })
				}
			}
		}
		t.Logf("replayed: %v", replayed)
		if len(replayed) == 0 {
			t.Error("no finding has an example")
		}
	})
	t.Run("every mishap was warned of", func(t *testing.T) {
		counts := map[string]int{}
		for _, folder := range slices.Sorted(maps.Keys(holders)) {
			if b.definitions[folder] == nil {
				t.Errorf("%s (%s) does not compile or install", titles[folder], folder)
				continue
			}
			for _, h := range holders[folder] {
				b.liveThrough(t, folder, h, counts)
			}
		}
		t.Logf("objects: %v", counts)
		for _, outcome := range []string{kept, unreadable, refused, changed} {
			if counts[outcome] == 0 {
				t.Errorf("no object was %s", outcome)
			}
		}
	})
}

func splitRules() rules.Catalog {
	return slices.DeleteFunc(rules.WithInput[*rules.APIInput](catalog.All()), func(rule rules.Rule) bool { return rule.SplitFrom == nil })
}

// replay takes the steps of one example with the real tools.
type replay struct {
	*built
	folder  string
	example *report.Example
	// stored is the object as it was last written or read, and answer that to the last write.
	stored apiserver.Object
	answer response
}

func (r *replay) run(t *testing.T) {
	defer func() {
		if r.stored != nil {
			r.call(t, http.MethodDelete, r.pathOf(t, r.stored), nil)
		}
	}()
	steps := r.example.Steps
	for i, step := range steps {
		step.Object = normalized(t, step.Object)
		switch step.Event {
		case report.UserWrites, report.GoWrites:
			if step.Event == report.GoWrites {
				r.expectFromGo(t, step.Object)
			}
			r.write(t, step.Object)
			if mustFail := i+1 < len(steps) && steps[i+1].Event == report.ServerRefuses; r.answer.ok() == mustFail {
				t.Fatalf("step %d, %s %s: the server answers %.600s", i+1, step.Label, step.Text, r.answer.body)
			}
		case report.ServerRefuses:
			// The words differ between releases, but the field and the kind of error do not.
			field, rest, _ := strings.Cut(step.Text, ": ")
			reason, _, _ := strings.Cut(rest, ":")
			if message := r.answer.status(t).Message; !strings.Contains(message, field) || !strings.Contains(message, reason) {
				t.Errorf("the example says %s, and the server %s", step.Text, message)
			}
		case report.ServerStores:
			r.stored = decodeObject(t, r.call(t, http.MethodGet, r.pathOf(t, step.Object), nil).body)
			r.expectSame(t, "the server has", r.stored, step.Object)
		case report.GoFails:
			if _, failure := r.throughGo(t, r.stored); failure == "" {
				t.Errorf("Go can read %v", r.stored)
			}
		}
	}
}

// normalized turns the numbers of a report's object into those that the server's JSON has.
func normalized(t *testing.T, object apiserver.Object) apiserver.Object {
	t.Helper()
	text, err := json.Marshal(object)
	check(t, err)
	return decodeObject(t, text)
}

func (r *replay) pathOf(t *testing.T, object apiserver.Object) string {
	path, _ := r.collectionOf(t, r.folder, object)
	return fmt.Sprint(path, "/", solver.Get(object, schemapath.Path{{Name: "metadata"}, {Name: "name"}}))
}

// expectFromGo has Go write back what is stored. If nothing is, Go must be able to hold the object.
func (r *replay) expectFromGo(t *testing.T, claimed apiserver.Object) {
	read := claimed
	if r.stored != nil {
		read = r.stored
	}
	written, failure := r.throughGo(t, read)
	if failure != "" {
		t.Skipf("another field keeps Go from reading the object: %s", failure)
	}
	r.expectSame(t, "Go sends", written, claimed)
}

func (r *replay) expectSame(t *testing.T, what string, actual, claimed apiserver.Object) {
	if got, want := partAt(actual, r.example.Path), partAt(claimed, r.example.Path); !solver.Equal(got, want) {
		t.Fatalf("%s %v at %s, and the example says %v", what, got, r.example.Path, want)
	}
}

// partAt follows a path such as spec.ports[*].name.
func partAt(object apiserver.Object, path string) (part any) {
	if path == "" {
		object = maps.Clone(object)
		delete(object, "metadata")
		return object
	}
	part = object
	for name := range strings.SplitSeq(strings.ReplaceAll(path, "[*]", ".*"), ".") {
		step := schemapath.Step{Name: name}
		if _, isList := part.([]any); isList {
			step = schemapath.Step{Edge: schemapath.Items}
		} else if name == "*" {
			step = schemapath.Step{Edge: schemapath.Values}
		}
		part = solver.Get(part, schemapath.Path{step})
	}
	return part
}

// write creates the object and its status, or else updates the part that the example is about.
func (r *replay) write(t *testing.T, object apiserver.Object) {
	path, hasStatus := r.collectionOf(t, r.folder, object)
	update := func(subresource string) {
		object["metadata"] = r.stored["metadata"]
		r.answer = r.send(t, http.MethodPut, r.pathOf(t, object)+subresource, object)
	}
	switch _, setsStatus := object["status"]; {
	case r.stored == nil:
		if r.answer = r.send(t, http.MethodPost, path, object); r.answer.ok() && hasStatus && setsStatus {
			r.stored = decodeObject(t, r.answer.body)
			update("/status")
		}
	case hasStatus && strings.HasPrefix(r.example.Path, "status"):
		update("/status")
	default:
		update("")
	}
	if r.answer.ok() {
		r.stored = decodeObject(t, r.answer.body)
	}
}
