// Package solver makes small whole objects that a CRD accepts, around the values that a caller wants in them.
package solver

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// Maker makes and writes objects of one version. It is safe for concurrent use, and its results do not depend on the
// order of calls.
type Maker struct {
	Schema *schemapath.Schema

	apiVersion, kind string
	hasStatus        bool
	release          apiserver.Release
	server           *apiserver.Sparse
	reader           *celexpr.Reader
	suggest          func(schemapath.Path) []any

	scalars task.Memo[string, []any]
	bases   task.Memo[string, base]
}

// CELCache is the work on CEL that makers share, from one check of an API to the next too. It is safe for concurrent use.
type CELCache struct {
	Reader   *celexpr.Reader
	compiled apiserver.CompiledRules
}

// NewCELCache returns an empty one.
func NewCELCache() *CELCache { return &CELCache{Reader: celexpr.NewReader()} }

// NextRound forgets the rules that were not used since it was last called.
func (w *CELCache) NextRound() {
	w.Reader.NextRound()
	w.compiled.NextRound()
}

// NewMaker takes a function that may suggest values for a node, where the schema does not say enough.
func NewMaker(definition *apiserver.CRD, version int, release apiserver.Release, shared *CELCache, suggest func(schemapath.Path) []any) *Maker {
	served := definition.Spec.Versions[version]
	return &Maker{
		Schema: schemapath.SchemaOf(definition, version), apiVersion: definition.Spec.Group + "/" + served.Name, kind: definition.Spec.Names.Kind,
		hasStatus: served.Subresources != nil && served.Subresources.Status != nil,
		release:   release, server: apiserver.NewSparse(definition, version, release, &shared.compiled), reader: shared.Reader, suggest: suggest,
	}
}

// Error is one of the server's reasons to refuse an object, with the schema node that it names.
type Error struct {
	apiserver.FieldError
	Node schemapath.Path
}

// Answer is the object as the server has stored it, unless there are errors.
type Answer struct {
	Object apiserver.Object
	Errors []Error
	// Accepted means that there was no error at all, not even one that Errors leaves out.
	Accepted bool
}

// Store creates an object, and then writes its status if that is a subresource. The write is an experiment about the
// node at a path, which matters only if the schema has a node that no value fits.
func (m *Maker) Store(object apiserver.Object, about schemapath.Path) Answer {
	return m.run(about, []apiserver.Object{object}, func(ctx context.Context, v *apiserver.Validator) apiserver.Admission {
		created := v.Create(ctx, object)
		if _, hasStatus := object["status"]; !hasStatus || !m.hasStatus {
			return created
		}
		// The caller may excuse the errors of the create, and then needs the status.
		updated := v.UpdateStatus(ctx, created.Object, object)
		updated.Errors = append(created.Errors, updated.Errors...)
		return updated
	})
}

// Update replaces a stored object, through the subresource if the path lies in it.
func (m *Maker) Update(stored, object apiserver.Object, about schemapath.Path) Answer {
	return m.run(about, []apiserver.Object{stored, object}, func(ctx context.Context, v *apiserver.Validator) apiserver.Admission {
		if m.hasStatus && len(about) > 0 && about[0].Name == "status" {
			return v.UpdateStatus(ctx, stored, object)
		}
		return v.Update(ctx, stored, object)
	})
}

// Read returns an object of any version as the server hands it out in this one, when nothing converts it.
func (m *Maker) Read(stored apiserver.Object) apiserver.Object {
	return m.run(nil, []apiserver.Object{stored}, func(_ context.Context, v *apiserver.Validator) apiserver.Admission {
		return apiserver.Admission{Object: v.Read(stored)}
	}).Object
}

// RuleErrors runs only the CEL rules. For a create, stored is nil.
func (m *Maker) RuleErrors(stored, object apiserver.Object) []Error {
	return m.run(nil, []apiserver.Object{stored, object}, func(ctx context.Context, v *apiserver.Validator) apiserver.Admission {
		return apiserver.Admission{Errors: v.RuleErrors(ctx, stored, object)}
	}).Errors
}

// run needs no context of the caller's, since the server's cost limits keep each step short.
func (m *Maker) run(about schemapath.Path, objects []apiserver.Object, step func(context.Context, *apiserver.Validator) apiserver.Admission) Answer {
	v, err := m.server.For(objects...)
	if err != nil {
		return Answer{Errors: []Error{{FieldError: apiserver.FieldError{Error: *field.InternalError(nil, err)}}}}
	}
	admission := step(context.Background(), v)
	return Answer{admission.Object, m.errors(admission.Errors, about), len(admission.Errors) == 0}
}

// errors sorts the server's errors. It leaves out those of a node that no value fits, unless that is what the write
// is about, or one such fault would hide all the others of its kind.
func (m *Maker) errors(all []apiserver.FieldError, about schemapath.Path) (kept []Error) {
	for _, err := range all {
		e := Error{err, m.locate(err.Path())}
		if e.FromRule || e.Node.Contains(about) || holdsOthers(e.Node.In(m.Schema)) || len(m.Scalars(e.Node)) > 0 {
			kept = append(kept, e)
		}
	}
	slices.SortFunc(kept, func(a, b Error) int { return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Detail, b.Detail)) })
	return slices.CompactFunc(kept, func(a, b Error) bool { return a.Field == b.Field && a.Detail == b.Detail })
}

var indexOrKey = regexp.MustCompile(`^(?:\[[^\]]*\]|[^.\[]+)`)

// locate follows the field of an error as far as the schema goes.
func (m *Maker) locate(field string) (path schemapath.Path) {
	for schema := m.Schema; field != ""; {
		step, rest := firstStep(strings.TrimPrefix(field, "."), schema)
		if schema = step.In(schema); schema == nil {
			break
		}
		path, field = append(path, step), rest
	}
	return path
}

// firstStep reads the start of a field. Names are not escaped and may hold dots, so only the schema knows where one ends.
func firstStep(field string, schema *schemapath.Schema) (step schemapath.Step, rest string) {
	for name := range schema.Properties {
		after, ok := strings.CutPrefix(field, name)
		if ok && len(name) > len(step.Name) && (after == "" || after[0] == '.' || after[0] == '[') {
			step.Name, rest = name, after
		}
	}
	switch {
	case step.Name != "":
		return step, rest
	case schema.Type == "array":
		step.Edge = schemapath.Items
	default:
		step.Edge = schemapath.Values
	}
	return step, field[len(indexOrKey.FindString(field)):]
}

// RulesBehind returns the node and the indexes of the CEL rules that may have given an error. Rules can share a
// message, and one with a fieldPath reports below its node.
func (m *Maker) RulesBehind(e Error) (node schemapath.Path, indexes []int) {
	for _, guess := range []bool{false, true} {
		for depth := len(e.Node); depth >= 0 && e.FromRule; depth-- {
			rules := e.Node[:depth].In(m.Schema).XValidations
			for i := range rules {
				if (depth == len(e.Node) || rules[i].FieldPath != "") && e.Rule(rules[i:i+1], guess) == 0 {
					indexes = append(indexes, i)
				}
			}
			if indexes != nil {
				return e.Node[:depth], indexes
			}
		}
	}
	return nil, nil
}
