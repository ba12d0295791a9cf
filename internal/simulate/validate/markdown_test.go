package validate

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestMarkdown has a tilde stand for a backquote. Each page ends in a valid object, so that something is validated.
func TestMarkdown(t *testing.T) {
	t.Parallel()
	const object = head + "tint: red\n"
	indented := func(prefix, text string) string {
		return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
	}
	fenced := func(language, text string) string { return "~~~" + language + "\n" + text + "~~~\n" }
	for name, c := range map[string]struct{ page, want string }{
		"yaml":                   {"Text\n\n" + fenced("yaml", object), "7:1"},
		"attributes":             {fenced(`YML title="a"`, object), "5:1"},
		"no language":            {fenced("", object), "5:1"},
		"two documents":          {fenced("yaml", object+"---\n"+object), "5:1 10:1"},
		"in a list":              {"1. Do:\n\n" + indented("   ", fenced("yaml", object+"---\n"+object)), "7:4 12:4"},
		"in a quote":             {indented("> ", fenced("yaml", object)), "5:3"},
		"MkDocs tab":             {"=== \"A\"\n\n" + indented("    ", fenced("yaml", object+"\n---\n"+object)), "7:5 13:5"},
		"nested admonition":      {"!!! note\n    ??? tip\n" + indented("        ", fenced("{ .yaml .copy }", object)), "7:9"},
		"tab with tabs":          {"=== \"A\"\n\n" + indented("\t", fenced("yaml", object+"---\n"+object)), "7:2 12:2"},
		"tab in a list":          {"- Do:\n\n    === \"A\"\n\n" + indented("        ", fenced("yaml", object)), "9:9"},
		"list in a tab":          {"=== \"A\"\n\n    1. Do:\n\n" + indented("        ", fenced("yaml", object)), "9:9"},
		"after a tag":            {"<TabItem>\n" + fenced("yaml", object+"\n---\n"+object) + "</TabItem>\n", "6:1 12:1"},
		"indented in tags":       {"<details>\n  <summary>A</summary>\n" + indented("      ", fenced("yaml", object)) + "</details>\n", "7:7"},
		"fence in a value":       {"!!! note\n" + indented("    ", fenced("yaml", head+"tint: |\n    ~~~\n---\n"+object)), "6:5 12:5"},
		"commented out":          {"<!--\n" + fenced("yaml", object) + "-->\n\n" + indented("    ", "<!--\n"+fenced("yaml", object)+"-->"), ""},
		"quote in a tab":         {"!!! note\n\n" + indented("    > ", fenced("yaml", object)), "7:7"},
		"marks in indented code": {"Output:\n\n    a\n        ~~~\n\n    <!--\n\n" + fenced("yaml", object), "12:1"},
		"indented comment":       {"Output:\n\n    <!--\n\n" + fenced("yaml", object), "9:1"},
		"marks in pre":           {"<pre>\n~~~\n</pre>\n\n" + fenced("yaml", object), "9:1"},
		"after a comment":        {"<!-- a -->\n" + fenced("yaml", object), "6:1"},
		"CRLF and BOM":           {report.BOM + strings.ReplaceAll(fenced("yaml", object), "\n", "\r\n"), "5:1"},
		"here-document":          {fenced("sh", "kubectl apply -f - <<EOF\n"+object+"EOF\ncat <<'END' | kubectl apply -f -\n"+object+"END\n"), "6:1 12:1"},
		"labelled as YAML":       {fenced("yaml", "cat <<EOF | kubectl apply -f -\n"+object+"EOF\n"), "6:1"},
		"tabs":                   {fenced("bash", "cat <<-EOF\n"+indented("\t", object+"EOF")), "6:2"},
		"prompts":                {fenced("console", "$ cat << EOF\n"+indented("> ", object+"EOF")), "6:3"},
		"script in a value":      {fenced("yaml", head+"tint: |\n  cat <<EOF\n  apiVersion: a\n  EOF\n"), "5:1"},
		"quoted dollar":          {fenced("sh", "cat <<'EOF'\n"+head+"tint: $A\nEOF\n"), "6:1"},
		"expanded dollar":        {fenced("sh", "cat <<EOF\n"+head+"tint: $A\nEOF\n"), "1 skipped"},
		"other text":             {fenced("go", "var a int\n") + fenced("sh", "cat <<EOF\na = b\nEOF\n") + "\n" + indented("    ", object), ""},
		"other languages":        {fenced("json", `{"apiVersion": "v1"}`+"\n") + fenced("sh", "echo '"+object+"' | kubectl apply -f -\n"), "2 skipped"},
		"variable":               {fenced("yaml", head+"tint: ${TINT}\n"), "1 skipped"},
		"no kind":                {fenced("yaml", "spec: {}\n"), "1 skipped"},
		"no name":                {fenced("yaml", "apiVersion: example.com/v1\nkind: Gadget\ntint: red\n"), "1 skipped"},
		"does not parse":         {fenced("yaml", head+"a: b: c\n---\n"+object), "10:1 1 skipped"},
		"dots":                   {fenced("yaml", object+"...\n") + fenced("yaml", head+"tint: ...\n") + fenced("yaml", object+"# ...\n"), "3 skipped"},
		"dots in prose":          {fenced("yaml", head+"tint: and so on...\n"), "5:1"},
		"placeholder":            {fenced("yaml", head+"tint: <your color>\n"), "1 skipped"},
	} {
		dir := t.TempDir()
		page := c.page + "\n" + fenced("yaml", crdExample+"\n")
		testkit.Write(t, filepath.Join(dir, "page.md"), []byte(strings.ReplaceAll(page, "~", "`")))
		in, err := objects.Load(t.Context(), report.Paths{Dir: dir}, []string{"page.md"}, nil, objects.Options{Markdown: objects.NamedMarkdown})
		if err != nil {
			t.Fatal(err)
		}
		r, err := New(t.Context(), in, apiserver.Newest()).Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range sorted(r.Problems) {
			got = append(got, fmt.Sprintf("%d:%d", f.Line, f.Column))
		}
		if r.Summary.Skipped > 0 {
			got = append(got, fmt.Sprint(r.Summary.Skipped, " skipped"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
