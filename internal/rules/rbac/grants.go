package rbac

import (
	"go/token"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// grantMarker is a comment line that is, or was meant to be, an RBAC marker.
type grantMarker struct {
	line *markers.Marker
	// text is the line with the marker's name spelled correctly. rule is the result of parsing text, unless parseErr is
	// set.
	text     string
	rule     rbac.Rule
	parseErr error
}

// isMisspelled reports whether the marker's name is wrong, so that controller-gen does not recognize the line as a
// marker.
func (g grantMarker) isMisspelled() bool { return g.text != g.line.Text }

// isMisplaced reports whether the marker is in the comment or body of a declaration. controller-gen ignores it there,
// because it reads RBAC markers only at package level.
func (g grantMarker) isMisplaced() bool { return !g.isMisspelled() && g.line.Node != g.line.File }

// isEffective reports whether controller-gen puts the marker's rule in the generated role.
func (g grantMarker) isEffective() bool {
	return !g.isMisspelled() && !g.isMisplaced() && g.parseErr == nil
}

// markerLike matches a comment that may be a misspelled RBAC marker: any name followed by one of the marker's arguments,
// as in "// kubebuilder:rbac groups=apps". The submatches are the plus sign, the name and the arguments.
var markerLike = regexp.MustCompile(`^//\s*(\+?)\s*([\w:.-]+?)[\s:,]+((?:groups?|resources?|verbs?|urls|namespace|resourceNames|roleName)=.*?)\s*$`)

// readGrantMarkers returns the grants in the comments of the loaded packages, in source order.
func readGrantMarkers(m *operator.Model) (grants []grantMarker) {
	for _, pkg := range m.Packages {
		attached := map[token.Pos]*markers.Marker{}
		for _, line := range pkg.MarkerLines {
			attached[line.Comment.Pos()] = line
		}
		for _, file := range pkg.Syntax {
			for _, group := range file.Comments {
				for _, comment := range group.List {
					line := attached[comment.Pos()]
					if line == nil {
						text := strings.TrimSpace(strings.TrimPrefix(comment.Text, "//"))
						line = &markers.Marker{Text: text, Pos: comment.Pos() + token.Pos(strings.Index(comment.Text, text)), Comment: comment, Group: group, File: file}
					}
					if g, ok := parseGrantMarker(line); ok {
						grants = append(grants, g)
					}
				}
			}
		}
	}
	return grants
}

func parseGrantMarker(line *markers.Marker) (grantMarker, bool) {
	g := grantMarker{line: line, text: line.Text}
	if !strings.HasPrefix(line.Text, "+"+markers.RBAC+":") {
		match := markerLike.FindStringSubmatch(line.Comment.Text)
		if match == nil || suggest.ClosestWithin(match[2], []string{markers.RBAC}, 3) == "" && match[1]+match[2] != "+rbac" {
			return g, false
		}
		g.text = "+" + markers.RBAC + ":" + match[3]
	}
	value, err := markers.Parse(rbac.RuleDefinition, g.text)
	if g.parseErr = err; err == nil {
		g.rule = value.(rbac.Rule)
	}
	return g, true
}

// role is the union of RBAC rules. It ignores which role name each rule is for.
type role []rbac.Rule

// readRole returns the rules of the effective grants, and those of the markers in the module's packages that are not
// loaded.
func readRole(repository *load.Repository, grants []grantMarker) (r role) {
	for _, line := range repository.MarkersInUnmatchedPackages(markers.RBAC) {
		if g, ok := parseGrantMarker(line); ok {
			grants = append(slices.Clip(grants), g)
		}
	}
	for _, g := range grants {
		if g.isEffective() {
			r = append(r, g.rule)
		}
	}
	return r
}

// allows reports whether any rule grants a request, in any namespace.
func (r role) allows(request access.Request) bool {
	return request.IsAllowedBy(lists.Map(r, func(rule rbac.Rule) rbacv1.PolicyRule {
		rule.Groups = groupsOf(rule)
		return rule.ToRule()
	}))
}

// lacks returns the verbs that the role lacks for a need. A rule with a namespace grants nothing on a cluster-scoped kind.
func (r role) lacks(n neededPermission) []operator.Verb {
	needsClusterRole := n.scope(false) == access.WholeCluster
	return n.missingVerbs(lists.Filter(r, func(rule rbac.Rule) bool {
		// Leaving out the rules for other resources here is quicker than converting each of them for the server's code.
		mayMatch := slices.ContainsFunc(rule.Resources, func(resource string) bool {
			return strings.HasPrefix(resource, "*") || slices.Contains(n.resources(), resource)
		})
		return mayMatch && (rule.Namespace == "" || !needsClusterRole)
	}).allows)
}

// covers reports whether the role already grants everything that rule grants.
func (r role) covers(rule rbac.Rule) bool {
	for _, group := range groupsOf(rule) {
		for _, resource := range rule.Resources {
			if slices.ContainsFunc(rule.Verbs, func(verb string) bool { return !r.allows(access.Request{Group: group, Resource: resource, Verb: verb}) }) {
				return false
			}
		}
	}
	return rule.URLs == nil
}

// groupsOf returns the API groups of rule as controller-gen writes them in the role, where "core" becomes "".
func groupsOf(rule rbac.Rule) []string {
	groups := slices.Clone(rule.Groups)
	for i, group := range groups {
		if group == "core" {
			groups[i] = ""
		}
	}
	return groups
}

// containsOrWildcard reports whether values contains value or the wildcard "*".
func containsOrWildcard(values []string, value string) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}
