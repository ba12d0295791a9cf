package rbac

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gobuffalo/flect"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
)

const widensRole = "gives the controller's role more rights"

func rbacMarker() rules.Rule {
	const example = "// +kubebuilder:rbac:groups=example.com,resources=%s,verbs=get;list;watch\n\ntype Reconciler struct{}"
	return rules.Rule{
		Name: "rbac-marker", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A `+kubebuilder:rbac` marker does not grant what it was written to grant, or makes the server reject the role.",
		Details: "The marker does not parse, its name or a verb is misspelled, it names a resource that its group lacks, or it is in the comment or body of a declaration, " +
			"where controller-gen ignores it. The server rejects the whole role if a marker has no `groups` or no `resources`, or has `urls` together with those or with a `namespace`. " +
			"The known groups are Kubernetes' own and the project's. The rule is silent if other markers grant the same, and in a program that binds `cluster-admin`.",
		Hardening: "a wrong name in a marker that does no harm, because no code of the program uses the resource, or because `role.yaml` is kept by hand and has it.",
		Bad:       fmt.Sprintf(example, "widget"), Good: fmt.Sprintf(example, "widgets"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			grants := readGrantMarkers(p.Code)
			if grants == nil || installsItselfAsAdmin(p.Code) {
				return
			}
			granted, known := readRole(p.Repository, grants), knownResources(p.Code)
			// This reads the whole program, and is needed only if a marker has a mistake.
			uses := sync.OnceValue(func() possibleUses { return findPossibleUses(p.Code, grants) })
			var misplaced markers.List
			for _, g := range grants {
				switch {
				case g.parseErr != nil && g.isMisspelled():
				case g.parseErr != nil && !g.isMisplaced():
					reportUnparsed(p, g)
				case g.isMisplaced() && (g.parseErr != nil || !granted.covers(known.correctedRule(g.rule))):
					misplaced = append(misplaced, g.line)
				case g.isMisspelled() && !granted.covers(g.rule):
					p.Report(operator.MarkerSpan(g.line), rules.Finding{
						Message: "controller-gen does not recognize this line as an RBAC marker, so the role lacks what it grants",
						Hint:    "start it with +" + markers.RBAC + ":", Fix: edit.Unsafe(widensRole, edit.RewriteMarker(g.line, g.text)),
					})
				case g.isEffective() && isRejected(g, grants):
					reportRejected(p, g)
				case g.isEffective():
					checkVerbsAndResources(p, g, granted, known, uses)
				}
			}
			reportMisplaced(p, misplaced)
		}),
	}
}

func reportUnparsed(p *rules.CodePass, g grantMarker) {
	p.Report(operator.MarkerSpan(g.line), rules.Finding{
		Message: "controller-gen cannot parse this RBAC marker (" + markers.ParseErrorMessage(g.parseErr) + "), and fails",
		Hint:    "write it as +" + markers.RBAC + ":groups=apps,resources=deployments,verbs=get;list, with semicolons between the values of a list",
	})
}

// reportMisplaced reports misplaced markers, with one finding for all the markers in the same comment block.
func reportMisplaced(p *rules.CodePass, all markers.List) {
	for len(all) > 0 {
		together := lists.Filter(all, func(m *markers.Marker) bool { return m.Group == all[0].Group })
		f := rules.Finding{
			Message: "controller-gen ignores an RBAC marker in the comment or body of a declaration, so the role lacks what this one grants",
			Hint:    "move it above the declaration's comment, with a blank line after it", Fix: edit.Unsafe(widensRole, edit.MoveToPackageLevel(together)),
		}
		if slices.ContainsFunc(together, func(m *markers.Marker) bool { return strings.Contains(m.Text, "*") }) {
			f.Fix = edit.Unsafe(widensRole+", including everything that a * in these markers matches", edit.MoveToPackageLevel(together))
		}
		if len(together) > 1 {
			f.Message = fmt.Sprintf("controller-gen ignores RBAC markers in the comment or body of a declaration, so the role lacks what these %d grant", len(together))
			f.Hint = "move them above the declaration's comment, with a blank line after them"
		}
		p.Report(operator.MarkerSpan(all[0]), f)
		all = all[len(together):]
	}
}

func checkVerbsAndResources(p *rules.CodePass, g grantMarker, granted role, known resources, uses func() possibleUses) {
	found, ok := known.firstMistake(g.rule)
	switch {
	case !ok:
	case found.argument == "":
		// Another project may define the unknown resource in the same group. It is reported only if one of this project's
		// resources has no marker, which suggests that that resource was meant.
		ungranted := slices.DeleteFunc(found.values, func(plural string) bool {
			return slices.ContainsFunc(granted, func(rule rbac.Rule) bool { return containsOrWildcard(rule.Resources, plural) })
		})
		if len(ungranted) > 0 && !isDeclaredElsewhere(p.Repository, found.unknown) {
			hint := "remove it, or write " + report.Series(phrase.ShortenList(ungranted, 8), "or") + ", which no marker names"
			p.Report(operator.MarkerSpan(g.line), rules.Finding{Message: found.messageAbout("marker"), Hint: hint})
		}
	case slices.ContainsFunc(known.splitByGroup(known.correctedRule(g.rule)), func(rule rbac.Rule) bool { return !granted.covers(rule) }):
		value := edit.FormatList(found.values...)
		p.Report(operator.MarkerSpan(g.line), rules.Finding{
			Message: found.messageAbout("marker"), Hint: "write " + found.argument + "=" + value,
			Hardening: isHarmless(p, known.correctedRule(g.rule), uses(), granted),
			Fix:       edit.Unsafe(widensRole, edit.RewriteMarker(g.line, edit.WithArgument(g.text, found.argument, value))),
		})
	}
}

// isHarmless reports whether the program works without a rule that a faulty marker was meant to be, because the role is not
// generated from the markers, or because no code mentions the resources.
func isHarmless(p *rules.CodePass, meant rbac.Rule, uses possibleUses, granted role) bool {
	return !slices.ContainsFunc(meant.Resources, func(resource string) bool {
		mayBeUsed := uses.whyUndecided != "" || uses.dependency != "" || uses.mayNeed(resource, "*")
		return mayBeUsed && !hasRoleKeptByHand(p, resource, granted)
	})
}

// isDeclaredElsewhere reports whether the kind with this plural may be declared in a package that is not loaded. It
// searches the text of the repository's Go files.
func isDeclaredElsewhere(repository *load.Repository, plural string) bool {
	declaration := []byte("type " + flect.Singularize(plural) + " struct")
	return slices.ContainsFunc(repository.FilesWith("ObjectMeta"), func(source load.Source) bool {
		return bytes.Contains(bytes.ToLower(source.Text), declaration) || strings.Contains(string(source.Text), "path="+plural)
	})
}
