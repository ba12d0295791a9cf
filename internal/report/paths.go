package report

import (
	"os"
	"path/filepath"

	"github.com/crdlint/crdlint/internal/base/safefile"
)

// Paths turns the absolute file names of findings into the names that users see.
type Paths struct {
	// Dir is the working directory.
	Dir string
	// Root is the top of the repository that holds Dir.
	Root string
}

// PathsFrom finds the repository around dir: the nearest git checkout, else the outermost Go module or workspace.
func PathsFrom(dir string) Paths {
	paths := Paths{Dir: dir, Root: dir}
	for at := dir; ; at = filepath.Dir(at) {
		if exists(at, ".git") {
			paths.Root = at
			return paths
		}
		if exists(at, "go.mod") || exists(at, "go.work") {
			paths.Root = at
		}
		if at == filepath.Dir(at) {
			return paths
		}
	}
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Display returns the file's name relative to the working directory, or absolute if it is outside the repository.
func (p Paths) Display(file string) string { return p.relativeTo(p.Dir, file) }

// DisplayDestination returns the name to show for a path that crdlint writes to. It equals Display, unless the path leads outside
// the repository, perhaps through a symlink. Then it is the absolute path with symlinks resolved.
func (p Paths) DisplayDestination(path string) string {
	if safefile.IsInside(p.Root, path) {
		return p.Display(path)
	}
	return filepath.ToSlash(safefile.RealPath(path))
}

// RelativeToRoot returns the file's name relative to the repository's root, or absolute if it is outside the repository.
func (p Paths) RelativeToRoot(file string) string { return p.relativeTo(p.Root, file) }

func (p Paths) relativeTo(base, file string) string {
	if inside, err := filepath.Rel(p.Root, file); err == nil && filepath.IsLocal(inside) {
		if relative, err := filepath.Rel(base, file); err == nil {
			file = relative
		}
	}
	return filepath.ToSlash(file)
}
