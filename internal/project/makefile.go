package project

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/schema"
)

// CompareWithMakefile returns a note if the Makefile beside the settings names another release of controller-gen than they do,
// and one if it gives other crd options. The build and crdlint would then undo each other's files.
func CompareWithMakefile(plan *run.Plan) (notes []string) {
	dir := plan.SettingsDir()
	entries, _ := os.ReadDir(dir) // without settings there is no folder, and nothing to compare
	var makefiles []string
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && (strings.HasPrefix(strings.ToLower(name), "makefile") || name == "GNUmakefile" || filepath.Ext(name) == ".mk") {
			makefiles = append(makefiles, filepath.Join(dir, name))
		}
	}
	build := readBuildFiles(plan.Paths, dir, makefiles)
	for _, note := range []string{build.releaseNote(plan.APIs), build.optionsNote(plan.APIs)} {
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

func (b *buildInfo) releaseNote(apis []*run.Target) string {
	agrees := func(t *run.Target) bool {
		return t.Generator.Path != "" || cmp.Or(t.Generator.Release, schema.ToolsVersion()) == b.release.Value
	}
	if b.release.Value == "" || slices.ContainsFunc(apis, agrees) {
		return ""
	}
	return fmt.Sprintf("%s names controller-gen %s, but crdlint uses %s; set controllerGen: %[2]s, or correct that line",
		b.release.From, b.release.Value, cmp.Or(apis[0].Generator.Release, "its built-in "+schema.ToolsVersion()))
}

func (b *buildInfo) optionsNote(apis []*run.Target) string {
	var first SourcedValue
	for _, c := range b.commands {
		options, isRun := c.optionsOf("crd")
		if !isRun {
			continue
		}
		theirs := schemaOptions(options)
		agrees := func(t *run.Target) bool { return settingsOptions(t) == theirs }
		if strings.Contains(theirs, unknown) || slices.ContainsFunc(apis, agrees) {
			return ""
		}
		first = cmp.Or(first, SourcedValue{theirs, c.From})
	}
	if first.From == "" {
		return ""
	}
	return fmt.Sprintf("%s gives controller-gen %s, but crdlint uses %s; make crdOptions and that line agree",
		first.From, cmp.Or(first.Value, "no crd options"), cmp.Or(settingsOptions(apis[0]), "none"))
}

func settingsOptions(t *run.Target) string {
	options, _ := command{SourcedValue: SourcedValue{Value: "crd:" + strings.ReplaceAll(t.CRDOptions.String(), " ", "")}}.optionsOf("crd")
	return schemaOptions(options)
}

// schemaOptions returns the crd options that change a CRD, in a form that can be compared. It leaves out the header, which a
// build often adds in a later step, and the options that only state a default.
func schemaOptions(options map[string]string) string {
	var kept []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if options[name] != "false" && !slices.Contains([]string{"headerFile", "year", "crdVersions"}, name) {
			kept = append(kept, name+"="+options[name])
		}
	}
	return strings.Join(kept, ",")
}
