package emit

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// crdFiles is the output of controller-gen's crd generator.
type crdFiles struct{}

// CRDFolder pairs an API's generated CRD files with the directory where they belong, so that they can be written there or
// compared with the files on disk.
func CRDFolder(dir string, model *api.API, files []File) Folder {
	return Folder{Dir: dir, Output: crdFiles{}, Files: files, Models: []*api.API{model}}
}

func (crdFiles) About() About {
	return About{Setting: config.OutputDir, Flag: "output-dir", Shorthand: "o", Noun: "CRD file", Help: "the `folder` for the CRDs, or - for standard output"}
}

func (crdFiles) Generate(d Destination) ([]File, string, error) {
	return d.collectFiles(func(one *API) ([]File, error) { return one.CRDs, nil })
}

func (crdFiles) IsOwn(text []byte, file File) bool {
	group, rest, _ := strings.Cut(file.Name, "_") // as in example.com_widgets.yaml
	plural, _, _ := strings.Cut(rest, ".")
	return holdsOnlyCRD(text, plural+"."+group)
}

func (crdFiles) pattern() string { return "*.yaml" }

func (crdFiles) kindIn(content []byte) (group, kind string) {
	// controller-gen writes one object per file, so a file with several is not its output, even if it was built from that
	// output.
	set := parseObjects(content)
	if len(set.Objects) != 1 || set.Objects[0].GetAnnotations()[schema.VersionAnnotation] == "" || len(set.Definitions()) != 1 {
		return "", ""
	}
	defined := set.Definitions()[0].GroupKind()
	return defined.Group, defined.Kind
}

// topLevelKind matches the kind of an object in block YAML.
var topLevelKind = regexp.MustCompile(`(?m)^kind: *["']?(\w*)`)

// holdsOnlyCRD reports whether a text contains the CRD with the given name, and no other object. It requires neither
// controller-gen's annotation nor valid YAML, because some builds remove the annotation or turn CRDs into Helm templates.
func holdsOnlyCRD(text []byte, name string) bool {
	file, err := yamldoc.Read("", bytes.NewReader(objects.WithoutSchemas(text)))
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
		_, isFullCRD, _ := unstructured.NestedFieldNoCopy(content, "spec", "names") // a kustomize patch has the kind and name too
		if object.GetKind() != objects.CRDKind || object.GetName() != name || !isFullCRD {
			return false
		}
		found = true
	}
	return found
}

// parseObjects returns the objects in a file. A CRD among them may lack its schemas.
func parseObjects(content []byte) *objects.Set {
	text, err := yamldoc.Read("", bytes.NewReader(objects.WithoutSchemas(content)))
	if err != nil {
		return &objects.Set{} // it is over the size limit, so no generator wrote it
	}
	return objects.Parse(text)
}

// CheckLostVersions returns an error if a CRD file would lose a version only because the run leaves out that version's package.
// It returns a note for each version that is really gone.
func (a *API) CheckLostVersions(paths report.Paths) (notes []string, err error) {
	dir := a.Outputs[config.OutputDir]
	if dir == "" {
		return nil, nil
	}
	unloaded := sync.OnceValue(func() []api.PackageOutline { return a.Model.FindUnloaded(a.Repository) })
	for _, file := range a.CRDs {
		lost, isKnown := lostVersions(dir, file)
		if isKnown && lost == nil {
			continue
		}
		for _, other := range unloaded() {
			mayBeLost := !isKnown || slices.Contains(lost, other.Version)
			if mayBeLost && other.Declares(file.Kind) && !a.hasNamedPackage(other.Group+"/"+other.Version) {
				return nil, fmt.Errorf("%s would lose the version %s, which %s still declares; "+
					"name the packages of all versions, as in ./api/..., with any build tags in --tags, or delete the file to drop the version",
					file.Name, other.Version, paths.Display(other.Dir))
			}
		}
		for _, version := range lost {
			notes = append(notes, fmt.Sprintf("%s loses the version %s, which no package declares any more", file.Name, version))
		}
	}
	return notes, nil
}

// hasNamedPackage reports whether the user has named the Go package of an API version, such as example.com/v1, for this
// run.
func (a *API) hasNamedPackage(apiVersion string) bool {
	return slices.ContainsFunc(a.Model.Packages, func(pkg *api.Package) bool { return pkg.Named && pkg.Group+"/"+pkg.Version == apiVersion })
}

// lostVersions returns the versions that the CRD file in dir has, and that the newly generated file lacks. isKnown is
// false if no CRD can be read from the file on disk, for example because it was turned into a Helm template.
func lostVersions(dir string, file File) (lost []string, isKnown bool) {
	current, _ := safefile.Read(filepath.Join(dir, file.Name)) // a new file loses nothing, and Write reports one that is unreadable
	if len(current) == 0 || bytes.Equal(current, file.Content) {
		return nil, true
	}
	for _, d := range parseObjects(current).Definitions() {
		if d.CRD == nil {
			continue
		}
		for _, version := range d.CRD.Spec.Versions {
			isKnown = true
			if schemapath.VersionIn(file.Kind.CRD, version.Name) == nil {
				lost = append(lost, version.Name)
			}
		}
	}
	return lost, isKnown
}
