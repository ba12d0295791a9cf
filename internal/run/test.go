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
	if len(paths) == 0 {
		paths = []string{p.Paths.Display(p.Project)}
	}
	suite, err := readTests(ctx, p, paths, stdin)
	if err != nil {
		return nil, err
	}
	if suite.Empty() {
		return nil, fmt.Errorf("found no *.crdtest.yaml file under %s; name the files or their folders, or start one from crdlint explain test-failed",
			strings.Join(paths, " "))
	}
	schemas := validate.NewSchemas(p.KubeVersion)
	apis, err := from.addAll(ctx, p, schemas, stdin)
	if err != nil {
		return nil, err
	}
	r, err := runTests(ctx, p, suite, schemas, apis, coverage)
	if err != nil {
		return nil, err
	}
	outcome, err := finish(p, r)
	if err != nil {
		return nil, err
	}
	outcome.CountsTests = true
	return outcome, nil
}

func readTests(ctx context.Context, p *Plan, paths []string, stdin io.Reader) (*crdtest.Suite, error) {
	p.Stage("reading tests")
	return task.Await(ctx, func() (*crdtest.Suite, error) { return crdtest.Read(p.Paths, paths, stdin) })
}

// runTests runs a suite against some schemas. apis holds the APIs whose schemas are among those.
func runTests(ctx context.Context, p *Plan, suite *crdtest.Suite, schemas *validate.Schemas, apis []*compiled, coverage bool) (result, error) {
	p.Stage("running tests")
	tested, err := task.Await(ctx, func() (validate.Result, error) { return suite.Run(ctx, schemas, coverage) })
	if err != nil {
		return result{}, err
	}
	own := lists.Filter(tests.Rules(), func(rule rules.Rule) bool { return coverage || rule.Name != string(crdtest.UntestedRule) })
	r, err := validationResult(ctx, p, tested, schemas, own)
	if err != nil {
		return result{}, err
	}
	r.sources, r.unchecked = append(r.sources, suite), cmp.Or(r.unchecked, suite.MalformedError())
	// Only untested-rule reports in Go files, so only it can be suppressed by a comment.
	if coverage {
		for _, c := range apis {
			r.suppressions = append(r.suppressions, c.suppressions()...)
		}
	}
	return merge(append(lists.Map(apis, (*compiled).resultAboutGenerator), r)...), nil
}
