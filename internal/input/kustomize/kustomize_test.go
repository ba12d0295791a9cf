package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"

// unpack writes the files of a txtar archive, and returns their folder. It adds a valid resource, a.yaml.
func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range txtar.Parse([]byte("-- a.yaml --\n" + configMap + "-- kustomization.yaml --\n" + archive)).Files {
		testkit.Write(t, filepath.Join(dir, file.Name), file.Data)
	}
	return dir
}

func expectFailure(t *testing.T, name, dir, want string) {
	t.Helper()
	_, err := Build(t.Context(), dir, nil)
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Errorf("%s: got %v, want a failure", name, err)
	} else if got := failure.Describe(report.Paths{Dir: dir, Root: dir}); !strings.HasPrefix(got, want) {
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}

func TestNothingIsFetched(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, configMap)
	}))
	defer server.Close()

	const plugin = "-- plugin.yaml --\napiVersion: builtin\nmetadata: {name: p}\n"
	for name, c := range map[string]struct{ archive, at string }{
		"resource":    {"resources:\n- a.yaml\n- URL", "kustomization.yaml:3"},
		"patch":       {"resources: [a.yaml]\npatches: [{path: 'URL'}]", "kustomization.yaml:2"},
		"schema":      {"resources: [a.yaml]\nopenapi: {path: 'URL'}", "kustomization.yaml:2"},
		"generator":   {"configMapGenerator:\n- name: b\n  files: ['key=URL']", "kustomization.yaml:3"},
		"in a base":   {"resources: [base]\n-- base/kustomization.yaml --\n# URL\nresources: ['URL']", "base/kustomization.yaml:2"},
		"transformer": {"resources: [a.yaml]\ntransformers: [plugin.yaml]\n" + plugin + "kind: PatchTransformer\npath: URL", "plugin.yaml:4"},
		"plugin":      {"generators: [plugin.yaml]\n" + plugin + "kind: ConfigMapGenerator\nenvs: ['URL']", "plugin.yaml:4"},
		"inline":      {"resources: [a.yaml]\ntransformers:\n- |\n  apiVersion: builtin\n  kind: PatchTransformer\n  metadata: {name: p}\n  path: URL", "kustomization.yaml:7"},
	} {
		address := server.URL + "/org/repo.yaml"
		expectFailure(t, name, unpack(t, strings.ReplaceAll(c.archive, "URL", address)), c.at+": "+address+" is no local file, and crdlint fetches nothing")
	}
	address := server.URL + "/org/repo.git"
	expectFailure(t, "component", unpack(t, "components: ['"+address+"']"), "kustomization.yaml:1: kustomize would clone "+address)
	if requests.Load() > 0 {
		t.Errorf("the server got %d requests", requests.Load())
	}
}

func TestGitIsNotStarted(t *testing.T) {
	dir := unpack(t, "resources:\n- git@localhost/org/repo\n-- git@localhost/org/repo/kustomization.yaml --\nresources: [../../../a.yaml]")
	started := filepath.Join(dir, "started")
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\n: > '"+started+"'\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	expectFailure(t, "folder", dir, "kustomization.yaml:2: kustomize would clone git@localhost/org/repo with git, and crdlint fetches nothing; to use the local folder")
	if _, err := os.Stat(started); err == nil {
		t.Error("git was started")
	}

	testkit.Write(t, FileIn(dir), []byte("resources: [./git@localhost/org/repo]"))
	if built, err := Build(t.Context(), dir, nil); err != nil || !bytes.Contains(built.YAML, []byte(configMap)) {
		t.Errorf("with the advice followed, got %q, %v", built.YAML, err)
	}
}

