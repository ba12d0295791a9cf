package manifest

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

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// Stdin is the path that stands for standard input, and stdinName what findings call it.
const (
	Stdin     = "-"
	stdinName = "<stdin>"
)

// Source is a file to read.
type Source struct {
	Name string
	// Named means that the user named the file itself, rather than its folder.
	Named bool
	// DeadEnd means that it is a symlink in a folder, and leads to another folder or to nothing.
	DeadEnd bool

	// built is content that is not on disk, such as the result of a kustomization.
	built []byte
	// kustomization is the file that the content was built from, or "".
	kustomization string
	// failedToBuild means that it is a kustomization that was named, and cannot be built.
	failedToBuild bool
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// Expand returns the files that paths name, each once. Folders give those that are wanted, at any depth.
func Expand(dir string, paths []string, wanted func(name string) bool) ([]Source, error) {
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
			add(Source{Name: stdinName, Named: true})
			continue
		}
		absolute := safefile.Resolve(dir, path)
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

func walk(root string, wanted func(name string) bool, found func(Source)) error {
	start := root + string(filepath.Separator) // which enters a root that is a symlink
	return filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == start {
			return err
		}
		info, statErr := os.Stat(path)
		isFolder := statErr == nil && info.IsDir()
		passedOver := entry.Name()[0] == '.' || entry.Name() == "vendor" || entry.Name() == "node_modules"
		switch {
		case entry.IsDir() && passedOver:
			return filepath.SkipDir
		case entry.IsDir(), isFolder && passedOver:
		case isFolder:
			found(Source{Name: path, DeadEnd: true})
		case !wanted(path):
		case statErr != nil || info.Mode().IsRegular():
			found(Source{Name: path, DeadEnd: statErr != nil})
		}
		return nil
	})
}

// Read reads the file, or standard input.
func (s Source) Read(stdin io.Reader) (*yamldoc.File, error) {
	if s.Name == stdinName {
		return yamldoc.Read(s.Name, stdin)
	} else if s.built != nil {
		file, err := yamldoc.Read(s.Name, bytes.NewReader(s.built))
		if err == nil {
			file.BuiltFrom = s.kustomization
		}
		return file, err
	}
	return yamldoc.ReadFile(s.Name)
}

func isKustomization(name string) bool {
	return strings.HasPrefix(filepath.Base(name), "kustomization.") || kustomize.IsFileName(name)
}

// patchesOf returns the files that a kustomization applies as patches, which hold only parts of objects.
func patchesOf(file *yamldoc.File) []string {
	var kustomization struct {
		PatchesStrategicMerge []string
		Patches               []struct{ Path string }
	}
	if !isKustomization(file.Name) || yaml.Unmarshal(file.Text, &kustomization) != nil {
		return nil
	}
	names := kustomization.PatchesStrategicMerge
	for _, patch := range kustomization.Patches {
		names = append(names, patch.Path)
	}
	for i, name := range names {
		names[i] = filepath.Join(filepath.Dir(file.Name), name)
	}
	return names
}
