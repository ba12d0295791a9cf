//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestUpdatesAgreeWithTheServer stores random objects, valid or not, under a schema that takes anything. Under the real
// schema it then reads, creates and updates them, and writes their status.
func TestUpdatesAgreeWithTheServer(t *testing.T) {
	s := startServer(t)
	release, err := apiserver.ParseRelease(s.version)
	check(t, err)
	published := t.TempDir()
	crdlint(t, testkit.CorpusDir(), "generate", "sigs.k8s.io/gateway-api/apis/...", "-o", published, "--disable", "protected-group").want(t, 0)
	for file, seeds := range map[string]uint64{
		testkit.RepoPath("testdata/updates/crd.yaml"):                                         400,
		testkit.RepoPath("examples/backup/config/crd/bases/storage.example.com_backups.yaml"): 60,
		filepath.Join(published, "gateway.networking.k8s.io_gatewayclasses.yaml"):             60,
		filepath.Join(published, "gateway.networking.k8s.io_httproutes.yaml"):                 60,
	} {
		t.Run(filepath.Base(file), func(t *testing.T) {
			definition := &apiserver.CRD{}
			check(t, yaml.Unmarshal(testkit.Read(t, file), definition))
			if len(release.UnmetNeeds(definition)) > 0 {
				dropOptionalOldSelf(definition)
			}
			engine, err := apiserver.NewValidator(definition, storedVersion(definition), release)
			check(t, err)
			c := &lifeComparison{server: s, definition: definition, engine: engine, verdicts: map[string]int{}}
			c.run(t, testkit.SeedCount(t, seeds))
			t.Logf("on %s: %v", s.version, c.verdicts)
			for _, verdict := range []string{"update accepted", "update refused", "status accepted", "status refused"} {
				if c.verdicts[verdict] == 0 {
					t.Errorf("no case of: %s", verdict)
				}
			}
			if forgiven := c.verdicts["update forgiven"]; release >= 30 && forgiven == 0 {
				t.Error("no update was ratcheted")
			}
		})
	}
}

// dropOptionalOldSelf lets the test run on a server from before that field.
func dropOptionalOldSelf(definition *apiserver.CRD) {
	root := schemapath.SchemaOf(definition, 0)
	schemapath.Walk(root, func(path schemapath.Path, _ *schemapath.Schema) {
		path.Edit(root, func(node *schemapath.Schema) {
			node.XValidations = slices.DeleteFunc(node.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return rule.OptionalOldSelf != nil })
		})
	})
}

type lifeComparison struct {
	*server
	definition *apiserver.CRD
	engine     *apiserver.Validator
	verdicts   map[string]int
}

func (c *lifeComparison) path() string { return collection(c.definition, storedVersion(c.definition)) }

func (c *lifeComparison) run(t *testing.T, seeds uint64) {
	t.Helper()
	c.installLoose(t)
	stored := make([]apiserver.Object, seeds)
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 4))
		object := c.change(random, apiserver.Object{}, 2)
		object["metadata"] = apiserver.Object{"name": fmt.Sprint("seed-", seed)}
		answer := c.send(t, http.MethodPost, c.path(), object)
		if !answer.ok() {
			t.Fatalf("the loose schema refuses: %s", answer.body)
		}
		stored[seed] = decodeObject(t, answer.body)
	}
	c.tighten(t)
	for seed, old := range stored {
		random, path := rand.New(rand.NewPCG(uint64(seed), 5)), fmt.Sprint(c.path(), "/seed-", seed)
		read := c.engine.Read(old)
		c.compare(t, "read", seed, c.call(t, http.MethodGet, path, nil), apiserver.Admission{Object: read})

		fresh := runtime.DeepCopyJSON(old)
		fresh["metadata"] = apiserver.Object{"name": "fresh"}
		asCreate := c.engine.Create(t.Context(), fresh)
		c.compare(t, "create", seed, c.send(t, http.MethodPost, c.path()+"?dryRun=All", fresh), asCreate)

		updated := c.change(random, read, 6)
		check(t, unstructured.SetNestedField(updated, "red", "metadata", "labels", "team"))
		admission := c.engine.Update(t.Context(), old, updated)
		c.compare(t, "update", seed, c.send(t, http.MethodPut, path+"?dryRun=All", updated), admission)
		if admission.Errors == nil && c.engine.Create(t.Context(), updated).Errors != nil {
			c.verdicts["update forgiven"]++
		}
		c.compare(t, "status", seed, c.send(t, http.MethodPut, path+"/status?dryRun=All", updated), c.engine.UpdateStatus(t.Context(), old, updated))
	}
}

