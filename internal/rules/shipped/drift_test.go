package shipped_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

// shipping checks today's API against the CRDs of another, after an edit to their text.
func shipping(t *testing.T, projects *runtest.Projects, today, copied string, edit func(string) string) runtest.Outcome {
	t.Helper()
	expand := strings.NewReplacer("%V", "// +kubebuilder:validation:", "‹", "`json:\"", "›", "\"`").Replace
	released := runtest.EnableAndDisable(t, projects.Plan(t, testkit.CompleteFragment(expand(copied))), nil, []string{"server"})
	plan := projects.Plan(t, testkit.CompleteFragment(expand(today)))
	plan.Top.Shipped, plan.Piped = plan.ShippedAt([]string{"-"}), []byte(edit(string(runtest.GenerateCRDStream(t, released))))
	r := runtest.Must(run.Check(t.Context(), plan))(t)
	return runtest.Outcome{Outcome: r, Text: runtest.ReportText(t, plan, r)}
}

func replacing(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

func TestDrift(t *testing.T) {
	t.Parallel()
	const size, kind = "Size *int32 ‹size,omitempty›", "type Widget struct {\nmetav1.TypeMeta ‹,inline›\nmetav1.ObjectMeta ‹metadata,omitempty›\n" +
		"Spec WidgetSpec ‹spec›\nStatus *WidgetSpec ‹status,omitempty›\n}"
	const status, oneOf = size + "\n\n// +kubebuilder:subresource:status\n" + kind, "%VExactlyOneOf=a;b\ntype WidgetSpec struct {\nA *string ‹a,omitempty›\nB *string ‹b,omitempty›\n}"
	const approved = "// +groupName=widgets.k8s.io\npackage v1\n" + size
	const oldSelf, labels = "%VXValidation:rule=\"oldSelf == oldSelf\"", "Labels map[string]string ‹labels,omitempty›"
	plainKind := strings.Replace(kind, "Status *WidgetSpec ‹status,omitempty›\n", "", 1)
	same := strings.Clone
	projects := runtest.NewProjects(t)
	for name, c := range map[string]struct {
		today, copied string
		edit          func(string) string
		// want matches the only finding, or is "" if there is none.
		want string
	}{
		"the same":              {size, size, same, ""},
		"other descriptions":    {"// Size is new.\n" + size, "// Size is old.\n" + size, same, ""},
		"an added constraint":   {size, "%VMaximum=3\n" + size, same, ""},
		"a reordered enum":      {"%VEnum=1;2\n" + size, "%VEnum=2;1\n" + size, same, ""},
		"an older OneOf":        {oneOf, oneOf, replacing(`rule: \(has.*`, "rule: '[has(self.a),has(self.b)].filter(x,x==true).size() == 1'"), ""},
		"an ignored marker":     {"// +k8s:maximum=3\n" + size, size, replacing(`version: v0\.\d+\.\d+`, "version: v0.19.0"), ""},
		"a loosened dependency": {"Of *metav1.Condition ‹of,omitempty›", "Of *metav1.Condition ‹of,omitempty›", replacing(`maxLength: 1024`, "maxLength: 2048"), ""},
		"a new field":           {size + "\nName *string ‹name,omitempty›", size, same, `lacks spec.name, so the server drops it`},
		"a removed field":       {size, size + "\nName *string ‹name,omitempty›", same, `has spec.name, which Go lacks`},
		"a new bound":           {"%VMaximum=3\n" + size, size, same, `lacks maximum 3 on spec.size`},
		"a raised bound":        {"%VMaximum=5\n" + size, "%VMaximum=3\n" + size, same, `has maximum 3 on spec.size, where Go has maximum 5`},
		"a new enum value":      {"%VEnum=1;2\n" + size, "%VEnum=1\n" + size, same, `has enum 1 on spec.size, where Go has enum 1, 2`},
		"a new rule":            {"%VXValidation:rule=\"self > 1\"\n" + size, size, same, `lacks the CEL rule self > 1`},
		"a bound on items":      {"%Vitems:MaxLength=3\nTags []string ‹tags›", "Tags []string ‹tags›", same, `lacks maxLength 3 on spec.tags\[\*\]`},
		"a new default":         {"// +kubebuilder:default=1\n" + size, size, same, `lacks default 1 on spec.size, so the server leaves it unset`},
		"newly required":        {"Size int32 ‹size›", size, same, `does not require spec.size`},
		"another type":          {"Size *string ‹size,omitempty›", size, same, `has type integer on spec.size, where Go has type string`},
		"another version":       {size, size, replacing(`name: v1\n`, "name: v2\n"), `does not serve the version v1`},
		"a renamed kind":        {size, size, replacing(`kind: Widget`, "kind: Other"), `has the kind Other`},
		"other quotes":          {"%VXValidation:rule=`self != 'a'`\nName string ‹name›", "%VXValidation:rule=`self != \"a\"`\nName string ‹name›", same, ""},
		"no optionalOldSelf":    {oldSelf + ",optionalOldSelf=true\n" + size, oldSelf + ",optionalOldSelf=true\n" + size, replacing(`optionalOldSelf: true`, "message: none"), `without optionalOldSelf`},
		"no map type":           {"// +mapType=atomic\n" + labels, labels, same, `lacks x-kubernetes-map-type atomic on spec.labels, so server-side apply merges`},
		"no selectable field":   {size + "\n\n// +kubebuilder:selectablefield:JSONPath=`.spec.size`\n" + plainKind, size + "\n\n" + plainKind, same, `lacks the selectable field .spec.size`},
		"no short name":         {size + "\n\n// +kubebuilder:resource:shortName=wd\n" + plainKind, size + "\n\n" + plainKind, same, ""},
		"a respaced rule":       {"%VXValidation:rule=\"self > 1\"\n" + size, "%VXValidation:rule=\"self>1\"\n" + size, same, ""},
		"another scope":         {size, size, replacing(`Namespaced`, "Cluster"), `has the scope Cluster`},
		"another kind":          {size, size, replacing(`idget`, "adget"), `widgets.example.com is not among the shipped CRDs`},
		"no subresource":        {status, size + "\n\n" + kind, same, `lacks the status subresource`},
		"a refused patch":       {size, size, replacing(`format: int32`, "uniqueItems: true"), `uniqueItems.*\[invalid-crd\]`},
		"a cured subresource":   {size + "\n\n" + kind, status, same, ""},
		"an uncured one":        {size + "\n\n" + kind, size + "\n\n" + kind, same, `\[status-subresource\]`},
		"a cured approval":      {approved, approved, replacing(`annotations:\n`, "annotations:\n    api-approved.kubernetes.io: unapproved\n"), ""},
		"an uncured approval":   {approved, approved, same, `types.go.*\[protected-group\]`},
		"a cured schema":        {"Pod Pod ‹pod›\n\ntype Pod struct {\nMeta metav1.ObjectMeta ‹meta›\n}", "Pod Pod ‹pod›\n\ntype Pod struct {\n// +kubebuilder:pruning:PreserveUnknownFields\nMeta metav1.ObjectMeta ‹meta›\n}", same, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := shipping(t, projects, c.today, c.copied, c.edit)
			if len(got.Findings) != min(len(c.want), 1) || !regexp.MustCompile(c.want).MatchString(got.Text) {
				t.Errorf("want %q, got:\n%s", c.want, got.Text)
			}
		})
	}
}

