package project

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/config"
)

// This file reads the deep-copy, RBAC and webhook settings from the calls of controller-gen in a project's build files.

// command is a line of a build file that calls controller-gen, with variables expanded.
type command struct {
	SourcedValue
	// dir is the folder that the line starts in, and top is the project's.
	dir, top string
}

var (
	changeDir = regexp.MustCompile(`\bcd\s+([^\s;&]+)\s*(?:;|&&)`)
	// unknownValue matches a variable that could not be expanded, or a call such as $(shell pwd).
	unknownValue = regexp.MustCompile(`\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}|\$+\w+`)
	// bracedList matches a list in controller-gen's syntax, which may have spaces, as in paths="{./api/..., ./pkg/...}".
	bracedList = regexp.MustCompile(`=["']?\{[^{}]*\}`)
)

// unknown stands for a value that only running the build would show.
const unknown = "\x00"

// arguments returns the words of the line, without their quotes.
func (c command) arguments() []string {
	line := unknownValue.ReplaceAllLiteralString(c.Value, unknown)
	line = bracedList.ReplaceAllStringFunc(line, func(list string) string { return strings.Join(strings.Fields(list), "") })
	return strings.Fields(strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(line))
}

// optionsOf returns the options that the line gives to a generator, such as rbac. isRun is false if it does not run that one.
func (c command) optionsOf(generator string) (options map[string]string, isRun bool) {
	for _, argument := range c.arguments() {
		if name, text, _ := strings.Cut(strings.TrimPrefix(argument, "+"), ":"); name == generator {
			options = map[string]string{}
			for option := range strings.SplitSeq(strings.TrimSuffix(text, ";"), ",") {
				if name, value, hasValue := strings.Cut(option, "="); hasValue {
					options[name] = value
				}
			}
		}
	}
	return options, options != nil
}

// resolve returns the absolute form of a path on the line, or "" if that depends on an unknown value. An unknown value at the
// start is taken to be the project's folder, as in $(ROOT)/hack.
func (c command) resolve(path string) string {
	inDir := func(dir, path string) string {
		if below, isFromTop := strings.CutPrefix(path, unknown+"/"); isFromTop {
			dir, path = c.top, below
		}
		if dir == "" || path == "" || strings.Contains(path, unknown) {
			return ""
		}
		return safefile.AbsolutePath(dir, path)
	}
	dir := c.dir
	if match := changeDir.FindStringSubmatch(strings.Join(c.arguments(), " ")); match != nil && match[1] != unknown {
		dir = inDir(dir, match[1])
	}
	return inDir(dir, path)
}

// packages returns the line's paths as patterns that are relative to the project's folder, or nil if one is unknown.
func (c command) packages() (patterns []string) {
	for _, argument := range c.arguments() {
		list, isPaths := strings.CutPrefix(argument, "paths=")
		if !isPaths {
			continue
		}
		for _, path := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("{},;", r) }) {
			if isImportPath := !strings.HasPrefix(path, ".") && !strings.Contains(path, unknown) && !filepath.IsAbs(path); isImportPath {
				patterns = append(patterns, path)
				continue
			}
			relative, err := filepath.Rel(c.top, c.resolve(path))
			if err != nil || !filepath.IsLocal(relative) {
				return nil
			}
			patterns = append(patterns, strings.TrimSuffix("./"+filepath.ToSlash(relative), "/."))
		}
	}
	return patterns
}

// outputDirOf returns the folder that the line makes a generator write to. It is "" if the output goes to no known folder.
func (c command) outputDirOf(generator string) string {
	for _, prefix := range []string{"output:" + generator + ":", "output:"} {
		for _, argument := range c.arguments() {
			rule, hasPrefix := strings.CutPrefix(argument, prefix)
			switch name, dir, _ := strings.Cut(rule, "="); {
			case !hasPrefix:
			case name == "dir" || name == "artifacts:config":
				dir, _, _ = strings.Cut(strings.TrimSuffix(dir, ";"), ",")
				return c.resolve(dir)
			case name == "stdout" || name == "none":
				return ""
			}
		}
	}
	return c.resolve(filepath.Join("config", generator))
}

// GeneratorGuess is a possible value for one of the settings deepCopy, rbac and webhooks.
type GeneratorGuess struct {
	config.Generator
	From string
}

// generatorGuesses returns what the build files suggest for a setting, the likeliest first. streamedAt is a line that runs the
// generator but writes its output to no known folder, or "".
func (b *buildInfo) generatorGuesses(setting, top string) (guesses []GeneratorGuess, streamedAt string) {
	generator := map[string]string{config.DeepCopy: "object", config.RBAC: "rbac", config.Webhooks: "webhook"}[setting]
	known := func(value string) string {
		if strings.Contains(value, unknown) {
			return ""
		}
		return value
	}
	for _, c := range b.commands {
		options, isRun := c.optionsOf(generator)
		if !isRun {
			continue
		}
		g := GeneratorGuess{config.DefaultGenerator(setting, top), c.From}
		g.HeaderFile.Text, g.Year = c.resolve(options["headerFile"]), known(options["year"])
		g.RoleName, g.FileName = cmp.Or(known(options["roleName"]), g.RoleName), known(options["fileName"])
		if packages := c.packages(); packages != nil {
			g.Packages = packages
		}
		if setting != config.DeepCopy {
			if g.OutputDir = c.outputDirOf(generator); g.OutputDir == "" || !safefile.IsInside(top, g.OutputDir) {
				streamedAt = cmp.Or(streamedAt, c.From)
				continue
			}
		}
		guesses = append(guesses, g)
	}
	// Each call writes the deep copies of its own packages, so the setting has to cover those of all calls.
	if setting == config.DeepCopy && len(guesses) > 1 {
		joined := guesses[0]
		joined.Packages = nil
		for _, g := range guesses {
			joined.Packages = append(joined.Packages, g.Packages...)
		}
		if joined.Packages = slices.Compact(slices.Sorted(slices.Values(joined.Packages))); slices.Contains(joined.Packages, "./...") {
			joined.Packages = []string{"./..."}
		}
		guesses = slices.Insert(guesses, 0, joined)
	}
	return guesses, streamedAt
}

// unsupportedGenerators returns a note for each generator that the build runs and crdlint does not.
func (b *buildInfo) unsupportedGenerators() (notes []string) {
	for _, generator := range []string{"applyconfiguration", "schemapatch"} {
		for _, c := range b.commands {
			if _, isRun := c.optionsOf(generator); isRun {
				notes = append(notes, c.From+" also runs controller-gen's "+generator+" generator, which crdlint does not; keep that part of the call")
				break
			}
		}
	}
	return notes
}
