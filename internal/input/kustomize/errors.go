package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// Error is why a kustomization cannot be built.
type Error struct {
	// At is the file at fault. Its line is 0 if that cannot be told.
	At      report.Position
	Problem string
	// OverLimit means that the file is too large to be read, or that its aliases are.
	OverLimit bool
	// IsMissing means that the problem is a file or folder that does not exist.
	IsMissing bool
}

func (e *Error) Error() string { return e.Describe(report.Paths{}) }

// Describe returns the place and the problem, with the file named as the user would name it.
func (e *Error) Describe(paths report.Paths) string {
	if e.At.Line == 0 {
		return paths.Display(e.At.File) + ": " + e.Problem
	}
	return fmt.Sprintf("%s:%d: %s", paths.Display(e.At.File), e.At.Line, e.Problem)
}

// Kustomize wraps an error once for each folder on the way to it, and gives it only as text.
var (
	enteredFolder = regexp.MustCompile(`(?s)^.*(?:recursed accumulation of|recursed merging from|couldn't make target for) path '([^']*)': `)
	wrapping      = regexp.MustCompile(`^(?:accumulating (?:resources|components): |accumulation err='|accumulateDirectory: "|loader\.New ")+`)
	parseFailure  = regexp.MustCompile(`\byaml: |unable to parse`)
	// culprit matches the resource, the field, or the name of a patch's target that an error is about.
	culprit = regexp.MustCompile(`resources from '([^']*)'|unknown field "([^"]*)"|struct field \w+\.(\w+)|no matches for Id \S*/(\S+)\.\S+;`)
)

// gitAddress only serves to find the line of an address that kustomize has tried to clone.
var gitAddress = regexp.MustCompile(`^(?i:git::|(?:ssh|https?|file)://|git@|github\.com[/:])`)

// explain finds the file and line behind an error of the build of dir.
func (in *inputs) explain(dir string, err error) *Error {
	text := strings.ReplaceAll(strings.Join(strings.Fields(err.Error()), " "), `\"`, `"`)
	if match := enteredFolder.FindStringSubmatch(text); match != nil {
		dir, text = match[1], text[len(match[0]):]
	}
	text = wrapping.ReplaceAllString(text, "")
	// If a resource fails as a file, kustomize tries it as a folder, and reports both errors.
	text, _, _ = strings.Cut(text, "': must build at directory")

	at, written := in.lastMentionOfPath(in.unread)
	if strings.Contains(text, "no 'git' program") {
		if written == "" {
			at, written = in.lastMention(gitAddress.MatchString)
		}
		problem := "kustomize would clone " + cmp.Or(written, "a base") + " with git, and crdlint fetches nothing"
		if _, err := os.Stat(filepath.Join(dir, written)); err == nil && written != "" {
			problem += "; to use the local folder of that name, write ./" + written
		}
		return &Error{At: at, Problem: problem}
	}
	if written != "" {
		if _, err := os.Stat(in.unread); errors.Is(err, fs.ErrNotExist) {
			return &Error{At: at, Problem: written + " is no local file or folder", IsMissing: true}
		}
		return &Error{At: at, Problem: text}
	}
	// Kustomize parses each file as soon as it has read it.
	if len(in.read) > 0 && parseFailure.MatchString(text) {
		if fault := syntaxError(in.read[len(in.read)-1]); fault != nil {
			return fault
		}
	}
	fault := &Error{At: report.Position{File: cmp.Or(File(dir), dir)}, Problem: text}
	name := ""
	if match := culprit.FindStringSubmatch(text); match != nil {
		name = strings.Join(match[1:], "")
	} else if strings.Contains(text, "--enable-helm") {
		name, fault.Problem = "helmCharts", "helmCharts needs the helm program, which crdlint does not run"
	}
	if at, written := in.lastMention(func(word string) bool { return word == name }); written != "" {
		fault.At = at
	}
	return fault
}

// syntaxError returns the first fault in a file's YAML, or nil. Kustomize counts lines from the start of each document.
func syntaxError(input inputFile) *Error {
	file, err := yamldoc.Read(input.name, bytes.NewReader(input.content))
	if err != nil {
		return &Error{At: report.Position{File: input.name}, Problem: err.Error()}
	}
	for _, d := range file.Documents() {
		if d.Decode(); d.Err != nil {
			return &Error{At: d.Err.At, Problem: d.Err.Message}
		}
		if repeats := d.Root().Duplicates(); repeats != nil {
			return &Error{At: repeats[0].Second, Problem: fmt.Sprintf("%s is already set on line %d", repeats[0].Path, repeats[0].First.Line)}
		}
	}
	return nil
}

// lastMentionOfPath is lastMention for a path, which is written relative to the folder of some kustomization.
func (in *inputs) lastMentionOfPath(path string) (at report.Position, written string) {
	for _, file := range slices.Backward(in.read) {
		if path != "" && written == "" && IsFileName(file.name) {
			at, written = in.lastMention(func(word string) bool { return safefile.Resolve(filepath.Dir(file.name), word) == path })
		}
	}
	return at, written
}

var (
	comment = regexp.MustCompile(`(?:^|\s)#.*`)
	word    = regexp.MustCompile(`[^\s"'\[\]{},]+`)
)

// lastMention searches the files, from the one that was read last, for a word that matches. If none does, it returns the
// last kustomization, and no word.
func (in *inputs) lastMention(matches func(word string) bool) (at report.Position, written string) {
	for _, file := range slices.Backward(in.read) {
		if at.File == "" && IsFileName(file.name) {
			at.File = file.name
		}
		for i, line := range strings.Split(string(file.content), "\n") {
			for _, found := range word.FindAllString(comment.ReplaceAllString(line, ""), -1) {
				_, afterKey, _ := strings.Cut(found, "=") // a generator's file may be key=path
				for _, candidate := range []string{strings.TrimSuffix(found, ":"), afterKey} {
					if candidate != "" && matches(candidate) {
						return report.Position{File: file.name, Line: i + 1, Column: strings.Index(line, candidate) + 1}, candidate
					}
				}
			}
		}
	}
	return at, ""
}
