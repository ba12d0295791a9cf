// Package safefile replaces files atomically, so that a concurrent reader, or a crash, sees either the old content or the
// new.
//
// Prepare writes the new content to a temporary file in the same folder, and Replacement.Commit renames it over the old
// file. Write does both steps, and Update first checks that the file has not changed since it was read. A replaced file
// keeps its mode and owner, and symlinks are followed. Read-only files and git's own files are never written.
//
// names.go resolves paths and symlinks, and temp.go removes the temporary files that killed runs left behind.
package safefile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

var (
	// ErrChanged means that a file no longer holds what was read from it.
	ErrChanged    = errors.New("it changed after crdlint read it, so it was left alone; run crdlint again")
	errNotRegular = errors.New("it is not a regular file; name one that is")
	errReadOnly   = errors.New("it is read-only; make it writable and run crdlint again")
	errInGit      = errors.New("it is inside .git, where crdlint never writes; name a path in the work tree")
)

// Read returns the content of a file that is about to be replaced. It rejects a pipe or device, which could block
// forever.
func Read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errNotRegular}
	}
	return os.ReadFile(path)
}

// Replacement is the new content of a file, held in a temporary file in the same folder until Commit renames it or
// Discard removes it.
type Replacement struct{ name, target, temp string }

// Prepare writes content to a temporary file next to path, with the mode and owner of the existing file. If path is a
// symlink, its target is the file to replace, even if the target does not exist yet. Prepare returns nil, nil if the file
// already has that content.
func Prepare(path string, content []byte) (*Replacement, error) {
	if current, err := Read(path); err == nil && bytes.Equal(current, content) {
		return nil, nil
	}
	if err := CheckOutsideGit(path); err != nil {
		return nil, err
	}
	r := &Replacement{name: path}
	if err := r.createTempFile(content); err != nil {
		r.Discard()
		return nil, writeError(path, err)
	}
	return r, nil
}

func (r *Replacement) createTempFile(content []byte) error {
	old, err := os.Stat(r.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errNotRegular
	case old.Mode().Perm()&0o200 == 0:
		// A rename would replace even a read-only file, but someone protected this file on purpose.
		return errReadOnly
	}
	if r.target, err = WriteTarget(r.name); err != nil {
		return err
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(r.target), tempFilePrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	r.temp = temp.Name()
	return errors.Join(writeTempFile(temp, content, old), temp.Close())
}

func writeTempFile(temp *os.File, content []byte, old fs.FileInfo) error {
	if old == nil {
		_, err := temp.Write(content)
		return err
	}
	if err := copyOwner(temp, old); err != nil {
		return err
	}
	if err := temp.Chmod(old.Mode().Perm()); err != nil {
		return err
	}
	if _, err := temp.Write(content); err != nil {
		return err
	}
	// Sync only when replacing a file, since only then is there old content that a crash could lose.
	return temp.Sync()
}

// Commit puts the new content in place.
func (r *Replacement) Commit() error {
	if err := os.Rename(r.temp, r.target); err != nil {
		r.Discard()
		return writeError(r.name, err)
	}
	r.temp = ""
	return nil
}

// Discard removes the new content, unless it was committed.
func (r *Replacement) Discard() {
	if r.temp != "" {
		_ = os.Remove(r.temp) // the error that led here is the one to report
	}
}

// Write creates or replaces a file. changed is false if the file already had that content.
func Write(path string, content []byte) (changed bool, err error) {
	RemoveAbandoned(filepath.Dir(RealPath(path)))
	r, err := Prepare(path, content)
	if r == nil {
		return false, err
	}
	err = r.Commit()
	return err == nil, err
}

// Create writes a new file. If path already exists, it is left alone, and the error wraps fs.ErrExist.
func Create(path string, content []byte) error {
	if err := CheckOutsideGit(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return writeError(path, err)
	}
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(writeError(path, err), os.Remove(path))
	}
	return nil
}

// Update is like Write, but fails with ErrChanged unless the file still has the content that the caller read. A file that
// already has the new content is accepted too, which happens when it was just updated through a symlink.
func Update(path string, read, content []byte) (changed bool, err error) {
	current, err := Read(path)
	switch {
	case err != nil:
		return false, writeError(path, err)
	case !bytes.Equal(current, read) && !bytes.Equal(current, content):
		return false, writeError(path, ErrChanged)
	}
	return Write(path, content)
}

// writeError returns err as a "cannot write" error about path. It drops the file name in err, which may be that of the
// temporary file.
func writeError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Append adds content to the end of a file, which it creates if need be.
func Append(path string, content []byte) error {
	if err := CheckOutsideGit(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
