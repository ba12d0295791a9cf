// Package output puts generated CRDs in a folder, or compares them with those that are there.
package output

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/safefile"
	"github.com/crdlint/crdlint/internal/schema"
)

// File is a CRD's file, and the Go type that it comes from.
type File struct {
	schema.File
	Origin report.Position
}

// Write writes the files that differ from those in dir, and returns how many did. It touches no other file.
func Write(dir string, files []File) (changed int, err error) {
	if err := checkNames(files); err != nil {
		return 0, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return 0, fmt.Errorf("cannot create the output folder: %w; name another with -o", err)
	}
	for _, file := range files {
		wrote, err := safefile.Write(filepath.Join(dir, file.Name), file.Content)
		if err != nil {
			return changed, err
		}
		if wrote {
			changed++
		}
	}
	return changed, nil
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

var versionName = regexp.MustCompile(`(?m)^(?:    |  - )name: (\S+)`)

// LostVersions describes the versions that the files in dir have, and their replacements lack. To name only some of
// an API's packages has that effect.
func LostVersions(dir string, files []File) (notes []string) {
	for _, file := range files {
		current, _ := os.ReadFile(filepath.Join(dir, file.Name)) // a new file loses nothing
		if len(current) == 0 || bytes.Equal(current, file.Content) {
			continue
		}
		remaining := versionName.FindAllSubmatch(file.Content, -1)
		for _, version := range versionName.FindAllSubmatch(current, -1) {
			if !slices.ContainsFunc(remaining, func(kept [][]byte) bool { return bytes.Equal(kept[1], version[1]) }) {
				notes = append(notes, fmt.Sprintf("%s loses the version %s; if that is not meant, name the packages of all versions", file.Name, version[1]))
			}
		}
	}
	return notes
}
