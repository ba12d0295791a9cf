package validate

import (
	"context"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// checkCRD returns the API server's reasons to reject a CRD, except those for which the skip function returns true. The
// second result is the first problem that makes the schema unusable for validating objects, or nil if the schema is
// usable.
func checkCRD(ctx context.Context, d *objects.Definition, release apiserver.Release, skip func(apiserver.Refusal) bool) (problems []objects.Problem, blocker *objects.Problem) {
	if d.CRD == nil {
		return nil, &d.Problems[len(d.Problems)-1]
	}
	for _, r := range withoutRedundantCostErrors(release.FilterRefusals(apiserver.CheckCRD(ctx, d.CRD))) {
		if skip != nil && skip(r) {
			continue
		}
		spot := d.Locate(r.Field)
		subject := r.Field
		if r.InSchema() && r.Keyword != "" {
			subject = fmt.Sprintf("%s of %s", r.Keyword, r.Path.Describe())
		}
		f := d.From.NewProblem(objects.InvalidCRD, spot.Position, r.Field, subject+": "+r.Message(), refusalHint(r, spot))
		f.ErrorType = string(r.Type)
		if r.Class == apiserver.CELCost {
			f.Message = subject + ": " + r.CostMessage() + release.EstimateCaveat()
			f.Hint = costHint(r, schemapath.SchemaOf(d.CRD, r.VersionIndex), release)
		}
		problems = append(problems, f)
		// A cost error does not make the schema unusable, because a CEL rule whose estimated cost is too high can still be
		// run.
		if blocker == nil && r.InSchema() && r.Class != apiserver.CELCost {
			blocker = &f
		}
	}
	if size := apiserver.MeasureCRD(d.CRD); !size.Storable() {
		problems = append(problems, d.From.NewProblem(objects.InvalidCRD, d.Locate("metadata.name").Position, "",
			fmt.Sprintf("the CRD is %s bytes, which is more than the server takes or etcd stores by default", report.FormatNumber(size.Request)),
			"shorten its descriptions, or leave out the schemas of large fields"))
	}
	return problems, blocker
}

// checkOnRelease returns the problems that a CRD has on one Kubernetes release: features that the release lacks, CEL rules
// that only a later release estimates as cheap enough, and the server's warnings.
func checkOnRelease(d *objects.Definition, release apiserver.Release) []objects.Problem {
	if d.CRD == nil {
		return nil
	}
	var problems []objects.Problem
	for _, lack := range release.UnmetNeeds(d.CRD) {
		message, hint := lack.Describe(release)
		problems = append(problems, d.From.NewProblem(objects.InvalidCRD, d.Locate(lack.Field).Position, lack.Field, message, hint))
	}
	for version := range d.CRD.Spec.Versions {
		root := schemapath.SchemaOf(d.CRD, version)
		if root == nil {
			continue
		}
		for _, need := range release.CostOverruns(root) {
			field := fmt.Sprintf("%s.x-kubernetes-validations[%d].rule", schemapath.FieldPathInCRD(version, need.Path), need.Index)
			message, hint := need.Describe()
			problems = append(problems, d.From.NewProblem(objects.InvalidCRD, d.Locate(field).Position, field, message, hint+"; or raise --kube-version to "+need.Since.String()))
		}
	}
	for _, w := range apiserver.CRDWarnings(d.CRD, release) {
		problems = append(problems, serverWarning(d.From, d.Locate(w.Field).Position, w))
	}
	return problems
}

func refusalHint(r apiserver.Refusal, spot yamldoc.PathMatch) string {
	switch {
	case r.Class == apiserver.Approval:
		return "add the annotation api-approved.kubernetes.io, or use a group of your own"
	case r.Reason == apiserver.PreservesUnknownFields:
		return "remove it, and put x-kubernetes-preserve-unknown-fields: true on the nodes that need it"
	case r.Reason == apiserver.InsideJunctor:
		return "keep types, descriptions and defaults outside of allOf, anyOf and oneOf, and declare every field there too"
	case spot.Rest != "":
		return "add " + spot.Rest + " here"
	}
	return "correct or remove this value"
}

// serverWarning turns a warning from the API server into a problem, at the given position in the object's file.
func serverWarning(o *objects.Object, at report.Position, w apiserver.Warning) objects.Problem {
	hints := map[apiserver.WarningType]string{
		apiserver.DeprecatedVersion: "move the object to a version that is not deprecated",
		apiserver.FinalizerName:     "name it as in example.com/cleanup",
		apiserver.UnknownFormat:     "the server checks nothing for it; use a format that it knows, or a pattern",
		apiserver.SetOfNonScalars:   "use x-kubernetes-list-type: map with keys, or atomic",
	}
	return o.NewProblem(objects.ServerWarning, at, w.Field, "the server warns: "+w.Text, hints[w.Concern])
}

// CRDRejections returns the server's reasons to reject a CRD, except those for which isKnown is true. isKnown may be nil.
func CRDRejections(ctx context.Context, d *objects.Definition, release apiserver.Release, isKnown func(apiserver.Refusal) bool) []objects.Problem {
	problems, _ := checkCRD(ctx, d, release, func(r apiserver.Refusal) bool {
		// A Helm template gets its metadata and conversion settings at install time, so errors in those parts are ignored.
		isFilledIn := d.From.File.IsTemplate && (strings.HasPrefix(r.Field, "spec.conversion") || r.Class == apiserver.Metadata)
		return isFilledIn || isKnown != nil && isKnown(r)
	})
	return problems
}
