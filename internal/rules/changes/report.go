package changes

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/counterexample"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Input is the input of the rules about breaking changes.
type Input struct {
	Changes  []breaking.Change
	Locator  Locator
	Examples *counterexample.Finder
}

// Locator finds the source line that caused a change.
type Locator interface {
	// Locate returns the line. isEditable is false if the line is in a dependency, which the user cannot edit.
	Locate(breaking.Change) (at Place, isEditable bool)
}

// Place is the position of a change, and the declaration name that identifies its finding in a baseline.
type Place struct {
	Position    report.Position
	Declaration string
}

// sourceEdit is one edit to the source, which gets one finding. Editing a shared type can cause changes in many kinds, versions
// and paths.
type sourceEdit struct {
	Place
	what string
}

func reportChanges(r *rules.Reporter, in Input, reason breaking.Reason) {
	var edits []sourceEdit
	caused := map[sourceEdit][]breaking.Change{}
	for _, c := range in.Changes {
		if c.Reason != reason {
			continue
		}
		if at, isEditable := in.Locator.Locate(c); isEditable {
			e := sourceEdit{at, c.What}
			if caused[e] == nil {
				edits = append(edits, e)
			}
			caused[e] = append(caused[e], c)
		}
	}
	shown := make([]breaking.Change, len(edits))
	for i, e := range edits {
		// Show the change with the shortest path. The edited type was probably written for the kind that has it nearest to
		// the root.
		slices.SortStableFunc(caused[e], func(a, b breaking.Change) int { return len(a.Path) - len(b.Path) })
		shown[i] = caused[e][0]
	}
	examples := in.Examples.Find(shown)
	for i, e := range edits {
		first := shown[i]
		names := lists.Map(caused[e], breaking.Change.Name)
		r.Add(report.Finding{
			Position: e.Position, Declaration: e.Declaration, FieldPath: first.Path.String(),
			Message: messageForChanges(caused[e]), Hint: first.Hint, Example: examples[i], Change: names[0], OtherChanges: names[1:],
		})
	}
}

// messageForChanges returns the message for the changes that one edit caused. It names each affected kind and version once, with
// the first path at which the change appears there.
func messageForChanges(changes []breaking.Change) string {
	first := changes[0]
	if first.New == nil {
		return "the kind " + first.Old.Spec.Names.Kind + " (" + first.Old.Name + ") " + first.What
	}
	var paths, named []string
	owners := map[string][]string{}
	for _, c := range changes {
		if owner, path := kindAndVersionLabel(c), c.Path.String(); !slices.Contains(named, owner) {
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
	if paths[0] == "" { // list the kinds one by one, because "A and B" would need a plural verb
		subjects = slices.Concat(owners[""], subjects[1:])
	}
	if len(subjects) > 1 {
		return subjects[0] + " " + first.What + "; the same goes for " + report.Series(subjects[1:], "and")
	}
	return subjects[0] + " " + first.What
}

func kindAndVersionLabel(c breaking.Change) string {
	needsVersion := len(c.New.Spec.Versions) > 1 || schemapath.VersionIn(c.New, c.Version) == nil
	if c.Version != "" && needsVersion && c.Reason != breaking.VersionsDiffer {
		return c.New.Spec.Names.Kind + " " + c.Version
	}
	return c.New.Spec.Names.Kind
}
