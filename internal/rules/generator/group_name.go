package generator

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func groupName() rules.Rule {
	return rules.Rule{
		Name: "group-name", Group: rules.Server, Severity: report.Error,
		Summary: "A kind's package has no group, or one that the server refuses.",
		Details: "The group comes from the `+groupName` marker of the package, and must be a lower-case domain name with a dot.",
		Bad:     "package v1",
		Good:    "// +groupName=example.com\npackage v1",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportFaults(p, explainNoGroup)
			for r := range refusal.Each(p, apiserver.Group) {
				refusal.Report(p, r, r.Version.Type.Pkg.Markers.OnPackage.AllActive(markers.GroupName), rules.Finding{
					Message: fmt.Sprintf("the group %q is not a lower-case domain name with at least one dot", r.Value),
					Hint:    "use a domain that you control, such as +groupName=widgets.example.com",
				})
			}
		}),
	}
}

func explainNoGroup(_ *rules.Pass, fault schema.NoGroup) rules.Finding {
	t := fault.Place().Decl
	return rules.Finding{
		Message: fmt.Sprintf("%s is a kind, but its package %s names no API group", t.Name, t.Pkg.Name),
		Hint:    "put // +groupName=<your domain> above the package clause, or // +kubebuilder:skip if the package is not an API",
	}
}
