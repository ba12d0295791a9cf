//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/semver"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

// olderReleases are built on each fresh machine, which takes about a minute each. RELEASES may name others, as
// make release-check does.
func olderReleases() []string {
	if named := os.Getenv("RELEASES"); named != "" {
		return strings.Fields(named)
	}
	return []string{"v0.17.3"}
}

// installed builds a release without crdlint's help.
func installed(t *testing.T, release string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, dir, "env", "GOBIN="+dir, "go", "install", "sigs.k8s.io/controller-tools/cmd/controller-gen@"+release).want(t, 0)
	return filepath.Join(dir, "controller-gen")
}

func TestPinnedReleasesWriteTheirOwnBytes(t *testing.T) {
	t.Parallel()
	const api = "// +kubebuilder:validation:ExactlyOneOf=ratio;pod\ntype WidgetSpec struct {\n// +k8s:maximum=3\nRatio *float64 `json:\"ratio,omitempty\"`\n" +
		"Pod *corev1.PodTemplateSpec `json:\"pod,omitempty\"`\n}"
	const options = "allowDangerousTypes=true,generateEmbeddedObjectMeta=true,maxDescLen=50,headerFile=header.txt"
	for _, release := range olderReleases() {
		dir := testkit.TempModule(t, testkit.CompleteFragment(api))
		testkit.Write(t, filepath.Join(dir, "header.txt"), []byte("# Generated.\n"))
		testkit.Write(t, filepath.Join(dir, ".crdlint.yaml"), []byte("outputDir: ours\ncontrollerGen: "+release+"\ncrdOptions: "+options))
		run(t, dir, installed(t, release), "crd:"+options, "paths=./...", "output:crd:dir=theirs").want(t, 0)
		if o := crdlint(t, filepath.Join(dir, "v1"), "generate").want(t, 0); !strings.Contains(o.stdout, "[marker-too-new]") {
			t.Errorf("%s ignores a marker, but crdlint says: %s", release, o)
		}
		run(t, dir, "diff", "-r", "ours", "theirs").want(t, 0)
		crdlint(t, dir, "generate", "--check").want(t, 0)
		crdlint(t, dir, "generate", "--check", "--controller-gen=").want(t, 1)
	}
}

func TestAllFourOutputsAreThoseOfControllerGen(t *testing.T) {
	t.Parallel()
	generators := map[string]string{schema.ToolsVersion(): testkit.ControllerGen(t)}
	for _, release := range olderReleases() {
		generators[release] = installed(t, release)
	}
	for release, generator := range generators {
		files := append(testkit.OperatorWithAllMarkers(t), txtar.File{Name: ".crdlint.yaml", Data: []byte("controllerGen: " + release +
			"\noutputDir: config/crd/bases\ndeepCopy: {headerFile: hack/header.go.txt, year: 2031}\nrbac: true\nwebhooks: true\n")})
		ours, theirs := testkit.TempModule(t, files), testkit.TempModule(t, files)
		// These are the two calls in kubebuilder's Makefile.
		run(t, theirs, generator, "object:headerFile=hack/header.go.txt,year=2031", "paths=./...").want(t, 0)
		run(t, theirs, generator, "rbac:roleName=manager-role", "crd", "webhook", "paths=./...", "output:crd:artifacts:config=config/crd/bases").want(t, 0)
		for _, name := range []string{"api/v1/zz_generated.deepcopy.go", "config/crd/bases/example.com_widgets.yaml", "config/rbac/role.yaml", "config/webhook/manifests.yaml"} {
			testkit.Read(t, filepath.Join(theirs, name))
		}
		// The second run takes its files from the cache.
		for range 2 {
			check(t, os.RemoveAll(filepath.Join(ours, "config")))
			crdlint(t, ours, "generate").want(t, 0)
			run(t, ".", "diff", "-r", ours, theirs).want(t, 0)
		}
		crdlint(t, theirs, "generate", "--check").want(t, 0)
	}
}

