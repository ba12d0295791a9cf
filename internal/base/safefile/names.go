package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// AbsolutePath returns name as an absolute path. A relative name is taken to be relative to dir.
func AbsolutePath(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// WriteTarget returns the file that a write to path changes. Unlike filepath.EvalSymlinks, it follows a symlink to a file
// that does not exist yet.
func WriteTarget(path string) (string, error) {
	const mostLinks = 255
	for range mostLinks {
		// Use Split because it does not clean the path. Cleaning would shorten "link/.." to ".", which is wrong if link
		// is a symlink.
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

// RealPath resolves symlinks like WriteTarget, but also accepts a path whose folders do not exist yet. A path that cannot
// be resolved is returned unchanged; a later write to it will report the error.
func RealPath(path string) string {
	target, err := WriteTarget(path)
	switch parent := filepath.Dir(path); {
	case err == nil:
		return target
	case errors.Is(err, fs.ErrNotExist) && parent != path:
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return path
}

// IsInside reports whether a path is dir or lies below it, once the symlinks in both are followed.
func IsInside(dir, path string) bool {
	relative, err := filepath.Rel(RealPath(dir), RealPath(path))
	return err == nil && filepath.IsLocal(relative)
}

// CheckOutsideGit returns an error if a write to path would change git's own files.
func CheckOutsideGit(path string) error {
	for at := RealPath(path); at != filepath.Dir(at); at = filepath.Dir(at) {
		if isGitFolder(at) {
			return fmt.Errorf("cannot write %s: %w", path, errInGit)
		}
		if exists(at, ".git") {
			// This folder is a work tree, so stop here: some tools keep work trees inside the git folder.
			break
		}
	}
	return nil
}

// isGitFolder reports whether path holds git's own files: a .git folder, a bare repository, or the folder made by git
// init --separate-git-dir.
func isGitFolder(path string) bool {
	isNamedGit := strings.EqualFold(filepath.Base(path), ".git") // macOS and Windows ignore case
	return isNamedGit || exists(path, "HEAD") && exists(path, "objects") && exists(path, "refs")
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
