package objects

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestKnownSchemasChangeNoCopy(t *testing.T) {
	t.Parallel()
	generated := string(testkit.Read(t, testkit.RepoPath("examples/backup/config/crd/bases/storage.example.com_backups.yaml")))
	const schemaPath = "/spec/versions/0/schema/openAPIV3Schema"
	patched := func(operation string) string {
		return "resources: [../crds/crd.yaml]\npatches:\n- target: {kind: CustomResourceDefinition}\n  patch: '[" + operation + "]'\n"
	}
	paths := project(t, "-- crds/crd.yaml --\n"+generated+
		"-- stale/crd.yaml --\n"+strings.Replace(generated, "maxItems: 16", "maxItems: 17", 1)+
		"-- chart/crd.yaml --\n{{- if .Values.crds }}\n"+generated+"{{- end }}\n"+
		"-- listed/kustomization.yaml --\nresources: [../crds/crd.yaml]\n"+
		"-- converted/kustomization.yaml --\n"+patched(`{"op": "add", "path": "/spec/conversion", "value": {"strategy": "None"}}`)+
		"-- deep/kustomization.yaml --\n"+patched(`{"op": "remove", "path": "`+schemaPath+`/properties/status"}`)+
		"-- shallow/kustomization.yaml --\n"+patched(`{"op": "add", "path": "`+schemaPath+`/minProperties", "value": 1}`))
	load := func(name string, known KnownSchemas) *Definition {
		t.Helper()
		c, err := LoadCRDCopy(t.Context(), paths, config.Shipped{Path: name}, nil, Generated{Schemas: known})
		if err != nil {
			t.Fatal(err)
		}
		return c.Definitions[0]
	}
	original := load("crds", KnownSchemas{}).CRD
	var known KnownSchemas
	known.Add(original, []byte(generated), safefile.RealPath(filepath.Join(paths.Dir, "crds", "crd.yaml")))

	for name, wantShortcut := range map[string]bool{"crds": true, "chart": true, "listed": true, "converted": true, "stale": false, "deep": false, "shallow": false} {
		got, want := load(name, known), load(name, KnownSchemas{})
		if !reflect.DeepEqual(got.CRD, want.CRD) {
			t.Errorf("%s: the CRD differs", name)
		}
		if tookShortcut := schemapath.SchemaOf(got.CRD, 0) == schemapath.SchemaOf(original, 0); tookShortcut != wantShortcut {
			t.Errorf("%s: whether the known schema is used is %t", name, tookShortcut)
		}
		const below = "spec.versions[0].storage"
		if got.From.File.BuiltFrom == "" && got.Locate(below).Line != want.Locate(below).Line {
			t.Errorf("%s: a key below the schema has moved to line %d", name, got.Locate(below).Line)
		}
	}
}
