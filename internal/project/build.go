package project

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
)

// buildInfo holds what a project's Makefiles, scripts and go.mod files say about how it generates its CRDs.
type buildInfo struct {
	// commands holds the lines that pass packages, crd options or output folders to controller-gen.
	commands []command
	// release is the version of controller-gen that the files pin.
	release SourcedValue
}

func mayDescribeBuild(name string) bool {
	return strings.HasPrefix(strings.ToLower(name), "makefile") || slices.Contains([]string{"GNUmakefile", "Taskfile.yml", "Taskfile.yaml", "justfile"}, name) ||
		slices.Contains([]string{".mk", ".make", ".sh", ".bash", ".py", ".go", ".mod"}, filepath.Ext(name))
}

var (
	assignment = regexp.MustCompile(`^\s*(?:export\s+|readonly\s+)?(\w+)\s*[:?+]?=\s*(.*?)\s*$`)
	variable   = regexp.MustCompile(`\$[({]?(\w+)[)}]?`)
	// fallback matches make's $(or $(OVERRIDE),value) and the shell's ${OVERRIDE:-value}. A usual build takes the value.
	fallback     = regexp.MustCompile(`\$\(or \$\(\w+\),([^()]*)\)|\$\{\w+:-([^{}]*)\}`)
	pin          = regexp.MustCompile(`(?i)(?:sigs\.k8s\.io/controller-tools(?:/cmd/controller-gen)?[@ ,]|controller.?(?:tools|gen).?ver\w*\s*[:?]?=\s*"?)(v\d+\.\d+\.\d+)(?:[^-]|$)`)
	option       = regexp.MustCompile(`\b(allowDangerousTypes|generateEmbeddedObjectMeta|ignoreUnexportedFields|maxDescLen|headerFile|year|omitToolVersion)=\\?["']?([\w./-]+)`)
	crdOptions   = regexp.MustCompile(`(?:^|[\s"'=])crd:(\S+)`)
	output       = regexp.MustCompile(`output:(?:crd:)?(?:dir|artifacts:config)=["']?([^\s"',]+)`)
	packagePaths = regexp.MustCompile(`\s["']?paths=`)
)

// readBuildFiles reads the build files of the project in the folder top.
func readBuildFiles(paths report.Paths, top string, files []string) *buildInfo {
	b, values := &buildInfo{}, map[string]string{}
	// Read the files nearest the top first, because the first match wins and a deeper file may be about only a part of
	// the project.
	slices.SortStableFunc(files, func(a, b string) int {
		return strings.Count(a, string(filepath.Separator)) - strings.Count(b, string(filepath.Separator))
	})
	var lines []command
	var required SourcedValue
	for _, file := range files {
		// A file that cannot be read is treated as empty.
		content, _ := os.ReadFile(file)
		ext := filepath.Ext(file)
		if ext == ".go" && !strings.Contains(string(content), "controller-gen") {
			continue
		}
		for _, line := range logicalLines(paths.Display(file), string(content)) {
			if strings.HasPrefix(strings.TrimSpace(line.Value), "#") {
				continue
			}
			switch match := assignment.FindStringSubmatch(line.Value); {
			case ext == ".mod":
				required = cmp.Or(required, pinnedReleaseIn(line))
			case match != nil && ext != ".go":
				values[match[1]] = cmp.Or(values[match[1]], strings.Trim(match[2], `"'`))
				fallthrough
			default:
				lines = append(lines, command{line, workingDirOf(file, top), top})
			}
		}
	}
	for _, line := range lines {
		mentions := func(word string) bool { return strings.Contains(strings.ToLower(line.Value), word) }
		if !slices.ContainsFunc([]string{"crd", "output:", "paths=", "controller"}, mentions) {
			continue
		}
		// Expand several times, because the value of a variable may refer to another variable.
		for range 3 {
			line.Value = variable.ReplaceAllStringFunc(fallback.ReplaceAllString(line.Value, "$1$2"), func(use string) string {
				return cmp.Or(values[variable.FindStringSubmatch(use)[1]], use)
			})
		}
		b.release = cmp.Or(b.release, pinnedReleaseIn(line.SourcedValue))
		if crdOptions.MatchString(line.Value) || output.MatchString(line.Value) || packagePaths.MatchString(line.Value) {
			b.commands = append(b.commands, line)
		}
	}
	b.release = cmp.Or(b.release, required)
	return b
}

// workingDirOf returns the folder that the commands in a build file start in. That is the file's own for go:generate and for a
// Makefile. Scripts and the files that a Makefile includes are mostly run from the top of the project.
func workingDirOf(file, top string) string {
	if filepath.Ext(file) == ".go" || filepath.Base(file) == "Makefile" {
		return filepath.Dir(file)
	}
	return top
}

func pinnedReleaseIn(line SourcedValue) SourcedValue {
	if match := pin.FindStringSubmatch(line.Value); match != nil {
		return SourcedValue{match[1], line.From}
	}
	return SourcedValue{}
}

// logicalLines joins each line that ends in a backslash with the next.
func logicalLines(file, content string) (lines []SourcedValue) {
	continued := false
	for i, text := range strings.Split(strings.TrimPrefix(content, report.BOM), "\n") {
		if !continued {
			lines = append(lines, SourcedValue{From: fmt.Sprintf("%s:%d", file, i+1)})
		}
		text, continued = strings.CutSuffix(strings.TrimSuffix(text, "\r"), `\`)
		lines[len(lines)-1].Value += text
	}
	return lines
}

// commandWritesTo reports whether a controller-gen command has an output folder that ends in the relative path dir.
func commandWritesTo(command command, dir string) bool {
	return slices.ContainsFunc(output.FindAllStringSubmatch(command.Value, -1), func(match []string) bool {
		return strings.HasSuffix("/"+strings.TrimSuffix(match[1], "/"), "/"+dir)
	})
}

func (b *buildInfo) writesTo(dir string) bool {
	return slices.ContainsFunc(b.commands, func(command command) bool { return commandWritesTo(command, dir) })
}

// crdOptionsFor returns the crd options of the command that writes to dir. If the project has only one API and no command is
// known to write to dir, it takes the options of the first command that has any.
func (b *buildInfo) crdOptionsFor(dir string, isOnlyAPI bool) SourcedValue {
	for _, command := range b.commands {
		anyCommandApplies := isOnlyAPI && !b.writesTo(dir)
		if !commandWritesTo(command, dir) && !anyCommandApplies {
			continue
		}
		var options []string
		for _, argument := range crdOptions.FindAllString(command.Value, -1) {
			for _, match := range option.FindAllStringSubmatch(argument, -1) {
				options = append(options, match[1]+"="+match[2])
			}
		}
		if options != nil {
			return SourcedValue{strings.Join(options, ","), command.From}
		}
	}
	return SourcedValue{}
}

// outputDir returns the first folder that a command writes CRDs to, as an absolute path, or "". The folder must be free
// of variables, and below the project's folder (top). go:generate lines are ignored, because their paths are not relative
// to the project's folder.
func (b *buildInfo) outputDir(top string) string {
	for _, command := range b.commands {
		for _, match := range output.FindAllStringSubmatch(command.Value, -1) {
			isForCRDs := strings.HasPrefix(match[0], "output:crd:") || slices.Contains(strings.Fields(command.Value), "crd") || crdOptions.MatchString(command.Value)
			if isForCRDs && filepath.IsLocal(match[1]) && !strings.ContainsAny(match[1], "${") && !strings.Contains(command.From, ".go:") {
				return filepath.Join(top, match[1])
			}
		}
	}
	return ""
}
