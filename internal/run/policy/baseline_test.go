package policy

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

type onePackage string

func (p onePackage) Covers(s report.BaselineSubject) bool { return s.Declaration == string(p) }

func TestWritersKeepEachOthersEntries(t *testing.T) {
	t.Parallel()
	const writers = 20
	path, catalog := filepath.Join(t.TempDir(), "baseline.json"), rules.Catalog{{Name: "rule"}}
	var group task.Group
	for i := range writers {
		group.Go(func() error {
			own := fmt.Sprint("package", i)
			p, err := New(catalog, &config.Settings{})
			if err != nil {
				return err
			}
			r := &report.Report{Findings: []report.Finding{{Rule: "rule", Declaration: own}}}
			return p.WriteBaseline(t.Context(), path, r, Scope{Rules: catalog.Names(), Parts: []Coverage{onePackage(own)}})
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	if baseline, err := ReadBaseline(path); err != nil || len(baseline) != writers {
		t.Errorf("%d of %d entries are left: %v", len(baseline), writers, err)
	}
}
