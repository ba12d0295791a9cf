package generator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func listType() rules.Rule {
	return rules.Rule{
		Name: "list-type", Group: rules.Server, Severity: report.Error,
		Summary: "A list's `listType` or `listMapKey` is invalid.",
		Details: "`listType` says how server-side apply merges a list: `atomic` replaces it whole, `set` merges scalars, and `map` merges " +
			"objects by their keys. A key must be a scalar field of the items that is required or has a default.",
		Bad:  "// +listType=colors\nColors []string `json:\"colors,omitempty\"`",
		Good: "// +listType=atomic\nColors []string `json:\"colors,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportFaults(p, explainNonList)
			reportFaults(p, explainUnknownListType)
			reportFaults(p, explainKeyWithoutMapList)
			for r := range refusal.Each(p, apiserver.List) {
				reportListRefusal(p, r)
			}
		}),
	}
}

func explainNonList(_ *rules.Pass, fault schema.ListMarkerOnNonList) rules.Finding {
	d := fault.Place().Decl
	what := phrase.TypeWithArticle(cmp.Or(fault.Found, api.WireType(d.GoType())))
	if d.Markers.Has(markers.Schemaless) {
		what = "schemaless"
	}
	return rules.Finding{
		Message: fmt.Sprintf("%s is for lists, but %s is %s", fault.Marker.Name, d.Name, what),
		Hint:    "remove the marker",
		Fix:     edit.Safe(edit.RemoveMarkers(d.Markers.AllIncludingInactive(markers.ListType)...), edit.RemoveMarkers(d.Markers.AllIncludingInactive(markers.ListMapKey)...)),
	}
}

func explainKeyWithoutMapList(_ *rules.Pass, fault schema.KeyWithoutMapList) rules.Finding {
	d := fault.Place().Decl
	keys, declared := d.Markers.AllIncludingInactive(markers.ListMapKey), d.Markers.AllIncludingInactive(markers.ListType)
	switch {
	case declared == nil && areUsableListKeys(d.Node, keys):
		needed := "+" + strings.Replace(fault.Marker.Name, "listMapKey", "listType", 1) + "=map"
		return rules.Finding{Message: "listMapKey needs listType=map beside it", Hint: "add " + needed, Fix: edit.Safe(edit.AddMarkers(d, needed))}
	case len(declared) == 1 && declared[0].Argument() == "set" && areUsableListKeys(d.Node, keys):
		needed := declared[0].Head() + "=map"
		return rules.Finding{Message: "listMapKey needs listType=map, not set", Hint: "use " + needed, Fix: edit.Safe(edit.RewriteMarker(declared[0], needed))}
	}
	return rules.Finding{
		Message: "listMapKey needs listType=map beside it",
		Hint:    "remove the key, or make the list +listType=map",
		Fix:     edit.Safe(edit.RemoveMarkers(keys...)),
	}
}

func explainUnknownListType(_ *rules.Pass, fault schema.UnknownListType) rules.Finding {
	m, d, value := fault.Marker, fault.Place().Decl, fault.Value
	keys := d.Markers.AllIncludingInactive(markers.ListMapKey)
	meant := suggest.ClosestWithin(strings.Trim(value, `'. `), schema.ListTypes(), 1)
	if meant == "map" && !areUsableListKeys(d.Node, keys) || meant == "set" && !d.Node.HasScalarItems() {
		meant = ""
	}
	hint := "use +" + m.Name + "=" + meant
	if meant == "" {
		meant, hint = "atomic", hint+"atomic, which is how the server treats a list by default"
		if areUsableListKeys(d.Node, keys) {
			hint += "; or map, to merge by the keys beside it"
		}
	}
	edits := edit.RewriteMarker(m, m.Head()+"="+meant)
	if meant != "map" {
		edits = append(edits, edit.RemoveMarkers(keys...)...)
	}
	return rules.Finding{Message: fmt.Sprintf("listType must be atomic, set or map, not %q", value), Hint: hint, Fix: edit.Safe(edits)}
}

func keyName(m *markers.Marker) string {
	name, _ := m.Value.(crdmarkers.ListMapKey)
	return string(name)
}

func areUsableListKeys(list *api.Node, keys markers.List) bool {
	candidates := list.ListMapKeyCandidates()
	return keys != nil && !slices.ContainsFunc(keys, func(m *markers.Marker) bool { return !slices.Contains(candidates, keyName(m)) })
}

