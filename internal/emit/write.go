package emit

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/report"
)

// Write writes the files that are missing or out of date, and returns the number written for each folder. It leaves all
// other files alone. It prepares every file before it replaces any, so a failure to prepare one changes no file.
func Write(folders []Folder, paths report.Paths) (changed []int, err error) {
	if err := CheckDestinations(folders, paths); err != nil {
		return nil, err
	}
	var prepared []*safefile.Replacement
	changed = make([]int, len(folders))
	cleaned := map[string]bool{}
	for i, folder := range folders {
		for _, file := range folder.Files {
			path := filepath.Join(folder.Dir, file.Name)
			if dir := filepath.Dir(safefile.RealPath(path)); !cleaned[dir] {
				cleaned[dir] = true
				safefile.RemoveAbandoned(dir)
			}
			if current, err := safefile.Read(path); err == nil && file.matchesContent(current) {
				continue
			}
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				return nil, fmt.Errorf("cannot create the output folder: %w; %s", err, folder.Output.About().otherPathHint())
			}
			replacement, err := safefile.Prepare(path, file.Content)
			if err != nil {
				return nil, fmt.Errorf("nothing was written: %w", err)
			}
			if replacement != nil {
				defer replacement.Discard()
				prepared = append(prepared, replacement)
				changed[i]++
			}
		}
	}
	for _, replacement := range prepared {
		if err := replacement.Commit(); err != nil {
			return nil, err
		}
	}
	return changed, nil
}
