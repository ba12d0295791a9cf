package conventions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

// house makes a rule that checks each of the author's declarations against each of its entries.
func house(name, summary, entry, bad, good string, check func(*rules.Pass, config.HouseRule, *api.Decl)) rules.Rule {
	const field = "Color string `json:\"color,omitempty\"`"
	settings := "-- .crdlint.yaml --\nhouseRules:\n  " + entry + "\n\n-- v1/types.go --\n"
	complete := func(code string) string {
		if strings.HasPrefix(code, "//") {
			code += "\n" + field
		}
		return settings + code
	}
	return rules.Rule{
		Name: name, Group: rules.Conventions, Severity: report.Warning, Summary: summary, Bad: complete(bad), Good: complete(good),
		Details: "This follows the project's own convention, and is on whenever `houseRules` in the settings has an entry for it.",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, rule := range p.House {
				for d := range walk.Decls(p) {
					if rule.Rule == name {
						check(p, rule, d)
					}
				}
			}
		}),
	}
}

func because(h config.HouseRule) string {
	if h.Reason == "" {
		return ""
	}
	return ": " + h.Reason
}

// written returns a declaration's markers with one of the names.
func written(d *api.Decl, names ...string) markers.List {
	return slices.DeleteFunc(slices.Clone(d.Markers), func(m *markers.Marker) bool { return !slices.ContainsFunc(names, m.Is) })
}

func forbiddenMarker() rules.Rule {
	return house(config.ForbiddenMarker, "A marker is forbidden by the settings.",
		"forbiddenMarkers:\n    - {marker: kubebuilder:example, reason: examples go in the docs}", "// +kubebuilder:example=red", "// +optional",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			for _, m := range written(d, h.Marker) {
				p.ReportOnce(p.PlaceOf(m), rules.Finding{
					Message: "this project forbids +" + h.Marker + because(h), Hint: "remove the marker",
					Fix: edit.Unsafe("removes the marker, and its effect", edit.Remove(m)),
				})
			}
		})
}

func preferredMarker() rules.Rule {
	return house(config.PreferredMarker, "A marker has a synonym that the settings prefer.",
		"preferredMarkers:\n    - {marker: optional, insteadOf: [kubebuilder:validation:Optional]}", "// +kubebuilder:validation:Optional", "// +optional",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			for _, synonym := range h.Others {
				for _, m := range slices.DeleteFunc(written(d, synonym), func(m *markers.Marker) bool { return m.Is(h.Marker) }) {
					text := "+" + h.Marker + m.Text[1+len(synonym):]
					repair := edit.Rewrite(m, text)
					if d.Markers.Named(h.Marker) != nil {
						repair = edit.Remove(m)
					}
					// Only markers with no value are sure to mean the same under both names.
					fix := edit.Unsafe("replaces the marker with one that may mean something else", repair)
					if same := p.Markers.Lookup(text, markers.TargetOf(m.Node)); same != nil && markers.KeywordOf(same.Name) == m.Keyword && text == "+"+h.Marker &&
						len(d.Markers.All(markers.Optional, markers.Required)) <= 1 {
						fix = edit.Safe(repair)
					}
					p.ReportOnce(p.PlaceOf(m), rules.Finding{Message: fmt.Sprintf("this project prefers +%s to +%s", h.Marker, synonym) + because(h), Hint: "write " + text, Fix: fix})
				}
			}
		})
}

func exclusiveMarkers() rules.Rule {
	const enum = "// +kubebuilder:validation:Enum=red;green"
	return house(config.ExclusiveMarkers, "Two markers stand together that the settings keep apart.",
		"exclusiveMarkers:\n    - markers: [kubebuilder:validation:Enum, kubebuilder:validation:Pattern]", enum+"\n// +kubebuilder:validation:Pattern=`^[a-z]+$`", enum,
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			present := slices.DeleteFunc(slices.Clone(h.Others), func(name string) bool { return d.Markers.Named(name) == nil })
			if found := written(d, present...); len(present) > 1 {
				p.Report(p.PlaceOf(found[len(found)-1]), rules.Finding{
					Message: "this project does not allow +" + strings.Join(present, " together with +") + because(h), Hint: "keep one of them",
				})
			}
		})
}

func dependentMarker() rules.Rule {
	const pattern = "// +kubebuilder:validation:Pattern=`^[a-z]+$`"
	return house(config.DependentMarker, "A marker lacks another that the settings demand beside it.",
		"dependentMarkers:\n    - {marker: kubebuilder:validation:Pattern, needs: [kubebuilder:validation:MaxLength]}", pattern, pattern+"\n// +kubebuilder:validation:MaxLength=63",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			missing := slices.DeleteFunc(slices.Clone(h.Others), func(name string) bool { return d.Markers.Named(name) != nil })
			if m := d.Markers.Named(h.Marker); m != nil && len(missing) > 0 {
				needed := "+" + strings.Join(missing, " and +")
				p.Report(p.PlaceOf(m), rules.Finding{Message: "in this project +" + h.Marker + " needs " + needed + " beside it" + because(h), Hint: "add " + needed})
			}
		})
}

func forbiddenName() rules.Rule {
	return house(config.ForbiddenName, "A field's Go or JSON name is forbidden by the settings.",
		"forbiddenNames:\n    - {pattern: \"(?i)tint\", reason: the API says color}", "Tint string `json:\"tint\"`", "Color string `json:\"color\"`",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			if f := d.Field; f != nil && !f.Inline() && (h.Name.MatchString(f.JSONName) || h.Name.MatchString(f.Name)) {
				p.Report(f.Place(), rules.Finding{Message: fmt.Sprintf("this project forbids names that match %s, as %s does", h.Name, f.Name) + because(h), Hint: "rename the field"})
			}
		})
}