func TestAFailureHasItsPlace(t *testing.T) {
	t.Parallel()
	lines := []string{configMap, "a0: &a0 [x, x, x, x, x, x, x, x]\n"}
	for i := range 12 {
		lines = append(lines, fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8)))
	}
	aliases := strings.Join(lines, "")
	const inBase = "resources: [base]\n-- base/kustomization.yaml --\n"
	for name, c := range map[string]struct{ archive, want string }{
		"syntax":              {inBase + "resources: [b.yaml]\n-- base/b.yaml --\n" + configMap + "---\n" + configMap + "a: b: c", "base/b.yaml:10: mapping values are not allowed"},
		"syntax of a patch":   {"resources: [a.yaml]\npatches: [{path: b.yaml}]\n-- b.yaml --\n" + configMap + "a: b: c", "b.yaml:5: mapping values are not allowed"},
		"its own syntax":      {inBase + "resources: []\na: b: c", "base/kustomization.yaml:2: mapping values are not allowed"},
		"repeated key":        {"resources: [b.yaml]\n-- b.yaml --\n" + configMap + "kind: ConfigMap", "b.yaml:5: kind is already set on line 2"},
		"unknown field":       {inBase + "resources: [../a.yaml]\nprefix: a", `base/kustomization.yaml:2: invalid Kustomization: json: unknown field "prefix"`},
		"missing resource":    {inBase + "resources:\n- ../a.yaml\n- gone.yaml", "base/kustomization.yaml:3: gone.yaml is no local file or folder"},
		"missing patch":       {"resources: [a.yaml]\npatches:\n- path: gone.yaml", "kustomization.yaml:3: gone.yaml is no local file or folder"},
		"missing component":   {"resources: [a.yaml]\ncomponents: [gone]", "kustomization.yaml:2: gone is no local file or folder"},
		"plain folder":        {"resources:\n- plain\n-- plain/b.yaml --\n", "kustomization.yaml:2: unable to find one of 'kustomization.yaml'"},
		"not an object":       {"resources:\n- b.yaml\n- a.yaml\n-- b.yaml --\nreplicas: 3", "kustomization.yaml:2: accumulating resources from 'b.yaml': missing Resource metadata"},
		"repeated object":     {"resources:\n- a.yaml\n- b.yaml\n-- b.yaml --\n" + configMap, "kustomization.yaml:3: merging resources from 'b.yaml': may not add resource"},
		"patch without match": {inBase + "resources: [../a.yaml]\npatches: [{path: b.yaml}]\n-- base/b.yaml --\n{apiVersion: v1, kind: Secret, metadata: {name: b}}", "base/b.yaml:1: no resource matches"},
		"wrong type":          {"namePrefix: a\nresources: a.yaml", "kustomization.yaml:2: invalid Kustomization"},
		"chart":               {"resources: [a.yaml]\nhelmCharts: [{name: a}]", "kustomization.yaml:2: helmCharts needs the helm program"},
		"aliases":             {"resources: [b.yaml]\n-- b.yaml --\n" + aliases, "b.yaml:1: its aliases expand to over 64 MiB"},
		"device":              {"configMapGenerator: [{name: a, files: [/dev/zero]}]", "/dev/zero:1: it is a pipe or a device"},
	} {
		expectFailure(t, name, unpack(t, c.archive), c.want)
	}

	dir := unpack(t, "resources: [a.yaml]")
	if err := os.Truncate(filepath.Join(dir, "a.yaml"), yamldoc.MaxSize+1); err != nil {
		t.Fatal(err)
	}
	expectFailure(t, "size", dir, "a.yaml:1: the file is over 64 MiB")
}

func TestAnOverlayReplacesAFile(t *testing.T) {
	t.Parallel()
	dir := unpack(t, "resources: [a.yaml]\nnamePrefix: my-")
	resource := filepath.Join(dir, "a.yaml")
	built, err := Build(t.Context(), dir, map[string][]byte{resource: []byte(strings.Replace(configMap, "name: a", "name: b", 1))})
	if err != nil || !bytes.Contains(built.YAML, []byte("name: my-b")) || !maps.Equal(built.Read, map[string]bool{resource: true, FileIn(dir): true}) {
		t.Errorf("got %q from %v, %v", built.YAML, built.Read, err)
	}
}

func TestIncludesFollowsOtherKustomizations(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for folder, content := range map[string]string{"top": "bases: [../middle]", "middle": "resources: [../top, ../crds/a.yaml]", "other": "resources: [../absent]"} {
		testkit.Write(t, filepath.Join(dir, folder, "kustomization.yaml"), []byte(content))
	}
	for folder, want := range map[string]bool{"top": true, "other": false} {
		if got := Includes(filepath.Join(dir, folder), filepath.Join(dir, "crds")); got != want {
			t.Errorf("%s: got %t", folder, got)
		}
	}
}
