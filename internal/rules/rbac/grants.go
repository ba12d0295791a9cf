package rbac

import (
	"go/token"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// grant is a line that is, or was meant to be, a marker.
type grant struct {
	line *markers.Marker
	// text is the line with its name spelled right, and rule what that parses to, unless parseErr is set.
	text     string
	rule     rbac.Rule
	parseErr error
}

// isMisspelled reports whether controller-gen does not know the line for a marker.
func (g grant) isMisspelled() bool { return g.text != g.line.Text }

// isMisplaced reports whether the line stands where controller-gen does not give it to the package.
func (g grant) isMisplaced() bool { return !g.isMisspelled() && g.line.Node != g.line.File }

// works reports whether the rule is in the role.
func (g grant) works() bool { return !g.isMisspelled() && !g.isMisplaced() && g.parseErr == nil }

// attempt matches a comment that has a name of some sort, and then an argument of the marker.
var attempt = regexp.MustCompile(`^//\s*(\+?)\s*([\w:.-]+?)[\s:,]+((?:groups?|resources?|verbs?|urls|namespace|resourceNames|roleName)=.*?)\s*$`)

// readGrants returns those of the packages that are loaded, in order.
func readGrants(m *operator.Model) (grants []grant) {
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
					if g, ok := parseGrant(line); ok {
						grants = append(grants, g)
					}
				}
			}
		}
	}
	return grants
}

func parseGrant(line *markers.Marker) (grant, bool) {
	g := grant{line: line, text: line.Text}
	if !strings.HasPrefix(line.Text, "+"+markers.RBAC+":") {
		match := attempt.FindStringSubmatch(line.Comment.Text)
		if match == nil || suggest.Within(match[2], []string{markers.RBAC}, 3) == "" && match[1]+match[2] != "+rbac" {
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

// role is rules, whichever role and namespace each is for.
type role []rbac.Rule

// readRole returns the rules that work, with those of the module's other packages.
func readRole(repository *load.Repository, grants []grant) (r role) {
	for _, line := range repository.UnnamedMarkers(markers.RBAC) {
		if g, ok := parseGrant(line); ok {
			grants = append(slices.Clip(grants), g)
		}
	}
	for _, g := range grants {
		if g.works() {
			r = append(r, g.rule)
		}
	}
	return r
}

// allows reports whether some rule has a verb on a resource, which may have a subresource after a slash.
func (r role) allows(group, resource string, verb operator.Verb) bool {
	_, subresource, _ := strings.Cut(resource, "/")
	return slices.ContainsFunc(r, func(rule rbac.Rule) bool {
		hasResource := lists(rule.Resources, resource) || subresource != "" && slices.Contains(rule.Resources, "*/"+subresource)
		return hasResource && lists(groupsOf(rule), group) && lists(rule.Verbs, string(verb))
	})
}

// covers reports whether the role has all that a rule would give it.
func (r role) covers(rule rbac.Rule) bool {
	for _, group := range groupsOf(rule) {
		for _, resource := range rule.Resources {
			if slices.ContainsFunc(rule.Verbs, func(verb string) bool { return !r.allows(group, resource, operator.Verb(verb)) }) {
				return false
			}
		}
	}
	return rule.URLs == nil
}

// groupsOf returns a rule's groups as controller-gen writes them.
func groupsOf(rule rbac.Rule) []string {
	groups := slices.Clone(rule.Groups)
	for i, group := range groups {
		if group == "core" {
			groups[i] = ""
		}
	}
	return groups
}

func lists(values []string, value string) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}
