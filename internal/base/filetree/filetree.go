// Package filetree walks the files below a folder. Every search of a repository uses it, so that all of them treat
// symlinks and special files in the same way.
package filetree

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// Type says what an entry is, or what it points to if it is a symlink.
type Type int

// The types of entries.
const (
	// Special is a device, pipe or socket. Reading one may never end.
	Special Type = iota
	File
	Folder
	BrokenLink
)

// Entry is a file or folder that Walk found.
type Entry struct {
	Path   string
	Type   Type
	IsLink bool
}

// Name returns the last element of the path.
func (e Entry) Name() string { return filepath.Base(e.Path) }

// Walk yields the entries below root in lexical order. It leaves out each folder for which skip is true, with all that is
// in it. Root itself may be a symlink. Any other symlink to a folder is yielded, but not entered.
//
// If a folder cannot be read, Walk yields the error with an empty Entry, and goes on with the next folder.
func Walk(root string, skip func(folder Entry) bool) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { walk(root, skip, yield) }
}

func walk(dir string, skip func(Entry) bool, yield func(Entry, error) bool) (goOn bool) {
	children, err := os.ReadDir(dir)
	if err != nil {
		return yield(Entry{}, err)
	}
	for _, child := range children {
		entry := newEntry(filepath.Join(dir, child.Name()), child.Type())
		if entry.Type == Folder && skip(entry) {
			continue
		}
		if !yield(entry, nil) {
			return false
		}
		if child.IsDir() && !walk(entry.Path, skip, yield) {
			return false
		}
	}
	return true
}

func newEntry(path string, mode fs.FileMode) Entry {
	entry := Entry{Path: path, IsLink: mode&fs.ModeSymlink != 0}
	if entry.IsLink {
		target, err := os.Stat(path)
		if err != nil {
			entry.Type = BrokenLink
			return entry
		}
		mode = target.Mode()
	}
	switch {
	case mode.IsDir():
		entry.Type = Folder
	case mode.IsRegular():
		entry.Type = File
	}
	return entry
}

// Files yields the paths of the regular files below root, and of the symlinks to such files. It ignores the folders that
// cannot be read.
func Files(root string, skip func(folder Entry) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for entry := range Walk(root, skip) {
			if entry.Type == File && !yield(entry.Path) {
				return
			}
		}
	}
}
