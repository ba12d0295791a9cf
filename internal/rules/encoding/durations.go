package encoding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// goDurationPattern is a Pattern marker that accepts every non-negative duration that Go writes, and no syntax that
// time.ParseDuration rejects.
const goDurationPattern = "+kubebuilder:validation:Pattern=`^(0|([0-9]+(\\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$`"

const cooldownField = "// +kubebuilder:validation:Type=string\nCooldown metav1.Duration `json:\"cooldown\"`"

func durationFormat() rules.Rule {
	return rules.Rule{
		Name: "duration-format", Group: rules.Silent, Severity: report.Warning,
		Summary: "`Format=duration` accepts durations that Go cannot parse.",
		Details: "The server takes `2d` and `1 week`. `metav1.Duration` does not, and one stored object then stops every Go client that lists the kind.",
		Bad:     "// +kubebuilder:validation:Format=duration\n" + cooldownField,
		Good:    "// " + goDurationPattern + "\n" + cooldownField,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.MarkersWithNodes(p, markers.Format) {
				if m.AppliedToEmptySchema().Format == "duration" && n.Expr.IsDuration() {
					f := adviseOnDurationSyntax(p.DeclOf(m), n)
					f.Message = "the duration format accepts values such as 2d that metav1.Duration cannot decode, so one such object stops every client that lists them"
					p.ReportIfProven(p.PlaceOf(m), unreadableDurationExample(p, n), f)
				}
			}
		}),
	}
}

func durationUnchecked() rules.Rule {
	return rules.Rule{
		Name: "duration-unchecked", Group: rules.Silent, Severity: report.Warning,
		Summary: "A `metav1.Duration` accepts text that Go cannot parse.",
		Details: "Its schema is a plain string, so the server stores `1d`. Go then fails to decode that object, and every list that holds it, " +
			"which stops the controller for all objects of the kind. The status is exempt, since only Go writes it.",
		Hardening: "a field whose kinds all pass through a Go webhook with `failurePolicy=fail` on create and update, which decodes the object first.",
		Bad:       "Cooldown metav1.Duration `json:\"cooldown\"`",
		Good:      "// " + goDurationPattern + "\n" + cooldownField,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				if n := f.Node.Leaf(); !f.Inline() && n.Expr.IsDuration() && n.Schema.Format != "duration" {
					checkDurationIsConstrained(p, f)
				}
			}
		}),
	}
}

func checkDurationIsConstrained(p *rules.Pass, f *api.Field) {
	for use := range walk.UsesOutsideStatus(p, &f.Decl) {
		n := use.Leaf()
		// An object in a version other than the storage version is decoded by the Go conversion code first. An invalid
		// duration fails there, so it is never stored.
		isConverted := !n.Version.CRDVersion().Storage && n.Version.Kind.HasConversionCode()
		if isConverted || n.HasInactiveMarker(markers.Pattern, markers.Enum, markers.CEL) {
			continue
		}
		finding := adviseOnDurationSyntax(&f.Decl, n)
		finding.Message = f.Name + " accepts text that is not a Go duration, and one such object stops every Go client that lists the kind"
		finding.Cause = report.SharedCause{Subject: f.QualifiedName(), Cause: report.Cause{
			Message: "a metav1.Duration accepts text that is not a Go duration, and one such object stops every Go client that lists the kind",
			Hint:    finding.Hint,
		}}
		if proof := unreadableDurationExample(p, n); proof != nil {
			finding.Hardening = !mayStoreUnreadableValue(p, &f.Decl)
			p.ReportIfProven(f.Place(), proof, finding)
		}
		return
	}
}

// unreadableDurationExample returns an example of a duration, such as 1d, that the server accepts at the node but Go cannot
// decode. It returns nil if it finds none.
func unreadableDurationExample(p *rules.Pass, n *api.Node) *report.Example {
	proverField := p.Prover.At(n)
	for _, text := range append([]any{"1d", "1w", "1y", "30"}, proverField.Samples()...) {
		if text == "" || p.Prover.Go.RoundTrip(n.Expr.Go, text).Failures == nil {
			continue
		}
		if proof := proverField.RoundTrip(text).ExampleIf(prover.Unreadable); proof != nil {
			return proof
		}
	}
	return nil
}

