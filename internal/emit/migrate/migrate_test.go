package migrate

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

// oldCRD returns a v1beta1 CRD in block style, with no line end after it.
func oldCRD(name string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: %ss.example.com
spec:
  group: example.com
  version: v1
  names: {kind: K%[1]s, plural: %[1]ss}`, name)
}

func oldCRDAsJSON(name string) string {
	return fmt.Sprintf(`{"apiVersion": "apiextensions.k8s.io/v1beta1", "kind": "CustomResourceDefinition", "metadata": {"name": "%ss.example.com"},
  "spec": {"group": "example.com", "version": "v1", "names": {"kind": "K%[1]s", "plural": "%[1]ss"}}}`, name)
}

func asItem(object string) string { return "- " + strings.ReplaceAll(object, "\n", "\n  ") }

// migrated runs migrate --write on a file, and returns what it then holds.
func migrated(t *testing.T, raw []byte) ([]byte, *Result) {
	t.Helper()
	dir := t.TempDir()
	name := filepath.Join(dir, "file.yaml")
	testkit.Write(t, name, raw)
	in, err := objects.Load(t.Context(), report.Paths{Dir: dir, Root: dir}, []string{name}, nil, objects.Options{Builds: objects.NeverBuild})
	if err != nil {
		t.Fatal(err)
	}
	r, err := Convert(t.Context(), in)
	if err != nil {
		return raw, &Result{Problems: []objects.Problem{{Message: err.Error()}}}
	}
	if _, err := Write(r.Migrations); err != nil {
		t.Fatal(err)
	}
	return testkit.Read(t, name), r
}

func TestMigrateKeepsWhatIsAroundACRD(t *testing.T) {
	t.Parallel()
	const other = "apiVersion: v1\nkind: ConfigMap   # as it was\nmetadata: {name: kept}\n"
	for name, c := range map[string]struct{ before, crd, after, lineEnd string }{
		"end marker":      {"", oldCRD("a"), "\n...\n" + other, "\n"},
		"CR":              {"# first\n", oldCRD("a"), "\n---\n" + other, "\r"},
		"CRLF":            {"--- # first\n", oldCRD("a"), "\n# last\n---\n" + other, "\r\n"},
		"less indented":   {"  ", strings.ReplaceAll(oldCRD("a"), "\n", "\n  "), "\n" + other, "\n"},
		"List":            {"kind: List # why\napiVersion: v1\nitems:\n" + asItem(other) + "\n# the CRD\n- ", asItem(oldCRD("a"))[2:], "\n  # next\n-\n  kind:   Secret\nmetadata: {}\n", "\n"},
		"flow List":       {"kind: List\nitems: [{kind:   Secret}, ", oldCRDAsJSON("a"), " , {kind: Pod}] # end\n", "\n"},
		"JSON List":       {`{"kind":"List",  "items":[{"z":1,"a":"\u00e9"},`, oldCRDAsJSON("a"), `, {"kind":"Pod"}]}`, "\n"},
		"JSON after JSON": {`{"kind":"Pod"}  `, oldCRDAsJSON("a"), "\n\n", "\n"},
	} {
		ends := strings.NewReplacer("\n", c.lineEnd)
		got, r := migrated(t, []byte(ends.Replace(c.before+c.crd+c.after)))
		middle, hasBefore := strings.CutPrefix(string(got), ends.Replace(c.before))
		middle, hasAfter := strings.CutSuffix(middle, ends.Replace(c.after))
		if !hasBefore || !hasAfter || strings.Contains(middle, "v1beta1") || strings.ContainsAny(strings.ReplaceAll(middle, c.lineEnd, ""), "\r\n") {
			t.Errorf("%s: got %q\n%+v", name, got, r.Problems)
		}
	}
}

func TestMigrateRefusesToLoseAnything(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ text, rule, says string }{
		"joined":        {oldCRD("a") + "\n" + oldCRD("b"), "lossy-migration", "has apiVersion twice"},
		"Latin-1":       {"# caf\xe9\n---\n" + oldCRD("a"), "lossy-migration", "invalid in its encoding"},
		"Latin-1, BOM":  {report.BOM + "a: caf\xe9\n---\n" + oldCRD("a"), "lossy-migration", "invalid in its encoding"},
		"shared anchor": {"kind: List\nitems:\n" + asItem(strings.Replace(oldCRD("a"), "metadata:", "metadata: &m", 1)) + "\n- {kind: Pod, metadata: *m}", "lossy-migration", "alias"},
		"alias":         {"kind: List\ncrd: &crd " + oldCRDAsJSON("a") + "\nitems: [*crd]", "lossy-migration", "alias"},
	} {
		got, r := migrated(t, []byte(c.text))
		if string(got) != c.text || !slices.ContainsFunc(r.Problems, func(f objects.Problem) bool { return string(f.Type) == c.rule && strings.Contains(f.Message, c.says) }) {
			t.Errorf("%s: got %q\n%+v", name, got, r.Problems)
		}
	}
}

func TestMigrateCarriesComments(t *testing.T) {
	t.Parallel()
	got, r := migrated(t, []byte(oldCRD("a")+` # beside names
  # above the schema
  validation:
    openAPIV3Schema:
      properties:
        size:
          type: integer # beside the type
          # minimum: 1
      description: |
        # no comment
`))
	for _, want := range []string{
		"  names: # beside names\n", "    # above the schema\n    schema:\n", "            type: integer # beside the type\n            # minimum: 1\n",
		"description: |\n          # no comment\n",
	} {
		if strings.Count(string(got), want) != 1 || strings.Count(string(got), "#") != 5 || r.Notes != nil {
			t.Fatalf("want %q once, in\n%s\n%v", want, got, r.Notes)
		}
	}
	_, r = migrated(t, []byte("kind: List\nitems: ["+strings.Replace(oldCRDAsJSON("a"), "\n", " # lost\n", 1)+"]"))
	if len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "file.yaml:2: the v1 CRD lacks some of the comments") {
		t.Errorf("the notes are %q", r.Notes)
	}
}

// stream is a random file: CRDs, and the text before, between and after them.
type stream struct {
	random       *rand.Rand
	between      []string
	crds, others []string
}

func (s *stream) pick(choices ...string) string { return choices[s.random.IntN(len(choices))] }

func (s *stream) text(text string) { s.between[len(s.between)-1] += text }

func (s *stream) object(inList bool) {
	indent := strings.NewReplacer()
	if inList {
		indent = strings.NewReplacer("\n", "\n  ")
	}
	name := fmt.Sprint("n", len(s.crds)+len(s.others))
	if s.random.IntN(2) == 0 {
		s.others = append(s.others, name)
		s.text(indent.Replace(fmt.Sprintf(s.pick(
			"kind:  ConfigMap # é\napiVersion: v1\nmetadata:\n    name: %s",
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n  a: |\n    ---\n    # text",
			"{kind: ConfigMap, apiVersion: v1, metadata: {name: %s}}",
			`{"kind": "ConfigMap", "apiVersion": "v1", "metadata": {"name": "%s"}}`), name)))
		return
	}
	inside := s.pick("", "", " # inside", "\n  # inside", "\n  validation:\n    openAPIV3Schema:\n      description: |\n        é\n        # text")
	s.crds = append(s.crds, indent.Replace(s.pick(oldCRD(name)+inside, oldCRD(name)+inside, oldCRDAsJSON(name))))
	s.between = append(s.between, "")
}

func randomStream(random *rand.Rand) *stream {
	s := &stream{random: random, between: []string{""}}
	s.text(s.pick("", "", "---\n", "# head\n\n", "# head\n--- # first\n"))
	for i := range 1 + random.IntN(4) {
		if i > 0 {
			s.text(s.pick("\n---\n", "\n---\n", "\n---\n", "\n\n# foot\n--- # next\n# head\n", "\n...\n---\n", "\n---\n---\n", "\n...\n", "\n"))
		}
		if random.IntN(4) > 0 {
			s.object(false)
			continue
		}
		s.text("apiVersion: v1\nkind: List\nitems:")
		for range 1 + random.IntN(3) {
			s.text(s.pick("\n- ", "\n# item\n- ", "\n\n-\n  "))
			s.object(true)
		}
	}
	s.text(s.pick("", "\n", "\n", "\n# foot", "\n...\n", "\n---\n# caf\xe9\n"))
	return s
}

// namesIn returns the objects that kubectl's own reader finds in a file, up to its first error.
func namesIn(t *testing.T, raw []byte) []string {
	t.Helper()
	file, err := yamldoc.Read("", bytes.NewReader(raw))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(file.Text), 4096); ; {
		var content map[string]any
		if decoder.Decode(&content) != nil {
			return names
		}
		items, _ := content["items"].([]any)
		for _, object := range append(items, content) {
			if name, _, _ := unstructured.NestedString(object.(map[string]any), "metadata", "name"); name != "" {
				names = append(names, name)
			}
		}
	}
}

// TestRandomMigrations checks that migrate --write either refuses a file with a reason, or keeps all but its CRDs.
func TestRandomMigrations(t *testing.T) {
	t.Parallel()
	compared, refused := 0, 0
	for seed := range testkit.SeedCount(t, 600) {
		random := rand.New(rand.NewPCG(seed, 3))
		s := randomStream(random)
		ends := strings.NewReplacer("\n", s.pick("\n", "\n", "\r\n", "\r"))
		bom, encode := "", func(text string) string { return text }
		switch encoding := random.IntN(5); encoding {
		case 0:
			bom = report.BOM
		case 1, 2:
			encode = func(text string) string {
				encoded, _ := unicode.UTF16(unicode.Endianness(encoding == 1), unicode.IgnoreBOM).NewEncoder().String(text)
				return encoded
			}
			bom = encode(report.BOM)
		}
		save := func(text string) string { return encode(ends.Replace(text)) }
		parts := []string{bom, save(s.between[0])}
		for i, crd := range s.crds {
			parts = append(parts, save(crd), save(s.between[i+1]))
		}
		before := strings.Join(parts, "")
		after, r := migrated(t, []byte(before))
		if string(after) == before {
			refused++
			if len(s.crds) > 0 && len(r.Problems) == 0 {
				t.Errorf("seed %d: the file is unchanged, and no reason is given:\n%q", seed, before)
			}
			continue
		}
		compared++
		rest, ok := strings.CutPrefix(string(after), bom+save(s.between[0]))
		for i, crd := range s.crds {
			name, _, _ := strings.Cut(crd[strings.Index(crd, "s.example.com")-3:], ".")
			for _, kept := range []string{strings.TrimLeft(name, ` "`) + ".example.com", s.between[i+1]} {
				var found bool
				_, rest, found = strings.Cut(rest, save(kept))
				ok = ok && found
			}
		}
		ok = ok && strings.HasSuffix(string(after), save(s.between[len(s.crds)]))
		ok = ok && strings.Count(string(after), save("#")) == strings.Count(before, save("#"))
		if !ok || !slices.Equal(namesIn(t, after), namesIn(t, []byte(before))) {
			t.Errorf("seed %d: something is lost from\n%q\nin\n%q", seed, before, after)
		}
	}
	t.Logf("%d files compared, and %d left alone", compared, refused)
	if compared == 0 || refused == 0 {
		t.Error("the files do not cover both outcomes")
	}
}
