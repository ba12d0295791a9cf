package assist_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/lsp/assist"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

const sample = `// on package
// +groupName=example.com
package v1

Size int32 'json:"size"'
// on mode
// +kubebuilder:validation:Enum=Fast;Slow
Mode string 'json:"mode"'
// on ports
// +kubebuilder:validation:MaxItems=100
Ports []Port 'json:"ports,omitempty"'

// on port
// +kubebuilder:validation:XValidation:rule="self.number > 0",message="a, b=c"
type Port struct {
// on number
Number int32 'json:"number"'
Note string 'json:"note,omitempty"'
}`

// checked returns a cursor at the start of the sample, which has been checked.
func checked(t *testing.T) (*assist.Assistant, assist.Cursor) {
	t.Helper()
	files := testkit.CompleteFragment(strings.ReplaceAll(sample, "'", "`"))
	dir := testkit.TempModule(t, files)
	snapshot := runtest.Must(run.NewSession(dir).Check(t.Context(), nil))(t)
	return runtest.Must(assist.New())(t), assist.Cursor{File: filepath.Join(dir, files[0].Name), Source: files[0].Data, APIs: snapshot.APIs}
}

// typing puts a comment in place of a line of the sample, with the cursor at its end.
func typing(c assist.Cursor, place, comment string) assist.Cursor {
	before, after, _ := bytes.Cut(c.Source, []byte("// on "+place+"\n"))
	c.Source, c.Offset = slices.Concat(before, []byte("// "+comment+"\n"), after), len(before)+len("// "+comment)
	return c
}

func TestComplete(t *testing.T) {
	t.Parallel()
	assistant, start := checked(t)
	for _, test := range []struct{ place, typed, replaced, offers, lacks string }{
		{"mode", "+", "", "optional", "groupName="},
		{"mode", "+kubebuilder:validation:Max", "kubebuilder:validation:Max", "kubebuilder:validation:MaxLength=", "kubebuilder:printcolumn:"},
		{"port", "+kube", "kube", "kubebuilder:printcolumn:", "nullable"},
		{"port", "+kube", "kube", "kubebuilder:rbac:", "groupName="},
		{"package", "+", "", "groupName=", "kubebuilder:printcolumn:"},
		{"mode", "+def", "def", "default=", "default:"},
		{"mode", "+default=", "", `"Fast"`, ""},
		{"mode", "+crd", "crd", "crdlint:ignore ", ""},
		{"mode", "+crdlint:ignore float,up", "up", "upper-bound", ""},
		{"mode", "+crdlint:ignore float since", "", "", ""},
		{"port", "+kubebuilder:subresource:scale:specpath=", "", ".spec.size", ".spec.mode"},
		{"port", "+kubebuilder:subresource:scale:statuspath=", "", "", ""},
		{"port", "+kubebuilder:selectablefield:JSONPath=", "", ".spec.mode", ".metadata.creationTimestamp"},
		{"port", "+kubebuilder:resource:sc", "sc", "scope=", ""},
		{"port", "+kubebuilder:resource:path=a,scope=C", "C", "Cluster", "path="},
		{"port", `+kubebuilder:validation:XValidation:rule="a,message=b",`, "", "message=", "rule="},
		{"port", `+kubebuilder:validation:XValidation:rule="a == \"b\"",reason=`, "", "FieldValueForbidden", ""},
		{"port", `+kubebuilder:validation:XValidation:rule="a, `, "", "", ""},
		{"port", `+kubebuilder:printcolumn:name=A,JSONPath=".sp`, ".sp", ".spec.mode", ".spec.ports"},
		{"port", `+kubebuilder:rbac:groups={"a","b"},verbs=get;li`, "li", "list", ""},
		{"port", "+kubebuilder:validation:ExactlyOneOf=number;", "", "note", "mode"},
		{"ports", "+listType=", "", "map", ""},
		{"ports", "+listMapKey=", "", "number", "note"},
		{"mode", "+kubebuilder:default=", "", `"Fast"`, ""},
		{"mode", "+kubebuilder:validation:Format=", "", "date-time", "int64"},
		{"number", "+kubebuilder:validation:Format=", "", "int64", "date-time"},
		{"number", "+kubebuilder:validation:ExclusiveMinimum=", "", "true", ""},
		{"mode", "a + b", "", "", ""},
		{"mode", "+1 for this", "", "", ""},
	} {
		c := typing(start, test.place, test.typed)
		found := assistant.Complete(c)
		var texts []string
		for _, item := range found.Items {
			texts = append(texts, item.Text)
		}
		if test.offers == "" && texts == nil {
			continue
		}
		if !slices.Contains(texts, test.offers) || slices.Contains(texts, test.lacks) || string(c.Source[found.Start:c.Offset]) != test.replaced {
			t.Errorf("%s: got %q in place of %q", test.typed, texts, c.Source[found.Start:c.Offset])
		}
	}
}

func TestCompleteKnowsThePinnedRelease(t *testing.T) {
	t.Parallel()
	assistant, c := checked(t)
	for release, want := range map[string]bool{"": true, "v0.19.0": false, "v0.20.0": true} {
		c.APIs[0].ControllerGen = release
		items := assistant.Complete(typing(c, "mode", "+")).Items
		if got := slices.ContainsFunc(items, func(item assist.Item) bool { return item.Label == "k8s:optional" }); got != want {
			t.Errorf("under %q, k8s:optional is offered: %t", release, got)
		}
	}
}

func TestExplain(t *testing.T) {
	t.Parallel()
	assistant, c := checked(t)
	var all bytes.Buffer
	for _, on := range []string{"Enum=", "self.number", "Mode string", `"ports,`, "Number int32", "int32", "on mode"} {
		c.Offset = bytes.Index(c.Source, []byte(on))
		hover := runtest.Must(assistant.HoverAt(c))(t)
		all.WriteString("== at " + on + ", of " + string(c.Source[hover.Start:hover.End]) + "\n" + hover.Markdown + "\n")
	}
	testkit.Golden(t, testkit.TestdataPath(t, "hover.golden"), all.Bytes())
}

// A file is cut short at every place, as it is while it is typed.
func TestHalfTypedFiles(t *testing.T) {
	t.Parallel()
	assistant, c := checked(t)
	whole, offered := c.Source, 0
	for c.Offset = range len(whole) {
		c.Source = whole[:c.Offset]
		found, hover := assistant.Complete(c), runtest.Must(assistant.HoverAt(c))(t)
		if offered += len(found.Items); found.Start < 0 || found.Start > c.Offset || hover.End > len(c.Source) {
			t.Errorf("at %d: a range outside the file", c.Offset)
		}
	}
	if offered == 0 {
		t.Error("nothing was completed")
	}
}
