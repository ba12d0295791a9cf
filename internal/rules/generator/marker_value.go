package generator

import (
	"fmt"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schema"
)

func markerValue() rules.Rule {
	return rules.Rule{
		Name: "marker-value", Group: rules.Generator, Severity: report.Error,
		Summary: "A marker parses, but the generator refuses its value.",
		Details: "Examples are a fractional bound on an integer, an unknown `mapType`, and a label with no value, on which controller-gen panics.",
		Bad:     "// +mapType=merged\nLabels map[string]string `json:\"labels,omitempty\"`",
		Good:    "// +mapType=granular\nLabels map[string]string `json:\"labels,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportFaults(p, explainMetadataWithoutValue)
			reportFaults(p, explainBadMarkerValue)
		}),
	}
}

func explainMetadataWithoutValue(_ *rules.Pass, fault schema.MetadataWithoutValue) rules.Finding {
	return rules.Finding{
		Message: fmt.Sprintf("%q has no value, and the generator fails on a label or annotation without one", fault.Entry),
		Hint:    fmt.Sprintf("write it as %q, or as %q for an empty value", fault.Entry+"=value", fault.Entry+"="),
	}
}

func explainBadMarkerValue(p *rules.Pass, fault schema.BadMarkerValue) rules.Finding {
	m := fault.Marker
	f := rules.Finding{Message: fmt.Sprintf("the generator refuses +%s: %s", m.Name, fault.Cause), Hint: "correct the marker's value, or remove the marker"}
	switch m.Value.(type) {
	case crdmarkers.MapType, crdmarkers.StructType:
		f.Message = fmt.Sprintf("%s must be atomic or granular, not %q", m.Name, m.Argument())
		meant := suggest.Closest(m.Argument(), []string{"atomic", "granular"})
		f.Hint = "use +" + m.Name + "=" + meant
		if meant == "" {
			meant = "granular"
			f.Hint += "granular, which is how the server merges an object by default"
		}
		f.Fix = edit.Safe(edit.RewriteMarker(m, "+"+m.Name+"="+meant))
	case crdmarkers.Minimum, crdmarkers.Maximum, crdmarkers.MultipleOf:
		f.Message = fmt.Sprintf("%s is an integer, so its bound cannot be %s", p.DeclOf(m).Name, m.Argument())
		f.Hint = "use a whole number"
	case crdmarkers.K8sEnumField:
		f.Message = "+k8s:enum works on a type, not on a field"
		f.Hint = "move it to a named string type that has constants, or list the values with +kubebuilder:validation:Enum=A;B"
	case crdmarkers.K8sEnum:
		f.Hint = fmt.Sprintf("make %[1]s a string type with constants such as const A %[1]s = \"A\", or list the values with +kubebuilder:validation:Enum=A;B", p.DeclOf(m).Name)
	case crdmarkers.XValidation:
		f.Hint = "use one of those reasons, or remove the reason"
	case crdmarkers.Title:
		f.Hint = "put the title in double quotes"
	}
	return f
}
