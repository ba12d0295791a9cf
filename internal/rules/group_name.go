package rules

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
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
		Check: func(p *Pass) {
			reportFaults(p, explainNoGroup)
			for r := range p.refusals(apiserver.Group) {
				p.refuse(r, r.version.Type.Pkg.Markers.OnPackage.All(markers.GroupName), Finding{
					Message: fmt.Sprintf("the group %q is not a lower-case domain name with at least one dot", r.Value),
					Hint:    "use a domain that you control, such as +groupName=widgets.example.com",
				})
			}
		},
	}
}

func explainNoGroup(_ *Pass, fault schema.NoGroup) Finding {
	t := fault.Place().Decl
	return Finding{
		Message: fmt.Sprintf("%s is a kind, but its package %s names no API group", t.Name, t.Pkg.Name),
		Hint:    "put // +groupName=<your domain> above the package clause, or // +kubebuilder:skip if the package is no API",
	}
}
