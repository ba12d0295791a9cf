package load

import (
	"bytes"
)

// withoutBodies empties the function bodies in the text of a dependency's file, since they take half the time of parsing
// Kubernetes' packages. Every line keeps its number. It does not parse the text, but relies on gofmt's layout. To be safe,
// it keeps a body that is laid out differently, that declares a type, or that might be part of a block comment or a raw
// string.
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
		canEmpty := bytes.HasPrefix(after[len(body):], []byte("}\n")) && !bytes.Contains(body, []byte("`")) && !bytes.Contains(body, []byte("\ttype "))
		if opensBody(head) && canEmpty {
			skimmed, rest = append(skimmed, bytes.Repeat([]byte("\n"), bytes.Count(body, []byte("\n")))...), rest[len(body):]
		}
	}
}

// opensBody reports whether a function's first line ends in the opening brace of its body, as against a brace that belongs
// to a comment or to a struct or interface type.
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
