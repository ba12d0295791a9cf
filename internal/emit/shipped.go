package emit

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/schema"
)

// shippedFiles is the output for an entry of shipped with write: true. Package copies makes its content.
type shippedFiles struct{}

// ShippedFolder returns the files to write for a shipped copy. contents holds them by their names with symlinks resolved.
func ShippedFolder(path string, contents map[string][]byte) Folder {
	folder := Folder{Dir: safefile.RealPath(filepath.Dir(path)), Output: shippedFiles{}, configured: path}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		relative, _ := filepath.Rel(folder.Dir, name) // both are absolute
		folder.Files = append(folder.Files, File{File: schema.File{Name: relative, Content: contents[name]}})
	}
	return folder
}

func (shippedFiles) About() About {
	return About{Setting: "shipped", Noun: "shipped file", OtherPath: "take write out of that entry of shipped"}
}

// IsOwn is always true, because the new content was made by editing the file.
func (shippedFiles) IsOwn([]byte, File) bool { return true }
