//go:build unix

package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// Lock takes the lock that a crdlint process holds from reading a file until it has replaced the file, and waits if
// another process has it. It locks the file's folder, because the file itself gets replaced, and a separate lock file
// would be left behind by a crash.
func Lock(path string) (unlock func(), err error) {
	target, err := WriteTarget(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	dir, err := os.Open(filepath.Dir(target))
	if err != nil {
		return nil, writeError(path, err)
	}
	// Retry if a signal interrupts the call. Any other error means that the file system cannot lock a folder, as with
	// NFS. Continue without the lock then, which is safe as long as only one process writes.
	for errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX), syscall.EINTR) {
		continue
	}
	return func() { _ = dir.Close() }, nil
}
