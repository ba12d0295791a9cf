package report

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
		Breaking:    "changes that break users, found by crdlint breaking",
		Controllers: "faults in controllers and webhooks, found by crdlint controllers",
		Meta:        "faults in suppressions and generated files",
	}[g]
}

// OptIn reports whether the group's rules stay off until they are enabled.
func (g Group) OptIn() bool { return g == Conventions || g == Contested }

// Rule describes one kind of fault. The explain and rules commands, SARIF and the manual all print this value.
type Rule struct {
	Name     string   `json:"name"`
	Group    Group    `json:"group"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	Details  string   `json:"details"`
	// Bad draws the finding and Good does not; tests run both.
	Bad  string `json:"bad,omitempty"`
	Good string `json:"good,omitempty"`
}

// Finding starts a finding of this rule.
func (r Rule) Finding(at Position, message, hint string) Finding {
	return Finding{Rule: r.Name, Severity: r.Severity, Position: at, Message: message, Hint: hint}
}
