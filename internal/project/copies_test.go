package project

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

const workload = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: manager}\n---\n" +
	"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: manager}\nrules: [{apiGroups: [example.com]}]\n"

func TestEveryCopyIsListedOrNamed(t *testing.T) {
	t.Parallel()
	widgets, metadata := crd("Widget", "v0.19.0"), "{apiVersion: v2, name: widgets, version: 1.0.0}\n"
	all := files{
		"api/v1/types.go": goTypes("Widget"),

		"config/crd/bases/example.com_widgets.yaml": widgets,
		"config/crd/kustomization.yaml":             "resources: [bases/example.com_widgets.yaml]\n",
		"config/default/kustomization.yaml":         "resources: [../crd, manager.yaml]\n",
		"config/default/manager.yaml":               workload,
		"config/dev/kustomization.yaml":             "resources: [../default]\n",

		"charts/crds/values.yaml":              "group: example.com\n",
		"charts/crds/templates/widgets.yaml":   strings.Replace(widgets, "group: example.com", "group: {{ .Values.group }}", 1),
		"charts/operator/Chart.yaml":           metadata,
		"charts/operator/templates/all.yaml":   workload,
		"charts/unrelated/Chart.yaml":          metadata,
		"bundle/manifests/widgets.yaml":        widgets,
		"deploy/cluster.yaml":                  widgets + "---\n" + workload,
		"deploy/namespaced.yaml":               widgets + "---\n" + workload,
		"deploy/v1.2.0/widgets.yaml":           widgets,
		"docs/widgets.yaml":                    widgets,
		"test/upgrade/widgets.yaml":            widgets,
		"legacy/widgets.yaml":                  strings.Replace(widgets, "k8s.io/v1", "k8s.io/v1beta1", 1),
		"broken/widgets.yaml":                  widgets + "  : [\n",
		"out/widgets.yaml":                     widgets,
		"site/index.yaml":                      "",
		"site/widgets-1.0.0.tgz":               "",
		"deploy/crd.yaml.tmpl":                 widgets,
		".gitignore":                           "/out\n",
		"vendor/example.com/other/widget.yaml": widgets,
	}
	paths := writeModule(t, all)
	testkit.Run(t, paths.Dir, "git", "init", "--quiet")
	g, err := GuessSettings(t.Context(), paths)
	if err != nil {
		t.Fatal(err)
	}
	expectPaths(t, g, g.APIs[0].Shipped, "config/default", "charts/crds", "charts/operator", "deploy/cluster.yaml", "deploy/namespaced.yaml", "bundle/manifests")
	notes := strings.Join(g.notesOnLeftOutCopies(), "\n")
	for _, want := range []string{"a release: deploy/v1.2.0", "named docs: docs", "named test: test/upgrade", "takes: legacy", "): broken/widgets.yaml", "by git: out", "it): config/dev", "packed charts: site", "Helm: deploy/crd.yaml.tmpl"} {
		if !strings.Contains(notes, want) {
			t.Errorf("want %q in the notes:\n%s", want, notes)
		}
	}
}

func TestACopyOfTheLastReleaseIsLeftOut(t *testing.T) {
	t.Parallel()
	const home, copied = "config/crd/bases/example.com_widgets.yaml", "bundle/manifests/widgets.yaml"
	for subject, want := range map[string][]string{"Release v1.%d.0": nil, "Copy the CRDs, try %d": {"bundle/manifests"}} {
		paths := writeModule(t, files{"api/v1/types.go": goTypes("Widget")})
		testkit.Run(t, paths.Dir, "git", "init", "--quiet")
		commit := func(file string, bound int, subject string) {
			text := strings.Replace(crd("Widget", "v0.19.0"), "type: object", fmt.Sprint("type: object, maxProperties: ", bound), 1)
			testkit.Write(t, filepath.Join(paths.Dir, file), []byte(text))
			testkit.Run(t, paths.Dir, "git", "add", ".")
			testkit.Run(t, paths.Dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", subject)
		}
		for i := range 2 {
			commit(home, i, "Change the API")
			commit(copied, i, fmt.Sprintf(subject, i))
		}
		commit(home, 9, "Change the API")
		g, err := GuessSettings(t.Context(), paths)
		if err != nil {
			t.Fatal(err)
		}
		expectPaths(t, g, g.APIs[0].Shipped, want...)
	}
}
