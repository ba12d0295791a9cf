package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/tests"
	"github.com/crdlint/crdlint/internal/simulate/crdtest"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// Test runs the test files under paths, or those of the whole project if paths is empty. If coverage is true, it also
// reports the CEL rules that no test exercises.
func Test(ctx context.Context, p *Plan, paths []string, from SchemaSources, coverage bool, stdin io.Reader) (*Outcome, error) {
	p = p.withPinUse(installOrFallBack)
	p.Stage("reading tests")
	if len(paths) == 0 {
		paths = []string{p.Paths.Display(p.Project)}
	}
	schemas := validate.NewSchemas(p.KubeVersion)
	suite, err := task.Await(ctx, func() (*crdtest.Suite, error) {
		suite, err := crdtest.Read(p.Paths, paths, stdin)
		if err != nil {
			return nil, err
		}
		if suite.Empty() {
			return nil, fmt.Errorf("found no *.crdtest.yaml file under %s; name the files or their folders, or start one from crdlint explain test-failed",
				strings.Join(paths, " "))
		}
		return suite, from.addFiles(ctx, p, schemas, stdin)
	})
	if err != nil {
		return nil, err
	}
	var apis []*compiled
	if from.FromAPI || !from.namesFiles() {
		if apis, err = addAPISchemas(ctx, p, schemas); err != nil {
			return nil, err
		}
	}

	p.Stage("running tests")
	tested, err := task.Await(ctx, func() (validate.Result, error) { return suite.Run(ctx, schemas, coverage) })
	if err != nil {
		return nil, err
	}
	own := lists.Filter(tests.Rules(), func(rule rules.Rule) bool { return coverage || rule.Name != string(crdtest.UntestedRule) })
	r, err := validationResult(ctx, p, tested, schemas, own)
	if err != nil {
		return nil, err
	}
	r.sources, r.unchecked = append(r.sources, suite), cmp.Or(r.unchecked, suite.MalformedError())
	// Only untested-rule reports in Go files, so only it can be suppressed by a comment.
	if coverage {
		for _, c := range apis {
			r.suppressions = append(r.suppressions, c.suppressions()...)
		}
	}
	outcome, err := finish(p, append(lists.Map(apis, (*compiled).resultAboutGenerator), r)...)
	if err != nil {
		return nil, err
	}
	outcome.CountsTests = true
	return outcome, nil
}
