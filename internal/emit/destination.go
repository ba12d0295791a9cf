package emit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// This file decides whether an output may be written to its path.

// CheckDestinations returns an error if a file would be written twice or inside .git, or would replace a file that is not an
// earlier version of the same output. The error never quotes the existing file: a pull request can change the settings to
// point at any file, and its content must not leak into a CI log.
func CheckDestinations(folders []Folder, paths report.Paths) error {
	writers := map[string]Output{}
	for _, folder := range folders {
		if err := folder.checkNames(); err != nil {
			return err
		}
		for _, file := range folder.Files {
			path := safefile.RealPath(filepath.Join(folder.Dir, file.Name))
			if other := writers[path]; other != nil && other != folder.Output {
				return fmt.Errorf("both %s and %s would write %s; %s",
					other.About().Setting, folder.Output.About().Setting, paths.DisplayDestination(path), folder.Output.About().otherPathHint())
			}
			writers[path] = folder.Output
			if err := folder.checkDestination(file, paths); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f Folder) checkDestination(file File, paths report.Paths) error {
	path := filepath.Join(f.Dir, file.Name)
	if err := safefile.CheckOutsideGit(path); err != nil {
		return err
	}
	hint := f.Output.About().otherPathHint()
	if f.Output == (referencePage{}) && !safefile.IsInside(paths.Root, path) && !yamldoc.IsMarkdown(safefile.RealPath(path)) {
		return fmt.Errorf("cannot write the reference to %s: outside the repository, its name must end in .md, .markdown or .mdx; %s",
			paths.DisplayDestination(path), hint)
	}
	current, err := safefile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR): // Write reports a folder that it cannot create
		return nil
	case err != nil:
		return fmt.Errorf("cannot replace %s: %w", paths.DisplayDestination(path), err)
	case !file.matchesContent(current) && !isEarlierOutput(f.Output, current, file):
		return fmt.Errorf("will not replace %s, because it is not %s; %s, or delete the file if it is not needed",
			paths.DisplayDestination(path), describeReplaceableFile(f.Output, file), hint)
	}
	return nil
}

func describeReplaceableFile(output Output, file File) string {
	if output == (crdFiles{}) {
		return "a file with only the CRD of " + file.Kind.Name
	}
	return cmp.Or(output.About().Replaces, "a "+output.About().Noun+" that crdlint wrote")
}

// conflictMarker matches the lines that git puts around a merge conflict.
var conflictMarker = regexp.MustCompile(`(?m)^(?:<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?(?:\n|$)`)

// conflict matches a whole merge conflict, with or without the common base between its two sides.
var conflict = regexp.MustCompile(`(?ms)^<{7,}[^\n]*\n(?P<ours>.*?)(?:^\|{7,}.*?)?^={7,}\n(?P<theirs>.*?)^>{7,}[^\n]*\n?`)

// isEarlierOutput reports whether the current content of a file is empty or was generated earlier, so that replacing it
// loses nothing. Git conflict markers are ignored, because regenerating is the usual way to resolve a conflict in a
// generated file.
func isEarlierOutput(output Output, current []byte, file File) bool {
	decoded, err := yamldoc.Read("", bytes.NewReader(current))
	if err != nil {
		return false
	}
	isOwn := func(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 || output.IsOwn(text, file) }
	text := withUnixLines(decoded.Text)
	if !bytes.Contains(text, []byte("<<<<<<<")) && !bytes.Contains(text, []byte(">>>>>>>")) {
		return isOwn(text) // the expressions below are slow on a large file
	}
	// Both sides of a conflict together need not be valid YAML, so each side is tried alone too.
	return isOwn(conflictMarker.ReplaceAll(text, nil)) ||
		conflict.Match(text) && isOwn(conflict.ReplaceAll(text, []byte("$ours"))) && isOwn(conflict.ReplaceAll(text, []byte("$theirs")))
}

// SymlinkEscapeNotes returns a note for each generated file that ends up outside the repository because of a symlink: either the
// file itself, or a subfolder of the output folder, is a link.
func (f Folder) SymlinkEscapeNotes(paths report.Paths) (notes []string) {
	for _, file := range f.Files {
		path := filepath.Join(f.Dir, file.Name)
		if !safefile.IsInside(paths.Root, path) && !safefile.IsInside(f.Path(), path) {
			notes = append(notes, paths.Display(path)+" leads out of the repository, to "+paths.DisplayDestination(path))
		}
	}
	return notes
}
