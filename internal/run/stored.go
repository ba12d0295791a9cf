package run

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// ValidateStored reports what the new CRDs would do to the objects that a cluster has stored. paths names the output of kubectl get.
func ValidateStored(ctx context.Context, p *Plan, paths []string, from SchemaSources, stdin io.Reader) (*Outcome, error) {
	p = p.withPinUse(installOrFallBack)
	schemas := validate.NewSchemas(p.KubeVersion)
	apis, err := from.addAll(ctx, p, schemas, stdin)
	if isNoAPI(err) {
		return nil, fmt.Errorf("%w\n--stored needs the new API: run it in the operator's repository, or name the new CRDs with --crds", err)
	} else if err != nil {
		return nil, err
	}
	p.Stage("checking the stored objects")
	dump := &objects.Dump{Paths: p.Paths}
	checked, err := task.Await(ctx, func() (validate.Result, error) { return schemas.CheckDump(ctx, dump, paths, stdin) })
	if err != nil {
		return nil, err
	}
	r, err := validationResult(ctx, p, checked, schemas, slices.Concat(manifests.StoredRules(), p.Policy.Catalog.Select(string(objects.UnknownKind))))
	if err != nil {
		return nil, err
	}
	// A cause is the same whichever file the cluster was dumped to.
	r = r.withEachFinding(func(f *report.Finding) { f.IsUniqueOnlyInFile = f.Objects == nil })
	outcome, err := finish(p, append(lists.Map(apis, (*compiled).resultAboutGenerator), r, result{sources: []source{dump}})...)
	if err != nil {
		return nil, err
	}
	outcome.CountsObjects = true
	return outcome, nil
}
