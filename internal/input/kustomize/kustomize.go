// Package kustomize builds a kustomization from local files only. Build takes a folder, and returns the resulting YAML
// with the files that were read, or an Error with a file and line (errors.go).
//
// Kustomize has no option that keeps it from fetching a URL or cloning a repository. It also prints its notices straight
// to standard error, exits on some errors, and keeps its OpenAPI schema in a global variable. So Build runs it in a child
// process of crdlint itself (child.go), which has no HTTP client, no PATH on which to find git, and a standard error of
// its own. This isolation covers every field of a kustomization, including those that later releases of kustomize add.
package kustomize

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdlint/crdlint/internal/base/child"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/report"
)

// FileIn returns the kustomization file of a folder, or "" if it has none.
func FileIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := filepath.Join(dir, name); filesys.MakeFsOnDisk().Exists(file) {
			return file
		}
	}
	return ""
}

// IsFileName reports whether path ends in a name that kustomize looks for, such as kustomization.yaml.
func IsFileName(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// Built is the result of a kustomization.
type Built struct {
	YAML []byte
	// Read holds the names of the files that the build read, with symlinks resolved.
	Read map[string]bool
}

// request is what the child process reads from its standard input, and response what it writes to its standard output.
type (
	request struct {
		Dir     string
		Overlay map[string][]byte
	}
	response struct {
		Built Built
		Err   *Error
	}
)

// Build is like "kubectl kustomize dir", but runs no plugin and fetches nothing. The overlay holds content to use in place
// of files on disk, keyed by file name with symlinks resolved. If the problem is in the kustomization, the error is an
// *Error.
func Build(ctx context.Context, dir string, overlay map[string][]byte) (Built, error) {
	result, err := buildJob().Run(ctx, request{dir, overlay})
	if why, ok := errors.AsType[child.Stopped](err); ok {
		return Built{}, &Error{At: report.Position{File: FileIn(dir)}, Problem: "kustomize stopped: " + string(why)}
	}
	if err == nil && result.Err != nil {
		return Built{}, result.Err
	}
	return result.Built, err
}

// readKustomization returns the kustomization in a file, or nil if it holds anything else.
func readKustomization(file string) *types.Kustomization {
	content, err := readWithinLimits(file)
	var k types.Kustomization
	if err != nil || k.Unmarshal(content) != nil {
		return nil
	}
	return &k
}

// IsKustomization reports whether a file has both the name and the content of a kustomization. The name is not enough,
// because Flux's Kustomization objects are often in a kustomization.yaml too.
func IsKustomization(file string) bool { return IsFileName(file) && readKustomization(file) != nil }

// OnlyListsFiles reports whether a kustomization does nothing but list resources, all of which are files in or below its
// own folder whose names satisfy isListed. Building such a kustomization gives the same objects as reading the files.
func OnlyListsFiles(file string, isListed func(name string) bool) bool {
	k := readKustomization(file)
	if k == nil || !reflect.DeepEqual(*k, types.Kustomization{TypeMeta: k.TypeMeta, Resources: k.Resources}) {
		return false
	}
	return !slices.ContainsFunc(k.Resources, func(name string) bool {
		info, err := os.Stat(filepath.Join(filepath.Dir(file), name))
		return !filepath.IsLocal(name) || !isListed(name) || err != nil || info.IsDir()
	})
}

// Includes reports whether the kustomization in dir has path among its resources, directly or through other kustomizations. It
// builds nothing, so it is much faster than Build.
func Includes(dir, path string) bool {
	seen := map[string]bool{}
	for pending := []string{dir}; len(pending) > 0; pending = pending[1:] {
		at := safefile.RealPath(pending[0])
		if safefile.IsInside(path, at) {
			return true
		}
		if k := readKustomization(FileIn(at)); k != nil && !seen[at] {
			seen[at] = true
			k.FixKustomization() // this moves the older bases to the resources
			for _, name := range slices.Concat(k.Resources, k.Components) {
				pending = append(pending, filepath.Join(at, name))
			}
		}
	}
	return false
}
