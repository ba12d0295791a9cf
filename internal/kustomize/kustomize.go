// Package kustomize builds a kustomization in process, from local files alone.
package kustomize

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// File returns the kustomization file of a folder, or "" if it has none.
func File(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := filepath.Join(dir, name); filesys.MakeFsOnDisk().Exists(file) {
			return file
		}
	}
	return ""
}

// Built is the result of a kustomization.
type Built struct {
	YAML []byte
	// Read holds the files that went into it, with their symlinks resolved.
	Read map[string]bool
}

// Build does what kubectl kustomize does with a folder. It runs no plugin, and fetches nothing. The overlay
// replaces the content of files, by their names with symlinks resolved.
func Build(dir string, overlay map[string][]byte) (Built, error) {
	disk := &localFiles{FileSystem: filesys.MakeFsOnDisk(), overlay: overlay, read: map[string]bool{}}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // which many projects' own commands ask for
	resources, err := krusty.MakeKustomizer(options).Run(disk, dir)
	if disk.refusal != nil {
		return Built{}, disk.refusal // kustomize takes a failed read for a missing file
	} else if err != nil {
		return Built{}, err
	}
	text, err := resources.AsYaml()
	return Built{YAML: append(text, '\n'), Read: disk.read}, err
}

// OnlyLists reports whether a kustomization file names files of its own folder, and changes nothing in them.
func OnlyLists(file string) bool {
	disk := filesys.MakeFsOnDisk()
	content, err := disk.ReadFile(file)
	var k types.Kustomization
	if err != nil || k.Unmarshal(content) != nil {
		return false
	}
	return reflect.DeepEqual(k, types.Kustomization{TypeMeta: k.TypeMeta, Resources: k.Resources}) &&
		!slices.ContainsFunc(k.Resources, func(name string) bool {
			path := filepath.Join(filepath.Dir(file), name)
			return !filepath.IsLocal(name) || !disk.Exists(path) || disk.IsDir(path)
		})
}

// localFiles withholds each kustomization that would make kustomize run git or ask a server, for which it has no option.
type localFiles struct {
	filesys.FileSystem
	overlay map[string][]byte
	read    map[string]bool
	refusal error
}

func (l *localFiles) ReadFile(name string) ([]byte, error) {
	content, err := l.FileSystem.ReadFile(name)
	if err != nil {
		return nil, err
	}
	l.read[name] = true
	if replaced := l.overlay[name]; replaced != nil {
		return replaced, nil
	}
	var k types.Kustomization
	if !slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name)) || k.Unmarshal(content) != nil {
		return content, nil //nolint:nilerr // kustomize reports a malformed one itself
	}
	for _, path := range references(k) {
		isInline := strings.Contains(path, "\n") || strings.HasPrefix(path, "{")
		if !isInline && !filepath.IsAbs(path) && !l.Exists(filepath.Join(filepath.Dir(name), path)) {
			l.refusal = fmt.Errorf("%s names %s, which is no local file or folder", name, path)
			return nil, l.refusal
		}
	}
	return content, nil
}

// references returns all that a kustomization has kustomize load.
func references(k types.Kustomization) []string {
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators, []string{k.OpenAPI["path"]})
	paths = append(paths, k.Bases...)                                   //nolint:staticcheck // projects still use it
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // as above
		paths = append(paths, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // as above
		paths = append(paths, string(patch))
	}
	for _, replacement := range k.Replacements {
		paths = append(paths, replacement.Path)
	}
	var sources []types.KvPairSources
	for _, generator := range k.ConfigMapGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		sources = append(sources, generator.KvPairSources)
	}
	for _, source := range sources {
		paths = append(append(paths, source.EnvSource), source.EnvSources...)
		for _, file := range source.FileSources {
			paths = append(paths, file[strings.IndexByte(file, '=')+1:]) // it may be key=path
		}
	}
	return paths
}
