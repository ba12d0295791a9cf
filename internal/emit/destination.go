package emit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/emit/jsonschema"
	"github.com/crdlint/crdlint/internal/emit/reference"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file decides whether an output may be written to its path.

// CheckDestinations returns an error if a file would be written inside .git, or over a file that is not an earlier output
// of its kind. The error quotes nothing of that file, since the settings of a pull request can name any file at all.
func CheckDestinations(folders []Folder, paths report.Paths) error {
	for _, folder := range folders {
		if err := folder.checkNames(); err != nil {
			return err
		}
		for _, file := range folder.Files {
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
	wayOut := "name another path with " + f.Holds.flag() + ", or with " + f.Holds.setting() + " in the settings"
	if f.Holds == Reference && !safefile.IsInside(paths.Root, path) && !yamldoc.IsMarkdown(safefile.RealPath(path)) {
		return fmt.Errorf("cannot write the reference to %s: outside the repository, its name must end in .md, .markdown or .mdx; %s",
			paths.Destination(path), wayOut)
	}
	current, err := safefile.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR): // Write reports a folder that it cannot create
		return nil
	case err != nil:
		return fmt.Errorf("cannot replace %s: %w", paths.Destination(path), err)
	case !file.isCurrent(current) && !f.Holds.isEarlierOutput(current, file.Name):
		return fmt.Errorf("will not replace %s, because it is not %s; %s, or delete the file if it is not needed",
			paths.Destination(path), f.Holds.describeOutput(file), wayOut)
	}
	return nil
}

func (c Content) describeOutput(file File) string {
	if c == CRDs {
		return "a file with only the CRD of " + file.Kind.Name
	}
	return "a " + c.noun() + " that crdlint wrote"
}

// conflictMarker matches the lines that git puts around a merge conflict.
var conflictMarker = regexp.MustCompile(`(?m)^(?:<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?(?:\n|$)`)

// isEarlierOutput reports whether nothing is lost when the current content of a file is replaced. To generate again is
// the usual way to resolve a merge conflict in a generated file, so conflict markers are disregarded.
func (c Content) isEarlierOutput(current []byte, fileName string) bool {
	decoded, err := yamldoc.Read("", bytes.NewReader(current))
	if err != nil {
		return false
	}
	text := conflictMarker.ReplaceAll(withUnixLines(decoded.Text), nil)
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return true
	case c == Reference:
		return reference.IsPage(text)
	case c == JSONSchemas:
		return jsonschema.IsGenerated(text)
	}
	group, rest, _ := strings.Cut(fileName, "_") // as in example.com_widgets.yaml
	plural, _, _ := strings.Cut(rest, ".")
	return holdsOnlyCRD(text, plural+"."+group)
}

// topLevelKind matches the kind of an object in block YAML.
var topLevelKind = regexp.MustCompile(`(?m)^kind: *["']?(\w*)`)

// holdsOnlyCRD reports whether a text has the CRD of a name, and no other object. It does not ask for controller-gen's
// annotation, nor for valid YAML, because builds remove the annotation and turn CRDs into Helm templates.
func holdsOnlyCRD(text []byte, name string) bool {
	file, err := yamldoc.Read("", bytes.NewReader(text))
	if err != nil {
		return false
	}
	found := false
	for _, document := range file.Documents() {
		document.Decode()
		if document.Err != nil {
			for _, match := range topLevelKind.FindAllSubmatch(document.Text(), -1) {
				if string(match[1]) != objects.CRDKind || !bytes.Contains(document.Text(), []byte(name)) {
					return false
				}
				found = true
			}
			continue
		}
		if document.Value == nil {
			continue
		}
		content, _ := document.Value.(apiserver.Object)
		object := unstructured.Unstructured{Object: content}
		_, isWhole, _ := unstructured.NestedFieldNoCopy(content, "spec", "names") // a kustomize patch has the kind and name too
		if object.GetKind() != objects.CRDKind || object.GetName() != name || !isWhole {
			return false
		}
		found = true
	}
	return found
}

// LinksOutside returns a note for each file that is a symlink to a place outside the repository, or that is reached
// through one below its folder.
func (f Folder) LinksOutside(paths report.Paths) (notes []string) {
	for _, file := range f.Files {
		path := filepath.Join(f.Dir, file.Name)
		if !safefile.IsInside(paths.Root, path) && !safefile.IsInside(f.Path(), path) {
			notes = append(notes, paths.Display(path)+" leads out of the repository, to "+paths.Destination(path))
		}
	}
	return notes
}
