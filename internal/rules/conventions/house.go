package conventions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

// houseRule builds a rule for a convention that a project defines under houseRules in its settings. The rule calls the
// check function for each of its entries in the settings and each declaration in the user's own code. The arguments
// entry, bad and good make up the rule's examples: the YAML of one settings entry, Go code that breaks it, and Go code
// that follows it.
func houseRule(name, summary, entry, bad, good string, check func(*rules.Pass, config.HouseRule, *api.Decl)) rules.Rule {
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

func reasonSuffix(h config.HouseRule) string {
	if h.Reason == "" {
		return ""
	}
	return ": " + h.Reason
}

// markersNamed returns the markers of a declaration that have one of the names.
func markersNamed(d *api.Decl, names ...string) markers.List {
	return lists.Filter(d.Markers, func(m *markers.Marker) bool { return slices.ContainsFunc(names, m.Is) })
}

func forbiddenMarker() rules.Rule {
	return houseRule(config.ForbiddenMarker, "A marker is forbidden by the settings.",
		"forbiddenMarkers:\n    - {marker: kubebuilder:example, reason: examples go in the docs}", "// +kubebuilder:example=red", "// +optional",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			for _, m := range markersNamed(d, h.Marker) {
				p.ReportOnce(p.PlaceOf(m), rules.Finding{
					Message: "this project forbids +" + h.Marker + reasonSuffix(h), Hint: "remove the marker",
					Fix: edit.Unsafe("removes the marker, and its effect", edit.RemoveMarkers(m)),
				})
			}
		})
}

func preferredMarker() rules.Rule {
	return houseRule(config.PreferredMarker, "A marker has a synonym that the settings prefer.",
		"preferredMarkers:\n    - {marker: optional, insteadOf: [kubebuilder:validation:Optional]}", "// +kubebuilder:validation:Optional", "// +optional",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			for _, synonym := range h.Others {
				for _, m := range slices.DeleteFunc(markersNamed(d, synonym), func(m *markers.Marker) bool { return m.Is(h.Marker) }) {
					text := "+" + h.Marker + m.Text[1+len(synonym):]
					edits := edit.RewriteMarker(m, text)
					if d.Markers.Named(h.Marker) != nil {
						edits = edit.RemoveMarkers(m)
					}
					// The fix is safe only if the marker has no value and both names stand for the same keyword. The
					// declaration must also have at most one optional or required marker, since their names decide
					// which of several wins.
					fix := edit.Unsafe("replaces the marker with one that may mean something else", edits)
					preferred := p.Markers.Lookup(text, markers.TargetOf(m.Node))
					sameKeyword := preferred != nil && markers.KeywordOf(preferred.Name) == m.Keyword
					hasNoValue := text == "+"+h.Marker
					if sameKeyword && hasNoValue && len(d.Markers.AllActive(markers.Optional, markers.Required)) <= 1 {
						fix = edit.Safe(edits)
					}
					p.ReportOnce(p.PlaceOf(m), rules.Finding{Message: fmt.Sprintf("this project prefers +%s to +%s", h.Marker, synonym) + reasonSuffix(h), Hint: "write " + text, Fix: fix})
				}
			}
		})
}

func exclusiveMarkers() rules.Rule {
	const enum = "// +kubebuilder:validation:Enum=red;green"
	return houseRule(config.ExclusiveMarkers, "A declaration has two markers that the settings do not allow together.",
		"exclusiveMarkers:\n    - markers: [kubebuilder:validation:Enum, kubebuilder:validation:Pattern]", enum+"\n// +kubebuilder:validation:Pattern=`^[a-z]+$`", enum,
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			present := lists.Filter(h.Others, func(name string) bool { return d.Markers.Named(name) != nil })
			if found := markersNamed(d, present...); len(present) > 1 {
				p.Report(p.PlaceOf(found[len(found)-1]), rules.Finding{
					Message: "this project does not allow +" + strings.Join(present, " together with +") + reasonSuffix(h), Hint: "keep one of them",
				})
			}
		})
}

func dependentMarker() rules.Rule {
	const pattern = "// +kubebuilder:validation:Pattern=`^[a-z]+$`"
	return houseRule(config.DependentMarker, "A marker is used without another marker that the settings require with it.",
		"dependentMarkers:\n    - {marker: kubebuilder:validation:Pattern, needs: [kubebuilder:validation:MaxLength]}", pattern, pattern+"\n// +kubebuilder:validation:MaxLength=63",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			missing := lists.Filter(h.Others, func(name string) bool { return d.Markers.Named(name) == nil })
			if m := d.Markers.Named(h.Marker); m != nil && len(missing) > 0 {
				needed := "+" + strings.Join(missing, " and +")
				p.Report(p.PlaceOf(m), rules.Finding{Message: "in this project +" + h.Marker + " needs " + needed + " beside it" + reasonSuffix(h), Hint: "add " + needed})
			}
		})
}

func forbiddenName() rules.Rule {
	return houseRule(config.ForbiddenName, "A field's Go or JSON name is forbidden by the settings.",
		"forbiddenNames:\n    - {pattern: \"(?i)tint\", reason: the API says color}", "Tint string `json:\"tint\"`", "Color string `json:\"color\"`",
		func(p *rules.Pass, h config.HouseRule, d *api.Decl) {
			if f := d.Field; f != nil && !f.Inline() && (h.Name.MatchString(f.JSONName) || h.Name.MatchString(f.Name)) {
				p.Report(f.Place(), rules.Finding{Message: fmt.Sprintf("this project forbids names that match %s, as %s does", h.Name, f.Name) + reasonSuffix(h), Hint: "rename the field"})
			}
		})
}
