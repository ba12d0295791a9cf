package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
)

// files maps file names to their content.
type files map[string]string

// goTypes returns a package that declares one kind in example.com/v1.
func goTypes(kind string) string {
	return fmt.Sprintf(`// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
type %s struct {
	metav1.TypeMeta
	metav1.ObjectMeta
}
`, kind)
}

// crd returns the CRD of a kind, with the annotation of a controller-gen release.
func crd(kind, release string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[1]ss.example.com
  annotations: {controller-gen.kubebuilder.io/version: %[3]q}
spec:
  group: example.com
  names: {kind: %[2]s, plural: %[1]ss}
  versions:
  - name: v1
    schema:
      openAPIV3Schema: {type: object, description: Text.}
`, strings.ToLower(kind), kind, release)
}

func writeModule(t *testing.T, all files) report.Paths {
	t.Helper()
	dir := t.TempDir()
	all["go.mod"] = "module example.com/project\n\ngo 1.26\n" + all["go.mod"]
	for name, content := range all {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return report.Paths{Dir: dir, Root: dir}
}

// guessAbout runs GuessSettings on a module with the given files, and with the kind Widget in api/v1.
func guessAbout(t *testing.T, all files) *Guess {
	t.Helper()
	all["api/v1/types.go"] = goTypes("Widget")
	g, err := GuessSettings(t.Context(), writeModule(t, all))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectPaths(t *testing.T, g *Guess, got []string, want ...string) {
	t.Helper()
	var relative []string
	for _, path := range got {
		relative = append(relative, g.relative(path))
	}
	if !slices.Equal(relative, want) {
		t.Errorf("got the paths %q, want %q", relative, want)
	}
}

func expectNote(t *testing.T, g *Guess, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(append(g.Notes, g.leftOutNotes()...), "\n"), want) {
		t.Errorf("got the notes %q, want one with %q", g.Notes, want)
	}
}

func TestReadNeedsAnAPI(t *testing.T) {
	t.Parallel()
	_, err := GuessSettings(t.Context(), writeModule(t, files{"main.go": "package main\n"}))
	if err == nil || !strings.Contains(err.Error(), "found no API") {
		t.Errorf("got %v, want an error about the missing API", err)
	}
}

func TestKubebuilderProject(t *testing.T) {
	t.Parallel()
	g := guessAbout(t, files{
		"config/crd/bases/example.com_widgets.yaml": crd("Widget", "v0.19.0"),
		"config/crd/kustomization.yaml":             "resources: [bases/example.com_widgets.yaml]\n",
		"chart/Chart.yaml":                          "name: widgets\n",
		"chart/crds/example.com_widgets.yaml":       crd("Widget", "v0.19.0"),
		"Makefile": "OPTIONS ?= crd:maxDescLen=80\nmanifests:\n\tcontroller-gen $(OPTIONS) \\\n" +
			"\t\toutput:crd:artifacts:config=config/crd/bases\ninstall:\n\tkubectl apply --server-side -k config/crd\n",
	})
	a := g.APIs[0]
	expectPaths(t, g, []string{a.Folder, a.Tree}, "config/crd/bases", "api/...")
	expectPaths(t, g, a.Files, "config/crd/bases")
	expect(t, "ships Widget", g.HasCommittedCRD("example.com", "Widget"), true)
	expect(t, "ships Gadget", g.HasCommittedCRD("example.com", "Gadget"), false)
	expect(t, "notes", strings.Join(g.Notes, "\n"), "")
	a.OutputDir = a.Folder // as Init does after it has reproduced the files
	expect(t, "settings", string(g.SettingsYAML()), `# The settings of crdlint. Paths are relative to this file.
version: 1
packages:
  - ./api/v1
# From the annotation in config/crd/bases/example.com_widgets.yaml.
controllerGen: v0.19.0
# From Makefile:3.
crdOptions: maxDescLen=80
# crdlint generate writes here.
outputDir: config/crd/bases
# What users install. crdlint compares it with the Go code.
shipped:
  - config/crd
  - chart
`)
}

func TestChoiceOfTheOutputFolder(t *testing.T) {
	t.Parallel()
	const name = "/example.com_widgets.yaml"
	widget := crd("Widget", "")
	for why, all := range map[string]files{
		"the generator's file name":   {"a/widget.yaml": widget, "chosen" + name: widget},
		"the folder in the Makefile":  {"a" + name: widget, "chosen" + name: widget, "Makefile": "controller-gen crd output:crd:dir=./chosen/"},
		"not a chart":                 {"a" + name: widget, "a/Chart.yaml": "", "chosen" + name: widget},
		"not tests or an old release": {"test" + name: widget, "v1.2" + name: widget, "chosen/widget.yaml": widget},
		"not another version":         {"a" + name: strings.Replace(widget, "name: v1", "name: v2", 1), "chosen/widget.yaml": widget},
		"no committed CRD":            {"Makefile": "controller-gen crd output:crd:dir=chosen"},
	} {
		g := guessAbout(t, all)
		expect(t, why, g.relative(g.APIs[0].Folder), "chosen")
	}
}

func TestPinnedRelease(t *testing.T) {
	t.Parallel()
	const goMod = "require sigs.k8s.io/controller-tools v0.17.0\n"
	for _, c := range []struct {
		files files
		want  SourcedValue
	}{
		{files{"go.mod": goMod}, SourcedValue{"v0.17.0", "go.mod:4"}},
		{files{"go.mod": goMod, "Makefile": "CONTROLLER_TOOLS_VERSION ?= v0.18.0"}, SourcedValue{"v0.18.0", "Makefile:1"}},
		{files{"gen.sh": "V=v0.16.1\ngo run sigs.k8s.io/controller-tools/cmd/controller-gen@${V}"}, SourcedValue{"v0.16.1", "gen.sh:2"}},
		{files{"A/Makefile": "CONTROLLER_GEN_VERSION=v0.1.0", "Makefile": "CONTROLLER_GEN_VERSION=v0.2.0"}, SourcedValue{"v0.2.0", "Makefile:1"}},
		{files{"Makefile": "# CONTROLLER_TOOLS_VERSION ?= v0.18.0"}, SourcedValue{}},
		{files{"README.md": "CONTROLLER_TOOLS_VERSION=v0.18.0"}, SourcedValue{}},
	} {
		expect(t, fmt.Sprint(c.files), guessAbout(t, c.files).APIs[0].Release, c.want)
	}
}

func TestAnnotationOverridesThePinnedRelease(t *testing.T) {
	t.Parallel()
	g := guessAbout(t, files{"crds/a.yaml": crd("Widget", "v0.19.0"), "crds/old.yaml": crd("Old", "v0.9.0"), "Makefile": "CONTROLLER_GEN_VERSION=v0.18.0"})
	expect(t, "release", g.APIs[0].Release.Value, "v0.19.0")
	expectNote(t, g, "Makefile:1 names controller-gen v0.18.0")
}

func TestOptionsAreInferredFromTheCRDs(t *testing.T) {
	t.Parallel()
	withFloat := strings.Replace(crd("Widget", ""), "description: Text.", "properties: {ratio: {type: number}}", 1)
	g := guessAbout(t, files{"crds/a.yaml": withFloat, "Makefile": "controller-gen crd:maxDescLen=80"})
	want := []SourcedValue{{"maxDescLen=80,allowDangerousTypes=true", "Makefile:1"}, {"allowDangerousTypes=true,maxDescLen=0", "the content of crds"}}
	if got := g.APIs[0].Options; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestApplySizeIsTurnedOffOnlyForACRDOverTheLimit(t *testing.T) {
	t.Parallel()
	for length, want := range map[int]bool{200_000: false, 300_000: true} {
		g := guessAbout(t, files{
			"crds/a.yaml": strings.Replace(crd("Widget", ""), "Text.", strings.Repeat("a", length), 1),
			"Makefile":    "install:\n\tkubectl apply --server-side -f crds",
		})
		expect(t, fmt.Sprint(length, " bytes"), strings.Contains(string(g.SettingsYAML()), "disable: [apply-size]"), want)
	}
}

func TestSeveralAPIs(t *testing.T) {
	t.Parallel()
	g := guessAbout(t, files{
		"api/gadgets/v1/types.go": goTypes("Gadget"),
		"draft/v1/types.go":       goTypes("Draft"),
		"crds/widget.yaml":        crd("Widget", "v0.19.0"),
		"more crds/gadget.yaml":   crd("Gadget", "v0.18.0"),
	})
	if len(g.APIs) != 2 {
		t.Fatalf("got %d APIs, want 2", len(g.APIs))
	}
	expectNote(t, g, "tests and examples: draft/v1")
	expect(t, "shares its folder", g.SharesFolder(g.APIs[0]), false)
	expect(t, "a pattern that would match both APIs", g.APIs[0].Tree, "")
	expectPaths(t, g, []string{g.APIs[1].Tree}, "api/gadgets/...")

	g.APIs[1].OutputDir = g.APIs[1].Folder
	file := filepath.Join(g.Paths.Dir, ".crdlint.yaml")
	if err := os.WriteFile(file, g.SettingsYAML(), 0o666); err != nil {
		t.Fatal(err)
	}
	settings, err := config.Read(file, "settings")
	if err != nil || len(settings.APIs) != 2 {
		t.Fatalf("want two APIs, got the error %v for:\n%s", err, g.SettingsYAML())
	}
	gadgets := settings.APIs[1]
	expect(t, "packages", strings.Join(gadgets.Packages, " "), "./api/gadgets/v1")
	expect(t, "controllerGen", gadgets.ControllerGen.Text, "v0.18.0")
	expect(t, "outputDir", gadgets.Outputs[config.OutputDir], g.APIs[1].Folder)
}

func TestScalarQuotesWhatYAMLWouldMisread(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{"": "", "a=1,b=2": " a=1,b=2", "null": ` "null"`, "1.30": ` "1.30"`, "a: b #c": ` "a: b #c"`} {
		expect(t, value, yamlScalar(value), want)
	}
}
