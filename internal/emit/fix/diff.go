package fix

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/report"
)

// FileLocation says where a changed file is, relative to the working directory. It matters because git apply silently skips
// files outside the folder in which it runs.
type FileLocation int

// The locations, nearest first.
const (
	InWorkingDirectory FileLocation = iota
	InRepository
	OutsideRepository
)

// FarthestLocation returns the location of the changed file that is farthest from the working directory.
func (d *Draft) FarthestLocation(paths report.Paths) FileLocation {
	reach := InWorkingDirectory
	for _, file := range d.changedFiles() {
		switch name := paths.Display(resolveSymlink(file)); {
		case filepath.IsAbs(name):
			return OutsideRepository
		case strings.HasPrefix(name, "../"):
			reach = InRepository
		}
	}
	return reach
}

// Diff returns the changes as a unified diff that git apply takes, or "" if there are none.
func (d *Draft) Diff(paths report.Paths) string {
	// git apply rejects names with "..". So if any file is outside the working directory, each file gets a "diff --git"
	// header, which makes git read the names as relative to the repository's root.
	fromTop := d.FarthestLocation(paths) != InWorkingDirectory
	var out strings.Builder
	for _, file := range d.changedFiles() {
		name := paths.Display(resolveSymlink(file))
		if fromTop {
			name = paths.RelativeToRoot(resolveSymlink(file))
			fmt.Fprintf(&out, "diff --git %s %s\n", quoteName("a/"+name), quoteName("b/"+name))
		}
		_, unified, _ := strings.Cut(string(diff.Diff(quoteName("a/"+name), d.original[file], quoteName("b/"+name), d.edited[file])), "\n")
		out.WriteString(unified)
	}
	return out.String()
}

// resolveSymlink returns the file that a symlink leads to, since that is the one that changes.
func resolveSymlink(file string) string {
	link, err := os.Readlink(file)
	if err != nil {
		return file
	}
	return resolveSymlink(safefile.AbsolutePath(filepath.Dir(file), link))
}

// quoteName writes a file name in git's quoting, if it has anything but plain characters.
func quoteName(name string) string {
	var quoted strings.Builder
	plain := true
	for _, b := range []byte(name) {
		special := b < ' ' || b > '~' || b == '"' || b == '\\'
		plain = plain && !special && b != ' '
		if special {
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
