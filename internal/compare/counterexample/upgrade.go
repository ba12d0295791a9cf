// Package counterexample finds, for a breaking change, an object that the old CRD accepts and the new one rejects or alters.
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
	upgrades task.Memo[versionPair, *versionTrials]
}

// NewFinder returns a Finder that validates objects as the given release of Kubernetes does.
func NewFinder(release apiserver.Release) *Finder {
	return &Finder{release: release, celCache: solver.NewCELCache()}
}

// upgrade is a trial of one change to a CRD.
type upgrade struct {
	breaking.Change
	before, after *solver.Maker
	finder        *Finder
}

// versionPair is a version of an old and a new CRD.
type versionPair struct {
	old, now *apiserver.CRD
	version  string
}

// versionTrials is what the trials of the changes to one version share.
type versionTrials struct {
	before, after *solver.Maker
	indexes       task.Memo[string, *structIndex]
	// accepted holds, by the path of a node, a whole object with that node which the old CRD accepts, or nil.
	accepted task.Memo[string, apiserver.Object]
}

// Find shows for each change an object that the old CRD takes, and that the new one refuses or changes for this reason.
// A change for which it finds none has nil.
func (f *Finder) Find(changes []breaking.Change) []*report.Example {
	examples, largeTrials := make([]*report.Example, len(changes)), map[versionPair]int{}
	for i, c := range changes {
		if !c.InSchema || c.Reason == breaking.VersionsDiffer || c.Reason == breaking.UpdateRefused {
			continue
		}
		pair := versionPair{c.Old, c.New, c.Version}
		shared := f.upgrades.Value(pair, func() *versionTrials {
			return &versionTrials{before: f.makerOf(c.Old, c.Version, nil), after: f.makerOf(c.New, c.Version, nil)}
		})
		if shared.before == nil || shared.after == nil {
			continue
		}
		r := &reduction{change: c, indexes: &shared.indexes}
		schemas := r.reduce(schemaPair{shared.before.Schema, shared.after.Schema}, 0, nil)
		if r.size > prover.MaxRequired {
			if largeTrials[pair]++; largeTrials[pair] > mostLargeTrials {
				continue
			}
		}
		if r.reduced == nil {
			examples[i] = upgrade{c, shared.before, shared.after, f}.show()
		} else {
			examples[i] = f.showReduced(shared, r, schemas)
		}
	}
	return examples
}

// showReduced runs a trial on reduced schemas, and makes the objects of its example whole again.
func (f *Finder) showReduced(shared *versionTrials, r *reduction, schemas schemaPair) *report.Example {
	c, deepest := r.change, r.change.Path[:slices.Max(r.reduced)]
	whole := shared.accepted.Value(deepest.InCRD(), func() apiserver.Object {
		object, isAccepted := shared.before.Around(deepest)
		if !isAccepted || !shared.before.Store(object, deepest).Accepted {
			return nil
		}
		return object
	})
	if whole == nil {
		return nil
	}
	example := upgrade{c, f.makerOf(c.Old, c.Version, schemas[0]), f.makerOf(c.New, c.Version, schemas[1]), f}.show()
	if example == nil {
		return nil
	}
	story := upgrade{Change: c}.story()
	for _, step := range example.Steps {
		if step.Object == nil {
			story.AddText(step.Event, step.Label, step.Text)
		} else {
			story.AddObject(step.Event, step.Label, r.complete(step.Object, whole, schemas[0], 0).(apiserver.Object))
		}
	}
	return story.Example()
}

func (u upgrade) show() *report.Example {
	var taken []apiserver.Object
	for _, setting := range u.candidates() {
		sent, _, ok := u.before.Solve(nil, setting)
		if !ok {
			continue
		}
		// Solve may put aside a rule that it cannot meet, but this object must really be taken.
		stored := u.before.Store(sent, u.Path)
		if !stored.Accepted {
			continue
		}
		if shown := u.onCreate(sent, stored.Object); shown != nil {
			return shown
		}
		taken = append(taken, stored.Object)
	}
	return u.onUpdate(taken)
}

