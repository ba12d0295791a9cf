package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

const jsonTagName = "json-tag"

func jsonTag() Rule {
	return Rule{
		Rule: report.Rule{
			Name: jsonTagName, Group: report.Generator, Severity: report.Error,
			Summary: "A field's JSON tag is missing, malformed or nameless.",
			Details: "controller-gen needs a `json` tag on every field, even an embedded or unexported one. It merges a field with a " +
				"nameless tag into its parent, which only works for a struct.",
			Bad:  "Color string",
			Good: "Color string `json:\"color\"`",
		},
		Source: func(p *Pass) {
			taken := takenGoNames(p)
			for _, f := range p.Fields {
				switch {
				case !f.Tag.Present && looseJSONPair.MatchString(structTag(f)):
					reportMalformedTag(p, f)
				case !f.Tag.Present:
					reportMissingTag(p, f, taken[f])
				case f.Inline():
					checkInlinedType(p, f, taken[f])
				}
			}
		},
	}
}

// looseJSONPair matches what was meant as a json tag, however it is quoted and spaced.
var looseJSONPair = regexp.MustCompile(`(?i)\bjson\s*[:="]\s*["'“”]?([\w\-./$]*(?:,\s*\w+)*)["'“”]*[,;]?`)

func reportMalformedTag(p *Pass, f *api.Field) {
	whole := structTag(f)
	at := looseJSONPair.FindStringSubmatchIndex(whole)
	value := strings.ReplaceAll(whole[at[2]:at[3]], " ", "")
	// The json key goes first, where a fault in another key cannot hide it.
	mended := strings.TrimSpace("json:" + strconv.Quote(value) + " " + strings.TrimSpace(strings.TrimRight(whole[:at[0]], ",; ")+whole[at[1]:]))
	if name, _, _ := strings.Cut(value, ","); name != "" && name != "-" {
		f.Guess(name)
	}
	finding := Finding{
		Message: fmt.Sprintf("the tag of %s is malformed, so neither Go nor the generator reads its JSON name", f.Name),
		Hint:    "write it as `" + mended + "`",
	}
	if reflect.StructTag(mended).Get("json") != "" {
		finding.Fix = unsafe("mends the tag, which changes the JSON that Go reads and writes", p.replaceTag(f, mended))
	}
	p.Report(tagPlace(f), finding)
}

func reportMissingTag(p *Pass, f *api.Field, nameTaken bool) {
	finding := Finding{Message: f.Name + " has no JSON tag"}
	switch {
	case f.Struct.Encoding() == api.MarshalsJSON && (f.Embedded || !f.Exported()) && f.Struct.Version == nil:
		finding.Hint = fmt.Sprintf("%s writes its own JSON, so put its JSON type on it, as in %s, and the generator will not look at its fields", f.Struct.Name, typeMarker("string"))
	case !f.Exported():
		finding.Hint = "add `json:\"-\"`, since Go never writes an unexported field"
		finding.Fix = safe(p.retag(f, "-"))
	case f.Embedded && f.JSONName == "metadata":
		finding.Hint = "add `json:\"metadata,omitempty\"`"
		finding.Fix = unsafe("adds the tag, which moves the JSON that Go writes under metadata", p.retag(f, "metadata,omitempty"))
	case f.Inline():
		finding.Hint = "add `json:\",inline\"`, which is how Go treats an embedded struct already"
		finding.Fix = safe(p.retag(f, ",inline"))
	default:
		finding.Hint, finding.Fix = p.nameOnTheWire(f, "", nameTaken)
	}
	p.Report(f.Place(), finding)
}

// takenGoNames returns the fields whose Go name is the tag of another field of the same object. Go writes the tagged
// one; with the same tag on both, it would write neither.
func takenGoNames(p *Pass) map[*api.Field]bool {
	taken := map[*api.Field]bool{}
	for _, t := range p.Types {
		fields := slices.Clone(t.Fields)
		for _, property := range t.Properties() {
			fields = append(fields, property.Field)
		}
		tags := map[string]bool{}
		for _, f := range fields {
			tags[f.Tag.Name] = true
		}
		for _, f := range fields {
			if f.Tag.Name == "" && tags[f.Name] {
				taken[f] = true
			}
		}
	}
	return taken
}

// nameOnTheWire returns the hint and the fix that give a field the name that Go writes for it already.
func (p *Pass) nameOnTheWire(f *api.Field, options string, nameTaken bool) (string, *report.Fix) {
	switch {
	case len(f.Syntax.Names) > 1:
		return "declare each field on a line of its own, with its own tag", nil
	case nameTaken:
		return fmt.Sprintf("give it a JSON name other than %q, which another field has; or `json:\"-\"`", f.Name), nil
	}
	return fmt.Sprintf("use `json:%q`, the name that Go writes already; an API that is not released yet should prefer `json:%q`",
		f.Name+options, api.LowerCamel(f.Name)+options), safe(p.retag(f, f.Name+options))
}

// checkInlinedType reports a nameless field whose schema cannot be merged into that of its struct.
func checkInlinedType(p *Pass, f *api.Field, nameTaken bool) {
	jsonType := cmp.Or(api.MarkedType(f.Markers, markers.Type), f.Expr.JSONType())
	resolved := f.Expr.Resolved()
	isMapAmongFields := resolved != nil && resolved.Shape == api.Map && len(f.Struct.Properties()) > 0
	if !isMapAmongFields && (jsonType == "" || jsonType == cmp.Or(api.MarkedType(f.Struct.Markers, markers.Type), "object")) {
		return
	}
	what := aType(jsonType)
	if isMapAmongFields {
		what = "a map"
	}
	options := optionsWithoutInline(f)
	finding := Finding{Message: fmt.Sprintf("the JSON tag of %s has no name or says inline, but only a struct can be inlined, and this is %s", f.Name, what)}
	switch {
	case f.Embedded && f.HoldsStruct():
		finding.Hint = fmt.Sprintf("give the field a Go name and a JSON name; or, if %s is only a wrapper, mark it %s", f.Struct.Name, typeMarker(jsonType))
	case f.Tag.Name != "":
		finding.Hint, finding.Fix = fmt.Sprintf("use `json:%q`", f.Tag.Name+options), safe(p.retag(f, f.Tag.Name+options))
	default:
		finding.Hint, finding.Fix = p.nameOnTheWire(f, options, nameTaken)
	}
	p.Report(tagPlace(f), finding)
	f.Guess(cmp.Or(f.Tag.Name, api.LowerCamel(f.Name)))
}
