package gojson_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/simulate/gojson"
	"github.com/crdlint/crdlint/internal/simulate/gojson/testdata/samples"
	"github.com/crdlint/crdlint/internal/testkit"
)

func randomJSON(random *rand.Rand, depth int) any {
	switch roll := random.IntN(10); {
	case depth == 0 || roll < 3 && depth < 3:
		object := map[string]any{}
		for range random.IntN(3) {
			object[testkit.Pick(random, []string{"a", "a", "b", "b", "c", "c", "A", "B", "-"})] = randomJSON(random, depth+1)
		}
		return object
	case roll < 5 && depth < 3:
		items := make([]any, random.IntN(4))
		for i := range items {
			items[i] = randomJSON(random, depth+1)
		}
		return items
	}
	return testkit.Pick(random, []any{
		nil, true, false, int64(0), int64(0), int64(1), int64(-1), int64(300), 1.5, "", "a", "0", "1", `"a"`, "1h", "1024Mi", "YQ==", "2030-01-01T00:00:00Z",
		map[string]any{"kind": "Pod", "apiVersion": "v1"},
	})
}

// TestAgreesWithTheLibrary gives random JSON to the compiled types, and to the codec with their source.
func TestAgreesWithTheLibrary(t *testing.T) {
	t.Parallel()
	workspace, err := load.Open(t.Context(), load.Config{Dir: testkit.RepoPath("internal/simulate/gojson/testdata/samples"), Patterns: []string{"."}})
	if err != nil {
		t.Fatal(err)
	}
	program, err := workspace.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	var codec gojson.Codec
	for i, sample := range samples.All() {
		name, read, failed := reflect.TypeOf(sample).Elem().Name(), 0, 0
		for seed := range testkit.SeedCount(t, 1500) {
			value := randomJSON(rand.New(rand.NewPCG(seed, uint64(i))), 0)
			text, _ := json.Marshal(value)
			result := codec.RoundTrip(program.Roots[0].Types.Scope().Lookup(name).Type(), value)
			want, err := throughGo(text, samples.All()[i])
			got, _ := json.Marshal(result.Written)
			switch {
			case result.Unknown != nil || (err != nil) != (result.Failures != nil):
				t.Fatalf("%s from %s: Go says %v, and the codec %+v", name, text, err, result)
			case err != nil:
				failed++
			case string(got) != want:
				t.Fatalf("%s from %s: Go writes %s, and the codec %s", name, text, want, got)
			default:
				read++
			}
		}
		if read == 0 || failed == 0 {
			t.Errorf("%s: %d values were read and %d were not, so a branch went untested", name, read, failed)
		}
	}
}

// throughGo returns the JSON with its keys in order.
func throughGo(text []byte, target any) (string, error) {
	var written any
	if err := utiljson.Unmarshal(text, target); err != nil {
		return "", err
	}
	text, err := json.Marshal(target)
	if err == nil {
		err = utiljson.Unmarshal(text, &written)
	}
	text, _ = json.Marshal(written)
	return string(text), err
}
