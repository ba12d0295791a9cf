package lint

import (
	"context"

	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/policy"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/controllers"
)

// Controllers reports the bugs in the code of controllers and webhooks.
func (j Job) Controllers(ctx context.Context) (*report.Report, error) {
	j.Stage("type-checking packages")
	code, err := load.Bodies(ctx, j.Packages)
	if err != nil {
		return nil, err
	}
	j.Stage("checking controllers")
	findings, err := j.run(ctx, controllers.Rules(), rules.Input{Code: code})
	if err != nil {
		return nil, err
	}
	r := &report.Report{Findings: findings, Checked: controllers.Rules().Names(), Source: code.Source, Summary: report.Summary{Packages: len(code.Roots)}}
	r.Covers = func(s report.Subject) bool { return code.Workspace.Covers(s.Declaration) }
	if code.TypeError != nil {
		r.Notes = []string{"some findings may be missing, since the code does not compile: " + code.TypeError.Error()}
	}
	suppressions := policy.NewSuppressions()
	for _, root := range code.Roots {
		suppressions.Read(code.Fset, code.Source, root.PkgPath, root.Syntax, true)
	}
	j.Policy.Apply(r, suppressions)
	return r, nil
}
