package objects

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// Stdin is the path that stands for standard input. StdinName is the file name that messages use for it.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// Source is a file to read.
type Source struct {
	Name string
	// Named means that the user named the file itself, rather than its folder.
	Named bool
	// IsUnfollowedLink means that the source is a symlink found in a folder, and is skipped because it points to another
	// folder or is broken.
	IsUnfollowedLink bool

	// content, if it is set, is read in place of the file.
	content []byte
	// kustomization is the file that the content was built from, or "".
	kustomization string
	// failedToBuild means that the source is the file of a kustomization that the user named and that cannot be built.
	failedToBuild bool
	// inChart is the file of a rendered chart that the content comes from, or nil.
	inChart *chart.File
	// isSwitchedOff means that the source is a file of a chart, which only other values would install.
	isSwitchedOff bool
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// ExpandPaths returns the files that the given paths name, without duplicates. Relative paths start from dir. A folder is searched
// recursively for the files that the wanted callback accepts.
func ExpandPaths(dir string, paths []string, wanted func(name string) bool) ([]Source, error) {
	var sources []Source
	index := map[string]int{}
	add := func(s Source) {
		if i, seen := index[s.Name]; seen {
			sources[i].Named = sources[i].Named || s.Named
			return
		}
		index[s.Name], sources = len(sources), append(sources, s)
	}
	for _, path := range paths {
		if path == Stdin {
			add(Source{Name: StdinName, Named: true})
			continue
		}
		absolute := safefile.AbsolutePath(dir, path)
		info, err := os.Stat(absolute)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%s does not exist; name YAML files, folders of them, or - for standard input", path)
		case err != nil:
			return nil, err
		case !info.IsDir():
			add(Source{Name: absolute, Named: true})
		default:
			if err := walk(absolute, wanted, add); err != nil {
				return nil, err
			}
		}
	}
	return sources, nil
}

// Read reads the file, or standard input.
func (s Source) Read(stdin io.Reader) (*yamldoc.File, error) {
	if s.Name == StdinName {
		return yamldoc.Read(s.Name, stdin)
	} else if s.content != nil {
		file, err := yamldoc.Read(s.Name, bytes.NewReader(s.content))
		if err == nil {
			file.BuiltFrom = s.kustomization
		}
		return file, err
	}
	return yamldoc.ReadFile(s.Name)
}

func walk(root string, wanted func(name string) bool, found func(Source)) error {
	isHiddenOrVendored := func(folder filetree.Entry) bool {
		name := folder.Name()
		return name[0] == '.' || name == "vendor" || name == "node_modules"
	}
	for entry, err := range filetree.Walk(root, isHiddenOrVendored) {
		switch {
		case err != nil:
			return err
		case entry.Type == filetree.File && wanted(entry.Path):
			found(Source{Name: entry.Path})
		case entry.Type == filetree.Folder && entry.IsLink, entry.Type == filetree.BrokenLink && wanted(entry.Path):
			found(Source{Name: entry.Path, IsUnfollowedLink: true})
		}
	}
	return nil
}
