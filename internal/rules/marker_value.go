package rules

import (
	"fmt"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/suggest"
)

func markerValue() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "marker-value", Group: report.Generator, Severity: report.Error,
			Summary: "A marker parses, but the generator refuses its value.",
			Details: "Examples are a fractional bound on an integer, an unknown `mapType`, and a label with no value, on which controller-gen panics.",
			Bad:     "// +mapType=merged\nLabels map[string]string `json:\"labels,omitempty\"`",
			Good:    "// +mapType=granular\nLabels map[string]string `json:\"labels,omitempty\"`",
		},
		Source: checkMetadataPairs,
		Schema: func(p *Pass) {
			for m := range p.allMarkers() {
				if m.Failure != nil && !misfits(m) && !isListMarker(m) {
					p.Report(p.PlaceOf(m), p.explainValue(m))
				}
			}
		},
	}
}

func checkMetadataPairs(p *Pass) {
	for _, kind := range p.Kinds {
		for _, version := range kind.Versions {
			for _, m := range version.Type.Markers.All(markers.Metadata) {
				metadata := m.Value.(crdmarkers.Metadata)
				entries := slices.Concat(metadata.Labels, metadata.Annotations)
				if i := slices.IndexFunc(entries, func(entry string) bool { return !strings.Contains(entry, "=") }); i >= 0 {
					m.Withheld = true
					p.Report(p.PlaceOf(m), Finding{
						Message: fmt.Sprintf("%q has no value, and the generator fails on a label or annotation without one", entries[i]),
						Hint:    fmt.Sprintf("write it as %q, or as %q for an empty value", entries[i]+"=value", entries[i]+"="),
					})
				}
			}
		}
	}
}

func (p *Pass) explainValue(m *markers.Marker) Finding {
	f := Finding{Message: fmt.Sprintf("the generator refuses +%s: %v", m.Name, m.Failure.Err), Hint: "correct the marker's value, or remove the marker"}
	switch m.Value.(type) {
	case crdmarkers.MapType, crdmarkers.StructType:
		f.Message = fmt.Sprintf("%s must be atomic or granular, not %q", m.Name, m.Argument())
		meant := suggest.Closest(m.Argument(), []string{"atomic", "granular"})
		if f.Hint = "use +" + m.Name + "=" + meant; meant == "" {
			meant = "granular"
			f.Hint += "granular, which is how the server merges an object by default"
		}
		f.Fix = safe(p.rewrite(m, "+"+m.Name+"="+meant))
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
