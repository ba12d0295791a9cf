package report

import (
	"strings"
	"testing"
	"unicode/utf16"
)

func TestColumnsOnALongLine(t *testing.T) {
	t.Parallel()
	line := strings.Repeat("a é 😀 \xff ", 300)
	lines := (&Report{Sources: Sources{"": []byte("first é\r\n" + line + "\r\n")}}).newLineIndex()
	for offset := range line {
		start, _ := lines.utf16Columns(Position{Line: 2, Column: offset + 1})
		if want := len(utf16.Encode([]rune(line[:offset]))) + 1; start != want {
			t.Fatalf("byte %d is in column %d, want %d", offset, start, want)
		}
	}
}
