package objects

import (
	"bytes"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// Installation is every object that users get from one shipped place. The permissions, deployments and webhooks that a
// ClusterServiceVersion declares are among them, as the objects that OLM would create.
type Installation struct {
	*Set
	// Name is the path as the user would write it, and Start the position for findings about the installation as a whole.
	Name  string
	Start report.Position
	// SwitchedOff holds what a chart installs only with other values.
	SwitchedOff SwitchedOff
	// IsPartial means that a part of a chart could not be rendered, and may hold what seems to be missing.
	IsPartial bool

	// inputs holds the objects of a kustomization as they are written in its files.
	inputs []*Object
	from   *CRDCopy
}

// readInstallation decodes the documents that LoadCRDCopy has left out. It returns nil if any is still a template.
func (c *CRDCopy) readInstallation() *Installation {
	in := &Installation{
		Set: &Set{Paths: c.Set.Paths}, Name: c.Name, Start: c.Start, from: c,
		SwitchedOff: newSwitchedOff(c.Set.chart), IsPartial: c.Set.Skipped.Places(notVendored) != nil,
	}
	if c.Set.Skipped.Places(notRendered) != nil {
		return nil
	}
	for _, file := range lists.Filter(c.Set.Files, func(file *File) bool { return !file.isSwitchedOff }) {
		if file.IsTemplate && c.Set.chart == nil && (file.lostActionLines || IsInTemplatesFolder(file.Name)) {
			return nil
		}
		whole := *file
		whole.Decoded = slices.Concat(file.Decoded, decodeAllBut(file.File, CRDKind))
		in.addFile(&whole)
	}
	for _, bundle := range in.Bundles() {
		in.Objects = append(in.Objects, bundle.objects()...)
	}
	for _, name := range c.builtFrom {
		if text, err := yamldoc.ReadFile(name); err == nil { // kustomize read it a moment ago
			inputs := &Set{}
			inputs.addFile(&File{File: text, Decoded: decodeAllBut(withText(text, WithoutSchemas(text.Text)), "")})
			in.inputs = append(in.inputs, inputs.Objects...)
		}
	}
	return in
}

// decodeAllBut decodes the documents of a file. If word is not "", it leaves out those that contain it.
func decodeAllBut(text *yamldoc.File, word string) []*yamldoc.Document {
	documents := lists.Filter(text.Documents(), func(d *yamldoc.Document) bool { return word == "" || !bytes.Contains(d.Text(), []byte(word)) })
	for _, d := range documents {
		d.Decode()
	}
	return documents
}

// HasFile reports whether a file is below the installation's path, or is an input of its build.
func (in *Installation) HasFile(name string) bool {
	return safefile.IsInside(in.from.Entry.Path, name) || in.from.IsBuiltFrom(name)
}

// Locate returns the place where the user can edit a field of an object. For a kustomization, that is in the file which the
// object comes from, if one has the field.
func (in *Installation) Locate(o *Object, path string) report.Position {
	var best *Object
	for _, written := range in.inputs {
		// A kustomization may add a prefix and a suffix to the name.
		isSame := written.GetKind() == o.GetKind() && written.GetName() != "" && strings.Contains(o.GetName(), written.GetName())
		if isSame && written.Locate(path).Rest == o.Locate(path).Rest && (best == nil || len(written.GetName()) > len(best.GetName())) {
			best = written
		}
	}
	if best == nil {
		best = o
	}
	return best.Locate(path).Position
}

// NamespaceOf returns the namespace of a namespaced object. Helm puts one that names none into the namespace of the release.
func (in *Installation) NamespaceOf(o *Object) string {
	if in.from != nil && in.from.IsChart && o.GetNamespace() == "" {
		return chart.Namespace
	}
	return o.GetNamespace()
}

// MayBeSameNamespace reports whether two namespaces of an installation's objects can be the same one.
func MayBeSameNamespace(a, b string) bool {
	// kubebuilder's files have the namespace "system" for kustomize to replace, and a chart that was made from them may keep it.
	isLeftOver := a == "system" && b == chart.Namespace || b == "system" && a == chart.Namespace
	return a == b || (IsChosenByUser(a) || IsChosenByUser(b)) && !isLeftOver
}

// IsChosenByUser reports whether an object's namespace is the one that the user installs into: that of a release, or none.
func IsChosenByUser(namespace string) bool { return namespace == "" || namespace == chart.Namespace }
