//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// holder is one random field, v, in a struct of its own, so that each finding and each mishap belongs to one.
type holder struct {
	name, code string
	values     []string
	// requiredOmitted means that the field is required, and has omitempty or omitzero.
	requiredOmitted bool
}

// family is some Go types, the markers that install on all of them, and JSON that users may write for them.
// In a type, # stands for the holder's number.
type family struct{ types, markers, values []string }

func families() []family {
	words := strings.Fields
	lines := func(text string) []string { return strings.Split(text, "\n") }
	const immutable = `XValidation:rule="self == oldSelf"`
	return []family{
		{words("string *string Mode#"), lines("MinLength=1\nEnum=a;b\nPattern=`^[ab]$`\ndefault=a\n" + immutable), words(`"" "a" "b"`)},
		{words("int32 *int32 int64 uint32 *uint64 int8 time.Duration"), lines("default=2\ndefault=0\nEnum=1;2\n" + immutable), words("0 1 2 -1 300")},
		{words("int32 uint32"), lines("Minimum=1\nMinimum=0\nMaximum=-1\nMinimum=0 & default=1"), words("0 1 -1")},
		{words("bool *bool"), lines("default=true\ndefault=false\n" + immutable), words("true false")},
		{words("[]string Names#"), lines("MinItems=1\ndefault={a}\nlistType=set\nnullable\n" + immutable), words(`[] ["a"] ["a","b"] null`)},
		{words("[]uint8 []int32 []uint32"), lines("MaxItems=2\ndefault={1}"), words("[] [0] [1] [-1]")},
		{words("map[string]string"), lines("MinProperties=1\ndefault={a: b}\n" + immutable), words(`{} {"a":""} {"a":"c"}`)},
		{
			words("Link# *Link# Plain# *Plain#"), lines("Type=object & MinProperties=1\ndefault={name: a}\nXValidation:rule=\"has(self.name)\""),
			words(`{} {"name":""} {"name":"b"}`),
		},
		{words("corev1.NodeSelector metav1.LabelSelector *metav1.LabelSelector corev1.LocalObjectReference"), lines("nullable"), words(`{} {"nodeSelectorTerms":[]} {"matchLabels":{"a":"b"}}`)},
		{
			words("metav1.Duration *metav1.Duration"),
			lines("Format=duration\ndefault=\"1h\"\ndefault=\"7d\"\nType=string & Pattern=`^[0-9]+[smh]$`\nType=string & Pattern=`^([0-9]+[smh])+$`\n" + immutable),
			words(`"1h" "90s" "1s" "0s" "1d" "soon" ""`),
		},
		{words("[]metav1.Duration map[string]metav1.Duration"), lines("nullable"), words(`["1h"] ["1d"] {"a":"1h"} {"a":"1d"}`)},
		{words("resource.Quantity *resource.Quantity intstr.IntOrString"), lines("default=1\n" + immutable), words(`0 1 "1" "1024Mi" "0.5"`)},
		{words("metav1.Time *metav1.Time metav1.MicroTime"), lines("nullable"), words(`"2030-01-01T00:00:00Z" "2030-01-01T00:00:00.000000Z" null`)},
		{words("[]byte json.Number"), lines("nullable"), words(`"" "YQ==" "1"`)},
		{words("runtime.RawExtension *apiextensionsv1.JSON"), lines("nullable"), words(`{} {"a":0}`)},
	}
}

func helperTypes() map[string]string {
	return map[string]string{
		"Mode#":  "type Mode# string\n",
		"Names#": "type Names# []string\n",
		"Link#":  "type Link# struct {\n// +required\n// +kubebuilder:validation:MinLength=1\nName string `json:\"name,omitempty\"`\n}\n",
		"Plain#": "type Plain# struct {\nName *string `json:\"name,omitempty\"`\n}\n",
	}
}

func markerLines(markers string) (text string) {
	for marker := range strings.SplitSeq(markers, " & ") {
		switch {
		case marker[0] <= 'Z':
			marker = "kubebuilder:validation:" + marker
		case strings.HasPrefix(marker, "default"):
			marker = "kubebuilder:" + marker
		}
		text += "// +" + marker + "\n"
	}
	return text
}

// randomHolders returns a fragment that installs, with many holders in its spec.
func randomHolders(random *rand.Rand) (code string, holders []holder) {
	chance := func(percent int) bool { return random.IntN(100) < percent }
	var fields, types strings.Builder
	for i := range 40 {
		f := testkit.Pick(random, families())
		goType, marked := testkit.Pick(random, f.types), ""
		if chance(65) {
			marked = markerLines(testkit.Pick(random, f.markers))
		}
		options := testkit.Pick(random, []string{"", "", ",omitempty", ",omitempty", ",omitempty", ",omitzero", ",omitempty,string"})
		optionality := testkit.Pick(random, []string{"", "", "// +optional\n", "// +optional\n", "// +required\n"})
		h := holder{name: fmt.Sprint("f", i), values: f.values, requiredOmitted: options != "" && strings.Contains(optionality, "required")}
		if chance(25) {
			h.code = markerLines(testkit.Pick(random, []string{`XValidation:rule="self == oldSelf"`, `XValidation:rule="has(self.w) || self == oldSelf"`, "MaxProperties=1", "MinProperties=1"}))
			if !strings.Contains(goType, "JSON") && chance(40) {
				h.code = markerLines(testkit.Pick(random, []string{`XValidation:rule="has(self.v) != has(self.w)"`, `XValidation:rule="!has(self.v) || !has(self.w)"`}))
			}
		}
		name := "V"
		if chance(3) {
			name = "v"
		}
		h.code += fmt.Sprintf("type Holder# struct {\n%s%s%s %s `json:\"v%s\"`\nW *string `json:\"w,omitempty\"`\n}\n\n%s",
			marked, optionality, name, goType, options, helperTypes()[strings.TrimPrefix(goType, "*")])
		h.code = strings.ReplaceAll(h.code, "#", fmt.Sprint(i))
		fmt.Fprintf(&fields, "F%d *Holder%[1]d `json:\"f%[1]d,omitempty\"`\n", i)
		types.WriteString("\n" + h.code)
		holders = append(holders, h)
	}
	return fields.String() + types.String(), holders
}

