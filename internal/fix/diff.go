package fix

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/safefile"
)

// Diff returns the changes as a unified diff that git apply takes, or "" if there are none.
func (d *Draft) Diff(paths report.Paths) string {
	files := d.changed()
	// git apply refuses "..", and reads names under a git header from the top of the repository.
	fromTop := slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(paths.Display(target(file)), "../") })
	var out strings.Builder
	for _, file := range files {
		name := paths.Display(target(file))
		if fromTop {
			name = paths.InRepository(target(file))
			fmt.Fprintf(&out, "diff --git %s %s\n", quoteName("a/"+name), quoteName("b/"+name))
		}
		_, unified, _ := strings.Cut(string(diff.Diff(quoteName("a/"+name), d.original[file], quoteName("b/"+name), d.edited[file])), "\n")
		out.WriteString(unified)
	}
	return out.String()
}

// target returns the file that a symlink leads to, since that is the one that changes.
func target(file string) string {
	link, err := os.Readlink(file)
	if err != nil {
		return file
	}
	return target(safefile.Resolve(filepath.Dir(file), link))
}

// quoteName writes a file name in git's quoting, if it has anything but plain characters.
func quoteName(name string) string {
	var quoted strings.Builder
	plain := true
	for _, b := range []byte(name) {
		special := b < ' ' || b > '~' || b == '"' || b == '\\'
		if plain = plain && !special && b != ' '; special {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	if plain {
		return name
	}
	return `"` + quoted.String() + `"`
}
