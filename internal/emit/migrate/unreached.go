package migrate

import (
	"bytes"
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file finds the v1beta1 CRDs that migrate cannot convert, so that the user is told about every one that remains.

// missingSeparatorProblems returns an error for each v1beta1 CRD that kubectl would not see, because a --- line is missing before or
// after it.
func missingSeparatorProblems(in *objects.Set) []objects.Problem {
	var problems []objects.Problem
	add := func(at report.Position, text []byte, why string) {
		if bytes.Contains(text, []byte(objects.CRDGroup+"/v1beta1")) {
			problems = append(problems, objects.FileProblem(objects.LossyMigration, at, "the file is left as it is, because a v1beta1 CRD "+why,
				"put a line of --- between the objects, and run crdlint migrate again"))
		}
	}
	for _, file := range in.Files {
		for _, d := range file.Decoded {
			if d.Ignored != nil {
				add(*d.Ignored, d.IgnoredText(), "is in the text that kubectl ignores")
			}
		}
	}
	for _, o := range in.Objects {
		if len(o.Items) > 0 || o.IsCRD() && o.IsV1beta1() {
			continue // if the v1beta1 CRD is the last of the merged objects, replaceCRDs reports it
		}
		if repeats := o.Node.OwnDuplicates(); repeats != nil {
			add(repeats[0].Second, o.Node.Doc.Text(), "is overwritten by the object that starts here")
		}
	}
	return problems
}

const skippedNestedCRD objects.SkipReason = "a CRD inside another object, or with a wrong apiVersion, in"

// filesWithNestedCRDs returns the files that have a CRD with a wrong apiVersion, or a CRD nested in another object, such as an
// OpenShift Template.
func filesWithNestedCRDs(in *objects.Set) (skipped objects.Skips) {
	for _, o := range in.Objects {
		if !o.IsCRD() && containsNonV1CRD(o.Object) {
			skipped.Add(skippedNestedCRD, in.Paths.Display(o.File.Name))
		}
	}
	return skipped
}

func containsNonV1CRD(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, containsNonV1CRD)
	case apiserver.Object:
		if value["kind"] == objects.CRDKind && value["spec"] != nil {
			return value["apiVersion"] != objects.CRDGroup+"/v1"
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), containsNonV1CRD)
	}
	return false
}
