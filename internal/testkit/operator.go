package testkit

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// Edit changes one file of a test project. If Old is "", New is the whole file, and "" deletes it.
type Edit struct{ File, Old, New string }

// Operator returns the folder of a module with the operator and the chart of testdata/install, after some edits.
func Operator(tb testing.TB, edits ...Edit) string {
	tb.Helper()
	files := txtar.Parse(Read(tb, RepoPath("testdata/install/operator.txtar"))).Files
	for _, e := range edits {
		i := slices.IndexFunc(files, func(file txtar.File) bool { return file.Name == e.File })
		switch {
		case e.Old == "" && e.New == "":
			files = slices.Delete(files, i, i+1)
		case e.Old == "" && i < 0:
			files = append(files, txtar.File{Name: e.File, Data: []byte(e.New)})
		case e.Old == "":
			files[i].Data = []byte(e.New)
		case i < 0 || !strings.Contains(string(files[i].Data), e.Old):
			tb.Fatalf("%s has no %q", e.File, e.Old)
		default:
			files[i].Data = []byte(strings.Replace(string(files[i].Data), e.Old, e.New, 1))
		}
	}
	return ControllerModule(tb, CompleteFragment(string(txtar.Format(&txtar.Archive{Files: files}))))
}
