// Package testkit sets up Go modules and tools for the tests of other packages. The product does not import it.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"
)

// Path returns the absolute name of a file in this repository.
func Path(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", name)
}

// Beside returns the name in this repository of a file in the testdata folder of the package under test.
func Beside(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.Rel(Path("."), dir)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(dir, "testdata", name)
}

// Read returns a file's content.
func Read(tb testing.TB, path string) []byte {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return content
}

// Write creates a file and its folder.
func Write(tb testing.TB, path string, content []byte) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		tb.Fatal(err)
	}
}

// Module writes files to a new module that depends on the Kubernetes API packages, and returns its folder.
// A file named go.mod.append is added to the go.mod.
func Module(tb testing.TB, files []txtar.File) string {
	tb.Helper()
	dir := tb.TempDir()
	Unpack(tb, dir, files)
	return dir
}

// KubernetesImports returns packages of such a module's dependencies, which import all the others that tests use.
func KubernetesImports() []string {
	return []string{
		"k8s.io/api/apps/v1", "k8s.io/api/batch/v1", "k8s.io/api/networking/v1", "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
		"k8s.io/apimachinery/pkg/api/errors", "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured", "k8s.io/apimachinery/pkg/util/wait",
	}
}

// Unpack is Module for a given folder.
func Unpack(tb testing.TB, dir string, files []txtar.File) {
	tb.Helper()
	for _, name := range []string{"go.mod", "go.sum"} {
		Write(tb, filepath.Join(dir, name), Read(tb, Path("testdata/module/"+name)))
	}
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name, ".append"); ok {
			file = txtar.File{Name: name, Data: append(Read(tb, filepath.Join(dir, name)), file.Data...)}
		}
		Write(tb, filepath.Join(dir, file.Name), file.Data)
	}
}

// Run runs a program that must succeed, and returns its standard output.
func Run(tb testing.TB, dir, program string, args ...string) string {
	tb.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(tb.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s %s: %v\n%.2000s%.2000s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// ControllerGen returns the real controller-gen, at the version that go.mod pins.
func ControllerGen(tb testing.TB) string {
	tb.Helper()
	return strings.TrimSpace(Run(tb, Path("."), "go", "tool", "-n", "controller-gen"))
}

// Seeds returns how many seeds a property test tries: the number in the variable SEEDS, or else a quick default.
func Seeds(tb testing.TB, quick uint64) uint64 {
	tb.Helper()
	if os.Getenv("SEEDS") == "" {
		return quick
	}
	count, err := strconv.ParseUint(os.Getenv("SEEDS"), 10, 64)
	if err != nil {
		tb.Fatal(err)
	}
	return count
}

// Updating reports whether tests are to rewrite their golden files, as under make golden.
func Updating() bool { return os.Getenv("UPDATE_GOLDEN") != "" }

// Golden compares content with a file of this repository.
func Golden(tb testing.TB, name string, got []byte) {
	tb.Helper()
	if Updating() {
		Write(tb, Path(name), got)
	}
	if changes := diff.Diff(name, Read(tb, Path(name)), "got", got); changes != nil {
		tb.Errorf("%s\nif the change is right, run make golden", changes)
	}
}
