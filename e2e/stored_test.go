//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// upgradedAPI has each kind of constraint that the server treats in its own way on an update. A tilde stands for a backquote.
const upgradedAPI = `
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="!has(self.spec.size) || self.spec.size != 3",message="size 3 is gone"
type Widget struct {
	metav1.TypeMeta   ~json:",inline"~
	metav1.ObjectMeta ~json:"metadata,omitempty"~

	Spec   WidgetSpec   ~json:"spec"~
	Status WidgetStatus ~json:"status,omitzero"~
}

// +kubebuilder:validation:XValidation:rule="!has(self.size) || self.size != 2"
type WidgetSpec struct {
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=5
	Size *int32 ~json:"size,omitempty"~
	// +kubebuilder:default=Red
	// +kubebuilder:validation:Enum=Red;Blue
	Color string ~json:"color,omitempty"~
	// +kubebuilder:validation:XValidation:rule="self == oldSelf && self != 1"
	Serial *int32 ~json:"serial,omitempty"~
	// +listType=set
	Tags   []string        ~json:"tags,omitempty"~
	Parts  []Part          ~json:"parts,omitempty"~
	ByName map[string]Part ~json:"byName,omitempty"~
}

type Part struct {
	// +kubebuilder:validation:MaxLength=6
	Name string ~json:"name"~
}

type WidgetStatus struct {
	// +kubebuilder:validation:Enum=Ready;Failed
	Phase string ~json:"phase,omitempty"~
	Parts []Part ~json:"parts,omitempty"~
}`

// TestStoredOutcomesAgreeWithTheServer stores random objects under a schema that takes anything, and gives kubectl's dump of them to
// validate --stored. It then upgrades the CRD, and finds out each object's outcome from the server and the compiled Go types.
func TestStoredOutcomesAgreeWithTheServer(t *testing.T) {
	b := build(t, map[string][]txtar.File{"api": testkit.CompleteFragment(strings.ReplaceAll(upgradedAPI, "~", "`"))})
	c := &lifeComparison{server: b.server, definition: b.definitions["api"][0]}
	b.kubectl(t, b.module, "delete", "crd", c.definition.Name).want(t, 0)
	c.installLoose(t)
	stored := map[string]apiserver.Object{}
	for seed := range testkit.SeedCount(t, 400) {
		object, name := c.change(rand.New(rand.NewPCG(seed, 30)), apiserver.Object{}, 3), fmt.Sprint("seed-", seed)
		object["metadata"] = apiserver.Object{"name": name}
		answer := c.send(t, http.MethodPost, c.path(), object)
		if !answer.ok() {
			t.Fatalf("the loose schema refuses: %s", answer.body)
		}
		stored[name] = decodeObject(t, answer.body)
	}
	predicted := map[string]map[string]string{}
	for _, format := range []string{"yaml", "json"} {
		dump := filepath.Join(t.TempDir(), "dump."+format)
		testkit.Write(t, dump, []byte(b.kubectl(t, b.module, "get", c.definition.Name, "-A", "-o", format).want(t, 0).stdout))
		predicted[format] = map[string]string{}
		for _, f := range crdlint(t, b.module, "validate", "--stored", dump, "--kube-version", b.version, "--format", "json").want(t, 1).findings(t) {
			for _, name := range f.Objects {
				predicted[format][strings.TrimPrefix(name, "default/")] = f.Rule
			}
		}
	}

	c.tighten(t)
	counts := map[string]int{}
	for name, object := range stored {
		outcome := b.realOutcome(t, c.path(), name, object)
		counts[outcome]++
		if predicted["yaml"][name] != outcome || predicted["json"][name] != outcome {
			t.Errorf("%s is %q, but crdlint says %q of the YAML and %q of the JSON: %v", name, outcome, predicted["yaml"][name], predicted["json"][name], object)
		}
	}
	t.Logf("on %s: %v", b.version, counts)
	for _, outcome := range []string{"stored-unreadable", "stored-stuck", "stored-pruned", "stored-ratcheted", ""} {
		if counts[outcome] == 0 {
			t.Errorf("no object is %q", outcome)
		}
	}
}

