package project

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var plainScalar = regexp.MustCompile(`^[A-Za-z.][\w./=-]*$`)

// SettingsYAML returns the text of the settings file.
func (g *Guess) SettingsYAML() []byte {
	var out strings.Builder
	out.WriteString("# The settings of crdlint. Paths are relative to this file.\nversion: 1\n")
	if len(g.APIs) == 1 {
		out.WriteString(g.apiSettingsYAML(g.APIs[0]))
	} else {
		out.WriteString("apis:\n")
		for _, a := range g.APIs {
			out.WriteString("  - " + strings.TrimSuffix(strings.ReplaceAll(g.apiSettingsYAML(a), "\n", "\n    "), "    "))
		}
	}
	if g.ServerSide != "" {
		fmt.Fprintf(&out, "# The project installs with --server-side, which has no limit on annotations: %s\ndisable: [apply-size]\n", oneLine(g.ServerSide))
	}
	return []byte(out.String())
}

func (g *Guess) apiSettingsYAML(a *API) string {
	var out strings.Builder
	add := func(comment, key, value string) {
		if value != "" && comment != "" {
			fmt.Fprintf(&out, "# %s\n", oneLine(comment))
		}
		if value != "" {
			fmt.Fprintf(&out, "%s:%s\n", key, value)
		}
	}
	add("", "packages", yamlList(a.Packages, func(dir string) string { return "./" + g.relative(dir) }))
	add("From "+a.Release.From+".", "controllerGen", yamlScalar(a.Release.Value))
	add("From "+a.Options[0].From+".", "crdOptions", yamlScalar(a.Options[0].Value))
	add("These have no committed CRD.", "skipKinds", yamlList(a.SkipKinds, strings.Clone))
	if a.OutputDir != "" {
		add("crdlint generate writes here.", "outputDir", yamlScalar(g.relative(a.OutputDir)))
	}
	add("The CRDs as users get them. crdlint compares them with the Go types.", "shipped", yamlList(a.Shipped, g.relative))
	return out.String()
}

func (g *Guess) relative(path string) string {
	relative, _ := filepath.Rel(g.Paths.Dir, path) // both are absolute
	return filepath.ToSlash(relative)
}

// yamlScalar formats a value to follow "key:" or "-" in YAML, with a leading space and with quotes if needed. It returns ""
// for an empty value. A string quoted by Go is also valid YAML.
func yamlScalar(value string) string {
	switch {
	case value == "":
		return ""
	case plainScalar.MatchString(strings.ReplaceAll(value, ",", "")) && !strings.EqualFold(value, "null"):
		return " " + value
	}
	return " " + strconv.Quote(value)
}

func yamlList(values []string, show func(string) string) string {
	var text strings.Builder
	for _, value := range values {
		text.WriteString("\n  -" + yamlScalar(show(value)))
	}
	return text.String()
}

// oneLine escapes line breaks and other special characters, so that a file name cannot break out of a YAML comment.
func oneLine(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}
