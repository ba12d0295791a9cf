package controllergen

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
)

// Failure means that controller-gen has exited with an error. Its message is the start of what the program printed.
type Failure struct {
	// Errors holds the errors that name a line of Go, each once.
	Errors []LineError
	// HasOtherErrors means that the program has also printed something else, or nothing at all.
	HasOtherErrors bool

	summary error
}

// LineError is an error of controller-gen about a line of Go.
type LineError struct {
	At      report.Position
	Message string
	// IsSyntaxError means that the file is not valid Go, so that its markers are not at fault.
	IsSyntaxError bool
}

// IsAboutMarkerType reports whether the error says that a marker does not fit the JSON type of its field.
func (e LineError) IsAboutMarkerType() bool { return strings.HasPrefix(e.Message, "must apply") }

// IsAboutUnknownType reports whether the error says that a type was not found. That is often the result of another error.
func (e LineError) IsAboutUnknownType() bool { return strings.HasPrefix(e.Message, "unknown type") }

func (f *Failure) Error() string { return f.summary.Error() }

var (
	errorAtLine = regexp.MustCompile(`^(.+?\.go):(\d+)(?::(\d+))?: (.+)$`)
	// offsetInMarker is how the parser of markers says where in a marker's arguments it has stopped.
	offsetInMarker = regexp.MustCompile(` \(at <input>(?::\d+:\d+)?\)`)
)

func newFailure(output string, exitErr error) *Failure {
	f := &Failure{summary: summarize(output, exitErr)}
	for _, line := range meaningfulLines(output) {
		match := errorAtLine.FindStringSubmatch(line)
		if match == nil {
			f.HasOtherErrors = true
			continue
		}
		e := LineError{At: report.Position{File: match[1]}, Message: offsetInMarker.ReplaceAllString(match[4], "")}
		e.At.Line, _ = strconv.Atoi(match[2]) // the pattern matches only digits
		column, _ := strconv.Atoi(match[3])   // it may be missing
		e.At.Column = max(column, 1)
		f.add(e)
	}
	f.HasOtherErrors = f.HasOtherErrors || f.Errors == nil
	return f
}

// add adds an error, unless its line has one already. A malformed marker draws several, of which the first is the cause.
func (f *Failure) add(e LineError) {
	if !slices.ContainsFunc(f.Errors, func(earlier LineError) bool { return earlier.At.File == e.At.File && earlier.At.Line == e.At.Line }) {
		f.Errors = append(f.Errors, e)
	}
}

// meaningfulLines returns the lines of a program's output, without download progress, usage text and stack traces.
func meaningfulLines(output string) (lines []string) {
	for _, end := range []string{"\nUsage:", "\nrun `controller-gen", "\ngoroutine ", "\nruntime stack:"} {
		output, _, _ = strings.Cut(output, end)
	}
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		if line != "" && line != "Error: not all generators ran successfully" && !strings.HasPrefix(line, "go: downloading") {
			lines = append(lines, line)
		}
	}
	return lines
}

// summarize returns an error with the first lines that a failed program has printed, or exitErr if it printed none.
func summarize(output string, exitErr error) error {
	const shown = 8
	lines := meaningfulLines(output)
	if len(lines) == 0 {
		return exitErr
	} else if len(lines) > shown {
		lines = append(lines[:shown], "... and "+report.Quantity(len(lines)-shown, "more line"))
	}
	return errors.New(strings.Join(lines, "\n"))
}
