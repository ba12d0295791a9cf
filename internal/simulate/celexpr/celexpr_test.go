package celexpr_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

const selfSchema = `
type: object
required: [size, ports, labels]
properties:
  size: {type: integer}
  name: {type: string}
  max-age: {type: integer}
  tls: {type: object, properties: {key: {type: string}}}
  ports: {type: array, items: {type: object, properties: {number: {type: integer}}}}
  labels: {type: object, additionalProperties: {type: string}}
`

func factsOf(t *testing.T, rule string) celexpr.Facts {
	t.Helper()
	var schema schemapath.Schema
	if err := yaml.UnmarshalStrict([]byte(selfSchema), &schema); err != nil {
		t.Fatal(err)
	}
	return celexpr.NewAnalyzer().Analyze(rule, &schema)
}

func texts(values []celexpr.Value) string {
	var all []string
	for _, value := range values {
		all = append(all, value.Text)
	}
	return strings.Join(all, " ")
}

func TestReadsAndPresenceTests(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, reads, tests string }{
		{"self.size > 1", "self.size", ""},
		{"has(self.name)", "", "self.name"},
		{"has(self.tls.key)", "self.tls", "self.tls.key"},
		{"self.?tls.?key.hasValue()", "", "self.tls.key"},
		{"self.ports[0].number > 0", "self.ports[0].number", ""},
		{"self.labels['app'] != ''", "self.labels['app']", ""},
		{"self.ports.all(p, p.number > 0)", "self.ports p.number", ""},
		{"self.labels.all(key, key != '')", "self.labels", ""},
		{"self.size >", "", ""},
	} {
		facts := factsOf(t, c.rule)
		var reads []celexpr.Value
		for _, read := range facts.Reads {
			reads = append(reads, read.Value)
		}
		if texts(reads) != c.reads || texts(facts.Tests) != c.tests {
			t.Errorf("%s: reads %q and tests %q, want %q and %q", c.rule, texts(reads), texts(facts.Tests), c.reads, c.tests)
		}
	}
}

func TestUnguardedReads(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		"self.size > 0":                                     "",
		"self.name != ''":                                   "self.name",
		"self.tls.key != ''":                                "self.tls self.tls.key",
		"has(self.name) && self.name != ''":                 "",
		"self.name != '' && has(self.name)":                 "",
		"!has(self.name) || self.name != ''":                "",
		"has(self.name) || self.name != ''":                 "self.name",
		"has(self.name) ? self.name != '' : true":           "",
		"has(self.name) ? true : self.name != ''":           "self.name",
		"has(self.tls) && self.tls.key != ''":               "self.tls.key",
		"has(self.name) && self.name == oldSelf.name":       "oldSelf.name",
		"(has(self.name) || has(self.tls)) && self.name>''": "self.name",
		"self.ports.all(p, p.number > 0)":                   "p.number",
	} {
		var unguarded []celexpr.Value
		for _, read := range factsOf(t, rule).Reads {
			unguarded = append(unguarded, read.Unguarded...)
		}
		if got := texts(unguarded); got != want {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}

func TestComparisonsAndLiterals(t *testing.T) {
	t.Parallel()
	facts := factsOf(t, "self.name in ['a', 'b'] && 3 <= self.size")
	if len(facts.Comparisons) != 2 {
		t.Fatalf("got %+v", facts.Comparisons)
	}
	in, atMost := facts.Comparisons[0], facts.Comparisons[1]
	if in.Operator != "in" || in.IsOrdering() || in.Left.Value.Text != "self.name" || fmt.Sprint(in.Right.Literals) != "[a b]" {
		t.Errorf("the first comparison is %+v", in)
	}
	if atMost.Operator != "<=" || !atMost.IsOrdering() || atMost.Left.Value != nil || atMost.Right.Value.Text != "self.size" {
		t.Errorf("the second comparison is %+v", atMost)
	}
	if want := []any{"a", "b", int64(3)}; !reflect.DeepEqual(facts.Literals, want) {
		t.Errorf("the literals are %v, want %v", facts.Literals, want)
	}
}

func TestTransition(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]bool{"self.size >= oldSelf.size": true, "has(oldSelf.name)": true, "self.name != 'oldSelf'": false} {
		if got := factsOf(t, rule).Transition; got != want {
			t.Errorf("%s: got %t", rule, got)
		}
	}
}

func TestDependsOn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, field string
		want        bool
	}{
		{"self.size > 0", "size", true},
		{"self.size > 0", "name", false},
		{"self.tls.key != ''", "tls", true},
		{"has(self.name)", "size", false},
		{"self == oldSelf", "size", true},
		{"self.max__dash__age > 0", "max-age", true},
	} {
		if got := factsOf(t, c.rule).DependsOn(schemapath.Path{{Name: c.field}}); got != c.want {
			t.Errorf("%s on %s: got %t", c.rule, c.field, got)
		}
	}
}

func TestMayName(t *testing.T) {
	t.Parallel()
	for field, want := range map[string]bool{"size": true, "max-age": true, "name": false} {
		if got := celexpr.MayMentionField("self.size > self.max__dash__age", field); got != want {
			t.Errorf("%s: got %t", field, got)
		}
	}
}

func TestAFieldIsMentionedOnlyAsAWholeWord(t *testing.T) {
	t.Parallel()
	const rule = "self.ports.size() > self.maxPort12 && self.__namespace__ == self.port"
	for field, want := range map[string]bool{"ports": true, "port": true, "namespace": true, "max": false, "maxPort1": false, "name": false, "space": false} {
		if got := celexpr.MayMentionField(rule, field); got != want {
			t.Errorf("%s: got %t", field, got)
		}
	}
}
