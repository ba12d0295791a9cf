// Package copies brings a shipped copy of the CRDs up to date, for an entry of shipped with write: true.
//
// A copy is the user's own file, often a template, so it is edited and not generated. Only the names, the scope and the versions
// of a CRD are replaced, and only if they differ (text.go). A new kind gets a copy of a sibling's text, with the same parts
// replaced (new_kind.go). Update then loads the copy again from the edited text, rendering it if it is a chart, and fails unless
// that gives the generated CRDs.
package copies

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

const wayOut = "or take write out of this entry of shipped, and update the copy in your own way"

// Updated is what has to be written to bring a copy up to date.
type Updated struct {
	// Files holds the new content of the files that change, by their names with symlinks resolved.
	Files map[string][]byte
	// Notes says what the user should look at afterwards.
	Notes []string
}

// Update brings a copy up to date in memory. crds holds the generated CRDs that the copy should have. The copy must have been
// loaded with generated.Overlay, which holds the files that are about to be written.
func Update(ctx context.Context, paths report.Paths, c *objects.CRDCopy, crds []emit.File, generated objects.Generated) (Updated, error) {
	u := &updater{CRDCopy: c, paths: paths, overlay: generated.Overlay, Updated: Updated{Files: map[string][]byte{}}}
	for _, file := range crds {
		if err := u.update(file); err != nil {
			return Updated{}, err
		}
	}
	if len(u.Files) == 0 {
		return u.Updated, nil
	}
	generated.Overlay = maps.Collect(maps.All(generated.Overlay))
	maps.Copy(generated.Overlay, u.Files)
	after, err := objects.LoadCRDCopy(ctx, paths, c.Entry, nil, generated)
	if err != nil {
		return Updated{}, fmt.Errorf("%s could not be read with the new CRDs in it: %w", c.Name, err)
	}
	for _, file := range crds {
		if err := u.checkReadBack(after, file); err != nil {
			return Updated{}, err
		}
	}
	return u.Updated, nil
}

// checkReadBack returns an error unless the edited copy has a generated CRD.
func (u *updater) checkReadBack(after *objects.CRDCopy, generated emit.File) error {
	kind := generated.Kind
	if after.Find(kind.CRD.Name) == nil {
		return fmt.Errorf("a new file for %s would not be installed with %s, because no template includes it or .helmignore leaves it out; add that CRD by hand, %s", kind.Name, u.Name, wayOut)
	}
	stale := staleIn(after, generated)
	if stale == nil {
		return nil
	}
	gap, cause := drift.ExactGaps(kind.CRD, stale[0].CRD, true)[0], "a template changes it, or has the CRD more than once; take that out"
	if bytes.Contains(generated.Content, []byte("<no value>")) {
		cause = "Helm deletes the words <no value> from its output; take them out of the Go comment"
	}
	return fmt.Errorf("%s: after writing, the CRD of %s would still differ from the generated one, because %s, %s",
		u.describe(after.SchemaPosition(stale[0], gap.Version, gap.Path)), kind.Name, cause, wayOut)
}

type updater struct {
	*objects.CRDCopy
	Updated
	paths   report.Paths
	overlay map[string][]byte
}

func (u *updater) describe(at report.Position) string {
	return fmt.Sprintf("%s:%d", u.paths.Display(at.File), at.Line)
}

// staleIn returns the CRDs of a copy that have the name of a generated one, and differ from it.
func staleIn(c *objects.CRDCopy, generated emit.File) []*objects.Definition {
	return lists.Filter(c.Definitions, func(d *objects.Definition) bool {
		return d.CRD.Name == generated.Kind.CRD.Name && drift.ExactGaps(generated.Kind.CRD, d.CRD, true) != nil
	})
}

