package changelog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func (a API) firstSentenceAt(crd *compare.CRD, version string, path schemapath.Path) string {
	if a.Comment != nil {
		return firstSentence(a.Comment(crd, version, path))
	}
	return firstSentence(path.In(schemaOf(crd, version)).Description)
}

func (a API) newKind(crd *compare.CRD) Entry {
	served := lists.Filter(crd.Spec.Versions, func(v compare.CRDVersion) bool { return v.Served })
	entry := newEntry(crd, "", nil, NewKind, "is new, and not served yet")
	if served != nil {
		entry.Text = "is new, in " + report.Series(lists.Map(served, func(v compare.CRDVersion) string { return v.Name }), "and")
		entry.Description = a.firstSentenceAt(crd, served[0].Name, nil)
	}
	return entry
}

// harmlessEntries returns the entries for the differences of a pair, apart from those that are described already.
func (a API) harmlessEntries(pair breaking.Pair, described map[compare.DifferenceKey]bool) (all []Entry) {
	crd := pair.New
	for _, d := range compare.CRDs(pair.Old, crd) {
		// A new field or column is announced even if the same difference also has a side effect.
		isAddition := d.Added != nil && slices.Contains([]compare.Keyword{compare.Field, compare.Columns, compare.SelectableFields, compare.ShortNames, compare.Categories}, d.Keyword)
		switch {
		case described[d.Key()] && !isAddition:
		case d.Version == nil:
			all = append(all, lists.Map(describeInKind(d), func(text string) Entry { return newEntry(crd, "", nil, Other, text) })...)
		case d.Node == nil:
			all = append(all, entriesInVersion(crd, d)...)
		case !d.Version.New.Served || breaking.IsIrrelevant(d):
		case d.Keyword == compare.Field && d.Added != nil:
			entry := newEntry(crd, d.Version.Name, d.Node.Path, NewField, "is new, of type "+d.After())
			entry.Description = a.firstSentenceAt(crd, d.Version.Name, d.Node.Path)
			all = append(all, entry)
		default:
			category, texts := describeInSchema(d)
			all = append(all, lists.Map(texts, func(text string) Entry { return newEntry(crd, d.Version.Name, d.Node.Path, category, text) })...)
		}
	}
	return append(all, deprecatedFields(pair)...)
}

func describeInKind(d compare.Difference) []string {
	switch d.Keyword {
	case compare.ShortNames:
		return lists.Map(d.Added, func(name string) string { return "has the new short name " + name })
	case compare.Categories:
		return lists.Map(d.Added, func(name string) string { return "is now in the category " + name })
	case compare.Storage:
		return lists.Map(d.Added, func(name string) string { return "is now stored as " + name })
	}
	return nil // the other names follow from a rename, which is described already
}

func entriesInVersion(crd *compare.CRD, d compare.Difference) []Entry {
	entry := func(category Category, text string) Entry { return newEntry(crd, d.Version.Name, nil, category, text) }
	switch old, now := d.Version.Old, d.Version.New; {
	case now == nil:
		return []Entry{entry(Other, "was removed, and was no longer served")}
	case !now.Served:
	case old == nil || d.Keyword == compare.Served:
		return []Entry{entry(NewVersion, "is now served")}
	case d.Keyword == compare.Deprecated && now.Deprecated:
		deprecation := entry(Deprecation, "is deprecated")
		if now.DeprecationWarning != nil {
			deprecation.Description = *now.DeprecationWarning
		}
		return []Entry{deprecation}
	case d.Keyword == compare.Deprecated:
		return []Entry{entry(Other, "is no longer deprecated")}
	case d.Keyword == compare.SelectableFields:
		return lists.Map(d.Added, func(path string) Entry { return entry(Other, "can now be selected by "+quote(path)) })
	case d.Keyword == compare.Columns:
		added := lists.Filter(now.AdditionalPrinterColumns, func(column apiextensionsv1.CustomResourceColumnDefinition) bool {
			return !slices.ContainsFunc(old.AdditionalPrinterColumns, func(other apiextensionsv1.CustomResourceColumnDefinition) bool {
				return strings.EqualFold(other.Name, column.Name)
			})
		})
		return lists.Map(added, func(column apiextensionsv1.CustomResourceColumnDefinition) Entry {
			return entry(Other, fmt.Sprintf("has the new printer column %q", column.Name))
		})
	case d.Keyword == compare.Scale && d.Added != nil:
		return []Entry{entry(Other, "has gained the scale subresource")}
	}
	return nil
}

