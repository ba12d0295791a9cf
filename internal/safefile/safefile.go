// Package safefile replaces files so that a reader, or a crash, sees either the old content or the new.
package safefile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrChanged means that a file no longer holds what was read from it.
var ErrChanged = errors.New("it changed after crdlint read it, so it was left alone; run crdlint again")

// Write creates or replaces a file, and reports whether it had to. A file keeps its mode, and a symlink its target.
func Write(path string, content []byte) (changed bool, err error) {
	if current, err := os.ReadFile(path); err == nil && bytes.Equal(current, content) {
		return false, nil
	}
	if err := replace(path, content); err != nil {
		return false, describe(path, err)
	}
	return true, nil
}

// Update replaces a file that still holds the content read earlier.
func Update(path string, read, content []byte) error {
	current, err := os.ReadFile(path)
	switch {
	case err != nil:
	case !bytes.Equal(current, read):
		err = ErrChanged
	default:
		err = replace(path, content)
	}
	if err != nil {
		return describe(path, err)
	}
	return nil
}

// describe names the user's file rather than the temporary one.
func describe(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func replace(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case old.Mode().Perm()&0o200 == 0:
		// A rename would succeed, against the wish of whoever protected the file.
		return errors.New("it is read-only; make it writable and run crdlint again")
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".crdlint-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = fill(temp, content, old); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // the first error is the one to report
	}
	return err
}

func fill(temp *os.File, content []byte, old fs.FileInfo) error {
	var err error
	if old != nil {
		err = temp.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = temp.Write(content)
	}
	if err == nil && old != nil {
		err = temp.Sync() // only a replaced file has content that a crash could lose
	}
	return errors.Join(err, temp.Close())
}

// Resolve returns a file name as an absolute one, taking a relative one from dir.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