func (u *updater) update(generated emit.File) error {
	file, err := yamldoc.Read(generated.Name, bytes.NewReader(generated.Content))
	if err != nil {
		return err
	}
	wanted := findCRD(file, false, generated.Kind.CRD)
	if u.Find(generated.Kind.CRD.Name) == nil {
		return u.addKind(generated, wanted)
	}
	for _, d := range staleIn(u.CRDCopy, generated) {
		text, err := u.textOf(d)
		if err != nil {
			return err
		}
		edits, err := u.replaceParts(text, wanted, partsThatDiffer(generated.Kind.CRD, d.CRD))
		if err == nil {
			err = u.save(text.file, text.file.Name, applyEdits(text.file.Text, edits))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func partsThatDiffer(generated, copied *compare.CRD) (keys []string) {
	wanted, found := compare.WithDefaults(generated).Spec, compare.WithDefaults(copied).Spec
	if !equality.Semantic.DeepEqual(wanted.Names, found.Names) {
		keys = append(keys, "names")
	}
	if wanted.Scope != found.Scope {
		keys = append(keys, "scope")
	}
	if !equality.Semantic.DeepEqual(wanted.Versions, found.Versions) {
		keys = append(keys, "versions")
	}
	return keys
}

// replaceParts returns the edits that give some keys of a CRD's spec their generated text.
func (u *updater) replaceParts(text, wanted *crdText, keys []string) (edits []edit, err error) {
	for _, key := range keys {
		part, isBlock := text.specPart(key)
		if !isBlock {
			return nil, fmt.Errorf("%s: crdlint writes spec.%s of a CRD only in block-style YAML, and not in JSON or between braces; convert the file, %s", u.describe(part.at), key, wayOut)
		}
		if at, hasAction := text.firstActionIn(part); hasAction {
			return nil, fmt.Errorf("%s: this template action is inside spec.%s of a CRD, and would be lost; take it out, %s", u.describe(at), key, wayOut)
		}
		if text.hasCommentIn(part) {
			u.Updated.Notes = append(u.Updated.Notes, fmt.Sprintf("%s: the comments inside spec.%s were replaced along with it", u.describe(part.at), key))
		}
		edits = append(edits, text.replacement(part, wanted, key))
	}
	return edits, nil
}

// textOf finds where a CRD is written. In a chart, that may be a file which a template includes.
func (u *updater) textOf(d *objects.Definition) (*crdText, error) {
	names := []string{d.File()}
	for _, file := range u.ChartFiles() {
		if file.Role == chart.Other && !file.IsPacked && bytes.Contains(file.Text, []byte(d.CRD.Spec.Names.Plural)) {
			names = append(names, file.Path)
		}
	}
	if d.From.File.IsPacked {
		return nil, fmt.Errorf("%s is in the archive %s, which crdlint does not edit; name the subchart's own folder under shipped instead", d.CRD.Name, u.paths.Display(d.File()))
	}
	var candidates []*crdText
	for _, name := range names {
		file, err := u.read(name)
		if err != nil {
			return nil, err
		}
		text := findCRD(file, u.isTemplate(name), d.CRD)
		if text != nil && name == d.File() {
			return text, nil
		} else if text != nil {
			candidates = append(candidates, text)
		}
	}
	if len(candidates) > 1 {
		// A chart may have the CRDs of several channels, of which the values choose one.
		candidates = lists.Filter(candidates, func(text *crdText) bool {
			return slices.ContainsFunc(objects.Parse(text.file).Definitions(), func(written *objects.Definition) bool {
				return written.CRD != nil && equality.Semantic.DeepEqual(written.CRD.Spec, d.CRD.Spec)
			})
		})
	}
	if candidates == nil && d.From.Items != nil {
		return nil, fmt.Errorf("%s: crdlint does not edit the items of a List; make each CRD a document of its own, %s", u.describe(d.Locate("spec").Position), wayOut)
	} else if candidates == nil {
		return nil, fmt.Errorf("%s: a template action here writes the CRD %s, so crdlint cannot edit it; write the CRD out in the template, %s",
			u.describe(d.Locate("spec.versions").Position), d.CRD.Name, wayOut)
	}
	return candidates[0], nil
}

// isTemplate reports whether Helm takes the braces in a file for template actions.
func (u *updater) isTemplate(name string) bool {
	if !u.IsRendered() {
		return objects.IsInTemplatesFolder(name)
	}
	rendersOtherFiles := slices.ContainsFunc(u.ChartFiles(), func(file chart.File) bool {
		return file.Role == chart.Template && chart.RendersOtherFiles(file.Text)
	})
	return slices.ContainsFunc(u.ChartFiles(), func(file chart.File) bool {
		return file.Path == name && (file.Role == chart.Template || file.Role == chart.Other && rendersOtherFiles)
	})
}

// read returns a file with the changes that are planned so far.
func (u *updater) read(name string) (*yamldoc.File, error) {
	for _, planned := range []map[string][]byte{u.Files, u.overlay} {
		if content := planned[safefile.RealPath(name)]; content != nil {
			return yamldoc.Read(name, bytes.NewReader(content))
		}
	}
	return yamldoc.ReadFile(name)
}

// save plans to write a text under a name, in the encoding of the file that it was made from.
func (u *updater) save(from *yamldoc.File, name string, text []byte) error {
	if from.IsLossy() {
		return fmt.Errorf("%s has bytes that are invalid in its encoding, and that would be lost; %s", u.paths.Display(from.Name), objects.SaveAsUTF8)
	}
	encoded, err := from.Encode(text)
	u.Files[safefile.RealPath(name)] = encoded
	return err
}
