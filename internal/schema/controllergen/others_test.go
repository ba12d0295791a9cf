package controllergen

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/testkit"
)

func generateOther(t *testing.T, dir string, settings config.Generator) (Output, error) {
	t.Helper()
	program, err := (&Installer{}).Find(t.Context(), Generator{})
	check(t, err)
	found, err := load.FindMarked(t.Context(), load.Config{Dir: dir, Patterns: settings.Packages}, func(s load.Source) bool { return HasMarker(settings.Setting, s) })
	check(t, err)
	return program.Generate(t.Context(), settings, found, nil)
}

func TestOutputsAreThoseOfControllerGen(t *testing.T) {
	t.Parallel()
	files := testkit.OperatorWithAllMarkers(t)
	ours, theirs := testkit.TempModule(t, files), testkit.TempModule(t, files)
	testkit.Run(t, theirs, testkit.ControllerGen(t), "object:headerFile=hack/header.go.txt,year=2031", "rbac:roleName=manager-role", "webhook", "paths=./...")
	for setting, wantFiles := range map[string]int{config.DeepCopy: 3, config.RBAC: 1, config.Webhooks: 1} {
		settings := config.DefaultGenerator(setting, ours)
		if setting == config.DeepCopy {
			settings.HeaderFile.Text, settings.Year = filepath.Join(ours, "hack", "header.go.txt"), "2031"
		}
		out, err := generateOther(t, ours, settings)
		check(t, err)
		if len(out.Files) != wantFiles {
			t.Errorf("%s: got %d files, want %d", setting, len(out.Files), wantFiles)
		}
		for _, file := range out.Files {
			if changes := diff.Diff("theirs", testkit.Read(t, theirs+strings.TrimPrefix(file.Path, ours)), "ours", file.Content); changes != nil {
				t.Errorf("%s:\n%s", file.Path, changes)
			}
			if _, err := os.Stat(file.Path); err == nil {
				t.Errorf("the generator has written %s into the project", file.Path)
			}
			if file.Origin.Line == 0 {
				t.Errorf("%s comes from no marker", file.Path)
			}
		}
	}
}

func TestABadMarkerFailsAtItsLine(t *testing.T) {
	t.Parallel()
	const webhook = "+kubebuilder:webhook:path=/a,mutating=false,groups=a,resources=b,verbs=create,versions=v1,name=a.b.c,admissionReviewVersions=v1,"
	for marker, setting := range map[string]string{
		"+kubebuilder:rbac:groups=apps,resources=deployments,verbs=get,list": config.RBAC,
		webhook + "sideEffects=None":                                         config.Webhooks,
		webhook + "failurePolicy=fail,sideEffects=None,timeoutSeconds=99":    config.Webhooks,
		"+kubebuilder:object:generate=perhaps":                               config.DeepCopy,
	} {
		dir := testkit.TempModule(t, nil)
		file := filepath.Join(dir, "a.go")
		testkit.Write(t, file, []byte("// Package a has a bad marker.\n//\n// "+marker+"\npackage a\n"))
		_, err := generateOther(t, dir, config.DefaultGenerator(setting, dir))
		if failure, ok := errors.AsType[*Failure](err); !ok || len(failure.Errors) != 1 || failure.Errors[0].At.File != file || failure.Errors[0].At.Line != 3 {
			t.Errorf("%s: got %#v", marker, err)
		}
	}
}

func TestHasMarker(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]bool{
		"// +kubebuilder:object:root=true":        true,
		"\t//+kubebuilder:object:generate=true\r": true,
		"// +k8s:deepcopy-gen=package":            true,
		"// +kubebuilder:object:generate=false":   false,
		"// Add +kubebuilder:object:root=true.":   false,
		`const a = "+kubebuilder:object:root"`:    false,
		"// +kubebuilder:rbac:groups=a":           false,
	} {
		if got := HasMarker(config.DeepCopy, load.Source{Text: []byte(line + "\n")}); got != want {
			t.Errorf("%q: got %t", line, got)
		}
	}
}
