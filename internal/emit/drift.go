package emit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/mod/semver"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

// diffLines is the maximum number of diff lines that a finding shows.
const diffLines = 16

const regenerate = "run crdlint generate, and commit the result"

// OutdatedFile is a file that is missing, out of date or left over.
type OutdatedFile struct {
	// Name is relative to the folder.
	Name          string
	At            report.Position
	Message, Hint string
	// Diff is the start of a diff from the file to the generated one. It is "" if the file is missing or left over.
	Diff string
	// Content is what the file holds now.
	Content []byte
}

// FindOutdated returns the files in the folder that are missing or out of date, and the generated files whose kind no longer
// exists. The hints quote the files on disk, so call CheckDestinations before showing them.
func (f Folder) FindOutdated() ([]OutdatedFile, error) {
	if err := f.checkNames(); err != nil {
		return nil, err
	}
	outdated, err := f.findLeftOverFiles()
	if err != nil {
		return nil, fmt.Errorf("cannot read the output folder: %w", err)
	}
	var changed []OutdatedFile
	for _, file := range f.Files {
		path, name := filepath.Join(f.Dir, file.Name), filepath.ToSlash(file.Name)
		switch current, err := safefile.Read(path); {
		case errors.Is(err, fs.ErrNotExist):
			changed = append(changed, OutdatedFile{Name: name, At: file.Origin, Message: "the " + f.Output.About().Noun + " " + name + " is missing", Hint: regenerate})
		case err != nil:
			return nil, err
		case !file.matchesContent(current):
			line, excerpt := file.firstDifference(current)
			changed = append(changed, OutdatedFile{
				Name: name, At: report.Position{File: path, Line: line, Column: 1}, Content: current, Diff: excerpt,
				Message: name + " is not what " + cmp.Or(f.Output.About().Source, goTypes) + " generate", Hint: file.regenerationHint(current) + ":\n" + excerpt,
			})
		}
	}
	return append(changed, outdated...), nil
}

// LeftOverNotes returns a note for each file in the folder that was generated earlier, and no longer is.
func (f Folder) LeftOverNotes() []string {
	leftOver, _ := f.findLeftOverFiles() // --check reports a folder that cannot be read
	return lists.Map(leftOver, func(file OutdatedFile) string { return file.Message + "; " + file.Hint })
}

// findLeftOverFiles returns the files in the folder that were generated for a kind which no longer generates them.
func (f Folder) findLeftOverFiles() (outdated []OutdatedFile, err error) {
	output, isPerKind := f.Output.(perKindOutput)
	if !isPerKind {
		return f.findUnusedOwnNames(), nil
	}
	// Glob would not report a folder that cannot be read.
	if _, err := os.ReadDir(f.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names, err := fs.Glob(os.DirFS(f.Dir), output.pattern())
	if err != nil || f.IsShared {
		return nil, err
	}
	for _, name := range lists.Without(names, lists.Map(f.Files, func(file File) string { return filepath.ToSlash(file.Name) })) {
		path := filepath.Join(f.Dir, name)
		content, _ := safefile.Read(path) // a file that cannot be read has no kind
		group, kind := output.kindIn(content)
		isSkipped := slices.ContainsFunc(f.Models, func(model *api.API) bool { return model.Options.SkipsKind(group, kind) })
		if kind != "" && !isSkipped {
			outdated = append(outdated, OutdatedFile{
				Name: name, At: report.Position{File: path, Line: 1, Column: 1}, Content: content,
				Message: fmt.Sprintf("%s is left over: no package generates it for %s", name, kind),
				Hint:    "delete the file if its kind or version is gone or no longer served; otherwise name the package that declares " + kind,
			})
		}
	}
	return outdated, nil
}

// findUnusedOwnNames returns the files that a generator has written under its own names, and no longer writes.
func (f Folder) findUnusedOwnNames() (outdated []OutdatedFile) {
	about := f.Output.About()
	for _, name := range lists.Without(f.ownNames, lists.Map(f.Files, func(file File) string { return file.Name })) {
		path, name := filepath.Join(f.Dir, name), filepath.ToSlash(name)
		content, _ := safefile.Read(path) // a file that cannot be read is not the generator's
		if f.Output.IsOwn(withUnixLines(content), File{}) {
			outdated = append(outdated, OutdatedFile{
				Name: name, At: report.Position{File: path, Line: 1, Column: 1}, Content: content,
				Message: fmt.Sprintf("%s is left over: no marker generates it any more", name),
				Hint:    "delete the file, or name the package with its markers in the packages of " + about.Setting,
			})
		}
	}
	return outdated
}

var (
	versionLine = regexp.MustCompile(`(?m)^    ` + regexp.QuoteMeta(schema.VersionAnnotation) + `:.*\n`)
	// emptyAnnotations is what remains of the annotations when the version was the only one.
	emptyAnnotations = regexp.MustCompile(`(?m)^  annotations:\n(  \S)`)
)

func withUnixLines(content []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(content, []byte(report.BOM)), []byte("\r\n"), []byte("\n"))
}

