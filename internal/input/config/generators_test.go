package config_test

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/config"
)

func TestGenerators(t *testing.T) {
	t.Parallel()
	plan, err := load(t, "deepCopy: {headerFile: hack/header.txt, year: 2031, packages: [./api/...]}\nrbac: true\nwebhooks: {outputDir: hooks}\n")
	if err != nil {
		t.Fatal(err)
	}
	in := func(path string) string { return filepath.Join(plan.Paths.Dir, path) }
	got := plan.OtherOutputs.Generators
	want := []config.Generator{
		{Setting: config.DeepCopy, Packages: []string{"./api/..."}, HeaderFile: config.Value{Text: in("hack/header.txt"), At: got[0].HeaderFile.At}, Year: "2031"},
		{Setting: config.RBAC, Packages: []string{"./..."}, OutputDir: in("config/rbac"), RoleName: "manager-role"},
		{Setting: config.Webhooks, Packages: []string{"./..."}, OutputDir: in("hooks")},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestWhenAGeneratorIsOn(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]int{"true": 1, "{}": 1, "false": 0} {
		plan, err := load(t, "rbac: "+value)
		if err != nil || len(plan.OtherOutputs.Generators) != want {
			t.Errorf("%s: want %d generators, got %v", value, want, err)
		}
	}
}

func TestBadGenerators(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"rbac: manager-role":                      "as in rbac: {roleName: manager-role}",
		"rbac: {rolename: a}":                     "roleName",
		"rbac: {fileName: ../role.yaml}":          "must stay inside outputDir",
		"webhooks: {outputDir: '-'}":              "only CRDs can go to standard output",
		"deepCopy: {outputDir: a}":                "outputDir",
		"apis: [{packages: [./api], rbac: true}]": "rbac",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", content, err, want)
		}
	}
}
