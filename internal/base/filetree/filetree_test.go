package filetree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestWalk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(
		os.MkdirAll(at("real/sub"), 0o777), os.MkdirAll(at("real/vendor"), 0o777),
		os.WriteFile(at("real/sub/a"), nil, 0o666), os.WriteFile(at("real/vendor/b"), nil, 0o666),
		os.Symlink("real", at("root")), os.Symlink(".", at("real/loop")), os.Symlink("sub/a", at("real/link")),
		os.Symlink("gone", at("real/broken")), os.Symlink(os.DevNull, at("real/device")),
	)
	if err != nil {
		t.Fatal(err)
	}
	isVendor := func(folder Entry) bool { return folder.Name() == "vendor" }
	var got []Entry
	for entry, err := range Walk(at("root"), isVendor) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, entry)
	}
	want := []Entry{
		{at("root/broken"), BrokenLink, true}, {at("root/device"), Special, true}, {at("root/link"), File, true},
		{at("root/loop"), Folder, true}, {at("root/sub"), Folder, false}, {at("root/sub/a"), File, false},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if files := slices.Collect(Files(at("root"), isVendor)); !slices.Equal(files, []string{at("root/link"), at("root/sub/a")}) {
		t.Errorf("got the files %q", files)
	}
}

func TestWalkReportsAFolderThatCannotBeRead(t *testing.T) {
	t.Parallel()
	var errs []error
	for _, err := range Walk(filepath.Join(t.TempDir(), "gone"), nil) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !errors.Is(errs[0], fs.ErrNotExist) {
		t.Errorf("got %v", errs)
	}
}
