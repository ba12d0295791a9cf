package emit

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/emit/reference"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schema"
)

// referencePage is the API's reference, as one Markdown file.
type referencePage struct{}

func (referencePage) About() About {
	return About{Setting: "reference", Flag: "reference", Noun: "reference", IsFile: true, Help: "write the API's reference to this Markdown `file`"}
}

func (referencePage) Generate(d Destination) ([]File, string, error) {
	var kinds []*api.Kind
	for _, one := range d.APIs {
		kinds = append(kinds, one.Model.Kinds...)
	}
	page := reference.Page(kinds)
	if note := reasonToKeepReference(d, page); note != "" {
		return nil, note, nil
	}
	return []File{NewFile(d.APIs[0].Model, kinds[0], schema.File{Name: filepath.Base(d.Path), Content: page})}, "", nil
}

func (referencePage) IsOwn(text []byte, _ File) bool { return reference.IsPage(text) }

// reasonToKeepReference returns a note if the reference must not be rewritten, and "" otherwise. It must not be rewritten if
// the run covers only a part of the API, because the new page would lose the kinds that were not loaded.
func reasonToKeepReference(d Destination, page []byte) string {
	name := d.Paths.Display(d.Path)
	if d.IsPartial {
		return name + " is left as it is, since it also describes an entry of apis that this run leaves out"
	}
	current, _ := safefile.Read(d.Path) // a new file loses nothing, and Write reports one that is unreadable
	unloaded := sync.OnceValue(func() []api.PackageOutline { return d.APIs[0].Model.FindUnloaded(d.APIs[0].Repository) })
	for _, lost := range lists.Without(reference.KindVersionsIn(current), reference.KindVersionsIn(page)) {
		if slices.ContainsFunc(d.APIs, func(one *API) bool { return one.hasNamedPackage(lost.APIVersion) }) {
			continue
		}
		for _, other := range unloaded() {
			if other.Group+"/"+other.Version == lost.APIVersion && slices.Contains(other.Types, lost.Kind) {
				return fmt.Sprintf("%s is left as it is, since it would lose %s of %s, which %s still declares; "+
					"name all the packages, or delete the file", name, lost.Kind, lost.APIVersion, d.Paths.Display(other.Dir))
			}
		}
	}
	return ""
}
