package output

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/mod/semver"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/safefile"
	"github.com/crdlint/crdlint/internal/schema"
)

// diffLines is how much of a difference a finding shows.
const diffLines = 16

const regenerate = "run crdlint generate without --check, and commit the result"

// DriftRule describes the findings of Compare.
func DriftRule() rules.Rule {
	return rules.Rule{
		Name: "crd-drift", Group: rules.Meta, Severity: report.Error,
		Summary: "A CRD file is missing, out of date or left over.",
		Details: "Only `crdlint generate --check` reports this. It disregards line ends, and without `controllerGen` the version in controller-gen's annotation. " +
			"A file is left over if it holds one CRD with that annotation, and no kind generates a file of its name.",
	}
}

// Compare reports how dir differs from what Write would leave there, and which generated files no kind accounts for.
// Those of a kind that belongs there are not left over.
func Compare(dir string, files []File, belongs func(group, kind string) bool) ([]report.Finding, error) {
	if err := checkNames(files); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the output folder: %w", err)
	}
	var findings []report.Finding
	add := func(name string, at report.Position, message, hint string) {
		f := DriftRule().At(at, message, hint)
		f.Declaration = name
		findings = append(findings, f)
	}
	expected := map[string]bool{}
	for _, file := range files {
		expected[file.Name] = true
		path := filepath.Join(dir, file.Name)
		switch current, err := safefile.Read(path); {
		case errors.Is(err, fs.ErrNotExist):
			add(file.Name, file.Origin, "the CRD file "+file.Name+" is missing", regenerate)
		case err != nil:
			return nil, err
		case !file.isCurrent(current):
			line, excerpt := file.difference(current)
			add(file.Name, report.Position{File: path, Line: line, Column: 1}, file.Name+" is not what the Go types generate", file.advice(current)+":\n"+excerpt)
		}
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !expected[entry.Name()] && filepath.Ext(path) == ".yaml" {
			if group, kind := generatedKind(path); kind != "" && !belongs(group, kind) {
				add(entry.Name(), report.Position{File: path, Line: 1, Column: 1},
					fmt.Sprintf("%s is left over: no package generates it for %s", entry.Name(), kind),
					"delete the file, or name the package that declares "+kind)
			}
		}
	}
	return findings, nil
}

var (
	versionLine = regexp.MustCompile(`(?m)^    ` + regexp.QuoteMeta(schema.VersionAnnotation) + `:.*\n`)
	// emptyAnnotations is what remains of the annotations when the version was the only one.
	emptyAnnotations = regexp.MustCompile(`(?m)^  annotations:\n(  \S)`)
)

func withUnixLines(content []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(content, []byte(report.BOM)), []byte("\r\n"), []byte("\n"))
}

// releaseOf returns the release in a file's annotation, or "" if it has none, or one such as (devel).
func releaseOf(content []byte) string {
	_, release, _ := strings.Cut(strings.TrimSpace(string(versionLine.Find(content))), ": ")
	if !semver.IsValid(release) {
		return ""
	}
	return release
}

// countsRelease reports whether the annotation has to change too.
func (f File) countsRelease(current []byte) bool {
	return f.Pinned && releaseOf(current) != "" && releaseOf(f.Content) != ""
}

// isCurrent reports whether a file on disk may stay as it is.
func (f File) isCurrent(current []byte) bool {
	unversioned := func(content []byte) []byte {
		return emptyAnnotations.ReplaceAll(versionLine.ReplaceAll(content, nil), []byte("$1"))
	}
	current, generated := withUnixLines(current), withUnixLines(f.Content)
	return bytes.Equal(current, generated) || !f.countsRelease(current) && bytes.Equal(unversioned(current), unversioned(generated))
}

// advice says what to do about a file that is not current.
func (f File) advice(current []byte) string {
	if release := releaseOf(current); !f.Pinned && release != "" && release != schema.ToolsVersion() {
		return fmt.Sprintf("controller-gen %s wrote it, and crdlint has another release built in, which may be the cause; "+
			"to keep that release, set controllerGen: %[1]s in .crdlint.yaml, and otherwise %[2]s", release, regenerate)
	}
	return regenerate
}

// difference returns the first line of current that must change, and the start of a diff.
func (f File) difference(current []byte) (line int, excerpt string) {
	current, generated := withUnixLines(current), withUnixLines(f.Content)
	if old := versionLine.Find(current); old != nil && !f.countsRelease(current) {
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

// generatedKind returns the kind of the CRD in a file that the generator wrote, and "" for any other file.
func generatedKind(path string) (group, kind string) {
	content, err := safefile.Read(path)
	if err != nil {
		return "", ""
	}
	// A bundle of several objects is not the generator's, whatever it was made from.
	objects := readObjects(content)
	if len(objects) != 1 || objects[0].Kind != "CustomResourceDefinition" || objects[0].Metadata.Annotations[schema.VersionAnnotation] == "" {
		return "", ""
	}
	return objects[0].Spec.Group, objects[0].Spec.Names.Kind
}
