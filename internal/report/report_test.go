package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/testkit"
)

// hostile has what a terminal, a workflow runner or a SARIF viewer would act on.
const hostile = "100% \x1b[31mred\r\n::error::x {0} [a](1) \u202e"

func sample() (*report.Report, report.WriteOptions) {
	const file = "/repo/api/a, b: 1%.go"
	source := "package v1\n\n\t// 😀é +listType=" + hostile
	rule := rules.Rule{Name: "list-type", Group: rules.Server, Severity: report.Error, Summary: "A summary.", Details: "Details."}
	first := report.Finding{
		Rule: rule.Name, Severity: rule.Severity, Position: report.Position{File: file, Line: 3, Column: 12, Length: 13},
		Message: "not " + hostile, Hint: "write\n" + hostile,
	}
	first.Declaration = "v1.Spec.Colors"
	first.Related = []report.Related{{Position: report.Position{File: "/elsewhere/b.go", Line: 1, Column: 1}, Message: hostile}}
	first.Example = &report.Example{Path: "spec.colors", Steps: []report.Step{
		{Event: report.UserWrites, Label: "a user sends", Text: `{"colors": []}`, Object: map[string]any{"spec": map[string]any{"colors": []any{}}}},
		{Event: report.ServerRefuses, Label: "the server refuses", Text: hostile},
	}}
	first.Fix = &report.Fix{Safe: true, Edits: []report.Edit{{File: file, Start: 33, End: 37, Text: "atomic"}}}
	second := first
	second.Severity, second.Related, second.Example, second.Message = report.Warning, nil, nil, "again"
	second.Fix = &report.Fix{Effect: "changes things", Edits: first.Fix.Edits}
	r := &report.Report{Findings: []report.Finding{first, second}, Summary: report.Summary{CRDs: 1}, Sources: report.Sources{file: []byte(source)}}
	return r, report.WriteOptions{Paths: report.Paths{Dir: "/repo/api", Root: "/repo"}, Rules: rules.Catalog{rule}.Help, Version: "v1.2.3"}
}

