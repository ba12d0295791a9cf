package apiserver

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/testkit"
)

func dialValidator(t *testing.T, release Release) *Validator {
	t.Helper()
	definition := &CRD{}
	if err := yaml.UnmarshalStrict(testkit.Read(t, testkit.RepoPath("testdata/updates/crd.yaml")), definition); err != nil {
		t.Fatal(err)
	}
	v, err := NewValidator(definition, 0, release)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// dial returns an object with some fields, in flow YAML. They may replace its metadata.
func dial(t *testing.T, fields string) (object Object) {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte("{apiVersion: example.com/v1, kind: Dial, metadata: {name: a}, " + fields + "}"))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &object)
	}
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func refusedFields(a Admission) string {
	var fields []string
	for _, err := range a.Errors {
		fields = append(fields, err.Path())
	}
	slices.Sort(fields)
	return strings.Join(slices.Compact(fields), " ")
}

func TestUpdates(t *testing.T) {
	t.Parallel()
	const deleted = "metadata: {name: a, deletionTimestamp: '2030-01-01T00:00:00Z'}, spec: {}"
	for _, c := range []struct {
		release        Release
		ofStatus       bool
		old, now, want string
	}{
		{34, false, "spec: {class: slow}", "spec: {class: fast}", "spec.class"},
		{34, false, "spec: {}", "spec: {class: fast}", ""},
		{34, false, "spec: {class: slow}", "spec: {}", "spec"},
		{34, false, "spec: {}", "spec: {code: 4}", "spec.code"},
		{34, false, "spec: {code: 1}", "spec: {code: 4}", ""},
		{34, false, "spec: {parts: [{name: a, count: 4}, {name: b}]}", "spec: {parts: [{name: b}, {name: a, count: 3}]}", "spec.parts[1].count"},
		{34, false, "spec: {parts: [{name: a}]}", "spec: {parts: [{name: a, count: 0}]}", "spec.parts[0].count"},
		{34, false, "spec: {size: 99}", "spec: {size: 99, note: b}", ""},
		{30, false, "spec: {size: 99}", "spec: {size: 99, note: b}", ""},
		{29, false, "spec: {size: 99}", "spec: {size: 99, note: b}", "spec.size"},
		{34, false, "spec: {size: 99}", "spec: {size: 98}", "spec.size"},
		{34, false, "spec: {steps: [2]}", "spec: {steps: [2, 1]}", "spec.steps[0]"},
		{29, false, "spec: {tags: [a, a]}", "spec: {tags: [b, b]}", ""},
		{34, false, "spec: {}", "spec: {}, status: {ready: -1}", ""},
		{34, false, deleted, "metadata: {name: a, finalizers: [a/b]}, spec: {}", "metadata.finalizers"},
		{34, false, "spec: {}", "metadata: {name: b}, spec: {}", "metadata.name"},
		{34, false, "metadata: {name: a, uid: u, resourceVersion: '7'}, spec: {}", "spec: {}", ""},
		{34, true, "spec: {}", "spec: {size: 99}, status: {reason: longer}", "status.reason"},
		{34, true, "spec: {}, status: {phase: Done}", "spec: {}, status: {phase: New}", "status.phase"},
		{33, true, "spec: {}, status: {reason: longer}", "spec: {}, status: {reason: longer, ready: 1}", ""},
		{32, true, "spec: {}, status: {reason: longer}", "spec: {}, status: {reason: longer, ready: 1}", "status.reason"},
		{33, true, "spec: {size: 3}", "spec: {size: 3}, status: {ready: 1}", ""},
		{32, true, "spec: {size: 3}", "spec: {size: 3}, status: {ready: 1}", "spec.size"},
	} {
		v := dialValidator(t, c.release)
		write := v.Update
		if c.ofStatus {
			write = v.UpdateStatus
		}
		if got := refusedFields(write(t.Context(), dial(t, c.old), dial(t, c.now))); got != c.want {
			t.Errorf("on %s, from {%s} to {%s}: refused at %q, want %q", c.release, c.old, c.now, got, c.want)
		}
	}
}

func TestWhatIsStored(t *testing.T) {
	t.Parallel()
	v := dialValidator(t, Newest())
	const oldFields, newFields = "spec: {gone: 1, size: 1}, status: {ready: 1}", "metadata: {name: a, labels: {a: b}}, spec: {size: 2}, status: {ready: 2}"
	old, now := dial(t, oldFields), dial(t, newFields)
	for name, c := range map[string]struct {
		got  Object
		want string
	}{
		"read":   {v.Read(old), "metadata: {name: a, namespace: default, generation: 1}, spec: {finish: matt, size: 1}, status: {ready: 1}"},
		"create": {v.Create(t.Context(), old).Object, "metadata: {name: a, namespace: default, generation: 1}, spec: {finish: matt, size: 1}, status: {phase: New}"},
		"update": {v.Update(t.Context(), old, now).Object, "metadata: {name: a, namespace: default, generation: 2, labels: {a: b}}, spec: {finish: matt, size: 2}, status: {ready: 1}"},
		"status": {v.UpdateStatus(t.Context(), old, now).Object, "metadata: {name: a, namespace: default, generation: 1}, spec: {finish: matt, size: 1}, status: {ready: 2}"},
		"old":    {old, oldFields},
		"new":    {now, newFields},
	} {
		got, _ := json.Marshal(c.got)
		if want, _ := json.Marshal(dial(t, c.want)); string(got) != string(want) {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestFailedRules(t *testing.T) {
	t.Parallel()
	v := dialValidator(t, Newest())
	a := v.Update(t.Context(), dial(t, "spec: {size: 1, parts: [{name: a, count: 6}]}"), dial(t, "spec: {size: 1, parts: [{name: a, count: 5}], steps: [1]}"))
	refs, err := v.FailedRules(a)
	if err != nil || len(refs) != 2 || refs[0].Path.String() != "spec.parts[*].count" || refs[0].Index != 0 || refs[1].Index != 1 {
		t.Errorf("got %v, %v", refs, err)
	}
}
