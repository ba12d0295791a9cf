package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/safefile"
	"github.com/crdlint/crdlint/internal/yamldoc"
)

// Stdin is the path that stands for standard input, and stdinName what findings call it.
const (
	Stdin     = "-"
	stdinName = "<stdin>"
)

// source is a file to read.
type source struct {
	name string
	// named means that the user named the file itself, rather than its folder.
	named bool
	// deadEnd means that it is a symlink in a folder, and leads to another folder or to nothing.
	deadEnd bool
}

// expand returns the files that paths name, each once. Folders give their YAML and JSON files, at any depth.
func expand(dir string, paths []string) ([]source, error) {
	var sources []source
	index := map[string]int{}
	add := func(s source) {
		if i, seen := index[s.name]; seen {
			sources[i].named = sources[i].named || s.named
			return
		}
		index[s.name], sources = len(sources), append(sources, s)
	}
	for _, path := range paths {
		if path == Stdin {
			add(source{name: stdinName, named: true})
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
			add(source{name: absolute, named: true})
		default:
			if err := walk(absolute, add); err != nil {
				return nil, err
			}
		}
	}
	return sources, nil
}

func walk(root string, found func(source)) error {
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
			found(source{name: path, deadEnd: true})
		case !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
		case statErr != nil || info.Mode().IsRegular():
			found(source{name: path, deadEnd: statErr != nil})
		}
		return nil
	})
}

func (s source) read(stdin io.Reader) (*yamldoc.File, error) {
	if s.name == stdinName {
		return yamldoc.Read(s.name, stdin)
	}
	file, err := os.Open(s.name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	if info, err := file.Stat(); err == nil && info.Size() > yamldoc.MaxSize {
		return nil, yamldoc.ErrTooLarge
	}
	return yamldoc.Read(s.name, file)
}

func isKustomization(name string) bool {
	return strings.HasPrefix(filepath.Base(name), "kustomization.")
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
