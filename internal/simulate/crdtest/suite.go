package crdtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// Suite is the tests of some files.
type Suite struct {
	fileReader
	files map[string]*yamldoc.File
	// wellFormed has an entry for every test file, which is true if no part of the file is malformed.
	wellFormed map[string]bool
	notes      []string
}

// Read finds and reads the test files under some paths. In a folder it reads *.crdtest.yaml and *.crdtest.yml files. A
// file that is named directly is read whatever its name is.
func Read(paths report.Paths, names []string, stdin io.Reader) (*Suite, error) {
	sources, err := objects.ExpandPaths(paths.Dir, names, isTestFile)
	if err != nil {
		return nil, err
	}
	s := &Suite{files: map[string]*yamldoc.File{}, wellFormed: map[string]bool{}}
	var links []string
	for _, source := range sources {
		if source.IsUnfollowedLink {
			links = append(links, paths.Display(source.Name))
			continue
		}
		before := len(s.problems)
		switch file, err := source.Read(stdin); {
		case errors.Is(err, yamldoc.ErrTooLarge):
			s.addSyntaxProblem(report.Position{File: source.Name, Line: 1, Column: 1}, err.Error(), "split it into several")
		case err != nil:
			return nil, fmt.Errorf("cannot read a test file: %w", err)
		default:
			s.files[source.Name] = file
			s.read(file)
		}
		s.wellFormed[source.Name] = len(s.problems) == before
	}
	if links != nil {
		s.notes = []string{"did not follow these links to a folder or to nothing: " + report.ShortSeries(links, "other link")}
	}
	return s, nil
}

// Empty reports whether no test file was found.
func (s *Suite) Empty() bool { return len(s.wellFormed) == 0 }

// MalformedError returns an error if any test file or test is malformed, and so did not run. The user sees this error only
// if the findings about the syntax are suppressed.
func (s *Suite) MalformedError() error {
	if len(s.problems) == 0 {
		return nil
	}
	return errors.New("some tests did not run, because they are malformed; that error is suppressed, but it has to be fixed")
}

// The types of problems that a suite finds.
const (
	Failed       objects.ProblemType = "test-failed"
	BadSyntax    objects.ProblemType = "test-syntax"
	NoEffect     objects.ProblemType = "test-no-effect"
	UntestedRule objects.ProblemType = "untested-rule"
)

func newProblem(problemType objects.ProblemType, at report.Position, message, hint string) objects.Problem {
	return objects.Problem{Type: problemType, Position: at, Message: message, Hint: hint}
}

// Run runs the tests. With coverage, it also finds the CEL rules that rejected no object.
func (s *Suite) Run(ctx context.Context, schemas *validate.Schemas, coverage bool) (validate.Result, error) {
	problems, count := slices.Clone(s.problems), 0
	var runs []*testRun
	for _, t := range s.tests {
		switch target, mismatch := schemas.Find(t.initialObject().GroupVersionKind()); {
		case target != nil:
			count++
			runs = append(runs, &testRun{test: t, target: *target})
		case mismatch != nil:
			count++
			problems = append(problems, *t.failureAt(t.positionOf(""), mismatch.Message, mismatch.Hint))
		}
	}
	if err := task.Each(ctx, runs, func(_ int, t *testRun) error { return t.run(ctx) }); err != nil {
		return validate.Result{}, err
	}
	for _, t := range runs {
		problems = append(problems, t.partsWithoutEffect()...)
		if t.failure != nil {
			problems = append(problems, *t.failure)
		}
	}

	r := schemas.Result()
	r.Problems, r.Notes = append(problems, r.Problems...), slices.Concat(s.notes, r.Notes)
	r.Summary.Tests, r.Summary.Skipped = count, r.Summary.Skipped+s.skipped
	for name, isWellFormed := range s.wellFormed {
		r.Coverage[report.BaselineSubject{File: name}] = isWellFormed
	}
	if coverage {
		err := addUntestedRules(&r, schemas, runs)
		return r, err
	}
	return r, nil
}

// Source returns the text of a test file, or nil.
func (s *Suite) Source(name string) []byte {
	if file := s.files[name]; file != nil {
		return file.DisplayText()
	}
	return nil
}
