package yamldoc

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crdlint/crdlint/internal/report"
)

// Reason says why a document cannot be read, or why an object in it cannot be replaced.
type Reason int

// The reasons.
const (
	BadSyntax Reason = iota
	BadEncoding
	LoneCR
	Aliases
	TooManyValues
	// NotSeparable means that replacing an object would also change something else in the file, for example another
	// object that refers to it through an alias.
	NotSeparable
)

// Error says why and where reading a document, or replacing an object, failed.
type Error struct {
	Reason  Reason
	At      report.Position
	Message string
}

// The YAML libraries give their errors only as text.
var (
	errorLine = regexp.MustCompile(`(?s)^(?:error converting YAML to JSON: )?(?:yaml: )?(?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)`)
	// parserError matches the messages in which the libraries count lines from 0 instead of 1.
	parserError   = regexp.MustCompile(`^did not find expected (?:key|node content|'-' indicator|',' or|<)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// splitError splits a YAML parser's error into its line number (0 if it has none) and its message.
func splitError(err error) (line int, message string) {
	match := errorLine.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1])
	if line > 0 && parserError.MatchString(match[2]) {
		line++
	}
	return line, match[2]
}

func (d *Document) syntaxError(cause error) *Error {
	line, message := splitError(cause)
	err := &Error{Message: message, At: d.File.position(min(newYAMLText(d).lineStart(line), max(d.end-1, d.start)), 0)}
	err.At.Column = 1
	switch {
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "Unicode character"):
		err.Reason = BadEncoding
	case strings.Contains(message, "alias"):
		err.Reason = Aliases
	}
	if offset := d.guessErrorOffset(message); line == 0 && offset >= 0 {
		err.At = d.File.position(d.start+offset, 1)
	}
	return err
}

// guessErrorOffset looks for the cause of an error that has no line number: an unknown alias, an invalid character, or
// the braces of a template. It returns an offset in the document, or -1.
func (d *Document) guessErrorOffset(message string) int {
	if match := unknownAnchor.FindStringSubmatch(message); match != nil {
		return bytes.Index(d.Text(), []byte("*"+match[1]))
	}
	if i := bytes.IndexFunc(d.Text(), func(r rune) bool { return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\r\n", r) }); i >= 0 {
		return i
	}
	return bytes.Index(d.Text(), []byte("{{"))
}
