// Package output puts generated CRDs in a folder, or compares them with those that are there.
package output

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/safefile"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// File is a CRD's file, and the Go type that it comes from.
type File struct {
	schema.File
	Kind   *api.Kind
	Origin report.Position
	// Pinned means that the project has chosen the release that wrote it.
	Pinned bool
}

// Write writes the files in which Compare would find a difference, and returns how many there were. It touches no other
// file, and none at all unless every one can be written.
func Write(dir string, files []File) (changed int, err error) {
	if err := checkNames(files); err != nil {
		return 0, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, fmt.Errorf("cannot create the output folder: %w; name another with -o", err)
	}
	var prepared []*safefile.Replacement
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if current, err := safefile.Read(path); err == nil && file.isCurrent(current) {
			continue
		}
		replacement, err := safefile.Prepare(path, file.Content)
		if err != nil {
			return 0, fmt.Errorf("no CRD was written: %w", err)
		}
		if replacement != nil {
			defer replacement.Discard()
			prepared = append(prepared, replacement)
		}
	}
	for i, replacement := range prepared {
		if err := replacement.Commit(); err != nil {
			return i, err
		}
	}
	return len(prepared), nil
}

// checkNames matters when the server's error about a group or plural has been suppressed.
func checkNames(files []File) error {
	for _, file := range files {
		if !filepath.IsLocal(file.Name) || filepath.Base(file.Name) != file.Name {
			return fmt.Errorf("the CRD file name %q is not a plain file name; correct the kind's group or plural", file.Name)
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
	for _, object := range readObjects(current) {
		for _, version := range object.Spec.Versions {
			known = true
			if schemapath.VersionIn(file.Kind.CRD, version.Name) == nil {
				lost = append(lost, version.Name)
			}
		}
	}
	return lost, known
}
