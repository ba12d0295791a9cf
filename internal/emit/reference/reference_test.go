package reference_test

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/crdlint/crdlint/internal/emit/reference"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestPage(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(string(testkit.Read(t, "testdata/api.txtar")))))
	plan.Top.CRDOptions = runtest.Must(schema.ParseOptions("maxDescLen=0", ""))(t)
	page := reference.Page(runtest.Compiled(t, plan).Kinds)
	testkit.Golden(t, testkit.TestdataPath(t, "api.golden.md"), page)
	want := []reference.KindVersion{{APIVersion: "example.com/v1", Kind: "Widget"}, {APIVersion: "example.com/v1beta1", Kind: "Widget"}}
	if got := reference.KindVersionsIn(bytes.ReplaceAll(page, []byte("\n"), []byte("\r\n"))); !slices.Equal(got, want) {
		t.Errorf("the page is about %v", got)
	}
}

var (
	anchor = regexp.MustCompile(`<a id="([^"]*)">`)
	link   = regexp.MustCompile(`\]\(#([^)]*)\)`)
	tag    = regexp.MustCompile(`<(/?\w+)[^>]*>`)
)

func TestLinksOfTheCorpusLeadToOneAnchor(t *testing.T) {
	t.Parallel()
	for _, api := range testkit.Corpus(t) {
		plan := runtest.PlanIn(t, testkit.CorpusDir())
		plan.Top.Packages.Patterns, plan.Top.CRDOptions = []string{api.Pattern}, runtest.Must(schema.ParseOptions(api.Options, ""))(t)
		page := string(reference.Page(runtest.Compiled(t, plan).Kinds))
		anchors, links := map[string]int{}, link.FindAllStringSubmatch(page, -1)
		for _, match := range anchor.FindAllStringSubmatch(page, -1) {
			anchors[match[1]]++
		}
		if links == nil || slices.ContainsFunc(links, func(match []string) bool { return anchors[match[1]] != 1 }) {
			t.Errorf("%s has no links, or one that leads nowhere", api.Name)
		}
	}
}

// TestCommentsStayText renders random comments as GitHub does. They must leave the page's elements as they are, and
// lose no character but the backticks around code.
func TestCommentsStayText(t *testing.T) {
	t.Parallel()
	pieces := append(strings.Fields("| \\| ` `` <script> </table> <!-- * ** _ __ # - 1. > [a](b) ![a](b) [^1] &amp; \\ ~~ === a b_c https://example.com/a_b"), " ", " ", " ", "\n", "\n\n", "\n\t")
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Footnote), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	projects := runtest.NewProjects(t)
	squeeze := func(text string) string { return strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "")), "") }
	render := func(comment string) (comments []string, elements []string, text string) {
		lines := "// " + strings.ReplaceAll(comment, "\n", "\n// ") + "\n"
		model := runtest.Compiled(t, projects.Plan(t, testkit.CompleteFragment(lines+"type WidgetSpec struct {\n"+lines+"Color string `json:\"color\"`\n}")))
		var out strings.Builder
		if err := markdown.Convert(reference.Page(model.Kinds), &out); err != nil {
			t.Fatal(err)
		}
		for _, match := range tag.FindAllStringSubmatch(out.String(), -1) {
			if name := strings.TrimPrefix(match[1], "/"); !slices.Contains([]string{"p", "br", "code", "a"}, name) {
				elements = append(elements, match[1])
			}
		}
		spec := model.Packages[0].Lookup("WidgetSpec")
		return []string{spec.Comment(), spec.Fields[0].Comment()}, elements, squeeze(html.UnescapeString(tag.ReplaceAllString(out.String(), "")))
	}
	_, frame, _ := render("plain")
	compared := 0
	for seed := range testkit.SeedCount(t, 300) {
		random, comment := rand.New(rand.NewPCG(seed, 3)), ""
		for range 12 {
			comment += testkit.Pick(random, pieces)
		}
		comments, elements, text := render(comment)
		if strings.Contains(comment, "```") || strings.Contains(comment, "~~~") {
			comments = nil // a fence may have a language, which is not shown
		}
		if !slices.Equal(elements, frame) {
			t.Fatalf("%q changes the elements to %v", comment, elements)
		}
		for _, written := range comments {
			if compared++; !strings.Contains(text, squeeze(written)) {
				t.Fatalf("%q is not in %q", written, text)
			}
		}
	}
	if compared == 0 {
		t.Error("no comment was compared")
	}
}

func TestValuesShowNoHTMLEscapes(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(`// +kubebuilder:validation:Enum="<";">=";"&&";"\\u003c"
// +kubebuilder:default="<"
Operator string `+"`json:\"operator\"`")))
	page := string(reference.Page(runtest.Compiled(t, plan).Kinds))
	for _, want := range []string{"`\"<\"`, `\">=\"`, `\"&&\"`, `\"\\\\u003c\"`", "**Default:** `\"<\"`"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %s:\n%s", want, page)
		}
	}
}
