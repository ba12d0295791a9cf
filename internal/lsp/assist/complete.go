package assist

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/markers"
)

// MarkerPart is a part of a marker.
type MarkerPart int

// The parts of a marker, as in +name:argument=value.
const (
	Name MarkerPart = iota
	Argument
	Value
)

// Completions lists the texts that may replace the source from Start up to the cursor. They are not filtered by what has
// been typed, because the editor does that.
type Completions struct {
	Start int
	Part  MarkerPart
	Items []Item
}

// Item is one completion. Text is what gets inserted: the Label, and any punctuation that must follow it, such as "=".
type Item struct {
	Label, Text, Detail, Markdown string
	Deprecated                    bool
}

// Complete returns the marker names, argument names or values that fit at the cursor. It returns none outside a marker.
func (a *Assistant) Complete(c Cursor) Completions {
	s := a.subjectAt(c)
	if s == nil || s.marker == nil || c.Offset == s.start {
		return Completions{}
	}
	typed := string(c.Source[s.start+1 : c.Offset])
	if names, ok := strings.CutPrefix(typed, suppression+" "); ok {
		return a.completeRuleNames(names, c.Offset)
	}
	definitions := a.definitionsFor(s)
	for _, definition := range definitions {
		rest, named := strings.CutPrefix(typed, definition.Name)
		switch {
		case !named || definition.Empty():
		case takesOneValue(definition) && (strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":=")):
			_, value, _ := strings.Cut(rest, "=")
			return completeValue(s, definition, "", value, c.Offset)
		case !takesOneValue(definition) && strings.HasPrefix(rest, ":"):
			return a.completeArguments(s, definition, rest[1:], c.Offset)
		}
	}
	if strings.ContainsAny(typed, "= \t") {
		return Completions{}
	}
	found := Completions{Start: s.start + 1, Part: Name}
	for _, definition := range definitions {
		isPackageOnly := definition.Target == markers.OnPackage && definition.Name != markers.RBAC && definition.Name != markers.Webhook
		if !s.onType || !isPackageOnly {
			found.Items = append(found.Items, a.markerNameItem(definition))
		}
	}
	found.Items = append(found.Items, Item{Label: suppression, Text: suppression + " ", Markdown: "hides the findings of some rules here. A reason must follow their names."})
	return found
}

const suppression = "crdlint:ignore"

func (a *Assistant) completeRuleNames(typed string, cursor int) Completions {
	if strings.Contains(typed, " ") { // the cursor is past the rule names, in the reason
		return Completions{}
	}
	found := Completions{Start: cursor - len(typed) + strings.LastIndexByte(typed, ',') + 1, Part: Value}
	for _, rule := range a.rules {
		found.Items = append(found.Items, Item{Label: rule.Name, Text: rule.Name, Markdown: rule.Summary})
	}
	return found
}

// takesOneValue reports whether a marker is written +name=value, rather than +name:argument=value. +default is a special
// case: it has its own parser, so the registry wrongly describes it as having named arguments.
func takesOneValue(definition *ctmarkers.Definition) bool {
	return definition.AnonymousField() || markers.KeywordOf(definition.Name) == markers.Default
}

// definitionsFor returns the markers that apply to the subject and that the project's controller-gen release knows. They
// are sorted by name, with one definition for each name.
func (a *Assistant) definitionsFor(s *cursorSubject) []*ctmarkers.Definition {
	all := slices.DeleteFunc(a.registry.AllDefinitions(), func(d *ctmarkers.Definition) bool {
		pinned := s.api.ControllerGen
		isTooNew := semver.IsValid(pinned) && semver.Compare(pinned, markers.IntroducedIn(d.Name, d.Target)) < 0
		return !slices.Contains(s.targets, d.Target) || isTooNew
	})
	slices.SortFunc(all, func(a, b *ctmarkers.Definition) int {
		if a.Name == b.Name {
			return slices.Index(s.targets, a.Target) - slices.Index(s.targets, b.Target)
		}
		return strings.Compare(a.Name, b.Name)
	})
	return slices.CompactFunc(all, func(a, b *ctmarkers.Definition) bool { return a.Name == b.Name })
}

func (a *Assistant) markerNameItem(definition *ctmarkers.Definition) Item {
	item := Item{Label: definition.Name, Text: definition.Name, Markdown: a.markerHelp(definition)}
	if help := a.registry.HelpFor(definition); help != nil {
		item.Deprecated = help.DeprecatedInFavorOf != nil
	}
	switch value := definition.Fields[""]; {
	case definition.Empty():
	case !takesOneValue(definition):
		if _, err := markers.Parse(definition, "+"+definition.Name); err != nil {
			item.Text += ":"
		}
	case !definition.AnonymousField():
		item.Text, item.Detail = item.Text+"=", "JSON"
	case value.Optional && value.Type == ctmarkers.BoolType:
		item.Detail = argumentTypeName(value)
	default:
		item.Text, item.Detail = item.Text+"=", argumentTypeName(value)
	}
	return item
}

// quotedOrBraced matches a quoted string or a {list}. Commas and equals signs inside those do not separate arguments.
var quotedOrBraced = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\{[^{}\"`]*\\}")

func (a *Assistant) completeArguments(s *cursorSubject, definition *ctmarkers.Definition, typed string, cursor int) Completions {
	// Blank out the finished strings and lists. {"a","b"} takes two passes: first the strings, and then the braces.
	for quotedOrBraced.MatchString(typed) {
		typed = quotedOrBraced.ReplaceAllStringFunc(typed, func(text string) string { return strings.Repeat("_", len(text)) })
	}
	if open := strings.IndexAny(typed, "\"`{"); open >= 0 {
		name := typed[strings.LastIndexByte(typed[:open], ',')+1 : open]
		return completeValue(s, definition, strings.TrimSuffix(strings.TrimSpace(name), "="), typed[open:], cursor)
	}
	last := strings.TrimLeft(typed[strings.LastIndexByte(typed, ',')+1:], " ")
	if name, value, ok := strings.Cut(last, "="); ok {
		return completeValue(s, definition, name, value, cursor)
	}
	found := Completions{Start: cursor - len(last), Part: Argument}
	for _, name := range slices.Sorted(maps.Keys(definition.Fields)) {
		if strings.Contains(","+strings.ReplaceAll(typed, " ", ""), ","+name+"=") {
			continue
		}
		item := Item{Label: name, Text: name + "=", Detail: argumentTypeName(definition.Fields[name])}
		if help := a.registry.HelpFor(definition); help != nil {
			item.Markdown = formatHelp(help.FieldsHelp(definition)[name])
		}
		found.Items = append(found.Items, item)
	}
	return found
}

// completeValue completes the value of a marker's argument. In a list or a quoted string, it completes the last word.
func completeValue(s *cursorSubject, definition *ctmarkers.Definition, argument, typed string, cursor int) Completions {
	word := typed[strings.LastIndexAny(typed, "\"`{;, ")+1:]
	found := Completions{Start: cursor - len(word), Part: Value}
	for _, value := range argumentValues(s, definition, argument) {
		found.Items = append(found.Items, Item{Label: value, Text: value})
	}
	return found
}
