// Package emit puts generated files in their folders, or compares them with those that are there.
package emit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Content is what a folder holds.
type Content int

// The contents.
const (
	CRDs Content = iota
	JSONSchemas
	Reference
)

// Folder is the generated files of one sort that belong in a folder.
type Folder struct {
	Dir   string
	Holds Content
	Files []File
	// Belongs reports whether a file for a kind belongs there too, though the run has generated none.
	Belongs func(group, kind string) bool
}

// File is a generated file, and the Go type that it comes from. Only a JSON Schema has a folder in its name.
type File struct {
	schema.File
	Kind   *api.Kind
	Origin report.Position
	// Pinned means that the project has chosen the release that wrote it.
	Pinned bool
}

// Path returns the folder, or its file if that is the reference.
func (f Folder) Path() string {
	if f.Holds == Reference {
		return filepath.Join(f.Dir, f.Files[0].Name)
	}
	return f.Dir
}

// Write writes the files in which Compare would find a difference, and returns how many each folder had. It touches no
// other file, and none at all unless every one can be written.
func Write(folders []Folder, paths report.Paths) (changed []int, err error) {
	if err := CheckDestinations(folders, paths); err != nil {
		return nil, err
	}
	var prepared []*safefile.Replacement
	changed = make([]int, len(folders))
	cleaned := map[string]bool{}
	for i, folder := range folders {
		for _, file := range folder.Files {
			path := filepath.Join(folder.Dir, file.Name)
			if dir := filepath.Dir(safefile.RealPath(path)); !cleaned[dir] {
				cleaned[dir] = true
				safefile.RemoveAbandoned(dir)
			}
			if current, err := safefile.Read(path); err == nil && file.isCurrent(current) {
				continue
			}
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return nil, fmt.Errorf("cannot create the output folder: %w; name another with %s", err, folder.Holds.flag())
			}
			replacement, err := safefile.Prepare(path, file.Content)
			if err != nil {
				return nil, fmt.Errorf("no CRD was written: %w", err)
			}
			if replacement != nil {
				defer replacement.Discard()
				prepared = append(prepared, replacement)
				changed[i]++
			}
		}
	}
	for _, replacement := range prepared {
		if err := replacement.Commit(); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

func (c Content) flag() string {
	return map[Content]string{CRDs: "-o", JSONSchemas: "--json-schema", Reference: "--reference"}[c]
}

func (c Content) setting() string {
	return map[Content]string{CRDs: "outputDir", JSONSchemas: "jsonSchemaDir", Reference: "reference"}[c]
}

func (c Content) noun() string {
	return map[Content]string{CRDs: "CRD file", JSONSchemas: "JSON Schema", Reference: "reference"}[c]
}

// checkNames matters when the server's error about a group or plural has been suppressed.
func (f Folder) checkNames() error {
	for _, file := range f.Files {
		folder := "."
		if f.Holds == JSONSchemas {
			folder = filepath.Base(file.Kind.Group)
		}
		if !filepath.IsLocal(file.Name) || filepath.Dir(file.Name) != folder {
			return fmt.Errorf("the %s name %q is not a plain file name; correct the kind's group, version or plural", f.Holds.noun(), file.Name)
		}
	}
	return nil
}

// LostVersions returns the versions that a file's CRD has in dir, and would no longer have once it is written.
// It cannot know them if the file there holds no CRD that can be read, as when it has become a template.
func LostVersions(dir string, file File) (lost []string, known bool) {
	current, _ := safefile.Read(filepath.Join(dir, file.Name)) // a new file loses nothing, and Write reports one that is unreadable
	if len(current) == 0 || bytes.Equal(current, file.Content) {
		return nil, true
	}
	for _, d := range parseObjects(current).Definitions() {
		if d.CRD == nil {
			continue
		}
		for _, version := range d.CRD.Spec.Versions {
			known = true
			if schemapath.VersionIn(file.Kind.CRD, version.Name) == nil {
				lost = append(lost, version.Name)
			}
		}
	}
	return lost, known
}