// describeInSchema describes a difference in a schema that rejects no object which was valid.
func describeInSchema(d compare.Difference) (Category, []string) {
	one := func(category Category, text string) (Category, []string) { return category, []string{text} }
	switch keyword := string(d.Keyword); d.Keyword {
	case compare.Required:
		if d.Removed == nil || d.Node.New == nil {
			return Other, nil // a field that was removed is no longer required either
		}
		return one(Looser, "is now optional")
	case compare.Minimum, compare.Maximum, compare.MinLength, compare.MaxLength, compare.MinItems, compare.MaxItems, compare.MinProperties, compare.MaxProperties:
		before, after := schemapath.TightestBound(d.Node.Old, keyword), schemapath.TightestBound(d.Node.New, keyword)
		if after.TighterThan(before) {
			return one(Tighter, describeEdit(keyword, before.String(), after.String())+rejectsNothing)
		} else if before.TighterThan(after) {
			return one(Looser, describeEdit(keyword, before.String(), after.String()))
		}
		return Other, nil
	case compare.Validations:
		return describeRules(d)
	case compare.Pattern, compare.Format, compare.MultipleOf:
		if d.Removed == nil {
			return one(Tighter, describeEdit(keyword, "", quote(d.After()))+rejectsNothing)
		}
		return one(Looser, describeEdit(keyword, quote(d.Before()), quote(d.After())))
	case compare.Nullable:
		return one(Looser, "may now be null")
	case compare.PreserveUnknown:
		// The marker of a list holds for its items too, and a parent that starts to prune has been described already.
		if d.Added == nil || d.Node.New.Type == "array" {
			return Other, nil
		}
		return one(Looser, "now keeps unknown fields")
	}
	return one(Other, describeEdit(string(d.Keyword), quote(d.Before()), quote(d.After())))
}

const rejectsNothing = ", which rejects nothing that was valid"

func describeEdit(keyword, before, after string) string {
	switch {
	case before == "":
		return "has gained the " + keyword + " " + after
	case after == "":
		return "no longer has the " + keyword + " " + before
	}
	return "has changed its " + keyword + " from " + before + " to " + after
}

// quote marks a value as code, as the messages of package breaking do. It returns "" for "".
func quote(value string) string {
	if value == "" {
		return ""
	}
	return "`" + value + "`"
}

func describeRules(d compare.Difference) (Category, []string) {
	if d.Added == nil {
		return Looser, lists.Map(d.Removed, func(rule string) string { return "no longer has the rule " + ruleLabel(d.Node.Old, rule) })
	}
	category := Tighter
	if len(d.Removed) >= len(d.Added) {
		category = Looser
	}
	return category, lists.Map(d.Added, func(rule string) string {
		return describeNewRule(d.Node.New, rule, category == Looser) + rejectsNothing
	})
}

func describeNewRule(node *schemapath.Schema, rule string, replacesAnother bool) string {
	if replacesAnother {
		return "has changed its rules, and now has the rule " + ruleLabel(node, rule)
	}
	return "has the new rule " + ruleLabel(node, rule)
}

// ruleLabel returns the message of one of a node's CEL rules, which says more to a reader than its expression, or else the
// expression.
func ruleLabel(node *schemapath.Schema, rule string) string {
	rule = strings.TrimSuffix(rule, compare.OptionalOldSelf)
	message := ""
	for part := range schemapath.SelfAndAllOf(node) {
		if i := slices.IndexFunc(part.XValidations, func(own apiextensionsv1.ValidationRule) bool { return own.Rule == rule }); i >= 0 {
			message = cmp.Or(message, part.XValidations[i].Message)
		}
	}
	if message == "" {
		return quote(strings.Join(strings.Fields(rule), " "))
	}
	return `"` + message + `"`
}

// deprecatedFields returns an entry for each field whose description has begun to say that it is deprecated.
func deprecatedFields(pair breaking.Pair) (all []Entry) {
	for _, version := range pair.New.Spec.Versions {
		if !version.Served || schemapath.VersionIn(pair.Old, version.Name) == nil {
			continue
		}
		oldRoot := schemaOf(pair.Old, version.Name)
		schemapath.Walk(schemaOf(pair.New, version.Name), func(path schemapath.Path, node *schemapath.Schema) {
			old := path.In(oldRoot)
			if old == nil || old.Description == node.Description || len(path) == 0 && version.Deprecated {
				return
			}
			name := pair.New.Spec.Names.Kind
			if len(path) > 0 {
				name = path[len(path)-1].Name
			}
			_, wasDeprecated := deprecationNotice(old.Description, name)
			if notice, isDeprecated := deprecationNotice(node.Description, name); isDeprecated && !wasDeprecated {
				entry := newEntry(pair.New, version.Name, path, Deprecation, "is deprecated")
				entry.Description = notice
				all = append(all, entry)
			}
		})
	}
	return all
}
