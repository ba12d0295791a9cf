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
	// At is the position of the problem. Its line is 0 if only the file is known.
	At      report.Position
	Problem string
	// OverLimit means that the file was not read because it is too large, its aliases expand too far, or it is a pipe or
	// a device.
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

// Kustomize provides its errors only as text, and adds a prefix for each folder that it has entered. These expressions
// take such a text apart.
var (
	enteredFolder = regexp.MustCompile(`(?s)^.*(?:recursed accumulation of|recursed merging from|couldn't make target for) path '([^']*)': `)
	errorPrefixes = regexp.MustCompile(`^(?:accumulating (?:resources|components): |accumulation err='|accumulateDirectory: "|loader\.New ")+`)
	parseFailure  = regexp.MustCompile(`\byaml: |unable to parse`)
	// errorSubject captures the name that an error is about: a resource, a field, or the target of a patch.
	errorSubject = regexp.MustCompile(`resources from '([^']*)'|unknown field "([^"]*)"|struct field \w+\.(\w+)|no matches for Id \S*/(\S+)\.\S+;`)
)

// gitAddress matches the address of a git repository. It is only used to find the line for an error message after
// kustomize has tried to clone; it is not what prevents the cloning.
var gitAddress = regexp.MustCompile(`^(?i:git::|(?:ssh|https?|file)://|git@|github\.com[/:])`)

// locateBuildError converts kustomize's error from building dir to an Error with the file and line that caused it.
func (in *recordingFS) locateBuildError(dir string, err error) *Error {
	text := strings.ReplaceAll(strings.Join(strings.Fields(err.Error()), " "), `\"`, `"`)
	if match := enteredFolder.FindStringSubmatch(text); match != nil {
		dir, text = match[1], text[len(match[0]):]
	}
	text = errorPrefixes.ReplaceAllString(text, "")
	// If a resource fails as a file, kustomize tries it as a folder, and reports both errors.
	text, _, _ = strings.Cut(text, "': must build at directory")

	at, written := in.lastMentionOfPath(in.failedPath)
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
		if _, err := os.Stat(in.failedPath); errors.Is(err, fs.ErrNotExist) {
			return &Error{At: at, Problem: written + " is no local file or folder", IsMissing: true}
		}
		return &Error{At: at, Problem: text}
	}
	// Kustomize parses each file right after reading it, so a parse error is probably in the file that was read last.
	if len(in.read) > 0 && parseFailure.MatchString(text) {
		if problem := syntaxError(in.read[len(in.read)-1]); problem != nil {
			return problem
		}
	}
	problem := &Error{At: report.Position{File: cmp.Or(FileIn(dir), dir)}, Problem: text}
	name := ""
	if match := errorSubject.FindStringSubmatch(text); match != nil {
		name = strings.Join(match[1:], "")
	} else if strings.Contains(text, "--enable-helm") {
		name, problem.Problem = "helmCharts", "helmCharts needs the helm program, which crdlint does not run"
	}
	if at, written := in.lastMention(func(word string) bool { return word == name }); written != "" {
		problem.At = at
	}
	return problem
}

// syntaxError returns the first syntax error or duplicate key in a file, or nil. The file is parsed again because
// kustomize counts lines from the start of each document, not of the file.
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

// lastMentionOfPath is like lastMention, but looks for an absolute path. A file spells that path relative to the folder
// of a kustomization, so each kustomization that was read is tried as the base.
func (in *recordingFS) lastMentionOfPath(path string) (at report.Position, written string) {
	for _, file := range slices.Backward(in.read) {
		if path != "" && written == "" && IsFileName(file.name) {
			at, written = in.lastMention(func(word string) bool { return safefile.AbsolutePath(filepath.Dir(file.name), word) == path })
		}
	}
	return at, written
}

var (
	comment = regexp.MustCompile(`(?:^|\s)#.*`)
	word    = regexp.MustCompile(`[^\s"'\[\]{},]+`)
)

// lastMention searches the files that kustomize has read, newest first, for a word that matches, and returns its position
// and text. If no word matches, it returns the most recently read kustomization file and "".
func (in *recordingFS) lastMention(matches func(word string) bool) (at report.Position, written string) {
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
