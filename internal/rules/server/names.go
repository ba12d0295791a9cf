package server

import (
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func versionName() rules.Rule {
	return rules.Rule{
		Name: "version-name", Group: rules.Server, Severity: report.Error,
		Summary: "The server refuses a version's name or deprecation warning.",
		Details: "A version is named after its Go package unless `+versionName` says otherwise. The name must be a lower-case DNS label, and unique in its kind.",
		Bad:     "// +groupName=example.com\n// +versionName=v1.0\npackage v1",
		Good:    "// +groupName=example.com\n// +versionName=v1\npackage v1",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Versions) {
				t := r.Version.Type
				switch {
				case r.Reason == apiserver.StorageVersionCount: // storage-version has reported it
				case r.Keyword == "deprecationWarning":
					p.ReportOnce(p.PlaceForFinding(r.Node, t.Markers.AllActive(markers.Deprecated)), rules.Finding{
						Message: "the server refuses the deprecation warning: it " + r.Detail,
						Hint:    "write a warning of 1 to 256 printable characters",
					})
				case r.Keyword == "name":
					p.ReportOnce(p.PlaceForFinding(r.Node, t.Pkg.Markers.OnPackage.AllActive(markers.VersionName)), rules.Finding{
						Message: fmt.Sprintf("the version name %q is not a lower-case DNS label that starts with a letter", r.Value),
						Hint:    "rename the package, or put a marker such as +versionName=v1alpha1 above its package clause",
					})
				default:
					p.ReportOnce(r.Node.EditableDecl().Place(), rules.Finding{
						Message: fmt.Sprintf("the versions of %s %s", r.Version.Kind.Name, r.Detail),
						Hint:    "give each package of the group its own name or +versionName, or mark one of them +kubebuilder:skip",
					})
				}
			}
		}),
	}
}

func resourceName() rules.Rule {
	return rules.Rule{
		Name: "resource-name", Group: rules.Server, Severity: report.Error,
		Summary: "The server refuses a kind's names or scope.",
		Details: "The plural, singular, short names and categories must be lower-case DNS labels. The scope is `Namespaced` or `Cluster`.",
		Bad:     example.Kind("+kubebuilder:resource:scope=cluster"),
		Good:    example.Kind("+kubebuilder:resource:scope=Cluster"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Names, apiserver.Scope) {
				candidates := r.Version.Kind.Markers(markers.Resource, r.Value)
				if len(candidates) > 0 && !strings.Contains(candidates[0].Text, r.Value) {
					candidates = nil
				}
				what, _, _ := strings.Cut(r.Field[strings.LastIndexByte(r.Field, '.')+1:], "[")
				meant := strings.ToLower(r.Value)
				f := rules.Finding{
					Message: fmt.Sprintf("%q is not valid in the CRD's %s", r.Value, what),
					Hint:    "use at most 63 lower-case letters, digits and hyphens, starting with a letter",
				}
				if candidates == nil {
					f.Hint = "rename the type: use ASCII letters and digits, and at most 59 of them"
				}
				if r.Class == apiserver.Scope {
					meant = suggest.Closest(r.Value, []string{"Namespaced", "Cluster"})
					f = rules.Finding{Message: fmt.Sprintf("scope must be Namespaced or Cluster, not %q", r.Value), Hint: "use scope=Namespaced or scope=Cluster"}
				}
				if m := candidates.Get(markers.Resource); m != nil && meant != "" && meant != r.Value && strings.Count(m.Text, r.Value) == 1 {
					f.Hint, f.Fix = "write "+meant, edit.Safe(edit.RewriteMarker(m, strings.Replace(m.Text, r.Value, meant, 1)))
				}
				refusal.Report(p, r, candidates, f)
			}
		}),
	}
}

func protectedGroup() rules.Rule {
	const group = "// +groupName=widgets.k8s.io\npackage v1\n\n"
	const approval = `+kubebuilder:metadata:annotations="api-approved.kubernetes.io=`
	return rules.Rule{
		Name: "protected-group", Group: rules.Server, Severity: report.Error,
		Summary: "A group under k8s.io or kubernetes.io lacks the approval annotation.",
		Details: "These groups belong to the Kubernetes project. A CRD in one needs the annotation `api-approved.kubernetes.io`, " +
			"with the URL of its API review or a reason that starts with `unapproved`.",
		Bad:  group + example.Kind(),
		Good: group + example.Kind(approval+`unapproved, experimental"`),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Approval) {
				f := rules.Finding{
					Message: fmt.Sprintf("the group %s is reserved for Kubernetes, and %s lacks the approval annotation", r.Version.Kind.Group, r.Version.Kind.Name),
					Hint:    "use a group of your own (x-k8s.io is open to SIG projects), or add " + approval + `<URL of the API review>"`,
				}
				f.Cause = report.SharedCause{Subject: r.Version.Kind.Name, Cause: report.Cause{
					Message: fmt.Sprintf("the group %s is reserved for Kubernetes, and its kinds lack the approval annotation", r.Version.Kind.Group), Hint: f.Hint,
				}}
				var candidates markers.List
				if r.Value != "" {
					f.Cause = report.SharedCause{}
					f.Message = fmt.Sprintf("the approval annotation must be a URL or start with \"unapproved\", not %q", r.Value)
					candidates = r.Version.Kind.Markers(markers.Metadata, r.Value)
				}
				refusal.Report(p, r, candidates, f)
			}
		}),
	}
}

func crdMetadata() rules.Rule {
	return rules.Rule{
		Name: "crd-metadata", Group: rules.Server, Severity: report.Error,
		Summary: "The server refuses a label or annotation of the CRD.",
		Details: "A key is a name with an optional domain and slash before it. A label's value has at most 63 letters, digits, hyphens, underscores and dots.",
		Bad:     example.Kind(`+kubebuilder:metadata:labels="team=paint shop"`),
		Good:    example.Kind(`+kubebuilder:metadata:labels="team=paint-shop"`),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Metadata) {
				refusal.Report(p, r, r.Version.Kind.Markers(markers.Metadata, r.Value), rules.Finding{
					Message: fmt.Sprintf("the server refuses %q in %s: %s", r.Value, r.Field, r.Cause),
					Hint:    `write each entry as "example.com/name=value"; free text belongs in an annotation's value`,
				})
			}
		}),
	}
}
