//go:build !unix

package safefile

import (
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Lock takes the lock that a crdlint process holds from reading a file until it has replaced the file, and waits if
// another process has it. Windows cannot lock a folder, so all of a user's runs share one lock file.
func Lock(string) (unlock func(), err error) {
	return lockedfile.MutexAt(filepath.Join(os.TempDir(), "crdlint.lock")).Lock()
}
