package validate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
)

// Result is the outcome of a validation.
type Result struct {
	Problems []objects.Problem
	Summary  report.Summary
	// Notes say what was skipped.
	Notes    []string
	Coverage BaselineCoverage
}

// BaselineCoverage records, for each file and object that was read, whether it was actually checked. --write-baseline uses this to
// remove only those baseline entries that the run would have reported again if the problem were still there.
type BaselineCoverage map[report.BaselineSubject]bool

// add records the files and objects of a set. Each is recorded both with and without its file name, because the entries of
// older baseline files do not name a file.
func (c BaselineCoverage) add(set *objects.Set, unvalidated []*objects.Object) {
	for _, file := range set.Files {
		c[report.BaselineSubject{File: file.Name}] = file.IsReadable()
		c[report.BaselineSubject{Declaration: filepath.Base(file.Name)}] = file.IsReadable()
	}
	record := func(list []*objects.Object, isChecked bool) {
		for _, o := range list {
			c[report.BaselineSubject{Declaration: o.KindAndName()}] = isChecked
			c[report.BaselineSubject{Declaration: o.KindAndName(), File: o.File.Name}] = isChecked
		}
	}
	record(set.Objects, true)
	record(unvalidated, false)
}

// Covers reports whether an entry of a baseline is about something that was checked, or about a file that has been deleted.
func (c BaselineCoverage) Covers(s report.BaselineSubject) bool {
	object, _, _ := strings.Cut(s.Declaration, " ")
	for _, declaration := range []string{s.Declaration, object} {
		if isChecked, known := c[report.BaselineSubject{Declaration: declaration, File: s.File}]; known {
			return isChecked
		}
	}
	if s.File == "" {
		return false
	}
	_, err := os.Lstat(s.File)
	return c[report.BaselineSubject{File: s.File}] || errors.Is(err, fs.ErrNotExist)
}

// notesOnUnknownKinds returns notes that name the kinds whose objects were skipped for lack of a schema. The known
// argument maps each API group to the kinds that do have a schema, and is used to suggest a correction for a misspelled
// group.
func notesOnUnknownKinds(counts map[schema.GroupKind]int, known map[string][]string) []string {
	var notes, foreign []string
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b schema.GroupKind) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a.String(), b.String()))
	}) {
		if meant := nearGroup(name, known); meant != "" {
			notes = append(notes, fmt.Sprintf("skipped %s %s of the unknown group %s; did you mean %s?", report.FormatNumber(counts[name]), name.Kind, name.Group, meant))
		} else {
			foreign = append(foreign, report.FormatNumber(counts[name])+" "+name.String())
		}
	}
	if len(foreign) > 0 {
		notes = append(notes, "skipped for lack of a schema: "+report.ShortSeries(foreign, "other kind"))
	}
	return notes
}

// nearGroup returns the known API group that the user probably meant: its name is close to name.Group, and it has a kind
// whose name is close to name.Kind. It returns "" if there is no such group.
func nearGroup(name schema.GroupKind, known map[string][]string) string {
	var groups []string
	for _, group := range slices.Sorted(maps.Keys(known)) {
		if suggest.Closest(name.Kind, known[group]) != "" {
			groups = append(groups, group)
		}
	}
	for _, group := range groups {
		if name.Group != "" && (strings.HasSuffix(group, "."+name.Group) || strings.HasSuffix(name.Group, "."+group)) {
			return group // for example "example.com" written for "apps.example.com", or the reverse
		}
	}
	return suggest.Closest(name.Group, groups)
}
