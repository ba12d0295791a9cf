// Package counterexample illustrates a breaking change with an object that the old CRD accepts and the new CRD rejects
// or stores differently. The input is the changes that package breaking found, and the output is a report.Example for
// each change, or nil if none was found.
//
// Start reading at [Finder.Find]. For each change, candidates.go lists values that are likely to be affected, such as a
// number just above a new maximum. Package solver builds an object around each value that the old CRD accepts, and that
// object is submitted to the new CRD. The first one that is rejected or altered because of this change becomes the
// example. For a new CEL rule, updates from one such object to another are tried too. related.go keeps this fast in very
// large structs.
package counterexample

import (
	"cmp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Finder caches the compiled schemas of the versions that it has been asked about. It is safe for concurrent use.
type Finder struct {
	release  apiserver.Release
	celCache *solver.CELCache
	upgrades task.Memo[versionPair, *versionCache]
}

// NewFinder prepares to search for objects that show the effect of breaking changes. The objects are validated as the
// given release of Kubernetes validates them.
func NewFinder(release apiserver.Release) *Finder {
	return &Finder{release: release, celCache: solver.NewCELCache()}
}

// exampleSearch is the search for an example of one change. before and after simulate the old and the new CRD.
type exampleSearch struct {
	breaking.Change
	before, after *solver.Maker
	finder        *Finder
}

// versionPair identifies one API version in an old and a new CRD.
type versionPair struct {
	old, now *apiserver.CRD
	version  string
}

// versionCache holds what the searches for all changes to one version share.
type versionCache struct {
	before, after *solver.Maker
	indexes       task.Memo[string, *structIndex]
	// accepted maps the path of a node to a complete object that has the node and that the old CRD accepts, or to nil if
	// none was found.
	accepted task.Memo[string, apiserver.Object]
}

// Find returns, for each change, an example of an object that the old CRD accepts and that the new CRD rejects or alters
// because of that change. The entry is nil if no such object was found.
func (f *Finder) Find(changes []breaking.Change) []*report.Example {
	examples, largeSimulations := make([]*report.Example, len(changes)), map[versionPair]int{}
	for i, c := range changes {
		if !c.InSchema || c.Reason == breaking.VersionsDiffer || c.Reason == breaking.UpdateRefused {
			continue
		}
		pair := versionPair{c.Old, c.New, c.Version}
		shared := f.upgrades.Value(pair, func() *versionCache {
			return &versionCache{before: f.makerOf(c.Old, c.Version, nil), after: f.makerOf(c.New, c.Version, nil)}
		})
		if shared.before == nil || shared.after == nil {
			continue
		}
		r := &reduction{change: c, indexes: &shared.indexes}
		schemas := r.reduce(schemaPair{shared.before.Schema, shared.after.Schema}, 0, nil)
		if r.size > prover.MaxRequired {
			if largeSimulations[pair]++; largeSimulations[pair] > maxLargeSimulations {
				continue
			}
		}
		if r.reduced == nil {
			examples[i] = exampleSearch{c, shared.before, shared.after, f}.findExample()
		} else {
			examples[i] = f.findReducedExample(shared, r, schemas)
		}
	}
	return examples
}

// findReducedExample searches for an example with the reduced schemas, and then adds the omitted fields to its objects.
func (f *Finder) findReducedExample(shared *versionCache, r *reduction, schemas schemaPair) *report.Example {
	c, deepest := r.change, r.change.Path[:slices.Max(r.reduced)]
	whole := shared.accepted.Value(deepest.ServerNotation(), func() apiserver.Object {
		object, isAccepted := shared.before.BaseObject(deepest)
		if !isAccepted || !shared.before.Store(object, deepest).Accepted {
			return nil
		}
		return object
	})
	if whole == nil {
		return nil
	}
	example := exampleSearch{c, f.makerOf(c.Old, c.Version, schemas[0]), f.makerOf(c.New, c.Version, schemas[1]), f}.findExample()
	if example == nil {
		return nil
	}
	builder := exampleSearch{Change: c}.newExampleBuilder()
	for _, step := range example.Steps {
		if step.Object == nil {
			builder.AddText(step.Event, step.Label, step.Text)
		} else {
			builder.AddObject(step.Event, step.Label, r.restoreOmittedFields(step.Object, whole, schemas[0], 0).(apiserver.Object))
		}
	}
	return builder.Example()
}

func (u exampleSearch) findExample() *report.Example {
	var accepted []apiserver.Object
	for _, setting := range u.candidates() {
		sent, _, ok := u.before.Solve(nil, setting)
		if !ok {
			continue
		}
		// Solve ignores some CEL rules that it cannot satisfy, but the old CRD must really accept this object.
		stored := u.before.Store(sent, u.Path)
		if !stored.Accepted {
			continue
		}
		if shown := u.createExample(sent, stored.Object); shown != nil {
			return shown
		}
		accepted = append(accepted, stored.Object)
	}
	return u.findUpdateExample(accepted)
}

// makerOf returns a Maker for the CRD's version with the given name. It returns nil if the version is missing, is not
// served or has no schema, or if the CRD sets preserveUnknownFields. If the reduced schema is not nil, it replaces the
// version's schema.
func (f *Finder) makerOf(definition *apiserver.CRD, name string, reduced *schemapath.Schema) *solver.Maker {
	i := slices.IndexFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == name })
	if i < 0 || !definition.Spec.Versions[i].Served || schemapath.SchemaOf(definition, i) == nil || definition.Spec.PreserveUnknownFields {
		return nil
	}
	definition = prover.WithOneVersion(definition, definition.Spec.Versions[i], cmp.Or(reduced, schemapath.SchemaOf(definition, i)))
	return solver.NewMaker(definition, 0, f.release, f.celCache, func(schemapath.Path) []any { return nil })
}