// controllerGenRelease returns the controller-gen release in a CRD file's version annotation. It returns "" if the annotation is
// missing, or is not a version number, as with "(devel)".
func controllerGenRelease(content []byte) string {
	_, release, _ := strings.Cut(strings.TrimSpace(string(versionLine.Find(content))), ": ")
	if !semver.IsValid(release) {
		return ""
	}
	return release
}

// releaseMustMatch reports whether a different controller-gen version annotation makes the file on disk out of date. That
// is the case only if the project pins a release, and both files name one.
func (f File) releaseMustMatch(current []byte) bool {
	return f.Pinned && controllerGenRelease(current) != "" && controllerGenRelease(f.Content) != ""
}

// matchesContent reports whether the content on disk is up to date. Line endings are ignored, and so is the controller-gen
// version annotation unless releaseMustMatch is true.
func (f File) matchesContent(current []byte) bool {
	unversioned := func(content []byte) []byte {
		return emptyAnnotations.ReplaceAll(versionLine.ReplaceAll(content, nil), []byte("$1"))
	}
	current, generated := withUnixLines(current), withUnixLines(f.Content)
	return bytes.Equal(current, generated) || !f.releaseMustMatch(current) && bytes.Equal(unversioned(current), unversioned(generated))
}

// regenerationHint says what to do about a file that is not current.
func (f File) regenerationHint(current []byte) string {
	if release := controllerGenRelease(current); !f.Pinned && release != "" && release != schema.ToolsVersion() {
		return fmt.Sprintf("controller-gen %s wrote it, and crdlint has another release built in, which may be the cause; "+
			"to keep that release, set controllerGen: %[1]s in .crdlint.yaml, and otherwise %[2]s", release, regenerate)
	}
	return regenerate
}

// firstDifference compares the generated file with current, which is the content on disk. It returns the number of the first
// line that must change, and the start of a diff.
func (f File) firstDifference(current []byte) (line int, excerpt string) {
	current, generated := withUnixLines(current), withUnixLines(f.Content)
	if old := versionLine.Find(current); old != nil && !f.releaseMustMatch(current) {
		generated = versionLine.ReplaceAllLiteral(generated, old)
	}
	same := 0
	for same < min(len(current), len(generated)) && current[same] == generated[same] {
		same++
	}
	const headerLines = 3
	lines := strings.Split(strings.TrimSuffix(string(diff.Diff("old", current, "new", generated)), "\n"), "\n")[headerLines:]
	if len(lines) > diffLines {
		lines = append(lines[:diffLines], "... and "+report.Quantity(len(lines)-diffLines, "more line"))
	}
	return bytes.Count(current[:min(same, max(len(current)-1, 0))], []byte("\n")) + 1, strings.Join(lines, "\n")
}
