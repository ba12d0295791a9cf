package testkit

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// Archive is a txtar file whose header holds "key: value" lines.
type Archive struct {
	Name   string
	Header map[string][]string
	Files  []txtar.File
}

// Archives parses the txtar files in dir, which is relative to the repository's root. It fails the test if there are
// none.
func Archives(tb testing.TB, dir string) []Archive {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(RepoPath(dir), "*.txtar"))
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no archives in %s: %v", dir, err)
	}
	var all []Archive
	for _, path := range paths {
		parsed := txtar.Parse(Read(tb, path))
		a := Archive{Name: strings.TrimSuffix(filepath.Base(path), ".txtar"), Header: map[string][]string{}, Files: parsed.Files}
		for line := range strings.Lines(string(parsed.Comment)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			a.Header[key] = append(a.Header[key], value)
		}
		all = append(all, a)
	}
	return all
}

// PublishedAPI is a real project's API that the tests run on: its name, its Go package pattern and its controller-gen crd
// options.
type PublishedAPI struct{ Name, Pattern, Options string }

// CorpusDir returns the folder of the Go module that depends on the published APIs.
func CorpusDir() string { return RepoPath("testdata/corpus") }

// Corpus returns the published APIs that testdata/corpus/apis.tsv lists.
func Corpus(tb testing.TB) []PublishedAPI {
	tb.Helper()
	var all []PublishedAPI
	rows := strings.Split(strings.TrimSpace(string(Read(tb, filepath.Join(CorpusDir(), "apis.tsv")))), "\n")
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		all = append(all, PublishedAPI{Name: cells[0], Pattern: cells[1], Options: cells[2]})
	}
	return all
}

// GeneratorArgs returns the controller-gen arguments that write the CRDs of the packages matching pattern to the folder
// out.
func GeneratorArgs(pattern, options, out string) []string {
	return []string{strings.TrimSuffix("crd:"+options, ":"), "paths=" + pattern, "output:crd:dir=" + strconv.Quote(out)}
}
