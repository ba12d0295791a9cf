package constraints

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func setOfObjects() rules.Rule {
	const rest = "\nPairs []Pair `json:\"pairs,omitempty\"`\n\n// +structType=atomic\ntype Pair struct {\n\tName string `json:\"name\"`\n}"
	return rules.Rule{
		Name: "set-of-objects", Group: rules.Silent, Severity: report.Warning,
		Summary: "A `listType=set` holds objects or lists.",
		Details: "The CRD installs if the items are atomic, but every server-side apply of an object with such an item fails.",
		Bad:     "// +listType=set" + rest,
		Good:    "// +listType=map\n// +listMapKey=name" + rest,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.MarkersWithNodes(p, markers.ListType) {
				if m.Argument() == "set" && apiserver.IsSetOfNonScalars(n.Schema) && !hasListTypeError(p, n) {
					p.Report(p.PlaceOf(m), explainSetOfNonScalars(m, n))
				}
			}
		}),
	}
}

// hasListTypeError reports whether the server rejects the CRD because of this list. The rule list-type reports that
// case.
func hasListTypeError(p *rules.Pass, list *api.Node) bool {
	return slices.ContainsFunc(p.Verdict(list.Version.Kind).Refusals(), func(r apiserver.Refusal) bool {
		return r.Class == apiserver.List && slices.Equal(r.Path, list.Path())
	})
}

func explainSetOfNonScalars(m *markers.Marker, n *api.Node) rules.Finding {
	f := rules.Finding{
		Message: "a set may hold only scalars, and each item here is " + phrase.TypeWithArticle(n.Items().Schema.Type) + ", so server-side apply fails for every object that has one",
		Hint:    "use +listType=map, with items that are objects and one of their required fields as the +listMapKey",
	}
	if keys := n.ListMapKeyCandidates(); keys != nil {
		lines := []string{m.Head() + "=map"}
		for _, key := range keys {
			lines = append(lines, strings.Replace(m.Head(), "listType", "listMapKey", 1)+"="+key)
		}
		f.Hint = "use " + report.Series(lines, "and")
		f.Fix = edit.Unsafe("makes the items unique by "+report.Series(keys, "and")+", and merges them by that", edit.RewriteAsLines(m, lines...))
	}
	return f
}
