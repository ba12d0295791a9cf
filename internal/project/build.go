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

// build is what the Makefiles, scripts and module files say.
type build struct {
	// commands holds the lines that give controller-gen options or folders, with their variables filled in.
	commands   []Fact
	release    Fact
	serverSide string
}

func isScript(name string) bool {
	return strings.HasPrefix(strings.ToLower(name), "makefile") || slices.Contains([]string{"GNUmakefile", "Taskfile.yml", "Taskfile.yaml", "justfile"}, name) ||
		slices.Contains([]string{".mk", ".make", ".sh", ".bash", ".py", ".go", ".mod", ".md"}, filepath.Ext(name))
}

var (
	assignment = regexp.MustCompile(`^\s*(?:export\s+|readonly\s+)?(\w+)\s*[:?+]?=\s*(.*?)\s*$`)
	variable   = regexp.MustCompile(`\$[({]?(\w+)[)}]?`)
	pin        = regexp.MustCompile(`(?i)(?:sigs\.k8s\.io/controller-tools(?:/cmd/controller-gen)?[@ ,]|controller.?(?:tools|gen).?ver\w*\s*[:?]?=\s*"?)(v\d+\.\d+\.\d+)(?:[^-]|$)`)
	option     = regexp.MustCompile(`\b(allowDangerousTypes|generateEmbeddedObjectMeta|ignoreUnexportedFields|maxDescLen|headerFile|year|omitToolVersion)=\\?["']?([\w./-]+)`)
	crdOptions = regexp.MustCompile(`(?:^|[\s"'=])crd:(\S+)`)
	output     = regexp.MustCompile(`output:(?:crd:)?(?:dir|artifacts:config)=["']?([^\s"',]+)`)
	negation   = regexp.MustCompile(`(?i)(?:\b(?:not|never|avoid)|n.t)\s.*\bapply\b`)
	serverSide = regexp.MustCompile(`\bapply\b.*--server-side(?:=true)?(?:[^=]|$)`)
)

func readBuild(paths report.Paths, files []string) *build {
	b, values := &build{}, map[string]string{}
	// The files at the top speak for the project, and those further down may not.
	slices.SortStableFunc(files, func(a, b string) int {
		return strings.Count(a, string(filepath.Separator)) - strings.Count(b, string(filepath.Separator))
	})
	var lines []Fact
	var required Fact
	for _, file := range files {
		content, _ := os.ReadFile(file) // what cannot be read says nothing
		ext := filepath.Ext(file)
		if ext == ".go" && !strings.Contains(string(content), "controller-gen") {
			continue
		}
		for _, line := range logicalLines(paths.Display(file), string(content)) {
			if strings.HasPrefix(strings.TrimSpace(line.Value), "#") {
				continue
			}
			if b.serverSide == "" && strings.Contains(line.Value, "--server-side") && serverSide.MatchString(line.Value) && !negation.MatchString(line.Value) {
				b.serverSide = line.From
			}
			switch match := assignment.FindStringSubmatch(line.Value); {
			case ext == ".md":
			case ext == ".mod":
				required = cmp.Or(required, pinIn(line))
			case match != nil && ext != ".go":
				values[match[1]] = cmp.Or(values[match[1]], strings.Trim(match[2], `"'`))
				fallthrough
			default:
				lines = append(lines, line)
			}
		}
	}
	for _, line := range lines {
		if !strings.Contains(line.Value, "crd") && !strings.Contains(line.Value, "output:") && !strings.Contains(strings.ToLower(line.Value), "controller") {
			continue
		}
		for range 3 { // a variable may hold another
			line.Value = variable.ReplaceAllStringFunc(line.Value, func(use string) string {
				return cmp.Or(values[variable.FindStringSubmatch(use)[1]], use)
			})
		}
		b.release = cmp.Or(b.release, pinIn(line))
		if crdOptions.MatchString(line.Value) || output.MatchString(line.Value) {
			b.commands = append(b.commands, line)
		}
	}
	b.release = cmp.Or(b.release, required)
	return b
}

func pinIn(line Fact) Fact {
	if match := pin.FindStringSubmatch(line.Value); match != nil {
		return Fact{match[1], line.From}
	}
	return Fact{}
}

// logicalLines joins each line that ends in a backslash with the next.
func logicalLines(file, content string) (lines []Fact) {
	continued := false
	for i, text := range strings.Split(strings.TrimPrefix(content, report.BOM), "\n") {
		if !continued {
			lines = append(lines, Fact{From: fmt.Sprintf("%s:%d", file, i+1)})
		}
		text, continued = strings.CutSuffix(strings.TrimSuffix(text, "\r"), `\`)
		lines[len(lines)-1].Value += text
	}
	return lines
}

func writes(command Fact, dir string) bool {
	return slices.ContainsFunc(output.FindAllStringSubmatch(command.Value, -1), func(match []string) bool {
		return strings.HasSuffix("/"+strings.TrimSuffix(match[1], "/"), "/"+dir)
	})
}

func (b *build) writesTo(dir string) bool {
	return slices.ContainsFunc(b.commands, func(command Fact) bool { return writes(command, dir) })
}

// options returns those of the command that writes to a folder. For a project's only API, any command will do.
func (b *build) options(dir string, only bool) Fact {
	for _, command := range b.commands {
		if !writes(command, dir) && (!only || b.writesTo(dir)) {
			continue
		}
		var options []string
		for _, argument := range crdOptions.FindAllString(command.Value, -1) {
			for _, match := range option.FindAllStringSubmatch(argument, -1) {
				options = append(options, match[1]+"="+match[2])
			}
		}
		if options != nil {
			return Fact{strings.Join(options, ","), command.From}
		}
	}
	return Fact{}
}

// outputDir returns the folder that a command writes CRDs to, if it is a plain path below top.
func (b *build) outputDir(top string) string {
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
