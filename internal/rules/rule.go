// Package rules defines what a rule is, and runs rules. The rules themselves are in its subpackages, grouped by topic.
//
// A Rule is one value with a name, documentation and a check function. The type of the function's input declares what the
// rule needs: API types (APIInput), function bodies (CodeInput), or a type that its own package defines, such as a list of
// breaking changes. Package run loads each input once, and Run passes it to every enabled rule that takes that type.
//
// Rules run concurrently, so they must not modify their input. They never open files themselves. A rule that needs more
// than the loaded packages uses the Repository in its input.
package rules

import (
	"github.com/crdlint/crdlint/internal/report"
)

// Group is a set of rules. It determines which command runs a rule, and whether the rule is on by default.
type Group string

// The groups. Their names are accepted wherever a rule's name is.
const (
	Generator   Group = "generator"
	Server      Group = "server"
	Silent      Group = "silent"
	Hardening   Group = "hardening"
	Conventions Group = "conventions"
	Contested   Group = "contested"
	Manifests   Group = "manifests"
	Tests       Group = "tests"
	Breaking    Group = "breaking"
	Controllers Group = "controllers"
	Meta        Group = "meta"
)

func (g Group) description() string {
	return map[Group]string{
		Generator:   "what makes controller-gen fail",
		Server:      "what the API server refuses in a CRD",
		Silent:      "what installs, but does not do what the Go code says",
		Hardening:   "what is true but unlikely to hurt, off unless enabled; this also turns on such findings of other rules",
		Conventions: "the Kubernetes API conventions and house rules, off unless enabled",
		Contested:   "conventions that many teams reject, off unless enabled",
		Manifests:   "mistakes in YAML, found by crdlint validate and crdlint migrate",
		Tests:       "failing or malformed tests, and CEL rules that no test covers, found by crdlint test",
		Breaking:    "changes that break users, found by crdlint breaking",
		Controllers: "bugs in controllers and webhooks, found by crdlint controllers",
		Meta:        "mistakes in suppressions, and generated files that are out of date",
	}[g]
}

// OptIn reports whether the group's rules stay off until they are enabled.
func (g Group) OptIn() bool { return g == Hardening || g == Conventions || g == Contested }

// Rule is one type of finding, with its documentation and its check. crdlint explain, crdlint rules, the SARIF output and
// the manual are all generated from this value.
type Rule struct {
	Name     string          `json:"name"`
	Group    Group           `json:"group"`
	Severity report.Severity `json:"severity"`
	Summary  string          `json:"summary"`
	Details  string          `json:"details"`
	// Hardening says which of the rule's findings are reported only if the group hardening, or the rule by its name, is
	// enabled. It completes the sentence "Only under hardening: ", and is "" if the rule has no such findings.
	Hardening string `json:"hardening,omitempty"`
	// OnlyByName means that the rule is off unless it is enabled by its own name, although its group is on.
	OnlyByName bool `json:"onlyByName,omitempty"`
	// Bad is an example that the rule reports, and Good is one that it does not. The tests check both.
	Bad  string `json:"bad,omitempty"`
	Good string `json:"good,omitempty"`
	// SplitFrom names the default rules that reported this rule's findings in earlier releases. A suppression or baseline
	// entry for one of those rules also applies to this rule.
	SplitFrom []string `json:"-"`
	// Check finds the rule's findings in the input that it asks for.
	Check Check `json:"-"`
}

// IsOptIn reports whether the rule stays off until it is enabled.
func (r Rule) IsOptIn() bool { return r.Group.OptIn() || r.OnlyByName }

// AllFindings is the value of Rule.Hardening for a rule that reports nothing by default.
const AllFindings = "all of its findings."
