package changes

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// edit is one thing that the author has done. Many kinds, versions and paths may reach it.
type edit struct {
	at                report.Position
	declaration, what string
}

func reportChanges(p *rules.Pass, reason breaking.Reason) {
	var edits []edit
	caused := map[edit][]breaking.Change{}
	for _, c := range p.Changes {
		if c.Reason != reason {
			continue
		}
		if e, isOwn := editBehind(p, c); isOwn {
			if caused[e] == nil {
				edits = append(edits, e)
			}
			caused[e] = append(caused[e], c)
		}
	}
	shown := make([]breaking.Change, len(edits))
	for i, e := range edits {
		// The kind that has the type nearest to its root is likely the one that it was written for.
		slices.SortStableFunc(caused[e], func(a, b breaking.Change) int { return len(a.Path) - len(b.Path) })
		shown[i] = caused[e][0]
	}
	examples := p.Lab.Breaks(shown)
	for i, e := range edits {
		first := shown[i]
		f := rules.Finding{Message: describe(caused[e]), Hint: first.Hint, FieldPath: first.Path.String(), Declaration: e.declaration, Example: examples[i]}
		for _, c := range caused[e] {
			f.Changes = append(f.Changes, c.Name())
		}
		p.ReportPosition(e.at, f)
	}
}

func editBehind(p *rules.Pass, c breaking.Change) (e edit, isOwn bool) {
	if p.PlaceInFiles != nil {
		return edit{p.PlaceInFiles(c), strings.TrimSpace(c.Old.Name + " " + c.Version + " " + c.Path.String()), c.What}, true
	}
	at, declaration := placeInGo(p, c)
	return edit{p.Position(at), declaration, c.What}, at.Pkg.Own
}

// describe names each kind and version that an edit changes, by the first path that leads there.
func describe(changes []breaking.Change) string {
	first := changes[0]
	if first.New == nil {
		return "the kind " + first.Old.Spec.Names.Kind + " (" + first.Old.Name + ") " + first.What
	}
	var paths, named []string
	owners := map[string][]string{}
	for _, c := range changes {
		if owner, path := ownerOf(c), c.Path.String(); !slices.Contains(named, owner) {
			if owners[path] == nil {
				paths = append(paths, path)
			}
			named, owners[path] = append(named, owner), append(owners[path], owner)
		}
	}
	subjects := make([]string, len(paths))
	for i, path := range paths {
		subjects[i] = strings.TrimPrefix(path+" of "+report.Series(owners[path], "and"), " of ")
	}
	if paths[0] == "" { // which would need a verb in the plural
		subjects = slices.Concat(owners[""], subjects[1:])
	}
	if len(subjects) > 1 {
		return subjects[0] + " " + first.What + "; the same goes for " + report.Series(subjects[1:], "and")
	}
	return subjects[0] + " " + first.What
}

func ownerOf(c breaking.Change) string {
	needsVersion := len(c.New.Spec.Versions) > 1 || schemapath.VersionIn(c.New, c.Version) == nil
	if c.Version != "" && needsVersion && c.Reason != breaking.VersionsDiffer {
		return c.New.Spec.Names.Kind + " " + c.Version
	}
	return c.New.Spec.Names.Kind
}
