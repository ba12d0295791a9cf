package assist

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Hover explains the source from Start up to End. Its Markdown is empty if there is nothing to say.
type Hover struct {
	Start, End int
	Markdown   string
}

// HoverAt gives the help of a marker, the cost of a CEL rule, or the schema of a field.
func (a *Assistant) HoverAt(c Cursor) (Hover, error) {
	s := a.subjectAt(c)
	switch {
	case s == nil:
		return Hover{}, nil
	case s.marker == nil:
		text, err := describeField(s.schemaNode())
		return Hover{s.start, s.end, text}, err
	}
	for _, target := range s.targets {
		if definition := a.registry.Lookup(s.marker.Text, target); definition != nil {
			parts := []string{describeCost(s), report.CodeSpan("+"+definition.Name) + " " + a.markerHelp(definition)}
			return Hover{s.start, s.end, strings.TrimSpace(strings.Join(parts, "\n\n"))}, nil
		}
	}
	return Hover{}, nil
}

// describeCost describes the estimated cost of the CEL rule under the cursor. A type may be used in several places, and the
// highest cost is shown. It returns "" if the marker is not a CEL rule, or if the rule does not compile.
func describeCost(s *cursorSubject) string {
	if s.decl == nil {
		return ""
	}
	var costliest *api.Node
	var most uint64
	for _, use := range s.api.Uses(s.decl) {
		for _, n := range []*api.Node{use, use.Items()} {
			if cost, found := ruleCostAt(n, s); found && (costliest == nil || cost > most) {
				costliest, most = n, cost
			}
		}
	}
	if costliest == nil {
		return ""
	}
	return fmt.Sprintf("**Estimated cost: %s**, which is %s of the %s that a rule may cost, and %s of the %s for a whole schema. At %s.",
		report.FormatNumber(most), percentOf(most, apiserver.RuleCostLimit), report.FormatNumber(apiserver.RuleCostLimit),
		percentOf(most, apiserver.SchemaCostLimit), report.FormatNumber(apiserver.SchemaCostLimit), describeLocation(costliest))
}

func ruleCostAt(n *api.Node, s *cursorSubject) (cost uint64, found bool) {
	if n == nil {
		return 0, false
	}
	for i := range n.Schema.XValidations {
		if slices.ContainsFunc(n.RuleMarkers(i), func(m *markers.Marker) bool { return m.Text == s.marker.Text }) {
			compiled, err := apiserver.CompileRules(n.Version.Root.Schema, n.Path(), s.api.KubeVersion)
			if err == nil && i < len(compiled) && !compiled[i].Problem.Exists() {
				return compiled[i].Cost, true
			}
		}
	}
	return 0, false
}

func percentOf(cost, limit uint64) string {
	percent := 100 * float64(cost) / float64(limit)
	switch {
	case percent < 0.1:
		return "under 0.1%"
	case percent < 100:
		return fmt.Sprintf("%.1f%%", percent)
	}
	return report.FormatNumber(uint64(percent)) + "%"
}

func describeLocation(n *api.Node) string {
	place := n.Version.Kind.Name + " " + n.Version.Name
	if n.Parent == nil {
		return "the root of " + place
	}
	return report.CodeSpan(n.Path().String()) + " in " + place
}

// describeField returns the hover text for a field: its schema as YAML. It leaves out the description, which gopls already
// shows, and lists nested fields by name only.
func describeField(n *api.Node) (string, error) {
	if n == nil || n.Parent == nil {
		return "", nil
	}
	outline, names := schemaOutline(n.Schema)
	text, err := yaml.Marshal(outline)
	if err != nil {
		return "", err
	}
	if names != nil {
		text = fmt.Appendf(text, "# fields: %s\n", strings.Join(names, ", "))
	}
	need := "optional"
	if slices.Contains(n.Parent.Schema.Required, n.Step.Name) {
		need = "required"
	}
	return fmt.Sprintf("%s, %s\n\n%s", describeLocation(n), need, report.FencedCodeBlock("yaml", strings.TrimSpace(string(text)))), nil
}

func schemaOutline(whole *schemapath.Schema) (outline *schemapath.Schema, fields []string) {
	outline, fields = new(*whole), schemapath.PropertyNames(whole)
	outline.Description, outline.Properties = "", nil
	if whole.Items != nil && whole.Items.Schema != nil {
		outline.Items = new(*whole.Items)
		outline.Items.Schema, fields = schemaOutline(whole.Items.Schema)
	}
	if whole.AdditionalProperties != nil && whole.AdditionalProperties.Schema != nil {
		outline.AdditionalProperties = new(*whole.AdditionalProperties)
		outline.AdditionalProperties.Schema, fields = schemaOutline(whole.AdditionalProperties.Schema)
	}
	return outline, fields
}
