package changes_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestARemovedConversionWebhook(t *testing.T) {
	t.Parallel()
	const without = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {color: {type: string}}}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {paint: {type: string}}}}}
`
	const webhook = "  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://example.com'}}}\n"
	report := func(now string) string {
		plan := runtest.PlanIn(t, t.TempDir())
		plan.Piped = []byte(now)
		old := run.OldAPISource{Paths: []string{"-"}, Stdin: strings.NewReader(now + webhook)}
		return runtest.ReportText(t, plan, runtest.Must(run.BreakingFiles(t.Context(), plan, [][]config.Shipped{{{Path: "-"}}}, old))(t))
	}
	testkit.Golden(t, testkit.TestdataPath(t, "conversion-removed.golden"), []byte(report(without)))
	if text := report(strings.Replace(without, "paint", "color", 1)); !strings.HasPrefix(text, "no problems") {
		t.Errorf("versions that are alike need no webhook, got:\n%s", text)
	}
}
