package copies

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// addKind adds a CRD that the copy lacks, in the form of a sibling. If each sibling has a file of its own, so does the new one.
// Otherwise it goes right after its sibling, where the same conditions of a template apply to it.
func (u *updater) addKind(generated emit.File, wanted *crdText) error {
	definition := generated.Kind.CRD
	sibling := u.siblingOf(definition)
	if sibling == nil {
		dir := u.Entry.Path
		if u.IsChart {
			dir = filepath.Join(dir, "crds")
		}
		return u.saveNew(wanted, filepath.Join(dir, generated.Name), generated.Content)
	}
	text, err := u.textOf(sibling)
	if err != nil {
		return err
	}
	edits, isBlock := text.editsToBecome(wanted, sibling.CRD, definition)
	if !isBlock {
		return fmt.Errorf("%s: crdlint adds the CRD of %s in the form of this one, which is not in block-style YAML; add it by hand, %s",
			u.describe(sibling.Locate("spec").Position), definition.Spec.Names.Kind, wayOut)
	}
	// Other objects in the sibling's file, such as a Service, must not be there twice.
	own := text.document.Span()
	upToEnd := applyEdits(text.file.Text[:own.End], edits)
	isFirstObject := !bytes.Contains(text.masked.Text[:own.Start], []byte("kind:"))
	hasMoreCRDs := bytes.Contains(text.masked.Text[own.End:], []byte(objects.CRDKind))
	if !u.IsFile && isFirstObject && !hasMoreCRDs && (!text.isTemplate || chart.Parses(upToEnd)) {
		if !bytes.Contains(text.masked.Text[own.End:], []byte("kind:")) {
			upToEnd = applyEdits(text.file.Text, edits)
		}
		name := newFileName(text.file.Name, sibling.CRD, generated)
		if u.Find(definition.Spec.Names.Plural+"."+sibling.CRD.Spec.Group) != nil {
			name = filepath.Join(filepath.Dir(name), generated.Name) // another group has a kind of the same name
		}
		u.noteIfSiblingIsNamed(text, edits, sibling.CRD, name)
		return u.saveNew(text, name, upToEnd)
	}
	content := text.content()
	for i := range edits {
		edits[i].Start, edits[i].End = edits[i].Start-content.Start, edits[i].End-content.Start
	}
	added := slices.Concat(text.lineEnd(), []byte("---"), text.lineEnd(), applyEdits(text.file.Text[content.Start:content.End], edits))
	return u.save(text.file, text.file.Name, applyEdits(text.file.Text, []edit{{yamldoc.Span{Start: content.End, End: content.End}, added}}))
}

// noteIfSiblingIsNamed tells the user if what a new file takes over from its sibling is specific to that sibling, such as a
// switch for each kind.
func (u *updater) noteIfSiblingIsNamed(text *crdText, edits []edit, sibling *compare.CRD, newFile string) {
	deletions := lists.Map(edits, func(e edit) edit { return edit{Span: e.Span} })
	kept := applyEdits(text.file.Text[:text.document.Span().End], deletions)
	if plural := sibling.Spec.Names.Plural; regexp.MustCompile(`(?i)[."]` + regexp.QuoteMeta(plural) + `(?:[" ]|\.enabled|$)`).Match(kept) {
		u.Updated.Notes = append(u.Updated.Notes, fmt.Sprintf("%s was made from the file of %s, and still names those; check its conditions and annotations", u.paths.Display(newFile), plural))
	}
}

// siblingOf returns the CRD of the copy that a new one should look like, or nil. It prefers one of the same group that needs a
// conversion webhook if and only if the new one may, and then the last one before it in the alphabet.
func (u *updater) siblingOf(definition *compare.CRD) *objects.Definition {
	likeness := func(d *objects.Definition) (score int) {
		for _, isAlike := range []bool{
			d.CRD.Spec.Group == definition.Spec.Group, !d.From.File.IsSwitchedOff(), len(d.CRD.Spec.Versions) > 1 == (len(definition.Spec.Versions) > 1), d.CRD.Name < definition.Name,
		} {
			if score *= 2; isAlike {
				score++
			}
		}
		return score
	}
	editable := lists.Filter(u.Definitions, func(d *objects.Definition) bool { return !d.From.File.IsPacked })
	if editable == nil {
		return nil
	}
	return slices.MaxFunc(editable, func(a, b *objects.Definition) int {
		return cmp.Or(likeness(a)-likeness(b), strings.Compare(a.CRD.Name, b.CRD.Name))
	})
}

// editsToBecome returns the edits that turn the text of one CRD into that of another.
func (t *crdText) editsToBecome(wanted *crdText, sibling, definition *compare.CRD) (edits []edit, isBlock bool) {
	keys := []string{"names", "scope", "versions"}
	if sibling.Spec.Group != definition.Spec.Group {
		keys = append(keys, "group")
	}
	for _, key := range keys {
		part, isBlock := t.specPart(key)
		if !isBlock {
			return nil, false
		}
		edits = append(edits, t.replacement(part, wanted, key))
	}
	name, isBlock := t.part("metadata.name")
	line := "name: " + definition.Name
	if sibling.Spec.Group == definition.Spec.Group {
		// An action may write the group.
		line = strings.Replace(string(t.file.Text[name.Start:name.End]), sibling.Spec.Names.Plural+".", definition.Spec.Names.Plural+".", 1)
	}
	edits = append(edits, edit{name.Span, []byte(line)})
	if conversion, exists := t.specPart("conversion"); exists && len(definition.Spec.Versions) == 1 {
		conversion.Start = t.endOfLine(conversion.at.Line - 1)
		if !t.isTemplate || chart.Parses(applyEdits(t.file.Text, []edit{{Span: conversion.Span}})) {
			edits = append(edits, edit{Span: conversion.Span})
		}
	}
	return edits, isBlock
}

// content returns the span from the first key of the CRD to the end of its last value.
func (t *crdText) content() yamldoc.Span {
	content := yamldoc.Span{Start: len(t.file.Text)}
	for key := range t.document.Value.(map[string]any) { // findCRD has found a spec in it
		part, _ := t.part(key)
		content.Start, content.End = min(content.Start, part.Start-(part.at.Column-1)), max(content.End, part.End)
	}
	return content
}

// newFileName names the file of a new CRD as its sibling's file is named.
func newFileName(siblingFile string, sibling *compare.CRD, generated emit.File) string {
	old, now := compare.WithDefaults(sibling).Spec, compare.WithDefaults(generated.Kind.CRD).Spec
	replacer := strings.NewReplacer(old.Group, now.Group, old.Names.Plural, now.Names.Plural, old.Names.Singular, now.Names.Singular, old.Names.Kind, now.Names.Kind)
	name := replacer.Replace(filepath.Base(siblingFile))
	if !strings.Contains(strings.ToLower(name), now.Names.Singular) && !strings.Contains(name, now.Names.Plural) || !filepath.IsLocal(name) {
		name = generated.Name
	}
	return filepath.Join(filepath.Dir(siblingFile), filepath.Base(name))
}

func (u *updater) saveNew(from *crdText, name string, text []byte) error {
	if _, err := u.read(name); err == nil {
		return fmt.Errorf("a new CRD would go into %s, but that file holds something else; rename it, %s", u.paths.Display(name), wayOut)
	}
	return u.save(from.file, name, text)
}
