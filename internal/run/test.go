package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/tests"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/simulate/crdtest"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// Test runs the test files under some paths, or else those of the project.
func (j Job) Test(ctx context.Context, paths []string, from Schemas, coverage bool, stdin io.Reader) (*report.Report, error) {
	j.Stage("reading tests")
	if len(paths) == 0 {
		paths = []string{j.Paths.Display(j.Project)}
	}
	schemas := validate.NewSchemas(j.KubeVersion)
	suite, err := task.Result(ctx, func() (*crdtest.Suite, error) {
		suite, err := crdtest.Read(j.Paths, paths, stdin)
		if err != nil {
			return nil, err
		}
		if suite.Empty() {
			return nil, fmt.Errorf("found no *.crdtest.yaml file under %s; name the files or their folders, or start one from crdlint explain test-failed",
				strings.Join(paths, " "))
		}
		return suite, j.addCRDs(ctx, schemas, from, stdin)
	})
	if err != nil {
		return nil, err
	}
	var suppressions *policy.Suppressions
	if from.FromAPI || !from.namesFiles() {
		apis, err := j.addAPIs(ctx, schemas)
		if err != nil {
			return nil, err
		}
		if coverage {
			suppressions = suppressionsOf(apis...)
		}
	}
	j.Stage("running tests")
	result, err := task.Result(ctx, func() (validate.Result, error) { return suite.Run(ctx, schemas, coverage) })
	if err != nil {
		return nil, err
	}
	checked := lists.Filter(tests.Rules(), func(rule rules.Rule) bool { return coverage || rule.Name != string(crdtest.UntestedRule) })
	r := reportOf(result, checked, schemas)
	r.OfTests = true
	r.Source = func(name string) []byte {
		for _, text := range [][]byte{schemas.Source(name), suite.Source(name)} {
			if text != nil {
				return text
			}
		}
		return readSource(name)
	}
	j.Policy.Apply(r, suppressions)
	r.Unchecked = cmp.Or(j.blocked(schemas), suite.Unread())
	return r, nil
}
