package kinds

import (
	"fmt"
	"regexp"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func futureDateColumn() rules.Rule {
	column := func(columnType string) string {
		return example.KindWithStatus("status,omitempty", "ExpiresAt *metav1.Time `json:\"expiresAt,omitempty\"`",
			markers.StatusLine, "+kubebuilder:printcolumn:name=Expires,type="+columnType+",JSONPath=`.status.expiresAt`")
	}
	return rules.Rule{
		Name: "future-date-column", Group: rules.Silent, Severity: report.Warning,
		Summary: "A date column shows a time that lies in the future.",
		Details: "A column with `type=date` shows an age, and `<invalid>` for a future time. The rule looks at the field's name: it needs " +
			"words such as expires, next, deadline and until, but none such as last or expired.",
		Bad:  column("date"),
		Good: column("string"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				for _, m := range v.Type.Markers.AllActive(markers.PrintColumn) {
					column := m.Value.(crdmarkers.PrintColumn)
					found, err := schemapath.FollowJSONPath(column.JSONPath, v.Root.Schema)
					if column.Type != "date" || err != nil || found.Missing != "" || found.Unknown || found.Schema.Type != "string" || !namesFutureTime(found.Path) {
						continue
					}
					p.Report(p.PlaceOf(m), rules.Finding{
						Message: fmt.Sprintf("a date column shows an age, so %s shows <invalid> while %s lies in the future", column.Name, column.JSONPath),
						Hint:    "use type=string, which shows the time itself",
						Fix:     edit.Unsafe("changes what kubectl get shows", edit.RewriteMarker(m, dateType.ReplaceAllLiteralString(m.Text, "type=string"))),
					})
				}
			}
		}),
	}
}

var (
	dateType    = regexp.MustCompile("type=[\"`]?date[\"`]?")
	wordStart   = regexp.MustCompile(`[A-Z]`)
	futureWords = regexp.MustCompile(`\b(expir(es?|y|ation)|next|deadline|until|due|not after|valid to|renewal|renew (at|after))\b`)
	pastWords   = regexp.MustCompile(`\b(last|previous|\w{3,}ed)\b`)
)

// namesFutureTime reports whether the name of the last field in path suggests a future time, as expiresAt and nextRun do.
func namesFutureTime(path schemapath.Path) bool {
	if len(path) == 0 {
		return false
	}
	words := strings.TrimSpace(strings.ToLower(wordStart.ReplaceAllString(strings.ReplaceAll(path[len(path)-1].Name, "_", " "), " $0")))
	return strings.HasPrefix(words, "next ") || futureWords.MatchString(words) && !pastWords.MatchString(words)
}
