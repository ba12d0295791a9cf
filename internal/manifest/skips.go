package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/report"
)

// fileSkip is why a file, or a document of it, is not taken for a manifest.
type fileSkip string

const (
	templateFile    fileSkip = "as templates"
	patchFile       fileSkip = "as kustomize patches"
	unbuilt         fileSkip = "what a kustomization does to its files, since it cannot be built"
	notNamed        fileSkip = "what these kustomizations do to their files, since one is built only if you name its folder"
	notAnObject     fileSkip = "as not Kubernetes objects"
	fragment        fileSkip = "as fragments"
	unparsed        fileSkip = "as examples that do not parse"
	otherLanguage   fileSkip = "as neither YAML nor a here-document"
	linkedFolder    fileSkip = "as links to a folder or to nothing"
	oddCRD          fileSkip = "a CRD inside another object, or with a wrong apiVersion, in"
	suppressedError fileSkip = "what has a suppressed error, in"
)

// skips is what a run did not check.
type skips struct {
	count int
	files map[fileSkip][]string
	// kinds counts the objects that have no schema.
	kinds map[schema.GroupKind]int
}

func (s *skips) addFile(why fileSkip, name string) {
	if s.files == nil {
		s.files = map[fileSkip][]string{}
	}
	s.count++
	if names := s.files[why]; len(names) == 0 || names[len(names)-1] != name {
		s.files[why] = append(names, name)
	}
}

func (s *skips) addKind(name schema.GroupKind) {
	if s.kinds == nil {
		s.kinds = map[schema.GroupKind]int{}
	}
	s.count++
	s.kinds[name]++
}

// notes names what was skipped. known holds the kinds that have a schema, by group.
func (s *skips) notes(known map[string][]string) []string {
	var notes, foreign []string
	for _, name := range slices.SortedFunc(maps.Keys(s.kinds), func(a, b schema.GroupKind) int {
		return cmp.Or(s.kinds[b]-s.kinds[a], strings.Compare(a.String(), b.String()))
	}) {
		if meant := nearGroup(name, known); meant != "" {
			notes = append(notes, fmt.Sprintf("skipped %s %s of the unknown group %s; did you mean %s?", report.Number(s.kinds[name]), name.Kind, name.Group, meant))
		} else {
			foreign = append(foreign, report.Number(s.kinds[name])+" "+name.String())
		}
	}
	if len(foreign) > 0 {
		notes = append(notes, "skipped for lack of a schema: "+report.Brief(foreign, "other kind"))
	}
	for _, why := range slices.Sorted(maps.Keys(s.files)) {
		notes = append(notes, fmt.Sprintf("skipped %s: %s", why, report.Brief(s.files[why], "other place")))
	}
	return notes
}

// nearGroup returns the known group that has the kind and is nearly the one written, or "".
func nearGroup(name schema.GroupKind, known map[string][]string) string {
	var groups []string
	for _, group := range slices.Sorted(maps.Keys(known)) {
		if suggest.Closest(name.Kind, known[group]) != "" {
			groups = append(groups, group)
		}
	}
	for _, group := range groups {
		if name.Group != "" && (strings.HasSuffix(group, "."+name.Group) || strings.HasSuffix(name.Group, "."+group)) {
			return group // a part too few or too many
		}
	}
	return suggest.Closest(name.Group, groups)
}
