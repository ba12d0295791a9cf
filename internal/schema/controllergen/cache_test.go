package controllergen

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/testkit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inputs holds a number for each kind of input that the generated CRD depends on.
type inputs map[string]int

// write writes the project that the numbers stand for. Each number ends up in the CRD, and has one digit, so that an edit
// does not change the size of a file.
func (in inputs) write(t *testing.T, dir string) {
	t.Helper()
	limited := func(pkg, name string, limit int) string {
		return fmt.Sprintf("package %s\n\n// +kubebuilder:validation:MaxLength=1%d\ntype %s string\n", pkg, limit, name)
	}
	const widget = "// +groupName=example.com\npackage v1\n\nimport (\nmetav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n" +
		"\"example.com/widgets/shared\"\n\"example.org/sibling\"\n)\n\n// Widget has a description that is longer than any limit of this test.\n" +
		"type Widget struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata\"`\nA Own `json:\"a\"`\n" +
		"B shared.Name `json:\"b\"`\nC sibling.Name `json:\"c\"`\nD Tagged `json:\"d\"`\nE Unsaved `json:\"e\"`\n}\n"
	files := map[string]string{
		"v1/widget.go":     widget,
		"v1/own.go":        limited("v1", "Own", in["the API's source"]),
		"v1/unsaved.go":    limited("v1", "Unsaved", 0),
		"v1/even.go":       "//go:build tag0\n\n" + limited("v1", "Tagged", 0),
		"v1/odd.go":        "//go:build tag1\n\n" + limited("v1", "Tagged", 1),
		"shared/shared.go": limited("shared", "Name", in["an imported package"]),
	}
	for i := range 2 {
		files[fmt.Sprintf("sibling%d/go.mod", i)] = "module example.org/sibling\n"
		files[fmt.Sprintf("sibling%d/name.go", i)] = limited("sibling", "Name", 10*i+in["a replaced module"])
	}
	for name, text := range files {
		testkit.Write(t, filepath.Join(dir, name), []byte(text))
		check(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Unix(1, 0))) // as some ways to copy files do
	}
	requirement := fmt.Appendf(nil, "\nrequire example.org/sibling v0.0.0\nreplace example.org/sibling => ./sibling%d\n", in["go.mod"]%2)
	testkit.WriteModule(t, dir, []txtar.File{{Name: "go.mod.append", Data: requirement}})
}

func (in inputs) job(t *testing.T, dir string) Job {
	t.Helper()
	workspace, err := load.Open(t.Context(), load.Config{Dir: dir, Patterns: []string{"./v1"}, Tags: []string{fmt.Sprint("tag", in["the tags"]%2)}})
	check(t, err)
	unsaved := filepath.Join(dir, "v1", "unsaved.go")
	overlay := load.Overlay{unsaved: bytes.Replace(testkit.Read(t, unsaved), []byte("=10"), fmt.Append(nil, "=1", in["an unsaved edit"]), 1)}
	packages, err := workspace.PackageSet(overlay, func(load.Source) bool { return true })
	check(t, err)
	return Job{
		Generator: crdGenerator, Packages: packages,
		Options: []string{fmt.Sprint("maxDescLen=", 10+10*in["the options"])}, Header: fmt.Appendln(nil, "# header", in["the header"]),
	}
}

// TestCachedOutputIsThatOfAFreshRun edits each kind of input, in a random order. After each edit, the output must be new, and
// the same as without a cache. Asked again, the cache must give it without running the generator.
func TestCachedOutputIsThatOfAFreshRun(t *testing.T) {
	t.Parallel()
	kinds := []string{
		"the API's source", "an imported package", "a replaced module", "go.mod", "an unsaved edit", "the tags", "the options", "the header", "the release",
	}
	compared := 0
	for seed := range testkit.SeedCount(t, 1) {
		dir, cacheDir := t.TempDir(), t.TempDir()
		var standIns []testkit.StandIn
		for i := range 2 {
			script := fmt.Sprintf(`"$real" "$@" && for file in "$out"/*; do echo '# release %d' >>"$file"; done`, i)
			standIns = append(standIns, testkit.InstallStandIn(t, cacheDir, fmt.Sprintf("v0.1.%d", i), script))
		}
		in, random := inputs{}, rand.New(rand.NewPCG(seed, 26))
		var previous []File
		for _, i := range append([]int{0}, random.Perm(len(kinds))...) {
			in[kinds[i]]++
			in.write(t, dir)
			job, release := in.job(t, dir), in["the release"]%2
			program, err := (&Installer{CacheDir: cacheDir}).Find(t.Context(), Generator{Release: fmt.Sprintf("v0.1.%d", release)})
			check(t, err)
			uncached := *program
			uncached.cache = outputCache{}
			want, err := uncached.Run(t.Context(), job)
			check(t, err)
			if len(want) != 1 || reflect.DeepEqual(want, previous) {
				t.Fatalf("seed %d: an edit of %s does not change the CRD, so the test shows nothing", seed, kinds[i])
			}
			before := standIns[release].Runs(t)
			for range 2 {
				got, err := program.Run(t.Context(), job)
				check(t, err)
				if compared++; !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d: after an edit of %s, got\n%s\nwant\n%s", seed, kinds[i], got[0].Content, want[0].Content)
				}
			}
			if runs := standIns[release].Runs(t) - before; runs != 1 {
				t.Errorf("seed %d: after an edit of %s, the generator ran %d times for two equal jobs", seed, kinds[i], runs)
			}
			previous = want
		}
	}
	if compared == 0 {
		t.Error("nothing was compared")
	}
}