// What may become of an object that the server has stored, when Go reads it and writes it back.
const (
	kept       = "kept"
	unreadable = "unreadable"
	refused    = "refused"
	changed    = "changed"
)

// liveThrough stores each value of a holder, with and without its sibling, and expects a warning for any mishap.
func (b *built) liveThrough(t *testing.T, folder string, h holder, counts map[string]int) {
	definition := b.definitions[folder][0]
	isWarned := slices.ContainsFunc(b.findings[folder], func(f report.Finding) bool {
		involvesGo := f.Example != nil && slices.ContainsFunc(f.Example.Steps, func(s report.Step) bool { return s.Event == report.GoWrites || s.Event == report.GoFails })
		isDefault := !slices.Contains(splitRules().Names(), f.Rule)
		return isDefault && involvesGo && strings.HasPrefix(f.FieldPath+".", "spec."+h.name+".")
	})
	for i, value := range append([]string{""}, h.values...) {
		for j, sibling := range []string{"", `"w":"a"`} {
			members := slices.DeleteFunc([]string{`"v":` + value, sibling}, func(member string) bool { return member == "" || member == `"v":` })
			text := fmt.Sprintf(`{"apiVersion":"%s/v1","kind":"Widget","metadata":{"name":"%s-%d-%d"},"spec":{%[2]q:{%[5]s}}}`,
				definition.Spec.Group, h.name, i, j, strings.Join(members, ","))
			answer := b.call(t, http.MethodPost, collection(definition, 0)+"?fieldValidation=Strict", []byte(text))
			if !answer.ok() {
				continue
			}
			outcome, detail := b.roundTrip(t, collection(definition, 0), decodeObject(t, answer.body))
			switch exemption := h.exemption(value, outcome, detail); {
			case outcome == kept || isWarned:
				counts[outcome]++
			case exemption != "":
				counts["exempt: "+exemption]++
			default:
				t.Errorf("no warning, though {%s} is %s (%.300s) under:\n%s", strings.Join(members, ","), outcome, detail, h.code)
			}
		}
	}
}

var isRespelled = regexp.MustCompile(`(?s)self == oldSelf"\ntype Holder.*(Duration|Quantity)`)

// exemption names the mishaps that docs/reference/warnings.md lists as too unlikely, or returns "".
func (h holder) exemption(value, outcome, detail string) string {
	isZero := slices.Contains([]string{"0", "false", "[]", "{}"}, value)
	switch {
	case strings.Contains(value, `""`):
		return "an empty string"
	case value == "null":
		return "a null"
	case isZero && h.requiredOmitted:
		return "the zero of a required field with omitempty"
	case isZero && value[0] >= '[' && value != "false" && outcome == refused:
		return "an empty list, map or object that a rule misses"
	case outcome == refused && value != "" && strings.Contains(detail, h.name+`: Invalid value: "object": failed rule`) && isRespelled.MatchString(h.code):
		return "Go's spelling under a rule that compares the whole parent"
	case outcome == unreadable && strings.Contains(detail, "of type int8"):
		return "a number too large for its Go type"
	case outcome == unreadable && strings.Contains(detail, `as ".000000"`):
		return "a MicroTime without its microseconds"
	}
	return ""
}

// roundTrip takes two objects to mean the same if Go cannot tell them apart, and has lost nothing but zeros.
func (b *built) roundTrip(t *testing.T, path string, stored apiserver.Object) (outcome, detail string) {
	written, failure := b.throughGo(t, stored)
	if failure != "" {
		return unreadable, failure
	}
	answer := b.send(t, http.MethodPut, fmt.Sprint(path, "/", partAt(stored, "metadata.name"), "?dryRun=All"), written)
	if !answer.ok() {
		return refused, answer.status(t).Message
	}
	after := decodeObject(t, answer.body)
	again, _ := b.throughGo(t, after)
	if !solver.Equal(written["spec"], again["spec"]) || lacksNonZero(after["spec"], stored["spec"]) {
		text, err := json.Marshal(after["spec"])
		check(t, err)
		return changed, string(text)
	}
	return kept, ""
}

// lacksNonZero reports whether one value has lost a field of another that held something.
func lacksNonZero(after, before any) bool {
	switch before := before.(type) {
	case apiserver.Object:
		fields, _ := after.(apiserver.Object)
		return slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(name string) bool { return lacksNonZero(fields[name], before[name]) })
	case []any:
		return len(before) > 0 && after == nil
	}
	return after == nil && !slices.Contains([]any{nil, "", int64(0), false, "0s"}, before)
}
