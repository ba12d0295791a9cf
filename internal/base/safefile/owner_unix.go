//go:build unix

package safefile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives a new file the owner and group of the one that it replaces.
func copyOwner(file *os.File, old fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	want, have := old.Sys().(*syscall.Stat_t), info.Sys().(*syscall.Stat_t)
	if want.Uid == have.Uid && want.Gid == have.Gid {
		return nil
	}
	// Chown fails if the user owns the file but is not in its group, as under docker run -u. That failure is ignored,
	// because the owner keeps full access. Only a change of owner is an error.
	if err := file.Chown(int(want.Uid), int(want.Gid)); err != nil && want.Uid != have.Uid {
		return errors.New("it belongs to another user, and would become yours; run crdlint as that user")
	}
	return nil
}
