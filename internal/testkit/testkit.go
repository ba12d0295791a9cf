// Package testkit sets up Go modules and tools for the tests of other packages. Only tests import it.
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

// RepoPath returns the absolute path for name, which is relative to the root of this repository.
func RepoPath(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", name)
}

// TestdataPath returns the path of a file in the testdata folder of the package under test, relative to the repository's root.
func TestdataPath(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.Rel(RepoPath("."), dir)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(dir, "testdata", name)
}

// Read returns a file's content, or fails the test.
func Read(tb testing.TB, path string) []byte {
	tb.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return content
}

// Write writes a file and creates any missing folders, or fails the test.
func Write(tb testing.TB, path string, content []byte) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		tb.Fatal(err)
	}
}

// TempModule writes files to a temporary Go module that depends on the Kubernetes API packages, and returns its folder. The
// content of a file named go.mod.append is appended to go.mod.
func TempModule(tb testing.TB, files []txtar.File) string {
	tb.Helper()
	dir := tb.TempDir()
	WriteModule(tb, dir, files)
	return dir
}

// KubernetesImports returns the import paths of some Kubernetes packages that a TempModule can use. Together with their
// dependencies, they include all the Kubernetes packages that tests use.
func KubernetesImports() []string {
	return []string{
		"k8s.io/api/apps/v1", "k8s.io/api/batch/v1", "k8s.io/api/networking/v1", "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
		"k8s.io/apimachinery/pkg/api/errors", "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured", "k8s.io/apimachinery/pkg/util/wait",
	}
}

// WriteModule is like TempModule, but writes the module to dir.
func WriteModule(tb testing.TB, dir string, files []txtar.File) {
	tb.Helper()
	for _, name := range []string{"go.mod", "go.sum"} {
		Write(tb, filepath.Join(dir, name), Read(tb, RepoPath("testdata/module/"+name)))
	}
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name, ".append"); ok {
			file = txtar.File{Name: name, Data: append(Read(tb, filepath.Join(dir, name)), file.Data...)}
		}
		Write(tb, filepath.Join(dir, file.Name), file.Data)
	}
}

// Run runs a program in dir, and returns its standard output. It fails the test if the program fails.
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

// ControllerGen returns the path of the controller-gen binary, at the version that go.mod pins.
func ControllerGen(tb testing.TB) string {
	tb.Helper()
	return strings.TrimSpace(Run(tb, RepoPath("."), "go", "tool", "-n", "controller-gen"))
}

// SeedCount returns how many seeds a property test should try: the number in the environment variable SEEDS, or the parameter
// quick if that variable is not set.
func SeedCount(tb testing.TB, quick uint64) uint64 {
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

// IsUpdatingGolden reports whether tests should rewrite their golden files, as they do under make golden.
func IsUpdatingGolden() bool { return os.Getenv("UPDATE_GOLDEN") != "" }

// Golden fails the test if got differs from a golden file, whose name is relative to the repository's root. Under make
// golden, it rewrites the file first.
func Golden(tb testing.TB, name string, got []byte) {
	tb.Helper()
	if IsUpdatingGolden() {
		Write(tb, RepoPath(name), got)
	}
	if changes := diff.Diff(name, Read(tb, RepoPath(name)), "got", got); changes != nil {
		tb.Errorf("%s\nif the change is right, run make golden", changes)
	}
}
