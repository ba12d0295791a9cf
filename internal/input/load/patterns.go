package load

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/safefile"
)

// moduleQuery is one run of go list: patterns, and the folder whose module resolves them.
type moduleQuery struct {
	Dir      string
	Patterns []string
}

// splitByModule groups the patterns by the module that they belong to, so that each module is listed once.
func (c Config) splitByModule() ([]moduleQuery, error) {
	dir, findModules := c.Dir, c.findModules
	if findModules == nil {
		findModules = nestedModules
	}
	var queries []moduleQuery
	add := func(module, pattern string) {
		i := slices.IndexFunc(queries, func(q moduleQuery) bool { return q.Dir == module })
		if i < 0 {
			i, queries = len(queries), append(queries, moduleQuery{Dir: module})
		}
		queries[i].Patterns = append(queries[i].Patterns, pattern)
	}
	for _, arg := range c.PatternsOrDefault() {
		folder, wildcard, err := SplitPattern(dir, arg)
		if err != nil {
			return nil, err
		}
		if folder == "" {
			home := nearestFolderWith(dir, "go.mod", "go.work")
			if home == "" {
				return nil, errNoModule(dir)
			}
			add(home, arg)
			continue
		}
		module := nearestFolderWith(folder, "go.mod")
		if module != "" {
			add(module, relativePattern(module, filepath.Join(folder, wildcard)))
		}
		var nested []string
		if wildcard == "..." {
			nested = findModules(folder)
		}
		for _, module := range nested {
			add(module, "./...")
		}
		if module == "" && nested == nil {
			return nil, errNoModule(folder)
		}
	}
	return queries, nil
}

func errNoModule(dir string) error {
	return fmt.Errorf("%w in %s or above it; run crdlint inside a Go module, or create one with go mod init", ErrNoModule, dir)
}

// SplitPattern splits an argument into the absolute folder that it names and the wildcard part below that folder. For example,
// ./api/... gives dir/api and "...". The folder is empty if the argument is an import path.
func SplitPattern(dir, arg string) (folder, wildcard string, err error) {
	fixed := filepath.ToSlash(arg)
	if i := strings.Index(fixed, "..."); i >= 0 {
		cut := strings.LastIndexByte(fixed[:i], '/') + 1
		fixed, wildcard = fixed[:cut], fixed[cut:]
	}
	folder = safefile.AbsolutePath(dir, fixed)
	info, err := os.Stat(folder)
	switch {
	case err == nil && info.IsDir():
		return folder, wildcard, nil
	case err == nil && strings.HasSuffix(folder, ".go"):
		return filepath.Dir(folder), "", nil
	case err == nil:
		return "", "", fmt.Errorf("%s is not a Go file or a folder; name packages, as in ./api/..., or check YAML with crdlint validate", arg)
	case filepath.IsAbs(arg) || strings.HasPrefix(arg, ".") || strings.HasSuffix(arg, ".go"):
		return "", "", &NoMatchError{Pattern: arg, Why: "there is no such file or folder"}
	}
	return "", "", nil
}

// NoMatchError means that a pattern names no package.
type NoMatchError struct{ Pattern, Why string }

func (e *NoMatchError) Error() string {
	return fmt.Sprintf("%s matches no packages: %s; name the API's folder, as in crdlint ./api/...", e.Pattern, e.Why)
}

func relativePattern(module, path string) string {
	return "." + filepath.ToSlash(strings.TrimPrefix(path, strings.TrimSuffix(module, string(filepath.Separator))))
}

// nearestFolderWith returns the nearest folder at or above dir that holds one of the files, or "".
func nearestFolderWith(dir string, files ...string) string {
	for {
		for _, file := range files {
			if info, err := os.Stat(filepath.Join(dir, file)); err == nil && !info.IsDir() {
				return dir
			}
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

// isIgnoredName reports whether crdlint skips a folder with this name when it expands ./... itself.
func isIgnoredName(name string) bool {
	return name == "testdata" || name == "vendor" || name == "node_modules" || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_")
}

// nestedModules finds the modules below root, outside the ignored folders. It skips a module whose go.mod does not mention
// k8s.io. Such a module cannot declare a kind, so downloading its dependencies would be a waste.
func nestedModules(root string) []string {
	var modules []string
	for path := range filetree.Files(root, func(folder filetree.Entry) bool { return isIgnoredName(folder.Name()) }) {
		if filepath.Base(path) != "go.mod" || filepath.Dir(path) == root {
			continue
		}
		if content, err := os.ReadFile(path); err == nil && bytes.Contains(content, []byte("k8s.io/")) {
			modules = append(modules, filepath.Dir(path))
		}
	}
	return modules
}
