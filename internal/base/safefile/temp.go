package safefile

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// A run that is killed cannot remove its temporary files, so a later run removes them. They are recognized by their
// names: one of these prefixes, then the 26 characters of rand.Text. Only old ones are removed, because newer ones may
// belong to a run that is still in progress.
const (
	tempFilePrefix   = ".crdlint-"
	tempFolderPrefix = "crdlint-"

	// A temporary file is renamed right after it is written, while a folder is used until its run ends.
	abandonedFileAge   = time.Hour
	abandonedFolderAge = 24 * time.Hour
)

var (
	tempFileName   = regexp.MustCompile(`^` + regexp.QuoteMeta(tempFilePrefix) + `[A-Z2-7]{26}$`)
	tempFolderName = regexp.MustCompile(`^` + tempFolderPrefix + `[A-Z2-7]{26}$`)
)

// MakeTempFolder creates a private folder in parent, for the caller to remove.
func MakeTempFolder(parent string) (string, error) {
	RemoveAbandoned(parent)
	folder := filepath.Join(parent, tempFolderPrefix+rand.Text())
	return folder, os.Mkdir(folder, 0o700)
}

// RemoveAbandoned removes the temporary files and folders that killed runs left in dir. It reports no error, since what
// stays behind does no harm to this run.
func RemoveAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		var age time.Duration
		switch {
		case entry.Type().IsRegular() && tempFileName.MatchString(entry.Name()):
			age = abandonedFileAge
		case entry.IsDir() && tempFolderName.MatchString(entry.Name()):
			age = abandonedFolderAge
		default:
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
