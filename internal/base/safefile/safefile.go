// Package safefile replaces files so that a reader, or a crash, sees either the old content or the new.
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

// Read returns the content of a file that is about to be replaced. It refuses a pipe or a device, whose read may never end.
func Read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errNotRegular}
	}
	return os.ReadFile(path)
}

// Replacement is new content that lies beside its file, until Commit puts it in place or Discard removes it.
type Replacement struct{ name, target, temp string }

// Prepare writes content beside a file, with the file's mode and owner. A symlink stands for its target, even one
// that does not exist yet. The result is nil if the file has that content already.
func Prepare(path string, content []byte) (*Replacement, error) {
	if current, err := Read(path); err == nil && bytes.Equal(current, content) {
		return nil, nil
	}
	if err := CheckOutsideGit(path); err != nil {
		return nil, err
	}
	r := &Replacement{name: path}
	if err := r.prepare(content); err != nil {
		r.Discard()
		return nil, describe(path, err)
	}
	return r, nil
}

func (r *Replacement) prepare(content []byte) error {
	old, err := os.Stat(r.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return errNotRegular
	case old.Mode().Perm()&0o200 == 0:
		return errReadOnly // a rename would succeed, against the wish of whoever protected the file
	}
	if r.target, err = Target(r.name); err != nil {
		return err
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(r.target), tempFilePrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	r.temp = temp.Name()
	return errors.Join(fill(temp, content, old), temp.Close())
}

func fill(temp *os.File, content []byte, old fs.FileInfo) error {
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
	return temp.Sync() // only a replaced file has content that a crash could lose
}

// Commit puts the new content in place.
func (r *Replacement) Commit() error {
	if err := os.Rename(r.temp, r.target); err != nil {
		r.Discard()
		return describe(r.name, err)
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

// Write creates or replaces a file, and reports whether it had to.
func Write(path string, content []byte) (changed bool, err error) {
	RemoveAbandoned(filepath.Dir(RealPath(path)))
	r, err := Prepare(path, content)
	if r == nil {
		return false, err
	}
	err = r.Commit()
	return err == nil, err
}

// Create writes a new file. If anything has that name by then, it stays as it is, and the error wraps fs.ErrExist.
func Create(path string, content []byte) error {
	if err := CheckOutsideGit(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return describe(path, err)
	}
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Close()); err != nil {
		return errors.Join(describe(path, err), os.Remove(path))
	}
	return nil
}

// Update is Write for a file that must still hold what was read from it. It may also hold the new content already,
// as it does when a symlink has led to it before.
func Update(path string, read, content []byte) (changed bool, err error) {
	current, err := Read(path)
	switch {
	case err != nil:
		return false, describe(path, err)
	case !bytes.Equal(current, read) && !bytes.Equal(current, content):
		return false, describe(path, ErrChanged)
	}
	return Write(path, content)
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
