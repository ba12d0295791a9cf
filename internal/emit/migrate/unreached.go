package migrate

import (
	"bytes"
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file finds the CRDs that migrate cannot reach, so that none stays v1beta1 without a word.

// unreadCRDs returns an error for each v1beta1 CRD in text that kubectl does not take for an object.
func unreadCRDs(in *objects.Set) []objects.Problem {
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
			continue // a CRD that comes last is refused when it is converted
		}
		if repeats := o.Node.OwnDuplicates(); repeats != nil {
			add(repeats[0].Second, o.Node.Doc.Text(), "is overwritten by the object that starts here")
		}
	}
	return problems
}

const oddCRD objects.SkipReason = "a CRD inside another object, or with a wrong apiVersion, in"

// nestedCRDs names the files with something that only looks like a CRD, or holds one, as an OpenShift Template may.
func nestedCRDs(in *objects.Set) (skipped objects.Skips) {
	for _, o := range in.Objects {
		if !o.IsCRD() && holdsOldCRD(o.Object) {
			skipped.Add(oddCRD, in.Paths.Display(o.File.Name))
		}
	}
	return skipped
}

func holdsOldCRD(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, holdsOldCRD)
	case apiserver.Object:
		if value["kind"] == objects.CRDKind && value["spec"] != nil {
			return value["apiVersion"] != objects.CRDGroup+"/v1"
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsOldCRD)
	}
	return false
}