func reportListRefusal(p *rules.Pass, r refusal.Refusal) {
	declared, keys, items := r.Node.Markers(markers.ListType), r.Node.Markers(markers.ListMapKey), r.Node.Items()
	orAtomic := "; or, if the items need not be unique, use +listType=atomic"
	var toAtomic *edit.Fix
	if len(declared) > 0 {
		toAtomic = edit.Unsafe("makes the list atomic, so its items need not be unique and are not merged",
			edit.RewriteMarker(declared[0], declared[0].Head()+"=atomic"), edit.RemoveMarkers(keys...))
	}
	switch r.Reason {
	case apiserver.NoMapKeys:
		hint := "give the items a required scalar field, and name it with +listMapKey"
		if candidates := r.Node.ListMapKeyCandidates(); candidates != nil {
			hint = "name the field that identifies an item: +listMapKey=" + report.Series(phrase.ShortenList(candidates, 4), "or")
		} else if r.Node.HasScalarItems() {
			return // the case ItemsNotObjects reports this list
		}
		refusal.Report(p, r, declared, rules.Finding{Message: "a list of type map needs a key", Hint: hint + orAtomic, Fix: toAtomic})
	case apiserver.UnknownMapKey:
		for _, m := range keys {
			if items.ChildNamed(keyName(m)) == nil {
				refusal.Report(p, r, markers.List{m}, explainUnknownKey(m, items))
			}
		}
	case apiserver.KeyNotRequired, apiserver.KeyNullable, apiserver.KeyNotScalar:
		named := slices.DeleteFunc(keys, func(m *markers.Marker) bool { return keyName(m) != r.Value })
		refusal.Report(p, r, named, explainBadKey(p, r, items.ChildNamed(r.Value)))
	case apiserver.ItemsNotObjects:
		refusal.Report(p, r, declared, rules.Finding{
			Message: "the items of a list of type map must be objects, but each is " + phrase.TypeWithArticle(items.Schema.Type),
			Hint:    "use +listType=set for unique scalars" + orAtomic,
			Fix:     toAtomic,
		})
	case apiserver.ItemsNotAtomic:
		refusal.Report(p, r, declared, rules.Finding{
			Message: "the items of a set must be scalars, but each is " + phrase.TypeWithArticle(items.Schema.Type),
			Hint:    "use +listType=map with a +listMapKey" + orAtomic,
			Fix:     toAtomic,
		})
	default:
		refusal.Report(p, r, declared, rules.Finding{
			Message: "the server refuses this list: " + r.Keyword + " " + r.Detail,
			Hint:    "keep the list markers of the field and of its type in agreement" + orAtomic,
		})
	}
}

func explainUnknownKey(m *markers.Marker, items *api.Node) rules.Finding {
	key, names := keyName(m), schemapath.PropertyNames(items.Schema)
	f := rules.Finding{
		Message: fmt.Sprintf("the list's items have no field with the JSON name %q", key),
		Hint:    "name one of their fields: " + report.Series(phrase.ShortenList(names, 8), "or"),
	}
	if names == nil {
		f.Hint = "give the items a required scalar field to be the key, or use +listType=atomic"
	}
	meant := suggest.Closest(key, names)
	for _, name := range names {
		if field := items.ChildNamed(name).Field; field != nil && field.Name == key {
			meant = name
		}
	}
	if meant != "" {
		f.Hint = "use " + m.Head() + "=" + meant
		// If the field has no JSON name in its tag, its name here is a guess that the json-tag fix may change, so offer
		// no fix.
		if field := items.ChildNamed(meant).Field; field == nil || !field.Guessed {
			f.Fix = edit.Safe(edit.RewriteMarker(m, m.Head()+"="+meant))
		}
	}
	return f
}

func explainBadKey(p *rules.Pass, r refusal.Refusal, key *api.Node) rules.Finding {
	var f rules.Finding
	switch {
	case schemapath.IsScalar(key.Schema) && r.Reason == apiserver.KeyNotRequired:
		f.Message = fmt.Sprintf("the key %q is neither required nor defaulted, so an item could lack it", r.Value)
		f.Hint = "mark that field +required, or give it a +kubebuilder:default"
		if key.Field != nil {
			f.Fix = edit.Unsafe("makes "+r.Value+" required, wherever its struct is used", edit.RemoveMarkers(key.Field.Markers.AllActive(markers.Optional)...), edit.AddMarkers(&key.Field.Decl, "+required"))
		}
	case schemapath.IsScalar(key.Schema) && r.Reason == apiserver.KeyNullable:
		f.Message, f.Hint = fmt.Sprintf("the key %q is nullable", r.Value), "remove +nullable from that field"
	default:
		f.Message, f.Hint = fmt.Sprintf("the key %q is %s, but a key must be a scalar", r.Value, phrase.TypeWithArticle(key.Schema.Type)), "choose a string, integer or boolean field"
	}
	if key.Field != nil && key.Field.Pkg.Own {
		f.Related = p.RelatedAt(key.Field.Place(), "the key's field")
	} else if key.Field != nil {
		f.Hint = "that field is in a dependency, so choose another key, or use +listType=atomic"
	}
	return f
}
