package run

import (
	"bytes"
	"context"
	"regexp"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run/policy"
)

// installations holds the shipped places that have a workload. The result has their text, and the notes on what was left out.
type installations struct {
	all    []*objects.Installation
	result result
	err    error
}

// loadInstallations reads everything that the project ships, without the schemas of its CRDs. A place that cannot be read is an
// error only if its entry is more than a path.
func (p *Plan) loadInstallations(ctx context.Context) (found installations) {
	outputDirs := lists.Without(lists.Map(p.APIs, func(t *Target) string { return t.Outputs[config.OutputDir] }), []string{""})
	isComplete := true
	for _, entry := range p.AllShipped() {
		var one *objects.CRDCopy
		err := task.CatchPanic(func() (err error) {
			one, err = objects.LoadCRDCopy(ctx, p.Paths, entry, bytes.NewReader(p.Piped), objects.Generated{Schemas: objects.NoSchemas(outputDirs)})
			return err
		})
		if err != nil && (!entry.IsPlain() || ctx.Err() != nil) {
			return installations{err: err}
		} else if err != nil {
			problem, _, _ := strings.Cut(err.Error(), "\n")
			found.result.notes, isComplete = append(found.result.notes, "did not check the roles and webhooks of "+p.Paths.Display(entry.Path)+": "+problem), false
			continue
		}
		found.result = merge(found.result, resultAboutCopies([]*objects.CRDCopy{one}))
		if in := one.Installation(); in == nil {
			isComplete = isComplete && one.Notes() == nil
		} else if in.Workloads() != nil {
			found.all = append(found.all, in)
		}
	}
	if isComplete && found.all != nil {
		found.result.scope.Parts = []policy.Coverage{objectCoverage{}}
	}
	return found
}

// objectCoverage is the policy.Coverage of a run that has read all installations. It covers every finding about one of their
// objects.
type objectCoverage struct{}

// objectName matches a declaration such as ClusterRole/manager. An import path does not start with a capital and has a dot.
var objectName = regexp.MustCompile(`^[A-Z]\w*/`)

func (objectCoverage) Covers(s report.BaselineSubject) bool {
	return s.File == "" && objectName.MatchString(s.Declaration)
}
