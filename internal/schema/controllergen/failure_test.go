package controllergen

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/report"
)

func TestFailure(t *testing.T) {
	t.Parallel()
	const usage = "Error: not all generators ran successfully\nrun `controller-gen crd -w` to see all available markers\n"
	at := func(file string, line, column int) report.Position {
		return report.Position{File: file, Line: line, Column: column}
	}
	for name, c := range map[string]struct {
		output    string
		want      []LineError
		hasOthers bool
	}{
		"an error at a line": {
			output: "go: downloading example.org/a v1.0.0\n/my api/a.go:7:2: must apply maxlength to a string\n" + usage,
			want:   []LineError{{At: at("/my api/a.go", 7, 2), Message: "must apply maxlength to a string"}},
		},
		"several about one marker": {
			output: "/a.go:3:1: unknown argument \"verb\" (at <input>:1:18)\n/a.go:3:1: extra arguments provided (at <input>)\n/b.go:3: other\n" + usage,
			want:   []LineError{{At: at("/a.go", 3, 1), Message: `unknown argument "verb"`}, {At: at("/b.go", 3, 1), Message: "other"}},
		},
		"a path on Windows": {output: "C:\\api\\a.go:1:5: wrong\r\n", want: []LineError{{At: at(`C:\api\a.go`, 1, 5), Message: "wrong"}}},
		"no line":           {output: "example.com/v1:-: conflicting types in allOf\n" + usage, hasOthers: true},
		"a panic":           {output: "panic: nil\n\ngoroutine 1 [running]:\n\t/go/crd/schema.go:12: +0x1d\n", hasOthers: true},
		"no output":         {hasOthers: true},
	} {
		f := newFailure(c.output, errors.New("exit status 1"))
		if !slices.Equal(f.Errors, c.want) || f.HasOtherErrors != c.hasOthers {
			t.Errorf("%s: got %v, and whether there are others is %t", name, f.Errors, f.HasOtherErrors)
		}
		if message := f.Error(); message == "" || strings.Contains(message, "generators ran") || strings.Contains(message, "goroutine") {
			t.Errorf("%s: the message is %q", name, message)
		}
	}
}

func TestALongFailureIsCut(t *testing.T) {
	t.Parallel()
	want := strings.Repeat("wrong\n", 8) + "... and 12 more lines"
	if got := newFailure(strings.Repeat("wrong\n", 20), nil).Error(); got != want {
		t.Errorf("got %q", got)
	}
}