// realOutcome returns the rule for what has happened to a stored object, or "" if nothing has.
func (b *built) realOutcome(t *testing.T, collection, name string, stored apiserver.Object) string {
	t.Helper()
	read := decodeObject(t, b.call(t, http.MethodGet, collection+"/"+name, nil).body)
	if _, failure := b.throughGo(t, read); failure != "" {
		return "stored-unreadable"
	}
	labelled := runtime.DeepCopyJSON(read)
	check(t, unstructured.SetNestedField(labelled, "red", "metadata", "labels", "team"))
	if !b.send(t, http.MethodPut, collection+"/"+name+"?dryRun=All", labelled).ok() {
		return "stored-stuck"
	}
	if lacksAValueOf(read["spec"], stored["spec"]) || lacksAValueOf(read["status"], stored["status"]) {
		return "stored-pruned"
	}
	// The object is valid if it could be made again: by a create, and then a write of its status.
	again := runtime.DeepCopyJSON(read)
	again["metadata"] = apiserver.Object{"name": "again-" + name}
	created := b.send(t, http.MethodPost, collection, again)
	if !created.ok() {
		return "stored-ratcheted"
	}
	again["metadata"] = decodeObject(t, created.body)["metadata"]
	if !b.send(t, http.MethodPut, collection+"/again-"+name+"/status?dryRun=All", again).ok() {
		return "stored-ratcheted"
	}
	return ""
}

func lacksAValueOf(read, stored any) bool {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := read.(map[string]any)
		for key, value := range stored {
			if _, isKept := fields[key]; !isKept && value != nil || lacksAValueOf(fields[key], value) {
				return true
			}
		}
	case []any:
		items, _ := read.([]any)
		for i, item := range stored {
			if i >= len(items) || lacksAValueOf(items[i], item) {
				return true
			}
		}
	}
	return false
}

// TestTheMigrationStepsUnblockAnUpgrade runs the commands in the hint about a removed version that was once stored.
func TestTheMigrationStepsUnblockAnUpgrade(t *testing.T) {
	s, dir := startServer(t), t.TempDir()
	release := func(versions ...string) outcome {
		testkit.Write(t, filepath.Join(dir, "crd.yaml"), []byte("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},\n"+
			" spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{"+
			strings.Join(versions, ", served: true, schema: {openAPIV3Schema: {type: object}}}, {")+", served: true, schema: {openAPIV3Schema: {type: object}}}]}}\n"))
		return s.kubectl(t, dir, "apply", "-f", "crd.yaml")
	}
	release("name: v1alpha1, storage: true").want(t, 0)
	const old = "/apis/example.com/v1alpha1/namespaces/default/widgets"
	s.await(t, old)
	created := decodeObject(t, s.send(t, http.MethodPost, old, apiserver.Object{"apiVersion": "example.com/v1alpha1", "kind": "Widget", "metadata": apiserver.Object{"name": "a"}}).body)
	release("name: v1alpha1, storage: false", "name: v1, storage: true").want(t, 0)
	s.await(t, "/apis/example.com/v1/namespaces/default/widgets/a")
	if o := release("name: v1, storage: true").want(t, 1); !strings.Contains(o.stderr, "status.storedVersions") {
		t.Fatalf("the server refuses the CRD for another reason: %s", o)
	}

	testkit.Write(t, filepath.Join(dir, "cluster.yaml"), []byte(s.kubectl(t, dir, "get", "crd", "-o", "yaml").want(t, 0).stdout))
	finding := crdlint(t, dir, "breaking", "--crds", "crd.yaml", "--against-crds", "cluster.yaml", "--format", "json").want(t, 1).findings(t)[0]
	_, commands, _ := strings.Cut(finding.Hint, "\n")
	run(t, dir, "env", "HOME="+t.TempDir(), "KUBECONFIG="+s.file("kubeconfig"), "PATH="+asset(t, "")+":"+os.Getenv("PATH"), "bash", "-eo", "pipefail", "-c", commands).want(t, 0)
	release("name: v1, storage: true").want(t, 0)
	read := unstructured.Unstructured{Object: decodeObject(t, s.call(t, http.MethodGet, "/apis/example.com/v1/namespaces/default/widgets/a", nil).body)}
	if read.GetName() != "a" || read.GetResourceVersion() == (&unstructured.Unstructured{Object: created}).GetResourceVersion() {
		t.Errorf("the object was not stored again: %v", read.Object)
	}
}
