package objects

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// randomDump returns some objects in one of the forms in which kubectl, jq or a script writes them. Their values look like the places
// where a file is cut.
func randomDump(random *rand.Rand) string {
	traps := []any{"a\n- b\n---\nitems:\nkind: x\n", `"], {"items": [\`, "é\\", []any{map[string]any{"items": []any{1, 2}}}, "", strings.Repeat("long words ", 30)}
	items := make([]any, 1+random.IntN(12))
	for i := range items {
		items[i] = map[string]any{
			"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": fmt.Sprint("w", i)},
			"rules": []any{map[string]any{"kind": "a"}, map[string]any{"kind": "b"}}, "spec": map[string]any{"items": testkit.Pick(random, traps), "size": i},
		}
	}
	list := map[string]any{"apiVersion": "v1", "items": items, "kind": "List", "metadata": map[string]any{}}
	each := func(encode func(any) ([]byte, error), separator string) (text string) {
		for _, item := range items {
			text += string(must(encode(item))) + separator
		}
		return text
	}
	text := testkit.Pick(random, []string{
		string(must(yaml.Marshal(list))),
		"# a comment\nkind: List\napiVersion: v1\nitems: # all\n" + each(func(item any) ([]byte, error) {
			return []byte("  - " + strings.ReplaceAll(strings.TrimSuffix(string(must(yaml.Marshal(item))), "\n"), "\n", "\n    ")), nil
		}, "\n"),
		each(yaml.Marshal, "---\n"), each(json.Marshal, "\n"), string(must(json.Marshal(list))), "\n" + string(must(json.MarshalIndent(list, "", "    "))),
	})
	if random.IntN(3) == 0 {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return testkit.Pick(random, []string{text, text, report.BOM + text, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))})
}

func readDump(t *testing.T, text string, size int) (d *Dump, all []DumpedObject, err error) {
	t.Helper()
	d = &Dump{pieceSize: size}
	err = d.Read(t.Context(), []string{Stdin}, strings.NewReader(text), func(batch []DumpedObject) error {
		all = append(all, batch...)
		return nil
	})
	return d, all, err
}

// TestADumpInPiecesIsTheWholeFile compares the objects, their positions and the text there with those that Parse gives.
func TestADumpInPiecesIsTheWholeFile(t *testing.T) {
	t.Parallel()
	compared, inLaterPieces := 0, 0
	for seed := range testkit.SeedCount(t, 300) {
		random := rand.New(rand.NewPCG(seed, 30))
		text := randomDump(random)
		want := Parse(must(yamldoc.Read(StdinName, strings.NewReader(text)))).Objects
		d, got, err := readDump(t, text, 1+random.IntN(900))
		if err != nil || len(got) != len(want) {
			t.Fatalf("seed %d: got %d objects and %v, want %d:\n%s", seed, len(got), err, len(want), text)
		}
		for i := random.IntN(2); i < len(got); i += 1 + random.IntN(3) {
			at, wantAt := d.Locate(got[i], "spec.size"), want[i].Locate("spec.size").Position
			if !reflect.DeepEqual(got[i].Object, want[i].Object) || at != wantAt {
				t.Fatalf("seed %d: got %v at %v, want %v at %v", seed, got[i].Object, at, want[i].Object, wantAt)
			}
			if shown := strings.Split(string(d.Source(StdinName)), "\n")[at.Line-1][at.Column-1:]; !strings.HasPrefix(strings.TrimPrefix(shown, `"`), "size") {
				t.Fatalf("seed %d: the snippet at %v is %q", seed, at, shown)
			}
			if compared++; got[i].document.piece != got[0].document.piece {
				inLaterPieces++
			}
		}
	}
	if inLaterPieces == 0 || inLaterPieces == compared {
		t.Errorf("of %d objects, %d were after a cut", compared, inLaterPieces)
	}
}

func TestDumpsAsUsersMakeThem(t *testing.T) {
	t.Parallel()
	const list = "apiVersion: v1\nitems:\n- apiVersion: example.com/v1\n  kind: Widget\nkind: List\n"
	for name, c := range map[string]struct{ text, want string }{
		"two commands appended":   {list + list, "2 objects"},
		"no objects":              {"apiVersion: v1\nitems: []\nkind: List\n", "0 objects"},
		"a warning in between":    {"Warning: example.com/v1 Widget is deprecated\n" + list, "1 objects"},
		"kubectl has failed":      {"", "is empty, so kubectl may have failed"},
		"a table":                 {"NAME   AGE\nfirst  3d\n", "<stdin>:1: this is not an object"},
		"YAML cut short":          {strings.TrimSuffix(list, "kind: List\n"), "seems to be cut short"},
		"cut short, then another": {strings.TrimSuffix(list, "kind: List\n") + list, "seems to be cut short"},
		"an error in between":     {"Error from server (Forbidden): no\n" + list, "kubectl has failed"},
		"JSON cut short":          {`{"items": [{"apiVersion": "example.com/v1", "kind": "Widget"}, {"api`, "cannot read the stored objects: <stdin>:1:"},
		"an item with no kind":    {strings.Replace(list, "  kind: Widget\n", "", 1), "<stdin>:3: this is not an object"},
	} {
		for _, size := range []int{1, 0} {
			_, all, err := readDump(t, c.text, size)
			got := fmt.Sprint(len(all), " objects")
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("%s, in pieces of %d: got %s, want %s", name, size, got, c.want)
			}
		}
	}
}
