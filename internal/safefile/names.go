package safefile

import (
	"errors"
	"os"
	"path/filepath"
)

// Resolve returns a file name as an absolute one, taking a relative one from dir.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Target returns the file that a write to path changes. Unlike filepath.EvalSymlinks, it follows a symlink to a file
// that does not exist yet.
func Target(path string) (string, error) {
	const mostLinks = 255
	for range mostLinks {
		// Split does not clean the name: after a symlink, ".." is not the folder that it seems to be.
		dir, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return "", err
		}
		file := filepath.Join(dir, base)
		link, err := os.Readlink(file)
		switch {
		case err != nil:
			return file, nil //nolint:nilerr // it is no symlink
		case filepath.IsAbs(link):
			path = link
		default:
			path = dir + string(filepath.Separator) + link
		}
	}
	return "", errors.New("its symlinks form a loop")
}
