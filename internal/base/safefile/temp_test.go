package safefile

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyAbandonedTemporaryFilesAreRemoved(t *testing.T) {
	t.Parallel()
	const random = "QJ4X7ZP2M5KD3TWB6HNRVYC2L"
	dir := t.TempDir()
	entries := []struct {
		name            string
		age             time.Duration
		isFolder, stays bool
	}{
		{".crdlint-" + random + "A", 2 * time.Hour, false, false},
		{".crdlint-" + random + "B", time.Minute, false, true},
		{".crdlint-" + random + "C.md", 48 * time.Hour, false, true},
		{".crdlint-" + random + "D", 48 * time.Hour, true, true},
		{".crdlint-notes", 48 * time.Hour, false, true},
		{"crdlint-" + random + "A", 48 * time.Hour, true, false},
		{"crdlint-" + random + "B", 2 * time.Hour, true, true},
		{"crdlint-2024", 48 * time.Hour, true, true},
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.name)
		if entry.isFolder {
			writeFile(t, filepath.Join(path, "file"), nil)
		} else {
			writeFile(t, path, nil)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-entry.age)); err != nil {
			t.Fatal(err)
		}
	}
	created, err := MakeTempFolder(dir)
	if err != nil || !tempFolderName.MatchString(filepath.Base(created)) {
		t.Errorf("a later run would not recognize the folder %s: %v", created, err)
	}
	for _, entry := range entries {
		if exists(dir, entry.name) != entry.stays {
			t.Errorf("%s, %s old: want it to stay: %v", entry.name, entry.age, entry.stays)
		}
	}
}

func TestALaterRunRecognizesATemporaryFile(t *testing.T) {
	t.Parallel()
	r, err := Prepare(filepath.Join(t.TempDir(), "file"), []byte("new"))
	if err != nil {
		t.Fatal(err)
	}
	if !tempFileName.MatchString(filepath.Base(r.temp)) {
		t.Errorf("the name %s does not match", r.temp)
	}
}
