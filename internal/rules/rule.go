// Package rules says what a rule is, and runs rules. The rules themselves are in the packages below it, by family.
//
// A rule is one value with its name, its documentation and its check. The type of the check's input declares what the rule
// needs: API types (APIInput), function bodies (CodeInput), or an input that its family defines, such as breaking changes.
// The runner loads an input once, and hands it to every enabled rule that takes it. Rules run at the same time, so they
// only read. They never open a file: what they may need beyond the loaded packages, they ask of the repository in their input.
package rules

import (
	"github.com/crdlint/crdlint/internal/report"
)

// Group says which command runs a rule, and whether it does so unasked.
type Group string

// The groups. Their names are accepted wherever a rule's name is.
const (
	Generator   Group = "generator"
	Server      Group = "server"
	Silent      Group = "silent"
	Conventions Group = "conventions"
	Contested   Group = "contested"
	Manifests   Group = "manifests"
	Tests       Group = "tests"
	Breaking    Group = "breaking"
	Controllers Group = "controllers"
	Meta        Group = "meta"
)

func (g Group) about() string {
	return map[Group]string{
		Generator:   "what makes controller-gen fail",
		Server:      "what the API server refuses in a CRD",
		Silent:      "what installs, but does not do what the Go code says",
		Conventions: "the Kubernetes API conventions and house rules, off unless enabled",
		Contested:   "conventions that many teams reject, off unless enabled",
		Manifests:   "faults in YAML, found by crdlint validate and crdlint migrate",
		Tests:       "faults in test files and the rules that they miss, found by crdlint test",
		Breaking:    "changes that break users, found by crdlint breaking",
		Controllers: "faults in controllers and webhooks, found by crdlint controllers",
		Meta:        "faults in suppressions and generated files",
	}[g]
}

// OptIn reports whether the group's rules stay off until they are enabled.
func (g Group) OptIn() bool { return g == Conventions || g == Contested }

// Rule is one kind of finding, whichever command gives it. The explain and rules commands, SARIF and the manual all
// print this value.
type Rule struct {
	Name     string          `json:"name"`
	Group    Group           `json:"group"`
	Severity report.Severity `json:"severity"`
	Summary  string          `json:"summary"`
	Details  string          `json:"details"`
	// Bad draws the finding and Good does not; tests run both.
	Bad  string `json:"bad,omitempty"`
	Good string `json:"good,omitempty"`
	// SplitFrom names the default rules that once gave this one's findings. What hides those hides this one too.
	SplitFrom []string `json:"-"`
	// Check finds the rule's findings in the input that it asks for.
	Check Check `json:"-"`
}
