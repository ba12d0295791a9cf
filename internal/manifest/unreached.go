package manifest

import (
	"bytes"
	"maps"
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file finds the CRDs that migrate cannot reach, so that none stays v1beta1 without a word.

// unreadCRDs returns an error for each v1beta1 CRD in text that kubectl does not take for an object.
func (in *Inputs) unreadCRDs() []report.Finding {
	var findings []report.Finding
	add := func(at report.Position, text []byte, why string) {
		if bytes.Contains(text, []byte(crdGroup+"/v1beta1")) {
			findings = append(findings, fileFinding(lossyMigration(), at, "the file is left as it is, because a v1beta1 CRD "+why,
				"put a line of --- between the objects, and run crdlint migrate again"))
		}
	}
	for _, file := range in.files {
		for _, d := range file.documents {
			if d.Ignored != nil {
				add(*d.Ignored, d.IgnoredText(), "is in the text that kubectl ignores")
			}
		}
	}
	for _, o := range in.objects {
		if len(o.items) > 0 || o.isCRD() && o.isV1beta1() {
			continue // a CRD that comes last is refused when it is converted
		}
		if repeats := o.node.OwnDuplicates(); repeats != nil {
			add(repeats[0].Second, o.node.Doc.Text(), "is overwritten by the object that starts here")
		}
	}
	return findings
}

// skipNestedCRDs names the files with something that only looks like a CRD, or holds one, as an OpenShift Template may.
func (in *Inputs) skipNestedCRDs() {
	for _, o := range in.objects {
		if !o.isCRD() && holdsOldCRD(o.Object) {
			in.skipped.addFile(oddCRD, in.paths.Display(o.file.Name))
		}
	}
}

func holdsOldCRD(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, holdsOldCRD)
	case apiserver.Object:
		if value["kind"] == crdKind && value["spec"] != nil {
			return value["apiVersion"] != crdGroup+"/v1"
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsOldCRD)
	}
	return false
}
