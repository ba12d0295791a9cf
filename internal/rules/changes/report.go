package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/counterexample"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Input is the input of the rules about breaking changes.
type Input struct {
	Changes []breaking.Change
	Locator Locator
	// Examples is nil if the findings need none.
	Examples *counterexample.Finder
	// ValidateFlags holds the flags with which crdlint validate gets the new CRDs, each after a space.
	ValidateFlags string
	// ChecksApplySize is false if the project has turned the rule apply-size off.
	ChecksApplySize bool
}

// Locator finds the source line that caused a change.
type Locator interface {
	// Locate returns the line. isEditable is false if the line is in a dependency, which the user cannot edit.
	Locate(breaking.Change) (at Source, isEditable bool)
}

// Place is the position of a change, and the declaration name that identifies its finding in a baseline.
type Place struct {
	Position    report.Position
	Declaration string
}

// Source is where a change comes from.
type Source struct {
	Place
	// Upgrade is set if the change is inside the types of a dependency, which has changed. NewType is set if it is inside such a
	// type because the author has given it to the field, and is the name by which all those changes are accepted.
	Upgrade *Upgrade
	NewType string
	// Pointer says whether Go could tell the changed field's zero value from its absence. It is nil if that is not known.
	Pointer *bool
	// IsUnreadableAnyway means that the change only rejects values that Go cannot decode.
	IsUnreadableAnyway bool
}

// sourceEdit is one edit to the source, which gets one finding. Editing a shared type can cause changes in many kinds, versions
// and paths.
type sourceEdit struct {
	Place
	what string
}

// foldKey is the same for all fields that one struct has lost, since they are nearly always removed together.
func (e sourceEdit) foldKey(reason breaking.Reason) string {
	if reason == breaking.FieldRemoved {
		return fmt.Sprint(e.Position, e.what)
	}
	return fmt.Sprint(e)
}

func reportChanges(r *rules.Reporter, in Input, reason breaking.Reason) {
	var edits []sourceEdit
	caused, sources := map[sourceEdit][]breaking.Change{}, map[sourceEdit]Source{}
	for _, c := range in.Changes {
		if c.Reason != reason {
			continue
		}
		if c.IsOnlyNote {
			r.Note(messageForChanges([]breaking.Change{c}))
			continue
		}
		at, isEditable := in.Locator.Locate(c)
		if !isEditable || c.OnlyZeroDefault && at.Pointer != nil && !*at.Pointer {
			continue
		}
		// Without the Go types, a string is taken to be no pointer, as nearly all are.
		isProbablyZero := c.OnlyZeroDefault && at.Pointer == nil && c.Before+c.After == `""`
		c.Hardening = c.Hardening || isProbablyZero || at.IsUnreadableAnyway || reason == breaking.ApplySizeExceeded && !in.ChecksApplySize
		e := sourceEdit{at.Place, c.What}
		if caused[e] == nil {
			edits, sources[e] = append(edits, e), at
		}
		caused[e] = append(caused[e], c)
	}
	shown, editsByFold := make([]breaking.Change, len(edits)), map[string]int{}
	for i, e := range edits {
		editsByFold[e.foldKey(reason)]++
		// Show the change with the shortest path. The edited type was probably written for the kind that has it nearest to
		// the root.
		slices.SortStableFunc(caused[e], func(a, b breaking.Change) int { return len(a.Path) - len(b.Path) })
		shown[i] = caused[e][0]
	}
	examples := make([]*report.Example, len(shown))
	if in.Examples != nil {
		examples = in.Examples.Find(shown)
	}
	for i, e := range edits {
		first := shown[i]
		names := lists.Map(caused[e], breaking.Change.Name)
		f := report.Finding{
			Position: e.Position, Declaration: e.Declaration, FieldPath: first.Path.String(),
			Message: messageForChanges(caused[e]), Hint: first.Hint + in.howToCheckStored(caused[e]), Example: examples[i], Change: names[0], OtherChanges: names[1:],
			Hardening: !slices.ContainsFunc(caused[e], func(c breaking.Change) bool { return !c.Hardening }),
			Fold:      &report.Fold{Key: e.foldKey(reason)},
		}
		if editsByFold[f.Fold.Key] > 1 {
			f.Fold.Subject, f.Fold.Message = withoutEffect(f.Message), messageForRemovedFields(first)
			f.Fold.Hint = strings.Replace(f.Hint, "the field", "the fields", 1)
		}
		if cause := first.FollowsFrom; cause != nil {
			f = asFollowingFrom(*cause, f, in.Locator)
		}
		if source := sources[e]; source.Upgrade != nil {
			f = asPartOf(source.Upgrade, f, reason)
			f.Fold.Hint += in.howToCheckStored(in.Changes)
		} else if source.NewType != "" {
			f.Fold, f.OtherChanges = &report.Fold{Key: source.NewType, Change: source.NewType, Subject: withoutEffect(f.Message)}, append(f.OtherChanges, source.NewType)
		}
		r.Add(f)
	}
}

