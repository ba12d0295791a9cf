//go:build !unix

package safefile

import (
	"io/fs"
	"os"
)

// copyOwner does nothing on these systems, where a new file inherits its permissions from its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
