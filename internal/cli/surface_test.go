package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdlint/crdlint/internal/compare/changelog"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestSurfaceOnlyGrows compares the names that users rely on with testdata/surface.txt. make golden adds to that file,
// and never takes from it.
func TestSurfaceOnlyGrows(t *testing.T) {
	t.Parallel()
	const name = "testdata/surface.txt"
	now := surface(t)
	pinned := strings.Split(strings.TrimSpace(string(testkit.Read(t, testkit.RepoPath(name)))), "\n")
	for _, line := range pinned {
		if !slices.Contains(now, line) {
			t.Errorf("users rely on this, and it is gone: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(pinned, now))))
	testkit.Golden(t, name, []byte(strings.Join(all, "\n")+"\n"))
}

func surface(t *testing.T) []string {
	t.Helper()
	lines := commandLines(newRootCommand(catalog.All()))
	for _, format := range report.Formats() {
		lines = append(lines, "format "+format)
	}
	for _, rule := range catalog.All() {
		lines = append(lines, fmt.Sprintf("rule %s in %s", rule.Name, rule.Group))
	}
	lines = slices.Concat(lines,
		jsonLines("json findings", reflect.TypeFor[report.Finding]()),
		jsonLines("json summary", reflect.TypeFor[report.Summary]()),
		jsonLines("json parts", reflect.TypeFor[report.PartResult]()),
		jsonLines("json changelog", reflect.TypeFor[changelog.Changelog]()),
		jsonLines("json generators", reflect.TypeFor[report.Generator]()),
		jsonLines("json rules", reflect.TypeFor[rules.Rule]()))
	var settings settingsSchema
	encoded, err := config.JSONSchema(nil)
	if err == nil {
		err = json.Unmarshal(encoded, &settings)
	}
	if err != nil {
		t.Fatal(err)
	}
	return append(lines, settings.lines("setting ")...)
}

func commandLines(cmd *cobra.Command) []string {
	lines := []string{"command " + cmd.CommandPath()}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("flag %s --%s", cmd.CommandPath(), flag.Name))
		if flag.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("flag %s -%s", cmd.CommandPath(), flag.Shorthand))
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, commandLines(sub)...)
	}
	return lines
}

func jsonLines(prefix string, t reflect.Type) (lines []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return []string{prefix + " " + t.Kind().String()}
	}
	for field := range t.Fields() {
		if !field.IsExported() {
			continue
		}
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name {
		case "-":
		case "":
			lines = append(lines, jsonLines(prefix, field.Type)...)
		default:
			lines = append(lines, jsonLines(prefix+"."+name, field.Type)...)
		}
	}
	return lines
}

// settingsSchema is the part of a JSON Schema that leads to keys.
type settingsSchema struct {
	Properties map[string]settingsSchema
	AnyOf      []settingsSchema
}

func (s settingsSchema) lines(prefix string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		lines = append(append(lines, prefix+key), s.Properties[key].lines(prefix+key+".")...)
	}
	for _, alternative := range s.AnyOf {
		lines = append(lines, alternative.lines(prefix)...)
	}
	return lines
}
