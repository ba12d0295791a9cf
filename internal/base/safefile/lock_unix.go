//go:build unix

package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Lock waits until no other crdlint is between reading a file and replacing it. It locks the file's folder, since
// the file itself is replaced, and a lock file would be left behind by a crash.
func Lock(path string) (unlock func(), err error) {
	target, err := Target(path)
	if err != nil {
		return nil, describe(path, err)
	}
	dir, err := os.Open(filepath.Dir(target))
	if err != nil {
		return nil, describe(path, err)
	}
	// Any other error means a file system that cannot lock a folder, such as NFS. One writer is safe there too.
	for errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX), syscall.EINTR) {
		continue
	}
	return func() { _ = dir.Close() }, nil
}
