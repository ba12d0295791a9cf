package fix

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

const original = "package p\n\n// abcdef\nvar  unformatted int\n"

func editing(file string, start, end int, text string) report.Finding {
	return report.Finding{Fix: &report.Fix{Edits: []report.Edit{{File: file, Start: start, End: end, Text: text}}}}
}

func source(string) []byte { return []byte(original) }

func TestOverlappingFixesWait(t *testing.T) {
	t.Parallel()
	var draft Draft
	applied, err := draft.Apply([]report.Finding{
		editing("f", 14, 16, "AB"), editing("f", 15, 17, "overlaps"), editing("f", 16, 16, "+"), editing("f", 16, 16, "same place"), editing("f", 18, 20, ""),
	}, source)
	if want := "package p\n\n// AB+cd\nvar  unformatted int\n"; err != nil || len(applied) != 3 || string(draft.Overlay()["f"]) != want {
		t.Errorf("%d applied, %v:\n%s", len(applied), err, draft.Overlay()["f"])
	}
}

func TestAFixThatBreaksTheSyntaxIsRefused(t *testing.T) {
	t.Parallel()
	var draft Draft
	if _, err := draft.Apply([]report.Finding{editing("f", 11, 13, "")}, source); err == nil || len(draft.Overlay()) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatChangedIsLeftAlone(t *testing.T) {
	t.Parallel()
	changed, intact := filepath.Join(t.TempDir(), "a.go"), filepath.Join(t.TempDir(), "b.go")
	testkit.Write(t, changed, []byte("package edited\n"))
	testkit.Write(t, intact, []byte(original))
	var draft Draft
	if _, err := draft.Apply([]report.Finding{editing(changed, 14, 15, "A"), editing(intact, 14, 15, "A")}, source); err != nil {
		t.Fatal(err)
	}
	if err := draft.Write(); !errors.Is(err, safefile.ErrChanged) {
		t.Errorf("got %v", err)
	}
	if string(testkit.Read(t, changed)) != "package edited\n" || string(testkit.Read(t, intact)) == original {
		t.Error("the wrong file was written")
	}
}