// makerOf returns nil for a version that has no schema, or that no client can write to. If reduced is not nil, it takes the
// place of the version's schema.
func (f *Finder) makerOf(definition *apiserver.CRD, name string, reduced *schemapath.Schema) *solver.Maker {
	i := slices.IndexFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == name })
	if i < 0 || !definition.Spec.Versions[i].Served || schemapath.SchemaOf(definition, i) == nil || definition.Spec.PreserveUnknownFields {
		return nil
	}
	definition = prover.WithOneVersion(definition, definition.Spec.Versions[i], cmp.Or(reduced, schemapath.SchemaOf(definition, i)))
	return solver.NewMaker(definition, 0, f.release, f.celCache, func(schemapath.Path) []any { return nil })
}

func (u upgrade) story() *prover.ExampleBuilder {
	shown := u.Path
	if u.Keyword == breaking.Required {
		shown = shown[:len(shown)-1]
	}
	return prover.NewExampleBuilder(u.New.Spec.Names.Kind, shown)
}

// refusal returns the first error that the change is the cause of.
func (u upgrade) refusal(errs []solver.Error) (solver.Error, bool) {
	i := slices.IndexFunc(errs, func(e solver.Error) bool {
		if u.Keyword != breaking.Validations {
			isOtherKeyword := e.Keyword != "" && e.Keyword != u.Keyword && u.Reason == breaking.BoundTightened
			return !e.FromRule && u.Path.Contains(e.Node) && len(e.Node) <= len(u.Path)+u.depth() && !isOtherKeyword
		}
		node, indexes := u.after.RulesBehind(e)
		return slices.Equal(node, u.Path) && slices.ContainsFunc(indexes, func(i int) bool { return node.In(u.after.Schema).XValidations[i].Rule == u.Mention })
	})
	if i < 0 {
		return solver.Error{}, false
	}
	return errs[i], true
}

// depth is how far below the changed node the server reports its error.
func (u upgrade) depth() int {
	if u.Reason == breaking.ListKeysChanged {
		return 1
	}
	return 0
}

func (u upgrade) onCreate(sent, stored apiserver.Object) *report.Example {
	answer := u.after.Store(sent, u.Path)
	story := u.story().User("the old CRD takes", sent)
	if e, refused := u.refusal(answer.Errors); refused {
		return story.AddText(report.NewCRDRefuses, "the new one refuses", e.Describe(u.New.Spec.Names.Kind)).AddText(report.NewCRDUpdates, "if it is stored", u.ratcheting(stored)).Example()
	}
	altersValues := slices.Contains([]string{"default", "nullable", breaking.Declared, breaking.PreserveUnknown}, u.Keyword)
	if !altersValues || solver.Equal(solver.Get(stored, u.Path), solver.Get(answer.Object, u.Path)) || solver.Get(answer.Object, u.Path[:max(len(u.Path)-1, 0)]) == solver.Absent {
		return nil
	}
	if !solver.Equal(solver.Get(stored, u.Path), solver.Get(sent, u.Path)) {
		story.Read("and stores", stored)
	}
	return story.AddObject(report.NewCRDStores, "the new one stores", answer.Object).Example()
}

// ratcheting says what becomes of an object that the new CRD would refuse, by an update that only adds a label.
func (u upgrade) ratcheting(stored apiserver.Object) string {
	labelled := u.after.Read(stored)
	labelled["metadata"] = map[string]any{"name": solver.Get(stored, schemapath.Path{{Name: "metadata"}, {Name: "name"}}), "labels": map[string]any{"a": "b"}}
	if _, refused := u.refusal(u.after.Update(stored, labelled, u.Path).Errors); refused {
		return "ratcheting does not spare it, so each update fails until it is mended"
	}
	// The server forgives an error in a value that is unchanged, and pairs old items with new only by their keys.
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

// onUpdate looks for a change between two objects that a new transition rule forbids.
func (u upgrade) onUpdate(taken []apiserver.Object) *report.Example {
	if u.Keyword != breaking.Validations {
		return nil
	}
	const most = 6
	taken = taken[:min(len(taken), most)]
	for _, stored := range taken {
		for _, next := range taken {
			if e, refused := u.refusal(u.after.Update(stored, next, u.Path).Errors); refused && u.before.Update(stored, next, u.Path).Accepted {
				story := u.story().User("the old CRD takes", stored).User("and then", next)
				return story.AddText(report.NewCRDRefuses, "the new one refuses", e.Describe(u.New.Spec.Names.Kind)).Example()
			}
		}
	}
	return nil
}
