package yamldoc

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crdlint/crdlint/internal/report"
)

// Reason is why a document cannot be read, or an object in it not be replaced.
type Reason int

// The reasons.
const (
	BadSyntax Reason = iota
	BadEncoding
	LoneCR
	Aliases
	TooManyValues
	// NotSeparable means that an object cannot be replaced without a change to something else.
	NotSeparable
)

// Error is a reason, with its place.
type Error struct {
	Reason  Reason
	At      report.Position
	Message string
}

// The YAML libraries give their errors only as text.
var (
	errorLine = regexp.MustCompile(`(?s)^(?:error converting YAML to JSON: )?(?:yaml: )?(?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)`)
	// parserError matches the errors whose line the libraries count from 0.
	parserError   = regexp.MustCompile(`^did not find expected (?:key|node content|'-' indicator|',' or|<)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// splitError returns the line of a parser's error, or 0, and the rest of its text.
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
	if culprit := d.unplacedError(message); line == 0 && culprit >= 0 {
		err.At = d.File.position(d.start+culprit, 1)
	}
	return err
}

// unplacedError returns the offset of what causes an error to which the library gives no line, or -1.
func (d *Document) unplacedError(message string) int {
	if match := unknownAnchor.FindStringSubmatch(message); match != nil {
		return bytes.Index(d.Text(), []byte("*"+match[1]))
	}
	if i := bytes.IndexFunc(d.Text(), func(r rune) bool { return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\r\n", r) }); i >= 0 {
		return i
	}
	return bytes.Index(d.Text(), []byte("{{"))
}
