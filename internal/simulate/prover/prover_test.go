package prover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// widgetAPI has two versions. v2 is the storage version, and has only the field size. Single quotes stand for backquotes.
const widgetAPI = `-- v1/types.go --
// +kubebuilder:validation:Maximum=10
Size int32 'json:"size,omitempty"'
// +kubebuilder:default=true
Enabled bool 'json:"enabled,omitempty"'
// +required
Count int32 'json:"count,omitempty"'
// +optional
// +kubebuilder:validation:MinLength=1
Name string 'json:"name"'
// +kubebuilder:validation:XValidation:rule="self != 7"
Lucky int32 'json:"lucky,omitempty"'
Timeout *metav1.Duration 'json:"timeout,omitempty"'
Custom *Custom 'json:"custom,omitempty"'
Wide *Wide 'json:"wide,omitempty"'

type Custom string

func (*Custom) UnmarshalJSON([]byte) error { return nil }

type Wide struct {
%s}
-- v2/types.go --
Size int32 'json:"size,omitempty"'

// +kubebuilder:storageversion
type Widget struct {
	metav1.TypeMeta 'json:",inline"'
	metav1.ObjectMeta 'json:"metadata,omitempty"'
	Spec WidgetSpec 'json:"spec"'
}
`

func loadWidget(t *testing.T) *api.Kind {
	t.Helper()
	var wide strings.Builder
	for i := range prover.MaxRequired + 1 {
		fmt.Fprintf(&wide, "F%d int32 'json:\"f%[1]d\"'\n", i)
	}
	dir := testkit.TempModule(t, testkit.CompleteFragment(strings.ReplaceAll(fmt.Sprintf(widgetAPI, wide.String()), "'", "`")))
	workspace, err := load.Open(t.Context(), load.Config{Dir: dir, Patterns: []string{"./..."}})
	if err != nil {
		t.Fatal(err)
	}
	program, err := workspace.Check(nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := schema.Compile(t.Context(), api.Build(program, api.Options{}), schema.Options{}, func(*api.Kind) {})
	if err != nil {
		t.Fatal(err)
	}
	if len(result.Kinds) != 1 || len(result.Faults) != 0 {
		t.Fatalf("got %d kinds, and the faults %v", len(result.Kinds), result.Faults)
	}
	return result.Kinds[0]
}

// lastStep returns the text of an example's last step, or "" if there is no example.
func lastStep(example *report.Example) string {
	if example == nil {
		return ""
	}
	return example.Steps[len(example.Steps)-1].Text
}

// The subtests share one API, because loading it takes most of the time.
func TestSimulations(t *testing.T) {
	t.Parallel()
	kind, p := loadWidget(t), prover.New(apiserver.Newest(), nil)
	at := func(names ...string) *prover.Field {
		node := kind.Version("v1").Root.Child(schemapath.Step{Name: "spec"})
		for _, name := range names {
			node = node.Child(schemapath.Step{Name: name})
		}
		return p.At(node)
	}

	t.Run("examples", func(t *testing.T) {
		for name, c := range map[string]struct {
			example *report.Example
			// want is a part of the last step, or "" if there must be no example.
			want string
		}{
			"accepts a valid value":      {at("size").ExampleAccepted(int64(10)), `{"size": 10}`},
			"accepts no invalid value":   {at("size").ExampleAccepted(int64(11)), ""},
			"rejects an invalid value":   {at("size").ExampleRejected(int64(11)), "less than or equal to 10"},
			"rejects no valid value":     {at("size").ExampleSampleRejected(), ""},
			"rejects a missing field":    {at("count").ExampleRejected(solver.Absent), "spec.count: Required value"},
			"alters by defaulting":       {at("enabled").ExampleAltered(solver.Absent), `{"enabled": true}`},
			"does not alter a set value": {at("enabled").ExampleAltered(false), ""},
			"Go sends an empty string":   {at("name").ExampleGoValueRejected(solver.Absent), "at least 1 chars long"},
			"Go omits an unset value":    {at("size").ExampleGoValueRejected(solver.Absent), ""},
			"loses no ordinary duration": {at("timeout").ExampleLostInRoundTrip(), ""},
			"v2 lacks the field":         {at("lucky").ExampleLostThroughVersion(kind.Version("v2")), "{}"},
			"v2 has the field":           {at("size").ExampleLostThroughVersion(kind.Version("v2")), ""},
			"a nil Field":                {p.At(nil).ExampleAccepted(solver.Present), ""},
		} {
			if got := lastStep(c.example); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		}
	})

	t.Run("round trips", func(t *testing.T) {
		for _, c := range []struct {
			field string
			value any
			want  prover.Outcome
		}{
			{"size", int64(3), prover.Kept},
			{"size", int64(11), prover.Inconclusive},
			{"custom", "a", prover.Inconclusive},
			{"enabled", false, prover.Changed},
			{"count", int64(0), prover.Rejected},
			{"timeout", "soon", prover.Unreadable},
		} {
			trip := at(c.field).RoundTrip(c.value)
			wantsExample := c.want != prover.Kept && c.want != prover.Inconclusive
			if trip.Outcome != c.want || (trip.ExampleIf(c.want) != nil) != wantsExample {
				t.Errorf("%s = %v: got %+v, want the outcome %d", c.field, c.value, trip, c.want)
			}
		}
	})

	t.Run("the marker of a failed rule", func(t *testing.T) {
		field := at("lucky")
		base, _ := field.BaseObject(field.Path)
		errs := field.Store(field.Set(base, field.Path, int64(7)), field.Path).Errors
		if len(errs) != 1 || field.SourceMarker(errs[0]) == nil {
			t.Errorf("no marker for %+v", errs)
		}
	})

	t.Run("a huge struct is narrowed", func(t *testing.T) {
		field := at("wide", "f3")
		sent, _, _ := field.StoreValue(int64(5))
		if got := prover.ShortJSON(solver.Get(sent, field.Path[:2])); got != `{"f3": 5}` {
			t.Errorf("got %s", got)
		}
	})
}

func TestExampleShowsTheWholeListOfAnItem(t *testing.T) {
	t.Parallel()
	item := schemapath.Path{{Name: "spec"}, {Name: "tags"}, {Edge: schemapath.Items}}
	object := apiserver.Object{"spec": apiserver.Object{"size": int64(1), "tags": []any{"<a>", "b"}}}
	example := prover.NewExampleBuilder("Widget", item).UserSends("a user stores", object).Example()
	if got := lastStep(example); example.Path != "spec.tags" || got != `{"tags": ["<a>", "b"]}` {
		t.Errorf("got %s at %s", got, example.Path)
	}
}

func TestJSONTruncatesBetweenCharacters(t *testing.T) {
	t.Parallel()
	if got, want := prover.ShortJSON(strings.Repeat("é", 300)), `"`+strings.Repeat("é", 199)+"..."; got != want {
		t.Errorf("got %s", got)
	}
}
