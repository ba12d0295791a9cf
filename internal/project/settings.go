package project

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/input/config"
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
	for _, generator := range g.Generators {
		fmt.Fprintf(&out, "# From %s.\n%s:%s\n", oneLine(generator.From), generator.Setting, g.generatorYAML(generator.Generator))
	}
	if g.Samples != nil {
		fmt.Fprintf(&out, "# crdlint ci validates the objects here. Add docs or README.md to check their examples too.\nsamples:%s\n", yamlList(g.Samples, g.relative))
	}
	if g.LargeCRD != "" {
		fmt.Fprintf(&out, "# %s is already too large for a client-side kubectl apply, so users install it in another way.\ndisable: [apply-size]\n", oneLine(g.LargeCRD))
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
	add("What users install. crdlint compares it with the Go code.", "shipped", g.shippedYAML(a))
	return out.String()
}

func (g *Guess) shippedYAML(a *API) string {
	var out strings.Builder
	for _, path := range a.Shipped {
		if slices.Contains(a.Exact, path) {
			out.WriteString("\n  - path:" + yamlScalar(g.relative(path)) + "\n    exact: true")
		} else {
			out.WriteString("\n  -" + yamlScalar(g.relative(path)))
		}
	}
	return out.String()
}

// generatorYAML returns the value of a setting such as rbac, with only the options that differ from the defaults.
func (g *Guess) generatorYAML(settings config.Generator) string {
	defaults := config.DefaultGenerator(settings.Setting, g.Paths.Dir)
	var out strings.Builder
	add := func(key, value string, isDefault bool) {
		if !isDefault {
			fmt.Fprintf(&out, "\n  %s:%s", key, value)
		}
	}
	add("packages", indent(yamlList(settings.Packages, strings.Clone)), slices.Equal(settings.Packages, defaults.Packages))
	add("roleName", yamlScalar(settings.RoleName), settings.RoleName == defaults.RoleName)
	add("outputDir", yamlScalar(g.relative(settings.OutputDir)), settings.OutputDir == defaults.OutputDir)
	add("fileName", yamlScalar(settings.FileName), settings.FileName == "")
	add("headerFile", yamlScalar(g.relative(settings.HeaderFile.Text)), settings.HeaderFile.Text == "")
	add("year", yamlScalar(settings.Year), settings.Year == "")
	return cmp.Or(out.String(), " true")
}

// optionValue returns a value for one of controller-gen's options, with quotes if needed.
func optionValue(value string) string {
	if plainScalar.MatchString(value) && !strings.Contains(value, "=") {
		return value
	}
	return strconv.Quote(value)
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