func TestKeyDependsOnTheToolchainAndTheBinaryButNotOnTheFolder(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "controller-gen")
	keyOf := func(job Job, toolchain load.Toolchain) string {
		key, err := (&Program{Generator: Generator{Release: "v0.1.0"}, binary: binary}).cacheKey(job, toolchain)
		check(t, err)
		return key
	}
	var jobs []Job
	for range 2 {
		dir := t.TempDir()
		inputs{}.write(t, dir)
		jobs = append(jobs, inputs{}.job(t, dir))
	}
	testkit.Write(t, binary, []byte("one build"))
	toolchain := load.Toolchain{Version: "go1.26.0", Arch: "amd64"}
	first := keyOf(jobs[0], toolchain)
	if keyOf(jobs[1], toolchain) != first {
		t.Error("two checkouts of one project have different keys")
	}
	if keyOf(jobs[0], load.Toolchain{Version: "go1.26.1", Arch: "amd64"}) == first {
		t.Error("another version of Go has the same key")
	}
	if testkit.Write(t, binary, []byte("another build")); keyOf(jobs[0], toolchain) == first {
		t.Error("another binary has the same key")
	}
}

func someKey(i int) string { return fmt.Sprintf("%064x", i) }

func someFiles(i int) []File { return []File{{Name: "a.yaml", Content: fmt.Appendf(nil, "%1000d", i)}} }

func TestADamagedEntryIsAMissAndIsReplaced(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(entry, other []byte) []byte{
		"empty":             func(_, _ []byte) []byte { return nil },
		"cut short":         func(entry, _ []byte) []byte { return entry[:len(entry)/2] },
		"one byte changed":  func(entry, _ []byte) []byte { return bytes.Replace(entry, []byte("   1"), []byte("   7"), 1) },
		"that of other key": func(_, other []byte) []byte { return other },
	} {
		cache := newOutputCache(t.TempDir())
		cache.put(someKey(1), someFiles(1))
		cache.put(someKey(2), someFiles(2))
		path := filepath.Join(cache.dir, someKey(1))
		testkit.Write(t, path, damage(testkit.Read(t, path), testkit.Read(t, filepath.Join(cache.dir, someKey(2)))))
		check(t, os.Chmod(path, 0o444))
		if files, isCached := cache.get(someKey(1)); isCached {
			t.Errorf("%s: got %v", name, files)
		}
		cache.put(someKey(1), someFiles(1))
		if files, _ := cache.get(someKey(1)); !reflect.DeepEqual(files, someFiles(1)) {
			t.Errorf("%s: the entry was not replaced", name)
		}
	}
}

func TestACacheThatCannotBeWrittenKeepsNothing(t *testing.T) {
	t.Parallel()
	notAFolder := filepath.Join(t.TempDir(), "file") // permissions would not stop root
	testkit.Write(t, notAFolder, nil)
	for _, dir := range []string{notAFolder, ""} {
		cache := newOutputCache(dir)
		cache.put(someKey(1), someFiles(1))
		if _, isCached := cache.get(someKey(1)); isCached {
			t.Errorf("%q has kept an entry", dir)
		}
	}
}

func TestASharedCacheNeverGivesAnotherEntry(t *testing.T) {
	t.Parallel()
	cache := outputCache{dir: t.TempDir(), maxBytes: 1 << 20, maxEntries: 3}
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			for round := range 10 {
				entry := (i + round) % 4
				cache.put(someKey(entry), someFiles(entry))
				if files, isCached := cache.get(someKey(entry)); isCached && !reflect.DeepEqual(files, someFiles(entry)) {
					t.Errorf("entry %d holds %v", entry, files)
				}
			}
		})
	}
	group.Wait()
	cache.put(someKey(9), someFiles(9))
	if _, isCached := cache.get(someKey(9)); !isCached {
		t.Error("the cache no longer works")
	}
}

func TestTheEntriesUsedLongestAgoAreRemoved(t *testing.T) {
	t.Parallel()
	for name, cache := range map[string]outputCache{
		"by count": {dir: t.TempDir(), maxBytes: 1 << 20, maxEntries: 3},
		"by size":  {dir: t.TempDir(), maxBytes: 4000, maxEntries: 100},
	} {
		testkit.Write(t, filepath.Join(cache.dir, "not an entry"), nil)
		for i := range 3 {
			cache.put(someKey(i), someFiles(i))
			check(t, os.Chtimes(filepath.Join(cache.dir, someKey(i)), time.Time{}, time.Unix(int64(i+1), 0)))
		}
		cache.get(someKey(0))
		cache.put(someKey(3), someFiles(3))
		entries, err := os.ReadDir(cache.dir)
		check(t, err)
		got := lists.Map(entries, os.DirEntry.Name)
		if !slices.Equal(got, []string{someKey(0), someKey(2), someKey(3), "not an entry"}) {
			t.Errorf("%s: left are %q", name, got)
		}
	}
}
