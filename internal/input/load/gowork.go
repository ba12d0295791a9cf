package load

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

// outsideGoWork reports whether a go.work above the module leaves it out. The go command refuses to list such a
// module until the workspace is turned off.
func outsideGoWork(module string) bool {
	home := enclosing(module, "go.work")
	if home == "" || os.Getenv("GOWORK") != "" || enclosing(module, "go.mod") != module {
		return false
	}
	content, err := os.ReadFile(filepath.Join(home, "go.work"))
	if err != nil {
		return false
	}
	work, err := modfile.ParseWork("go.work", content, nil)
	if err != nil {
		return false // go list says what is wrong with it
	}
	return !slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
		return filepath.Clean(use.Path) == module || filepath.Join(home, use.Path) == module
	})
}
