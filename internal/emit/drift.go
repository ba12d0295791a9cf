package emit

import (
	"bytes"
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

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/emit/jsonschema"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
)

// diffLines is how much of a difference a finding shows.
const diffLines = 16

const regenerate = "run crdlint generate without --check, and commit the result"

// DriftRule describes the findings of Compare.
func DriftRule() rules.Rule {
	return rules.Rule{
		Name: "crd-drift", Group: rules.Meta, Severity: report.Error,
		Summary: "A CRD file, a JSON Schema or the reference is missing, out of date or left over.",
		Details: "Only `crdlint generate --check` reports this. It disregards line ends, and without `controllerGen` the version in controller-gen's annotation. " +
			"A file is left over if it holds one CRD with that annotation or a JSON Schema that crdlint wrote, and no kind generates a file of its name.",
	}
}

// Compare reports how the folder differs from what Write would leave there, and which generated files no kind accounts for.
// The hints of its findings quote the files, so call CheckDestinations before you show them.
func (f Folder) Compare() ([]report.Finding, error) {
	if err := f.checkNames(); err != nil {
		return nil, err
	}
	others, err := f.otherFiles()
	if err != nil {
		return nil, fmt.Errorf("cannot read the output folder: %w", err)
	}
	var findings []report.Finding
	add := func(name string, at report.Position, message, hint string) {
		finding := DriftRule().At(at, message, hint)
		finding.Declaration = name
		findings = append(findings, finding)
	}
	for _, file := range f.Files {
		path, name := filepath.Join(f.Dir, file.Name), filepath.ToSlash(file.Name)
		switch current, err := safefile.Read(path); {
		case errors.Is(err, fs.ErrNotExist):
			add(name, file.Origin, "the "+f.Holds.noun()+" "+name+" is missing", regenerate)
		case err != nil:
			return nil, err
		case !file.isCurrent(current):
			line, excerpt := file.difference(current)
			add(name, report.Position{File: path, Line: line, Column: 1}, name+" is not what the Go types generate", file.advice(current)+":\n"+excerpt)
		}
	}
	for _, name := range others {
		path := filepath.Join(f.Dir, name)
		if group, kind := f.generatedKind(path); kind != "" && !f.Belongs(group, kind) {
			add(name, report.Position{File: path, Line: 1, Column: 1},
				fmt.Sprintf("%s is left over: no package generates it for %s", name, kind),
				"delete the file, or name the package that declares "+kind)
		}
	}
	return findings, nil
}

// otherFiles returns the files that are named like generated ones, and are not among the folder's.
func (f Folder) otherFiles() ([]string, error) {
	if f.Holds == Reference {
		return nil, nil
	}
	// Glob would pass over a folder that cannot be read.
	if _, err := os.ReadDir(f.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names, err := fs.Glob(os.DirFS(f.Dir), map[Content]string{CRDs: "*.yaml", JSONSchemas: "*/*.json"}[f.Holds])
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(f.Files, func(file File) bool { return filepath.ToSlash(file.Name) == name })
	}), err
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

// generatedKind returns the kind in a file that was generated, and "" for any other file.
func (f Folder) generatedKind(path string) (group, kind string) {
	content, err := safefile.Read(path)
	if err != nil {
		return "", ""
	} else if f.Holds == JSONSchemas {
		return jsonschema.KindIn(withUnixLines(content))
	}
	// A bundle of several objects is not the generator's, whatever it was made from.
	set := parseObjects(content)
	if len(set.Objects) != 1 || set.Objects[0].GetAnnotations()[schema.VersionAnnotation] == "" || len(set.Definitions()) != 1 {
		return "", ""
	}
	defined := set.Definitions()[0].GroupKind()
	return defined.Group, defined.Kind
}

func parseObjects(content []byte) *objects.Set {
	text, err := yamldoc.Read("", bytes.NewReader(content))
	if err != nil {
		return &objects.Set{} // it is over the size limit, so no generator wrote it
	}
	return objects.Parse(text)
}
