// Package output puts generated CRDs in a folder, or compares them with those that are there.
package output

import (
	"fmt"
	"os"
	"path/filepath"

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
