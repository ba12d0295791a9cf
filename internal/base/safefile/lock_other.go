//go:build !unix

package safefile

import (
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Lock waits until no other crdlint is between reading a file and replacing it. Windows cannot lock a folder, so all
// of a user's runs share one lock.
func Lock(string) (unlock func(), err error) {
	return lockedfile.MutexAt(filepath.Join(os.TempDir(), "crdlint.lock")).Lock()
}