// TestOmitZeroAcrossReleases checks both crdlint's table of releases and its verdict on an object, against the real release.
func TestOmitZeroAcrossReleases(t *testing.T) {
	t.Parallel()
	for _, release := range append(olderReleases(), schema.ToolsVersion()) {
		dir := testkit.TempModule(t, testkit.CompleteFragment("Size int32 `json:\"size,omitzero\"`"))
		testkit.Write(t, filepath.Join(dir, "a.yaml"), []byte("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {}}"))
		o := crdlint(t, dir, "validate", "a.yaml", "--controller-gen", release)
		if isRequired := o.status == 1; isRequired != markers.IsBefore(release, markers.OmitZeroIsOptionalSince) || o.status > 1 {
			t.Errorf("%s: %s", release, o)
		}
	}
}

func TestMarkersOnNamedTypes(t *testing.T) {
	t.Parallel()
	const prefix = "+kubebuilder:validation:"
	uses := []struct {
		keyword                  markers.Keyword
		marker, goType, jsonType string
	}{
		{markers.MaxLength, prefix + "MaxLength=3", "string", "string"},
		{markers.Pattern, prefix + "Pattern=a", "string", "string"},
		{markers.Enum, prefix + "Enum=a", "string", "string"},
		{markers.Minimum, prefix + "Minimum=3", "int32", "integer"},
		{markers.MaxItems, prefix + "MaxItems=3", "[]string", "array"},
		{markers.MaxProperties, prefix + "MaxProperties=3", "map[string]string", "object"},
		{markers.ListType, "+listType=set", "[]string", "array"},
		{markers.MapType, "+mapType=atomic", "map[string]string", "object"},
	}
	for _, release := range olderReleases() {
		generator := installed(t, release)
		for _, u := range uses {
			for _, hasTypeMarker := range []bool{false, true} {
				code := "// " + u.marker + "\nA Named `json:\"a\"`\n\ntype Named " + u.goType
				if hasTypeMarker {
					code = "// " + prefix + "Type=" + u.jsonType + "\n" + code
				}
				o := run(t, testkit.TempModule(t, testkit.CompleteFragment(code)), generator, "crd", "paths=./...", "output:none")
				mayFail := markers.IsBefore(release, markers.AppliesToNamedTypeSince(u.keyword, hasTypeMarker))
				// With a Type marker, the table errs on the safe side: some releases apply listType and mapType before it.
				if fails := o.status != 0; fails && !mayFail || !fails && mayFail && !hasTypeMarker {
					t.Errorf("whether %s fails should be %t, on\n%s\n%s", release, mayFail, code, o)
				}
			}
		}
	}
}

type knownMarker struct{ Name, Target string }

func markersOf(t *testing.T, program string, args ...string) map[knownMarker]bool {
	t.Helper()
	var categories []struct{ Markers []knownMarker }
	check(t, json.Unmarshal([]byte(run(t, ".", program, append(args, "crd", "-wwww")...).want(t, 0).stdout), &categories))
	known := map[knownMarker]bool{}
	for _, category := range categories {
		for _, m := range category.Markers {
			known[m] = true
		}
	}
	return known
}

func TestMarkerReleases(t *testing.T) {
	t.Parallel()
	targets := map[string]markers.Target{"package": markers.OnPackage, "type": markers.OnType, "field": markers.OnField}
	builtIn := markersOf(t, "go", "tool", "controller-gen")
	if len(builtIn) == 0 {
		t.Fatal("the built-in release lists no marker")
	}
	for _, release := range olderReleases() {
		known := markersOf(t, installed(t, release))
		for m := range builtIn {
			if since := markers.IntroducedIn(m.Name, targets[m.Target]); known[m] != (semver.Compare(release, since) >= 0) {
				t.Errorf("the table has %v since %q, but whether %s knows it is %v", m, since, release, known[m])
			}
		}
	}
}
