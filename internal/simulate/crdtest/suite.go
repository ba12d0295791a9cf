package crdtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/manifest"
	"github.com/crdlint/crdlint/internal/report"
)

// Suite is the tests of some files.
type Suite struct {
	fileReader
	files map[string]*yamldoc.File
	// whole holds the files that have no malformed part.
	whole map[string]bool
	notes []string
}

// Read finds and reads the test files under some paths. A file that is named is one whatever its name.
func Read(paths report.Paths, names []string, stdin io.Reader) (*Suite, error) {
	sources, err := manifest.Expand(paths.Dir, names, isTestFile)
	if err != nil {
		return nil, err
	}
	s := &Suite{files: map[string]*yamldoc.File{}, whole: map[string]bool{}}
	var links []string
	for _, source := range sources {
		if source.DeadEnd {
			links = append(links, paths.Display(source.Name))
			continue
		}
		before := len(s.faults)
		switch file, err := source.Read(stdin); {
		case errors.Is(err, yamldoc.ErrTooLarge):
			s.fail(report.Position{File: source.Name, Line: 1, Column: 1}, err.Error(), "split it into several")
		case err != nil:
			return nil, fmt.Errorf("cannot read a test file: %w", err)
		default:
			s.files[source.Name] = file
			s.read(file)
		}
		s.whole[source.Name] = len(s.faults) == before
	}
	if links != nil {
		s.notes = []string{"did not follow these links to a folder or to nothing: " + report.Brief(links, "other link")}
	}
	return s, nil
}

// Empty reports whether no test file was found.
func (s *Suite) Empty() bool { return len(s.whole) == 0 }

// Unread returns an error if a malformed file or test has kept anything from running.
func (s *Suite) Unread() error {
	if len(s.faults) == 0 {
		return nil
	}
	return errors.New("some tests did not run, because they are malformed; that error is suppressed, but it has to be repaired")
}

// Run runs the tests. With coverage, it also reports the CEL rules that refused nothing.
func (s *Suite) Run(ctx context.Context, schemas *manifest.Schemas, coverage bool) (*report.Report, error) {
	r := &report.Report{
		Findings: slices.Clone(s.faults), Checked: []string{testFailed().Name, testSyntax().Name, testNoEffect().Name}, Notes: s.notes,
		Summary: report.Summary{Skipped: s.skipped}, ByFile: true, OfTests: true, Covers: s.covers, Source: s.source,
	}
	var trials []*trial
	for _, t := range s.tests {
		switch target, mismatch := schemas.Find(t.object().GroupVersionKind()); {
		case target != nil:
			trials = append(trials, &trial{test: t, target: *target})
		case mismatch != nil:
			r.Summary.Tests++
			r.Findings = append(r.Findings, *t.failureAt(t.at(""), mismatch.Message, mismatch.Hint))
		}
	}
	if err := task.Each(ctx, trials, func(_ int, t *trial) error { return t.run(ctx) }); err != nil {
		return nil, err
	}
	r.Summary.Tests += len(trials)
	for _, t := range trials {
		r.Findings = append(r.Findings, t.partsWithoutEffect()...)
		if t.failure != nil {
			r.Findings = append(r.Findings, *t.failure)
		}
	}
	schemas.AddTo(r)
	if !coverage {
		return r, nil
	}
	return r, reportCoverage(r, schemas, trials)
}

func (s *Suite) source(name string) []byte {
	if file := s.files[name]; file != nil {
		return file.Shown()
	}
	content, _ := os.ReadFile(name) // the Go file of a rule; without it, a finding merely lacks its snippet
	return content
}

// covers reports whether a baseline's finding is in a file that ran whole, or that is gone.
func (s *Suite) covers(subject report.Subject) bool {
	_, err := os.Lstat(subject.File)
	return s.whole[subject.File] || subject.File != "" && errors.Is(err, fs.ErrNotExist)
}