// change returns a copy of an object with new values for some fields of its spec and status. One time in so many, it
// also mutates each of those.
func (c *lifeComparison) change(random *rand.Rand, object apiserver.Object, mutateOneIn int) apiserver.Object {
	version := storedVersion(c.definition)
	changed := runtime.DeepCopyJSON(object)
	changed["apiVersion"], changed["kind"] = c.definition.Spec.Group+"/"+c.definition.Spec.Versions[version].Name, c.definition.Spec.Names.Kind
	for _, part := range []string{"spec", "status"} {
		schema := schemapath.SchemaOf(c.definition, version).Properties[part]
		other := testkit.RandomValue(random, &schema, 70).(apiserver.Object)
		fields, exists := changed[part].(apiserver.Object)
		if !exists {
			fields = other
		}
		for _, name := range schemapath.PropertyNames(&schema) {
			switch value, given := other[name]; {
			case !exists || random.IntN(5) > 0:
			case given:
				fields[name] = value
			default:
				delete(fields, name)
			}
		}
		if random.IntN(mutateOneIn) == 0 {
			testkit.Mutate(random, fields)
		}
		changed[part] = fields
	}
	encoded, _ := json.Marshal(changed) // which turns the numbers of a mutation into those of a request
	changed = nil
	_ = utiljson.Unmarshal(encoded, &changed)
	return changed
}

func (c *lifeComparison) installLoose(t *testing.T) {
	t.Helper()
	loose := c.definition.DeepCopy()
	for i := range loose.Spec.Versions {
		version := &loose.Spec.Versions[i]
		version.Schema.OpenAPIV3Schema, version.Subresources = &schemapath.Schema{Type: "object", XPreserveUnknownFields: new(true)}, nil
	}
	file := filepath.Join(t.TempDir(), "loose.json")
	encoded, err := json.Marshal(loose)
	check(t, err)
	testkit.Write(t, file, encoded)
	c.install(t, file)
}

// tighten puts the real schema in place, and waits until the server uses it.
func (c *lifeComparison) tighten(t *testing.T) {
	t.Helper()
	path := crdsPath + "/" + c.definition.Name
	probe := c.change(rand.New(rand.NewPCG(0, 0)), apiserver.Object{"metadata": apiserver.Object{"name": "probe"}, "unknown": true}, 1)
	check(t, wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		current := &apiserver.CRD{}
		check(t, json.Unmarshal(c.call(t, http.MethodGet, path, nil).body, current))
		current.Spec.Versions = c.definition.Spec.Versions
		body, err := json.Marshal(current)
		check(t, err)
		c.call(t, http.MethodPut, path, body) // which may lose a race with the server's own write
		return c.send(t, http.MethodPost, c.path()+"?dryRun=All&fieldValidation=Strict", probe).code == http.StatusBadRequest, nil
	}))
}

func decodeObject(t *testing.T, body []byte) (object apiserver.Object) {
	t.Helper()
	check(t, utiljson.Unmarshal(body, &object))
	return object
}

// compare expects the same verdict, and then the same object or the same fields in the errors.
func (c *lifeComparison) compare(t *testing.T, step string, seed int, answer response, ours apiserver.Admission) {
	t.Helper()
	if answer.ok() != (ours.Errors == nil) {
		t.Errorf("seed %d, %s: crdlint finds %v, and the server answers %.1500s", seed, step, ours.Errors, answer.body)
		return
	}
	if answer.ok() {
		c.verdicts[step+" accepted"]++
		if want, got := withoutOwnMetadata(t, decodeObject(t, answer.body)), withoutOwnMetadata(t, ours.Object); got != want {
			t.Errorf("seed %d, %s: the server has\n%s\nand crdlint\n%s", seed, step, want, got)
		}
		return
	}
	c.verdicts[step+" refused"]++
	theirs, named, rulesSkipped := map[string]bool{}, map[string]bool{}, false
	for _, cause := range answer.status(t).Details.Causes {
		switch {
		case strings.HasSuffix(cause.Message, apiserver.RulesNotChecked):
			rulesSkipped = true
		case !strings.Contains(cause.Message, "Checked value must be"): // which repeats another error, and names no field
			theirs[c.fieldName(step, cause.Field)] = true
		}
	}
	for _, err := range ours.Errors {
		if !strings.Contains(err.Detail, "Checked value must be") {
			named[c.fieldName(step, err.ServerField())] = true
		}
	}
	if !maps.Equal(theirs, named) || rulesSkipped != ours.RulesSkipped {
		t.Errorf("seed %d, %s: crdlint names %v, with rules skipped %t, and the server answers %.1500s", seed, step, named, ours.RulesSkipped, answer.body)
	}
}

// fieldName allows for servers before 1.31, which name the fields of a status update from the status down.
func (c *lifeComparison) fieldName(step, field string) string {
	if step == "status" && c.version < "1.31" {
		return strings.TrimPrefix(field, "status.")
	}
	return field
}

// withoutOwnMetadata returns an object as JSON, less what the server makes up at random or by the clock.
func withoutOwnMetadata(t *testing.T, object apiserver.Object) string {
	t.Helper()
	object = runtime.DeepCopyJSON(object)
	for _, name := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object, "metadata", name)
	}
	encoded, err := json.Marshal(object)
	check(t, err)
	return string(encoded)
}