func TestAStaleCopyCuresNothing(t *testing.T) {
	t.Parallel()
	const size = "Size *int32 ‹size,omitempty›"
	for _, today := range []string{"// +kubebuilder:default=big\n" + size, size + "\n%VPattern=`(`\nName string ‹name›"} {
		if got := shipping(t, runtest.NewProjects(t), today, size, strings.Clone); got.Count(report.Error) != 1 {
			t.Errorf("want the error in Go, got:\n%s", got.Text)
		}
	}
}

func TestWording(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment("")))
	stale := strings.ReplaceAll(string(runtest.GenerateCRDStream(t, plan)), "color", "colour")
	testkit.Write(t, filepath.Join(plan.Paths.Dir, "chart/crds/widgets.yaml"), []byte(stale))
	plan.Top.Shipped = plan.ShippedAt([]string{"chart/crds"})
	testkit.Golden(t, testkit.TestdataPath(t, "shipped-drift.golden"), []byte(runtest.ReportText(t, plan, runtest.Must(run.Check(t.Context(), plan))(t))))
}

func TestAKindMayShipAsAComponentOfItsOwn(t *testing.T) {
	t.Parallel()
	kind := func(name string) string {
		return "\ntype " + name + " struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata,omitempty\"`\nSpec WidgetSpec `json:\"spec\"`\n}\n"
	}
	source := "Size int32 `json:\"size\"`\n" + kind("Widget") + kind("Gadget") + kind("Sprocket")
	for name, c := range map[string]struct {
		first, second []string
		want          string
	}{
		"two components": {[]string{"widgets", "gadgets"}, []string{"sprockets"}, "no problems"},
		"two copies":     {[]string{"widgets", "gadgets"}, []string{"widgets", "gadgets", "sprockets"}, "sprockets.example.com is not among the shipped CRDs of one copy"},
	} {
		plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(source)))
		for document := range strings.SplitSeq(string(runtest.GenerateCRDStream(t, plan)), "---\n") {
			for folder, plurals := range map[string][]string{"first": c.first, "second": c.second} {
				for _, plural := range plurals {
					if strings.Contains(document, "plural: "+plural) {
						testkit.Write(t, filepath.Join(plan.Paths.Dir, folder, plural+".yaml"), []byte(document))
					}
				}
			}
		}
		plan.Top.Shipped = plan.ShippedAt([]string{"first", "second"})
		if text := runtest.ReportText(t, plan, runtest.Must(run.Check(t.Context(), plan))(t)); !strings.Contains(text, c.want) {
			t.Errorf("%s: want %q, got:\n%s", name, c.want, text)
		}
	}
}

func TestAPatchCuresAFindingThoughAWeakerOneIsLeft(t *testing.T) {
	t.Parallel()
	const template = "Template corev1.PodTemplateSpec ‹template›"
	projects := runtest.NewProjects(t)
	// The first metadata without fields below the template is its own. That of an ephemeral volume stays as it is.
	patch := replacing(`(template:\n(?:.*\n)*? +metadata:\n(?: +description: (?:.*\n)*?)??)( +)type: object`, "${1}${2}type: object\n${2}x-kubernetes-preserve-unknown-fields: true")
	if got := shipping(t, projects, template, template, strings.Clone); !strings.Contains(got.Text, "[pruned-data]") {
		t.Errorf("want pruned-data without the patch, got:\n%s", got.Text)
	}
	if got := shipping(t, projects, template, template, patch); strings.Contains(got.Text, "[pruned-data]") {
		t.Errorf("want no pruned-data with the patch, got:\n%s", got.Text)
	}
}
