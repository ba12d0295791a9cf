package load

import (
	"bytes"
)

// withoutBodies empties the function bodies of a dependency's file, which take half the time of parsing Kubernetes'
// packages. Every line keeps its number. It goes by gofmt's layout, and leaves alone what has another, what could be
// inside a comment or a string, and whatever declares a type.
func withoutBodies(source []byte) []byte {
	_, code, _ := bytes.Cut(source, []byte("\npackage "))
	if bytes.Contains(code, []byte("/*")) {
		return source
	}
	skimmed := make([]byte, 0, len(source)/4)
	rest := source
	for start := len(source) - len(code); ; start = 0 {
		at := bytes.Index(rest[start:], []byte("\nfunc "))
		if at < 0 {
			return append(skimmed, rest...)
		}
		headEnd := start + at + 1
		head, after, _ := bytes.Cut(rest[headEnd:], []byte("\n"))
		headEnd += len(head)
		skimmed, rest = append(skimmed, rest[:headEnd]...), rest[headEnd:]
		body := indentedLines(after)
		isWhole := bytes.HasPrefix(after[len(body):], []byte("}\n")) && !bytes.Contains(body, []byte("`")) && !bytes.Contains(body, []byte("\ttype "))
		if opensBody(head) && isWhole {
			skimmed, rest = append(skimmed, bytes.Repeat([]byte("\n"), bytes.Count(body, []byte("\n")))...), rest[len(body):]
		}
	}
}

// opensBody reports whether a function's first line ends in the brace of its body, and not in a comment or a type.
func opensBody(head []byte) bool {
	return bytes.HasSuffix(head, []byte(" {")) && !bytes.HasSuffix(head, []byte("struct {")) && !bytes.HasSuffix(head, []byte("interface {")) &&
		!bytes.Contains(head, []byte("//"))
}

// indentedLines returns the start of a text, up to the first line that is neither indented nor blank.
func indentedLines(text []byte) []byte {
	end := 0
	for line := range bytes.Lines(text) {
		if line[0] != '\t' && line[0] != '\n' {
			break
		}
		end += len(line)
	}
	return text[:end]
}