// adviseOnDurationSyntax returns a finding with the hint, and if possible the fix, that limit a duration to Go's syntax. n
// is the schema node of the duration within the declaration d. The caller fills in the message.
func adviseOnDurationSyntax(d *api.Decl, n *api.Node) rules.Finding {
	lines, effect := []string{markers.TypeMarkerText("string"), goDurationPattern}, "makes the CRD refuse durations that Go cannot parse, and negative ones"
	defaults := stringDefaultsAt(n)
	if slices.ContainsFunc(defaults, func(text string) bool { return strings.HasPrefix(text, "-") }) {
		lines[1], effect = strings.Replace(goDurationPattern, "^", "^-?", 1), "makes the CRD refuse durations that Go cannot parse"
	}
	switch {
	case n.Schema.Enum != nil:
		return rules.Finding{Hint: "write the values of the enum as Go does, such as 24h0m0s for a day"}
	case n.Schema.Pattern != "":
		return rules.Finding{Hint: "make the pattern accept only Go's units, which are ns, us, µs, ms, s, m and h, and no number without a unit"}
	case d.LeafKeyword(markers.Pattern) == markers.Pattern.OnItems() && d.Expr.Leaf() == n.Expr:
		for i := range lines {
			lines[i] = strings.Replace(lines[i], ":validation:", ":validation:items:", 1)
		}
	case d.Expr != n.Expr && d.Field != nil:
		return rules.Finding{Hint: "give the values a type of their own, a struct that embeds metav1.Duration inline, with these markers:\n// " + strings.Join(lines, "\n// ")}
	}
	f := rules.Finding{Hint: "add these markers:\n// " + strings.Join(lines, "\n// ")}
	// Offer no fix if a default is not a Go duration: the default would not match the new pattern, so the server would
	// reject the CRD.
	if !slices.ContainsFunc(defaults, isInvalidGoDuration) {
		f.Fix = edit.Unsafe(effect, edit.AddMarkers(d, lines...))
	}
	return f
}

// stringDefaultsAt returns the strings that the node can get by defaulting, from its own default or from that of an enclosing
// object.
func stringDefaultsAt(n *api.Node) (texts []string) {
	for above := n; above != nil; above = above.Parent {
		if above.Schema.Default == nil {
			continue
		}
		if text, ok := solver.Get(solver.Decode(above.Schema.Default.Raw), n.Path()[len(above.Path()):]).(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func isInvalidGoDuration(text string) bool {
	_, err := time.ParseDuration(text)
	return err != nil
}

func integerDuration() rules.Rule {
	const comment = "// Keep is how long parts stay, such as 24h.\n"
	return rules.Rule{
		Name: "integer-duration", Group: rules.Silent, Severity: report.Warning,
		Summary: "A `time.Duration` is documented as text.",
		Details: "In JSON it is an integer of nanoseconds, so the server refuses a value written the way that the field's comment shows.",
		Bad:     comment + "Keep time.Duration `json:\"keep\"`",
		Good:    comment + "// " + goDurationPattern + "\n// +kubebuilder:validation:Type=string\nKeep metav1.Duration `json:\"keep\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				n := f.Node.Leaf()
				if f.Inline() || !n.Expr.Is("time", "Duration") || api.HasCustomJSON(n.Expr.Go) || n.Schema.Type != "integer" {
					continue
				}
				if text := documentedDuration(f.Doc().Text()); text != "" {
					p.ReportIfProven(f.Place(), p.Prover.At(n).ExampleRejected(text), rules.Finding{
						Message: fmt.Sprintf("the comment of %s describes the duration as text, but a time.Duration is an integer of nanoseconds in JSON", f.Name),
						Hint:    "say in the comment that it is nanoseconds; or, in a version with no users yet, use metav1.Duration with a pattern",
					})
				}
			}
		}),
	}
}

var (
	durationLiteral = regexp.MustCompile(`\b(?:\d+(?:\.\d+)?(?:ms|s|m|h))+\b`)
	durationAsText  = regexp.MustCompile(`(?i)duration string|duration format|ParseDuration`)
)

// documentedDuration returns a sample value if a field's comment describes the duration as text: the first literal such
// as 24h in the comment, or 30s if the comment only says something like "duration string". Otherwise it returns "".
func documentedDuration(comment string) string {
	if strings.Contains(strings.ToLower(comment), "nanosecond") {
		return ""
	}
	if literal := durationLiteral.FindString(comment); literal != "" || !durationAsText.MatchString(comment) {
		return literal
	}
	return "30s"
}
