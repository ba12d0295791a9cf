package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

// The names of the rules that a project's settings fill in.
const (
	ForbiddenMarker  = "forbidden-marker"
	PreferredMarker  = "preferred-marker"
	ExclusiveMarkers = "exclusive-markers"
	DependentMarker  = "dependent-marker"
	ForbiddenName    = "forbidden-name"
)

// HouseRule is one entry of a project's houseRules.
type HouseRule struct {
	// Rule is one of the names above.
	Rule string
	// Marker is the forbidden, preferred or dependent marker, without its plus sign.
	Marker string
	// Others are its synonyms, the markers that exclude each other, or those that it needs.
	Others []string
	// Name matches the forbidden names.
	Name   *regexp.Regexp
	Reason string
}

// house makes a rule that checks each of the author's declarations against each of its entries.
func house(name, summary, entry, bad, good string, check func(*Pass, HouseRule, *api.Decl)) Rule {
	const field = "Color string `json:\"color,omitempty\"`"
	settings := "-- .crdlint.yaml --\nhouseRules:\n  " + entry + "\n\n-- v1/types.go --\n"
	complete := func(code string) string {
		if strings.HasPrefix(code, "//") {
			code += "\n" + field
		}
		return settings + code
	}
	return Rule{
		Rule: report.Rule{
			Name: name, Group: report.Conventions, Severity: report.Warning, Summary: summary, Bad: complete(bad), Good: complete(good),
			Details: "This follows the project's own convention, and is on whenever `houseRules` in the settings has an entry for it.",
		},
		Check: func(p *Pass) {
			for _, rule := range p.House {
				for d := range p.ownDecls() {
					if rule.Rule == name {
						check(p, rule, d)
					}
				}
			}
		},
	}
}

func (h HouseRule) because() string {
	if h.Reason == "" {
		return ""
	}
	return ": " + h.Reason
}

// written returns a declaration's markers with one of the names.
func written(d *api.Decl, names ...string) markers.List {
	return slices.DeleteFunc(slices.Clone(d.Markers), func(m *markers.Marker) bool { return !slices.ContainsFunc(names, m.Is) })
}

func forbiddenMarker() Rule {
	return house(ForbiddenMarker, "A marker is forbidden by the settings.",
		"forbiddenMarkers:\n    - {marker: kubebuilder:example, reason: examples go in the docs}", "// +kubebuilder:example=red", "// +optional",
		func(p *Pass, h HouseRule, d *api.Decl) {
			for _, m := range written(d, h.Marker) {
				p.ReportOnce(p.PlaceOf(m), Finding{
					Message: "this project forbids +" + h.Marker + h.because(), Hint: "remove the marker",
					Fix: unsafe("removes the marker, and its effect", p.remove(m)),
				})
			}
		})
}

func preferredMarker() Rule {
	return house(PreferredMarker, "A marker has a synonym that the settings prefer.",
		"preferredMarkers:\n    - {marker: optional, insteadOf: [kubebuilder:validation:Optional]}", "// +kubebuilder:validation:Optional", "// +optional",
		func(p *Pass, h HouseRule, d *api.Decl) {
			for _, synonym := range h.Others {
				for _, m := range slices.DeleteFunc(written(d, synonym), func(m *markers.Marker) bool { return m.Is(h.Marker) }) {
					text := "+" + h.Marker + m.Text[1+len(synonym):]
					repair := p.rewrite(m, text)
					if d.Markers.Named(h.Marker) != nil {
						repair = p.remove(m)
					}
					// Only markers with no value are sure to mean the same under both names.
					fix := unsafe("replaces the marker with one that may mean something else", repair)
					if same := p.Markers.Lookup(text, markers.TargetOf(m.Node)); same != nil && markers.KeywordOf(same.Name) == m.Keyword && text == "+"+h.Marker &&
						len(d.Markers.All(markers.Optional, markers.Required)) <= 1 {
						fix = safe(repair)
					}
					p.ReportOnce(p.PlaceOf(m), Finding{Message: fmt.Sprintf("this project prefers +%s to +%s", h.Marker, synonym) + h.because(), Hint: "write " + text, Fix: fix})
				}
			}
		})
}

func exclusiveMarkers() Rule {
	const enum = "// +kubebuilder:validation:Enum=red;green"
	return house(ExclusiveMarkers, "Two markers stand together that the settings keep apart.",
		"exclusiveMarkers:\n    - markers: [kubebuilder:validation:Enum, kubebuilder:validation:Pattern]", enum+"\n// +kubebuilder:validation:Pattern=`^[a-z]+$`", enum,
		func(p *Pass, h HouseRule, d *api.Decl) {
			present := slices.DeleteFunc(slices.Clone(h.Others), func(name string) bool { return d.Markers.Named(name) == nil })
			if found := written(d, present...); len(present) > 1 {
				p.Report(p.PlaceOf(found[len(found)-1]), Finding{
					Message: "this project does not allow +" + strings.Join(present, " together with +") + h.because(), Hint: "keep one of them",
				})
			}
		})
}

func dependentMarker() Rule {
	const pattern = "// +kubebuilder:validation:Pattern=`^[a-z]+$`"
	return house(DependentMarker, "A marker lacks another that the settings demand beside it.",
		"dependentMarkers:\n    - {marker: kubebuilder:validation:Pattern, needs: [kubebuilder:validation:MaxLength]}", pattern, pattern+"\n// +kubebuilder:validation:MaxLength=63",
		func(p *Pass, h HouseRule, d *api.Decl) {
			missing := slices.DeleteFunc(slices.Clone(h.Others), func(name string) bool { return d.Markers.Named(name) != nil })
			if m := d.Markers.Named(h.Marker); m != nil && len(missing) > 0 {
				needed := "+" + strings.Join(missing, " and +")
				p.Report(p.PlaceOf(m), Finding{Message: "in this project +" + h.Marker + " needs " + needed + " beside it" + h.because(), Hint: "add " + needed})
			}
		})
}

func forbiddenName() Rule {
	return house(ForbiddenName, "A field's Go or JSON name is forbidden by the settings.",
		"forbiddenNames:\n    - {pattern: \"(?i)tint\", reason: the API says color}", "Tint string `json:\"tint\"`", "Color string `json:\"color\"`",
		func(p *Pass, h HouseRule, d *api.Decl) {
			if f := d.Field; f != nil && !f.Inline() && (h.Name.MatchString(f.JSONName) || h.Name.MatchString(f.Name)) {
				p.Report(f.Place(), Finding{Message: fmt.Sprintf("this project forbids names that match %s, as %s does", h.Name, f.Name) + h.because(), Hint: "rename the field"})
			}
		})
}
