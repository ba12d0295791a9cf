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

// goDuration takes all that Go writes for a duration that is not negative, and nothing that it cannot parse.
const goDuration = "+kubebuilder:validation:Pattern=`^(0|([0-9]+(\\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$`"

const cooldownField = "// +kubebuilder:validation:Type=string\nCooldown metav1.Duration `json:\"cooldown\"`"

func durationFormat() rules.Rule {
	return rules.Rule{
		Name: "duration-format", Group: rules.Silent, Severity: report.Warning,
		Summary: "`Format=duration` accepts durations that Go cannot parse.",
		Details: "The server takes `2d` and `1 week`. `metav1.Duration` does not, and one stored object then stops every Go client that lists the kind.",
		Bad:     "// +kubebuilder:validation:Format=duration\n" + cooldownField,
		Good:    "// " + goDuration + "\n" + cooldownField,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.Constraints(p, markers.Format) {
				if m.Effect().Format == "duration" && n.Expr.IsDuration() {
					f := requireGoDuration(p.DeclOf(m), n)
					f.Message = "the duration format accepts values such as 2d that metav1.Duration cannot decode, so one such object stops every client that lists them"
					p.Prove(p.PlaceOf(m), unreadableDuration(p, n), f)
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
		Bad:  "Cooldown metav1.Duration `json:\"cooldown\"`",
		Good: "// " + goDuration + "\n" + cooldownField,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				if n := f.Node.Leaf(); !f.Inline() && n.Expr.IsDuration() && n.Schema.Format != "duration" {
					checkDuration(p, f)
				}
			}
		}),
	}
}

func checkDuration(p *rules.Pass, f *api.Field) {
	for use := range walk.UserWritten(p, &f.Decl) {
		n := use.Leaf()
		// A converter in Go fails on such an object before it is stored.
		isConverted := !n.Version.Spec().Storage && n.Version.Kind.HasConversionCode()
		if isConverted || n.HasInactive(markers.Pattern, markers.Enum, markers.CEL) {
			continue
		}
		finding := requireGoDuration(&f.Decl, n)
		finding.Message = f.Name + " accepts text that is no Go duration, and one such object stops every Go client that lists the kind"
		finding.Cause = report.Share{Subject: f.QualifiedName(), Cause: report.Cause{
			Message: "a metav1.Duration accepts text that is no Go duration, and one such object stops every Go client that lists the kind",
			Hint:    finding.Hint,
		}}
		if shown := unreadableDuration(p, n); shown != nil {
			p.Prove(f.Place(), shown, finding)
		}
		return
	}
}

// unreadableDuration tries what users write for a length of time.
func unreadableDuration(p *rules.Pass, n *api.Node) *report.Example {
	site := p.Prover.At(n)
	for _, text := range append([]any{"1d", "1w", "1y", "30"}, site.Samples()...) {
		if text == "" || p.Prover.Go.RoundTrip(n.Expr.Go, text).Failures == nil {
			continue
		}
		if shown := site.RoundTrip(text).Shows(prover.Unreadable); shown != nil {
			return shown
		}
	}
	return nil
}

// requireGoDuration returns the advice and the repair for the duration at a node of a declaration.
func requireGoDuration(d *api.Decl, n *api.Node) rules.Finding {
	lines, effect := []string{markers.TypeLine("string"), goDuration}, "makes the CRD refuse durations that Go cannot parse, and negative ones"
	defaults := defaultsAt(n)
	if slices.ContainsFunc(defaults, func(text string) bool { return strings.HasPrefix(text, "-") }) {
		lines[1], effect = strings.Replace(goDuration, "^", "^-?", 1), "makes the CRD refuse durations that Go cannot parse"
	}
	switch {
	case n.Schema.Enum != nil:
		return rules.Finding{Hint: "write the values of the enum as Go does, such as 24h0m0s for a day"}
	case n.Schema.Pattern != "":
		return rules.Finding{Hint: "let the pattern take only Go's units, which are ns, us, µs, ms, s, m and h, and no number without one"}
	case d.LeafKeyword(markers.Pattern) == markers.Pattern.OnItems() && d.Expr.Leaf() == n.Expr:
		for i := range lines {
			lines[i] = strings.Replace(lines[i], ":validation:", ":validation:items:", 1)
		}
	case d.Expr != n.Expr && d.Field != nil:
		return rules.Finding{Hint: "give the values a type of their own, a struct that embeds metav1.Duration inline, with these markers:\n// " + strings.Join(lines, "\n// ")}
	}
	f := rules.Finding{Hint: "add these markers:\n// " + strings.Join(lines, "\n// ")}
	// The pattern would turn a default that Go cannot read into an error.
	if !slices.ContainsFunc(defaults, isNoGoDuration) {
		f.Fix = edit.Unsafe(effect, edit.Add(d, lines...))
	}
	return f
}

// defaultsAt returns the texts that the defaults of a node, and of those above it, put there.
func defaultsAt(n *api.Node) (texts []string) {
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

func isNoGoDuration(text string) bool {
	_, err := time.ParseDuration(text)
	return err != nil
}

func integerDuration() rules.Rule {
	const comment = "// Keep is how long parts stay, such as 24h.\n"
	return rules.Rule{
		Name: "integer-duration", Group: rules.Silent, Severity: report.Warning,
		Summary: "A `time.Duration` is documented as text.",
		Details: "In JSON it is an integer of nanoseconds, so the server refuses the very form that the field's comment shows.",
		Bad:     comment + "Keep time.Duration `json:\"keep\"`",
		Good:    comment + "// " + goDuration + "\n// +kubebuilder:validation:Type=string\nKeep metav1.Duration `json:\"keep\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				n := f.Node.Leaf()
				if f.Inline() || !n.Expr.Is("time", "Duration") || api.HasCustomJSON(n.Expr.Go) || n.Schema.Type != "integer" {
					continue
				}
				if text := documentedDuration(f.Doc().Text()); text != "" {
					p.Prove(f.Place(), p.Prover.At(n).Refuses(text), rules.Finding{
						Message: fmt.Sprintf("the comment of %s speaks of a duration as text, but a time.Duration is an integer of nanoseconds in JSON", f.Name),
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

// documentedDuration returns a value in the form that a comment shows, or "".
func documentedDuration(comment string) string {
	if strings.Contains(strings.ToLower(comment), "nanosecond") {
		return ""
	}
	if literal := durationLiteral.FindString(comment); literal != "" || !durationAsText.MatchString(comment) {
		return literal
	}
	return "30s"
}
