package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/suggest"
)

func groupName() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "group-name", Group: report.Server, Severity: report.Error,
			Summary: "A kind's package has no group, or one that the server refuses.",
			Details: "The group comes from the `+groupName` marker of the package, and must be a lower-case domain name with a dot.",
			Bad:     "package v1",
			Good:    "// +groupName=example.com\npackage v1",
		},
		Source: func(p *Pass) {
			for _, kind := range p.Kinds {
				t := kind.Main().Type
				unparsed := slices.ContainsFunc(t.Pkg.Markers.OnPackage.Written(markers.GroupName), func(m *markers.Marker) bool { return m.Withheld })
				if t.Pkg.StandInGroup && !unparsed && p.first(t.Pkg.Clause(t.Pkg.Syntax[0])) {
					p.Report(t.Place(), Finding{
						Message: fmt.Sprintf("%s is a kind, but its package %s names no API group", t.Name, t.Pkg.Name),
						Hint:    "put // +groupName=<your domain> above the package clause, or // +kubebuilder:skip if the package is no API",

						StopsGenerator: true,
					})
				}
			}
		},
		Schema: func(p *Pass) {
			for r := range p.refusals(apiserver.Group) {
				p.refuse(r, r.version.Type.Pkg.Markers.OnPackage.All(markers.GroupName), Finding{
					Message: fmt.Sprintf("the group %q is not a lower-case domain name with at least one dot", r.Value),
					Hint:    "use a domain that you control, such as +groupName=widgets.example.com",
				})
			}
		},
	}
}

// kindMarkers returns a keyword's markers on all versions of a kind, those that mention the value first.
func kindMarkers(kind *api.Kind, keyword markers.Keyword, value string) markers.List {
	var mentioning, others markers.List
	for _, v := range kind.Versions {
		for _, m := range v.Type.Markers.All(keyword) {
			if strings.Contains(m.Text, value) {
				mentioning = append(mentioning, m)
			} else {
				others = append(others, m)
			}
		}
	}
	return append(mentioning, others...)
}

func resourceName() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "resource-name", Group: report.Server, Severity: report.Error,
			Summary: "The server refuses a kind's names or scope.",
			Details: "The plural, singular, short names and categories must be lower-case DNS labels. The scope is `Namespaced` or `Cluster`.",
			Bad:     report.ExampleKind("+kubebuilder:resource:scope=cluster"),
			Good:    report.ExampleKind("+kubebuilder:resource:scope=Cluster"),
		},
		Schema: func(p *Pass) {
			for r := range p.refusals(apiserver.Names, apiserver.Scope) {
				candidates := kindMarkers(r.version.Kind, markers.Resource, r.Value)
				if len(candidates) > 0 && !strings.Contains(candidates[0].Text, r.Value) {
					candidates = nil
				}
				what, _, _ := strings.Cut(r.Field[strings.LastIndexByte(r.Field, '.')+1:], "[")
				meant := strings.ToLower(r.Value)
				f := Finding{
					Message: fmt.Sprintf("%q is not valid in the CRD's %s", r.Value, what),
					Hint:    "use at most 63 lower-case letters, digits and hyphens, starting with a letter",
				}
				if candidates == nil {
					f.Hint = "rename the type: use ASCII letters and digits, and at most 59 of them"
				}
				if r.Class == apiserver.Scope {
					meant = suggest.Closest(r.Value, []string{"Namespaced", "Cluster"})
					f = Finding{Message: fmt.Sprintf("scope must be Namespaced or Cluster, not %q", r.Value), Hint: "use scope=Namespaced or scope=Cluster"}
				}
				if m := candidates.Get(markers.Resource); m != nil && meant != "" && meant != r.Value && strings.Count(m.Text, r.Value) == 1 {
					f.Hint, f.Fix = "write "+meant, safe(p.rewrite(m, strings.Replace(m.Text, r.Value, meant, 1)))
				}
				p.refuse(r, candidates, f)
			}
		},
	}
}

func protectedGroup() Rule {
	const group = "// +groupName=widgets.k8s.io\npackage v1\n\n"
	const approval = `+kubebuilder:metadata:annotations="api-approved.kubernetes.io=`
	return Rule{
		Rule: report.Rule{
			Name: "protected-group", Group: report.Server, Severity: report.Error,
			Summary: "A group under k8s.io or kubernetes.io lacks the approval annotation.",
			Details: "These groups belong to the Kubernetes project. A CRD in one needs the annotation `api-approved.kubernetes.io`, " +
				"with the URL of its API review or a reason that starts with `unapproved`.",
			Bad:  group + report.ExampleKind(),
			Good: group + report.ExampleKind(approval+`unapproved, experimental"`),
		},
		Schema: func(p *Pass) {
			for r := range p.refusals(apiserver.Approval) {
				f := Finding{
					Message: fmt.Sprintf("the group %s is reserved for Kubernetes, and %s lacks the approval annotation", r.version.Kind.Group, r.version.Kind.Name),
					Hint:    "use a group of your own (x-k8s.io is open to SIG projects), or add " + approval + `<URL of the API review>"`,
				}
				var candidates markers.List
				if r.Value != "" {
					f.Message = fmt.Sprintf("the approval annotation must be a URL or start with \"unapproved\", not %q", r.Value)
					candidates = kindMarkers(r.version.Kind, markers.Metadata, r.Value)
				}
				p.refuse(r, candidates, f)
			}
		},
	}
}

func crdMetadata() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "crd-metadata", Group: report.Server, Severity: report.Error,
			Summary: "The server refuses a label or annotation of the CRD.",
			Details: "A key is a name with an optional domain and slash before it. A label's value has at most 63 letters, digits, hyphens, underscores and dots.",
			Bad:     report.ExampleKind(`+kubebuilder:metadata:labels="team=paint shop"`),
			Good:    report.ExampleKind(`+kubebuilder:metadata:labels="team=paint-shop"`),
		},
		Schema: func(p *Pass) {
			for r := range p.refusals(apiserver.Metadata) {
				p.refuse(r, kindMarkers(r.version.Kind, markers.Metadata, r.Value), Finding{
					Message: fmt.Sprintf("the server refuses %q in %s: %s", r.Value, r.Field, r.Cause),
					Hint:    `write each entry as "example.com/name=value"; free text belongs in an annotation's value`,
				})
			}
		},
	}
}
