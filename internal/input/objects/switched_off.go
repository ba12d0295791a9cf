package objects

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// SwitchedOff is the part of a chart's templates that its values leave out. What it holds is not missing from the chart, since
// other values provide it. The zero value, which anything but a chart has, holds nothing.
type SwitchedOff struct {
	// files holds the templates with lines that are off, and withRules all files that may have RBAC rules.
	files, withRules []chart.File
	// values holds the chart's values, as JSON.
	values []byte
}

func newSwitchedOff(rendered *chart.Rendered) SwitchedOff {
	if rendered == nil {
		return SwitchedOff{}
	}
	off := SwitchedOff{values: rendered.Values}
	for _, file := range rendered.Files {
		isIncluded := func(template chart.File) bool {
			return template.Role == chart.Template && bytes.Contains(template.Text, []byte(filepath.Base(file.Path)))
		}
		hasRules := (bytes.Contains(file.Text, []byte("verbs")) || bytes.Contains(file.Text, []byte("rules:"))) && !bytes.Contains(file.Text, []byte("openAPIV3Schema"))
		// A template may take RBAC rules from another file, which does not show whether it was used.
		if hasRules && (file.Role == chart.Template || slices.ContainsFunc(rendered.Files, isIncluded)) {
			off.withRules = append(off.withRules, file)
		}
		if file.OffLines != nil {
			off.files = append(off.files, file)
		}
	}
	return off
}

// Mentions reports whether a switched-off line contains a text.
func (s SwitchedOff) Mentions(text string) bool {
	return slices.ContainsFunc(s.files, func(file chart.File) bool { return strings.Contains(offText(file), text) })
}

// MentionsIn is Mentions for one template and for the helpers, which that template may include.
func (s SwitchedOff) MentionsIn(template, text string) bool {
	return SwitchedOff{files: lists.Filter(s.files, func(file chart.File) bool {
		return file.Path == template || strings.HasPrefix(filepath.Base(file.Path), "_")
	})}.Mentions(text)
}

// HasAction reports whether an action writes the value of a key on a switched-off line.
func (s SwitchedOff) HasAction(key string) bool {
	line := regexp.MustCompile(`\b` + regexp.QuoteMeta(key) + `:.*\{\{`)
	return slices.ContainsFunc(s.files, func(file chart.File) bool { return line.MatchString(offText(file)) })
}

// kindLine matches the line that starts an object, and not a reference to one, which is indented.
var kindLine = regexp.MustCompile(`(?m)^kind: *["']?(\w+)`)

// nameLine matches the name in an object's metadata, and captures what follows its last action.
var nameLine = regexp.MustCompile(`(?m)^ {2,4}name: *["']?(?:.*\}\})?([\w.:-]*)`)

// MayHave reports whether a switched-off object may have a kind and a name. Only the end of the name is compared, since an
// action usually writes the start.
func (s SwitchedOff) MayHave(kind, name string) bool {
	return slices.ContainsFunc(s.files, func(file chart.File) bool {
		hasKind := slices.ContainsFunc(kindLine.FindAllStringSubmatch(offText(file), -1), func(match []string) bool { return match[1] == kind })
		return hasKind && slices.ContainsFunc(nameLine.FindAllSubmatch(file.Text, -1), func(match [][]byte) bool { return strings.HasSuffix(name, string(match[1])) })
	})
}

// defineLine matches the start of a helper, which often holds a list of RBAC rules and nothing else.
var defineLine = regexp.MustCompile(`(?m)^[ \t]*\{\{-?\s*define\s.*`)

