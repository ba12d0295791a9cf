//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/crdlint/crdlint/internal/markers"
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

func TestHelmTemplate(t *testing.T) {
	t.Parallel()
	dir := testkit.TempModule(t, testkit.CompleteFragment(""))
	crd := strings.Replace(crdlint(t, dir, "generate", "-o", "-").want(t, 0).stdout, "scope: Namespaced", "scope: {{ .Values.scope }}", 1)
	testkit.Write(t, filepath.Join(dir, "chart/templates/crd.yaml"), []byte(crd))
	testkit.Write(t, filepath.Join(dir, "chart/Chart.yaml"), []byte("apiVersion: v2\nname: widgets\nversion: 1.0.0\n"))
	crdlint(t, dir, "--shipped", "chart").want(t, 2)
	for scope, status := range map[string]int{"Namespaced": 0, "Cluster": 1} {
		run(t, dir, "bash", "-o", "pipefail", "-c", `helm template chart --set "scope=$1" | "$0" generate --check --shipped -`, testkit.RepoPath("bin/crdlint"), scope).want(t, status)
	}
}
