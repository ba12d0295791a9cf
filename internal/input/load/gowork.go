package load

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

// outsideGoWork reports whether there is a go.work file at or above the module's folder that does not list the module. The
// go command can only list such a module with GOWORK=off.
func outsideGoWork(module string) bool {
	home := nearestFolderWith(module, "go.work")
	if home == "" || os.Getenv("GOWORK") != "" || nearestFolderWith(module, "go.mod") != module {
		return false
	}
	content, err := os.ReadFile(filepath.Join(home, "go.work"))
	if err != nil {
		return false
	}
	work, err := modfile.ParseWork("go.work", content, nil)
	if err != nil {
		return false // go list will report the syntax error
	}
	return !slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
		return filepath.Clean(use.Path) == module || filepath.Join(home, use.Path) == module
	})
}