// Rules returns the RBAC rules that are switched off in whole or in part, except those for users and for Helm's hooks. A rule in
// replacing would take the place of rules that are on, and one in added would come on top of them. The templates are read as text,
// so a group or a list of verbs that an action fills in becomes a wildcard.
func (s SwitchedOff) Rules() (added, replacing []rbacv1.PolicyRule) {
	for _, file := range s.withRules {
		text, err := yamldoc.Read(file.Path, bytes.NewReader(defineLine.ReplaceAll(file.Text, []byte("---"))))
		if err != nil {
			continue
		}
		isReplacing := func(line int) bool { return slices.Contains(file.AlternativeLines, line) }
		isAdded := func(line int) bool {
			return file.Role == chart.Other || slices.Contains(file.OffLines, line) && !isReplacing(line)
		}
		for _, document := range withPlaceholders(text).Documents() {
			document.Decode()
			content, _ := document.Value.(map[string]any)
			role := Role{Object: &Object{Unstructured: unstructured.Unstructured{Object: content}, File: &File{File: text}}}
			if role.IsForUsers() || bytes.Contains(document.Text(), []byte(hookAnnotation)) {
				continue
			}
			if document.Err != nil && bytes.Contains(document.Text(), []byte("verbs")) {
				added = append(added, anyRuleOnWords(offText(file)))
			}
			added = append(added, switchedOffRules(document.Value, document.Root(), isAdded)...)
			replacing = append(replacing, switchedOffRules(document.Value, document.Root(), isReplacing)...)
		}
		added = append(added, anyRuleOnWords(s.listsOfValuesIn(offText(file))))
	}
	return added, replacing
}

var valueReference = regexp.MustCompile(`\.Values\.([\w.]+)`)

// listsOfValuesIn returns the text of the lists among the values that a part of a template reads. Those may be rules or resources.
func (s SwitchedOff) listsOfValuesIn(text string) string {
	var values map[string]any
	_ = json.Unmarshal(s.values, &values) // without values, there are no lists
	var found []any
	for _, match := range valueReference.FindAllStringSubmatch(text, -1) {
		list, _, _ := unstructured.NestedSlice(values, strings.Split(match[1], ".")...)
		found = append(found, list...)
	}
	return fmt.Sprint(found)
}

var resourceLike = regexp.MustCompile(`[a-z]+(?:/[a-z]+)?`)

// anyRuleOnWords returns a rule that allows everything on each word of a text. It stands in for rules that cannot be parsed.
func anyRuleOnWords(text string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{rbacv1.APIGroupAll}, Verbs: []string{rbacv1.VerbAll}, Resources: resourceLike.FindAllString(text, -1)}
}

// switchedOffRules returns the rules at any depth of a value that have a resource or a verb on a line that is off.
func switchedOffRules(value any, at yamldoc.Node, isOff func(line int) bool) (found []rbacv1.PolicyRule) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			found = append(found, switchedOffRules(item, at.Locate(fmt.Sprintf("[%d]", i)).Node, isOff)...)
		}
	case map[string]any:
		if _, isRule := value["verbs"]; !isRule {
			for _, key := range slices.Sorted(maps.Keys(value)) {
				found = append(found, switchedOffRules(value[key], at.Locate(key).Node, isOff)...)
			}
			return found
		}
		rule := fieldAs[rbacv1.PolicyRule](&Object{Unstructured: unstructured.Unstructured{Object: value}})
		itemsThatAreOff := func(key string, items []string) (off []string) {
			for i, item := range items {
				if isOff(at.Locate(fmt.Sprintf("%s[%d]", key, i)).Line) {
					off = append(off, item)
				}
			}
			return off
		}
		groups := orWildcard(rule.APIGroups)
		if slices.ContainsFunc(rule.APIGroups, IsTemplated) {
			// Other values give the rule another group.
			return []rbacv1.PolicyRule{{APIGroups: groups, Resources: rule.Resources, Verbs: rule.Verbs}}
		}
		return []rbacv1.PolicyRule{
			{APIGroups: groups, Resources: itemsThatAreOff("resources", rule.Resources), Verbs: orWildcard(rule.Verbs)},
			{APIGroups: groups, Resources: rule.Resources, Verbs: itemsThatAreOff("verbs", rule.Verbs)},
		}
	}
	return found
}

func orWildcard(values []string) []string {
	if values == nil || slices.ContainsFunc(values, IsTemplated) {
		return []string{"*"}
	}
	return values
}