// howToCheckStored returns the end of a hint, with the commands that show what some changes do to a cluster's objects. It returns ""
// if they cannot harm stored objects.
func (in Input) howToCheckStored(changes []breaking.Change) string {
	var resources []string
	named := map[*apiserver.CRD]bool{}
	for _, c := range changes {
		if !c.MayHarmStoredObjects() || named[c.New] {
			continue
		}
		// Without a version, kubectl gets the server's preferred one, which may not be the one that has changed.
		resource := c.Old.Spec.Names.Plural
		if len(c.Old.Spec.Versions) > 1 && schemapath.VersionIn(c.Old, c.Version).Served && schemapath.VersionIn(c.New, c.Version).Served {
			resource += "." + c.Version
		}
		resources, named[c.New] = append(resources, resource+"."+c.Old.Spec.Group), true
	}
	if resources == nil {
		return ""
	}
	return "; to check a cluster's objects, run:\nkubectl get " + report.ShellWord(strings.Join(resources, ",")) + " -A -o yaml | crdlint validate --stored -" + in.ValidateFlags
}

// asFollowingFrom makes a finding a part of the one about its cause. Accepting the cause accepts it too.
func asFollowingFrom(cause breaking.Change, f report.Finding, locator Locator) report.Finding {
	if at, isEditable := locator.Locate(cause); isEditable && at.Upgrade == nil && at.NewType == "" {
		f.Fold = &report.Fold{Key: sourceEdit{at.Place, cause.What}.foldKey(cause.Reason), Subject: "as a result, " + withoutEffect(f.Message), IsSecondary: true}
		f.OtherChanges = append(f.OtherChanges, cause.Name())
	}
	return f
}

// withoutEffect returns the start of a message, which says what has changed.
func withoutEffect(message string) string {
	message, _, _ = strings.Cut(message, ", which ")
	message, _, _ = strings.Cut(message, ", so ")
	return message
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

// messageForRemovedFields returns the message for all fields that the parent of one removed field has lost.
func messageForRemovedFields(one breaking.Change) string {
	parent := strings.TrimPrefix(one.Path[:len(one.Path)-1].String()+" of "+kindAndVersionLabel(one), " of ")
	_, effect, _ := strings.Cut(one.What, ", so ")
	return parent + " has lost several fields, so " + strings.Replace(effect, " it ", " them ", 1)
}

func kindAndVersionLabel(c breaking.Change) string {
	needsVersion := len(c.New.Spec.Versions) > 1 || schemapath.VersionIn(c.New, c.Version) == nil
	if c.Version != "" && needsVersion && c.Reason != breaking.VersionsDiffer {
		return c.New.Spec.Names.Kind + " " + c.Version
	}
	return c.New.Spec.Names.Kind
}