func write(t *testing.T, r *report.Report, style report.WriteOptions, format report.Format) []byte {
	t.Helper()
	var out bytes.Buffer
	style.Format = format
	if err := r.Write(&out, style); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestFormats(t *testing.T) {
	t.Parallel()
	r, style := sample()
	for _, format := range report.Formats() {
		out := write(t, r, style, report.Format(format))
		testkit.Golden(t, "testdata/formats/"+format+".golden", out)
		if bytes.ContainsAny(out, "\x1b\r") {
			t.Errorf("%s lets a control character through", format)
		}
	}
}

// TestOneCauseIsSaidOnce has a cause with three findings, one with two, and a finding with none among them.
func TestOneCauseIsSaidOnce(t *testing.T) {
	t.Parallel()
	r, style := sample()
	plain := r.Findings[1]
	r.Findings = nil
	for i, cause := range []string{"many", "few", "", "many", "few", "many"} {
		f := plain
		f.Severity = report.Error
		f.Line, f.Message = 10+i, fmt.Sprint("finding ", i)
		f.Cause = report.SharedCause{Subject: hostile, Cause: report.Cause{Message: cause, Hint: "decide again"}}
		r.Findings = append(r.Findings, f)
	}
	testkit.Golden(t, "testdata/formats/folded.golden", write(t, r, style, report.Text))
	for _, format := range []report.Format{report.JSON, report.SARIF, report.GitHub, report.GitLab} {
		if got := len(regexp.MustCompile(`finding \d`).FindAll(write(t, r, style, format), -1)); got != len(r.Findings) {
			t.Errorf("%s has %d of the %d findings", format, got, len(r.Findings))
		}
	}
}

func TestTextCannotStartAWorkflowCommand(t *testing.T) {
	t.Parallel()
	r, style := sample()
	for format, want := range map[report.Format]int{report.GitHub: len(r.Findings), report.Text: 0} {
		commands := 0
		for line := range strings.Lines(string(write(t, r, style, format))) {
			if strings.HasPrefix(strings.TrimSpace(line), "::") {
				commands++
			}
		}
		if commands != want {
			t.Errorf("%s has %d workflow commands, want %d", format, commands, want)
		}
	}
}

func TestEmptyReportsHoldEmptyLists(t *testing.T) {
	t.Parallel()
	_, style := sample()
	for _, format := range []report.Format{report.JSON, report.SARIF, report.GitLab} {
		if out := write(t, &report.Report{}, style, format); !json.Valid(out) || bytes.Contains(out, []byte("null")) {
			t.Errorf("%s: %s", format, out)
		}
	}
}

func TestFingerprintsDifferAndSurviveMoves(t *testing.T) {
	t.Parallel()
	r, style := sample()
	fingerprints := func() (issues []struct{ Fingerprint string }) {
		if err := json.Unmarshal(write(t, r, style, report.GitLab), &issues); err != nil {
			t.Fatal(err)
		}
		return issues
	}
	before := fingerprints()
	r.Findings[0].Line += 7
	if before[0] == before[1] || !slices.Equal(before, fingerprints()) {
		t.Errorf("before: %v, after: %v", before, fingerprints())
	}
}

func TestColorOnlyPaints(t *testing.T) {
	t.Parallel()
	r, style := sample()
	plain := write(t, r, style, report.Text)
	style.Color = true
	painted := write(t, r, style, report.Text)
	if stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAll(painted, nil); bytes.Equal(painted, plain) || !bytes.Equal(stripped, plain) {
		t.Errorf("%q", painted)
	}
}

func TestMarkdownKeepsText(t *testing.T) {
	t.Parallel()
	texts := []string{
		"<script>alert(1)</script> <!-- a", "a | b", "`a` ``b ` c", "[a](b) ![c](d) <https://a.example>", "**a** _b_ ~~c~~ a\\ &amp; $x$",
		"@team #12 GH-3 :smile: www.example.com a@example.com", "a\n```\n# b\n- c", "```",
	}
	markup := regexp.MustCompile(`</?(\w+)[^>]*>`)
	for _, text := range texts {
		r, style := sample()
		f := &r.Findings[0]
		f.File, f.Message, f.Hint, f.Change = "/repo/"+text, text, text, text
		f.Related[0].Message, f.Example.Steps[1].Text, r.Notes = text, text, []string{text}
		var page bytes.Buffer
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert(write(t, r, style, report.Markdown), &page); err != nil {
			t.Fatal(err)
		}
		items := 0
		for _, tag := range markup.FindAllStringSubmatch(page.String(), -1) {
			if !slices.Contains([]string{"h3", "blockquote", "ul", "li", "p", "strong", "code", "pre"}, tag[1]) {
				t.Errorf("%q becomes %s", text, tag[0])
			}
			items += strings.Count(tag[0], "<li")
		}
		shown := html.UnescapeString(markup.ReplaceAllString(page.String(), ""))
		if want := "(list-type): " + strings.ReplaceAll(text, "\n", `\n`) + "\n"; items != len(r.Findings) || !strings.Contains(shown, want) {
			t.Errorf("%q becomes:\n%s", text, &page)
		}
		outsideCode := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(page.String(), "")
		if regexp.MustCompile(`[@#$]|GH-|:smile|raw HTML`).MatchString(outsideCode) {
			t.Errorf("GitHub would act on a part of %s", outsideCode)
		}
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	t.Parallel()
	r, style := sample()
	r.Findings = append(slices.Repeat(r.Findings[1:], 2000), r.Findings[0])
	out := string(write(t, r, style, report.Markdown))
	if len(out) > 65_536 || !strings.Contains(out, "**error**") || !strings.Contains(out, "findings did not fit") {
		t.Errorf("%d bytes, ending in %s", len(out), out[len(out)-200:])
	}
}

func TestPartsAreOneFindingInEveryFormat(t *testing.T) {
	t.Parallel()
	r, style := sample()
	cause, effect := &r.Findings[0], &r.Findings[1]
	effect.File, effect.Fold = "/repo/api/effect.go", &report.Fold{Key: "one", Subject: "follows", IsSecondary: true}
	cause.Fold = &report.Fold{Key: "one"}
	r.Findings[0], r.Findings[1] = *effect, *cause
	for format, eachFinding := range map[report.Format]string{
		report.Text: "[list-type]", report.JSON: `"rule"`, report.SARIF: `"ruleId"`, report.GitHub: "title=list-type", report.GitLab: `"check_name"`, report.Markdown: "(list-type)",
	} {
		out := string(write(t, r, style, format))
		if strings.Count(out, eachFinding) != 1 || !strings.Contains(out, "effect.go") || strings.Contains(out, "again") {
			t.Errorf("%s: want the cause once, with the place of its effect:\n%s", format, out)
		}
	}
	if out := string(write(t, r, style, report.Text)); !strings.Contains(out, "\n1 error in 1 CRD") || len(r.Findings) != 2 {
		t.Errorf("the summary must count one finding, and the report keep both:\n%s", out)
	}
}
