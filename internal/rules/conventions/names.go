package conventions

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

const namingSection = "Naming conventions"

// namingRule returns a rule that reports each field whose JSON name the function better would change. The
// arguments before and after are the JSON names in the Bad and Good examples. The problem argument, such as "is not
// lowerCamelCase", ends the message.
func namingRule(rule rules.Rule, before, after, problem string, better func(name string) string) rules.Rule {
	field := func(name string) string { return fmt.Sprintf("Value string `json:%q`", name) }
	rule.Bad, rule.Good = field(before), field(after)
	return conventionRule(rule, namingSection, func(p *rules.Pass, f *api.Field) {
		name := better(f.JSONName)
		if name == f.JSONName {
			return
		}
		finding := rules.Finding{Message: fmt.Sprintf("the JSON name %q %s", f.JSONName, problem), Hint: fmt.Sprintf("use %q, unless the API is released", name)}
		if _, taken := f.Struct.Property(name); !taken && name != "" {
			finding.Fix = edit.Unsafe("renames the field in the API, which breaks its users", edit.SetJSONTag(f, name+strings.TrimPrefix(f.Tag.Value, f.JSONName)))
		}
		p.Report(f.TagPlace(), finding)
	})
}

var (
	wordBreak = regexp.MustCompile(`[^\pL\pN]+`)
	reference = regexp.MustCompile(`(^r|R)eference(s?)($|[A-Z])`)
	timestamp = regexp.MustCompile(`(^t|T)ime[sS]tamp`)
	phase     = regexp.MustCompile(`(^p|P)hase($|[A-Z])`)
)

func jsonNameCase() rules.Rule {
	return namingRule(rules.Rule{
		Name:    "json-name-case",
		Summary: "A JSON name is not lowerCamelCase.",
		Details: "Every built-in API spells its fields that way, and CEL has to escape dashes and dots.",
	}, "max_size", "maxSize", "is not lowerCamelCase", func(name string) string {
		joined := ""
		for _, word := range wordBreak.Split(name, -1) {
			if joined == "" {
				joined = api.LowerCamel(word)
			} else if first, size := utf8.DecodeRuneInString(word); word != "" {
				joined += string(unicode.ToUpper(first)) + word[size:]
			}
		}
		return joined
	})
}

func refName() rules.Rule {
	return namingRule(rules.Rule{
		Name:    "ref-name",
		Summary: "A name has `Reference` rather than `Ref`.",
		Details: "A field that refers to another object is called `fooRef`, and a list of them `fooRefs`.",
	}, "secretReference", "secretRef", "spells out Reference", func(name string) string { return reference.ReplaceAllString(name, "${1}ef$2$3") })
}

func timeName() rules.Rule {
	return namingRule(rules.Rule{
		Name:    "time-name",
		Summary: "A name has `Timestamp` rather than `Time`.",
		Details: "The moment at which something happens is called `somethingTime`.",
	}, "startTimestamp", "startTime", "says Timestamp", func(name string) string { return timestamp.ReplaceAllString(name, "${1}ime") })
}

func noPhase() rules.Rule {
	return conventionRule(rules.Rule{
		Name:    "no-phase",
		Summary: "A field is a phase.",
		Details: "A phase is a state machine, to which no state can be added without breaking clients. New conditions can be added safely.",
		Bad:     "Phase string `json:\"phase\"`", Good: "Conditions []metav1.Condition `json:\"conditions,omitempty\"`",
	}, "Typical status properties", func(p *rules.Pass, f *api.Field) {
		if phase.MatchString(f.JSONName) {
			p.Report(f.Place(), rules.Finding{Message: f.Name + " is a phase, to which no state can be added without breaking clients", Hint: "report each aspect of the state as a condition"})
		}
	})
}
