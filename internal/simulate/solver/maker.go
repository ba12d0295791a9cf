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

// Maker builds example objects for one version of a CRD, and submits them to the simulated API server. It is safe for
// concurrent use, and its results do not depend on the order of calls.
type Maker struct {
	Schema *schemapath.Schema

	apiVersion, kind string
	hasStatus        bool
	release          apiserver.Release
	server           *apiserver.SparseValidatorBuilder
	reader           *celexpr.Analyzer
	suggest          func(schemapath.Path) []any

	scalars task.Memo[string, []any]
	bases   task.Memo[string, searchBase]
}

// CELCache holds parsed and compiled CEL rules. Makers can share one, also across repeated checks of an API. It is safe
// for concurrent use.
type CELCache struct {
	Reader   *celexpr.Analyzer
	compiled apiserver.CompiledRuleCache
}

// NewCELCache returns an empty cache.
func NewCELCache() *CELCache { return &CELCache{Reader: celexpr.NewAnalyzer()} }

// NextRound evicts the cached rules that were not used since the previous call.
func (c *CELCache) NextRound() {
	c.Reader.NextRound()
	c.compiled.NextRound()
}

// NewMaker prepares to build example objects for the CRD's version with the given index. The Maker tries the values
// that the suggest callback returns for a node before its own guesses. That helps where the schema does not say enough,
// as for a string that Go parses as a duration. The callback may return nil.
func NewMaker(definition *apiserver.CRD, version int, release apiserver.Release, shared *CELCache, suggest func(schemapath.Path) []any) *Maker {
	served := definition.Spec.Versions[version]
	return &Maker{
		Schema: schemapath.SchemaOf(definition, version), apiVersion: definition.Spec.Group + "/" + served.Name, kind: definition.Spec.Names.Kind,
		hasStatus: served.Subresources != nil && served.Subresources.Status != nil,
		release:   release, server: apiserver.NewSparseValidatorBuilder(definition, version, release, &shared.compiled), reader: shared.Reader, suggest: suggest,
	}
}

// Error is one reason why the server rejects an object. Node is the path of the schema node that the error is about.
type Error struct {
	apiserver.FieldError
	Node schemapath.Path
}

// Answer is the server's response to a write. If there are no errors, Object is the object as it was stored.
type Answer struct {
	Object apiserver.Object
	Errors []Error
	// Accepted means that the server reported no error at all. Errors can be empty although Accepted is false, because
	// Errors leaves out the errors of unrelated nodes that no value satisfies.
	Accepted bool
}

// Store creates an object, and then writes its status if that is a subresource. The focus path leads to the node that
// the caller is testing. It matters only if the schema has a node that no value satisfies: errors at such a node are
// left out of the answer, unless that node is the focus or contains it.
func (m *Maker) Store(object apiserver.Object, focus schemapath.Path) Answer {
	return m.simulateRequest(focus, []apiserver.Object{object}, func(ctx context.Context, v *apiserver.Validator) apiserver.Admission {
		created := v.Create(ctx, object)
		if _, hasStatus := object["status"]; !hasStatus || !m.hasStatus {
			return created
		}
		// Write the status even if the create failed: the caller may tolerate those errors, and then needs the status.
		updated := v.UpdateStatus(ctx, created.Object, object)
		updated.Errors = append(created.Errors, updated.Errors...)
		return updated
	})
}

// Update replaces a stored object. If the focus path is inside the status and the version has the status subresource,
// Update writes to that subresource.
func (m *Maker) Update(stored, object apiserver.Object, focus schemapath.Path) Answer {
	return m.simulateRequest(focus, []apiserver.Object{stored, object}, func(ctx context.Context, v *apiserver.Validator) apiserver.Admission {
		if m.hasStatus && len(focus) > 0 && focus[0].Name == "status" {
			return v.UpdateStatus(ctx, stored, object)
		}
		return v.Update(ctx, stored, object)
	})
}

// Read returns an object that was stored in any version as the server returns it in this version, when the CRD has no
// conversion webhook.
func (m *Maker) Read(stored apiserver.Object) apiserver.Object {
	return m.simulateRequest(nil, []apiserver.Object{stored}, func(_ context.Context, v *apiserver.Validator) apiserver.Admission {
		return apiserver.Admission{Object: v.Read(stored)}
	}).Object
}

// RuleErrors runs only the CEL rules. For a create, the stored object is nil.
func (m *Maker) RuleErrors(stored, object apiserver.Object) []Error {
	return m.simulateRequest(nil, []apiserver.Object{stored, object}, func(ctx context.Context, v *apiserver.Validator) apiserver.Admission {
		return apiserver.Admission{Errors: v.RuleErrors(ctx, stored, object)}
	}).Errors
}

// simulateRequest builds a validator for the objects and passes it to the step function. It takes no context, because the server's
// CEL cost limits keep each step short.
func (m *Maker) simulateRequest(focus schemapath.Path, objects []apiserver.Object, step func(context.Context, *apiserver.Validator) apiserver.Admission) Answer {
	v, err := m.server.ValidatorFor(objects...)
	if err != nil {
		return Answer{Errors: []Error{{FieldError: apiserver.FieldError{Error: *field.InternalError(nil, err)}}}}
	}
	admission := step(context.Background(), v)
	return Answer{admission.Object, m.relevantErrors(admission.Errors, focus), len(admission.Errors) == 0}
}

// relevantErrors sorts the server's errors and removes duplicates. It leaves out the OpenAPI errors of scalar nodes that no
// value satisfies, unless the node is the focus or contains it. Otherwise one unsatisfiable required field would make
// every object invalid, and hide all other findings in the CRD.
func (m *Maker) relevantErrors(all []apiserver.FieldError, focus schemapath.Path) (kept []Error) {
	for _, err := range all {
		e := Error{err, m.schemaPathOf(err.Path())}
		if e.FromRule || e.Node.Contains(focus) || isContainer(e.Node.In(m.Schema)) || len(m.SampleScalars(e.Node)) > 0 {
			kept = append(kept, e)
		}
	}
	slices.SortFunc(kept, func(a, b Error) int { return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Detail, b.Detail)) })
	return slices.CompactFunc(kept, func(a, b Error) bool { return a.Field == b.Field && a.Detail == b.Detail })
}

var indexOrKey = regexp.MustCompile(`^(?:\[[^\]]*\]|[^.\[]+)`)

// schemaPathOf converts the field path of an error, such as spec.ports[0].name, to a path in the schema. It stops at the last
// step that the schema has.
func (m *Maker) schemaPathOf(field string) (path schemapath.Path) {
	for schema := m.Schema; field != ""; {
		step, rest := firstStep(strings.TrimPrefix(field, "."), schema)
		if schema = step.In(schema); schema == nil {
			break
		}
		path, field = append(path, step), rest
	}
	return path
}

// firstStep splits the first step off an error's field path. Property names are not escaped and may contain dots, so it
// takes the longest name in the schema that matches.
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

// SourceRules returns the CEL rules that may have produced an error, as the path of their node and their indexes there.
// There can be several, because rules can share a message. The node can be above e.Node, because a rule with a fieldPath
// reports its error further down.
func (m *Maker) SourceRules(e Error) (node schemapath.Path, indexes []int) {
	for _, guess := range []bool{false, true} {
		for depth := len(e.Node); depth >= 0 && e.FromRule; depth-- {
			rules := e.Node[:depth].In(m.Schema).XValidations
			for i := range rules {
				if (depth == len(e.Node) || rules[i].FieldPath != "") && e.RuleIndex(rules[i:i+1], guess) == 0 {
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