func (u exampleSearch) newExampleBuilder() *prover.ExampleBuilder {
	shown := u.Path
	if u.Keyword == breaking.Required {
		shown = shown[:len(shown)-1]
	}
	return prover.NewExampleBuilder(u.New.Spec.Names.Kind, shown)
}

// errorCausedByChange returns the first of the errors that is caused by the change.
func (u exampleSearch) errorCausedByChange(errs []solver.Error) (solver.Error, bool) {
	i := slices.IndexFunc(errs, func(e solver.Error) bool {
		if u.Keyword != breaking.Validations {
			isOtherKeyword := e.Keyword != "" && e.Keyword != u.Keyword && u.Reason == breaking.BoundTightened
			return !e.FromRule && u.Path.Contains(e.Node) && len(e.Node) <= len(u.Path)+u.errorDepth() && !isOtherKeyword
		}
		node, indexes := u.after.SourceRules(e)
		return slices.Equal(node, u.Path) && slices.ContainsFunc(indexes, func(i int) bool { return node.In(u.after.Schema).XValidations[i].Rule == u.MarkerText })
	})
	if i < 0 {
		return solver.Error{}, false
	}
	return errs[i], true
}

// errorDepth returns how far below the changed node the server reports its error.
func (u exampleSearch) errorDepth() int {
	if u.Reason == breaking.ListKeysChanged {
		return 1
	}
	return 0
}

// createExample returns an example if the change makes the new CRD reject the sent object, or store it differently. The
// stored object is what the old CRD made of it.
func (u exampleSearch) createExample(sent, stored apiserver.Object) *report.Example {
	answer := u.after.Store(sent, u.Path)
	builder := u.newExampleBuilder().UserSends("the old CRD accepts", sent)
	if e, refused := u.errorCausedByChange(answer.Errors); refused {
		return builder.AddText(report.NewCRDRefuses, "the new one refuses", e.Describe(u.New.Spec.Names.Kind)).AddText(report.NewCRDUpdates, "if it is stored", u.describeRatcheting(stored)).Example()
	}
	altersValues := slices.Contains([]string{"default", "nullable", breaking.Declared, breaking.PreserveUnknown}, u.Keyword)
	isUnchanged := solver.Equal(solver.Get(stored, u.Path), solver.Get(answer.Object, u.Path))
	isParentAbsent := solver.Get(answer.Object, u.Path[:max(len(u.Path)-1, 0)]) == solver.Absent
	if !altersValues || isUnchanged || isParentAbsent {
		return nil
	}
	if !solver.Equal(solver.Get(stored, u.Path), solver.Get(sent, u.Path)) {
		builder.ServerReturns("and stores", stored)
	}
	return builder.AddObject(report.NewCRDStores, "the new one stores", answer.Object).Example()
}

// describeRatcheting describes whether an already stored object that is invalid under the new CRD can still be updated. It finds
// out by simulating an update that only adds a label.
func (u exampleSearch) describeRatcheting(stored apiserver.Object) string {
	if u.Reason == breaking.TypeChanged {
		return "ratcheting does not help: Go cannot decode it with the new type, so every list of the kind fails"
	}
	labelled := u.after.Read(stored)
	labelled["metadata"] = map[string]any{"name": solver.Get(stored, schemapath.Path{{Name: "metadata"}, {Name: "name"}}), "labels": map[string]any{"a": "b"}}
	if _, refused := u.errorCausedByChange(u.after.Update(stored, labelled, u.Path).Errors); refused {
		return "ratcheting does not apply, so every update fails until the object is fixed"
	}
	// The server ignores errors in unchanged values. It can only match old and new list items by their keys, so a list
	// without keys must be unchanged as a whole.
	unchanged := u.Path
	if len(unchanged) > 0 && (u.Keyword == breaking.Required || u.Keyword == "default") { // the error is that a field is missing
		unchanged = unchanged[:len(unchanged)-1]
	}
	for i, step := range unchanged {
		if list := unchanged[:i].In(u.after.Schema); step.Edge == schemapath.Items && list.XListMapKeys == nil {
			unchanged = unchanged[:i]
			break
		}
	}
	return "ratcheting spares the updates that leave " + unchanged.Describe() + " as it is"
}

// findUpdateExample looks for an update, from one of the accepted objects to another, that the old CRD allows and a new
// transition rule (one that uses oldSelf) rejects.
func (u exampleSearch) findUpdateExample(accepted []apiserver.Object) *report.Example {
	if u.Keyword != breaking.Validations {
		return nil
	}
	const most = 6
	accepted = accepted[:min(len(accepted), most)]
	for _, stored := range accepted {
		for _, next := range accepted {
			if e, refused := u.errorCausedByChange(u.after.Update(stored, next, u.Path).Errors); refused && u.before.Update(stored, next, u.Path).Accepted {
				builder := u.newExampleBuilder().UserSends("the old CRD accepts", stored).UserSends("and then", next)
				return builder.AddText(report.NewCRDRefuses, "the new one refuses", e.Describe(u.New.Spec.Names.Kind)).Example()
			}
		}
	}
	return nil
}
