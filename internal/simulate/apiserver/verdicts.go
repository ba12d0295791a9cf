package apiserver

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// Verdicts judges the CRDs of an API that is being edited. It spares the server the parts of a schema that it has
// accepted before. Its zero value is ready for use. It is not safe for concurrent use, though each verdict is.
type Verdicts struct{ now, before map[string]*judgedCRD }

type judgedCRD struct {
	definition *CRD
	verdict    Verdict
	// accepted waits for the last CRD of this name in whose schemas the server refused nothing. It may return nil.
	accepted func() *acceptedCRD
}

type acceptedCRD struct {
	definition *CRD
	// refusals all lie outside the schemas.
	refusals []Refusal
}

// NextRound forgets the CRDs that were not judged since it was last called.
func (v *Verdicts) NextRound() { v.now, v.before = map[string]*judgedCRD{}, v.now }

// Judge gives the verdict of the function of that name, which is all that a nil v does.
func (v *Verdicts) Judge(ctx context.Context, definition *CRD) Verdict {
	if v == nil || definition == nil {
		return Judge(ctx, definition)
	}
	last := v.before[definition.Name]
	if last == nil || !reflect.DeepEqual(last.definition, definition) {
		// The verdict may outlive this check, and must not be cut short with it.
		last = judgeAfter(context.WithoutCancel(ctx), last, definition)
	}
	v.now[definition.Name] = last
	return last.verdict
}

func judgeAfter(ctx context.Context, last *judgedCRD, definition *CRD) *judgedCRD {
	var old *acceptedCRD
	if last != nil {
		old = last.accepted()
	}
	j := &judgedCRD{definition: definition, verdict: Judge(ctx, definition)}
	// A function that has run lets go of what it refers to, so no chain of old CRDs builds up.
	if old != nil {
		j.verdict.Refusals = sync.OnceValue(func() []Refusal { return old.checkChange(ctx, definition) })
	}
	j.accepted = sync.OnceValue(func() *acceptedCRD {
		if refusals := j.verdict.Refusals(); !slices.ContainsFunc(refusals, mayHideSchema) {
			return &acceptedCRD{definition, refusals}
		}
		return old
	})
	return j
}

// mayHideSchema reports whether a refusal lies in a schema, or may have kept the server from looking at one.
func mayHideSchema(r Refusal) bool { return r.InSchema() || r.Class == Other || r.Class == Versions }

func (old *acceptedCRD) checkChange(ctx context.Context, definition *CRD) []Refusal {
	frame, schemas := schemapath.WithoutSchemas(definition)
	oldFrame, oldSchemas := schemapath.WithoutSchemas(old.definition)
	if len(schemas) != len(frame.Spec.Versions) || !reflect.DeepEqual(frame, oldFrame) {
		return CheckCRD(ctx, definition)
	}
	if slices.EqualFunc(schemas, oldSchemas, judgedAlike) {
		return old.refusals
	}
	for i := range frame.Spec.Versions {
		version := &frame.Spec.Versions[i]
		var selected strings.Builder
		for _, field := range version.SelectableFields {
			selected.WriteString(unescaped(field.JSONPath))
		}
		version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: withoutSettled(schemas[i], oldSchemas[i], selected.String())}
	}
	return CheckCRD(ctx, frame)
}

// judgedAlike reports whether two schemas differ at most in descriptions, to which the server does not object.
func judgedAlike(a, b *schemapath.Schema) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.Type != b.Type || len(a.Properties) != len(b.Properties) || !reflect.DeepEqual(schemapath.Constraints(a), schemapath.Constraints(b)) {
		return false
	}
	for _, step := range []schemapath.Step{{Edge: schemapath.Items}, {Edge: schemapath.Values}} {
		if !judgedAlike(step.In(a), step.In(b)) {
			return false
		}
	}
	// Schemas from one cache share their unchanged properties, which DeepEqual sees at a glance.
	return reflect.DeepEqual(a.Properties, b.Properties) || !slices.ContainsFunc(schemapath.Properties(a), func(name string) bool {
		step := schemapath.Step{Name: name}
		return !judgedAlike(step.In(a), step.In(b))
	})
}

// withoutSettled returns a copy of a schema without the properties that cannot change the server's verdict. Those are
// as they were when it accepted the old schema, and are optional. They have no CEL rule, whose cost would count
// towards the total, and nothing above them names them.
func withoutSettled(node, old *schemapath.Schema, named string) *schemapath.Schema {
	// A default, or a constraint in allOf, may hold any property.
	if old == nil || node.Default != nil || node.AllOf != nil {
		return node
	}
	kept := *node
	for _, rule := range node.XValidations {
		named += " " + unescaped(rule.Rule+" "+rule.MessageExpression+" "+rule.FieldPath)
	}
	named += " " + unescaped(strings.Join(node.XListMapKeys, " "))
	oldElement := (schemapath.Step{Edge: schemapath.Items}).In(old)
	if node.Items == nil {
		oldElement = (schemapath.Step{Edge: schemapath.Values}).In(old)
	}
	setElements(&kept, func(element *schemapath.Schema) *schemapath.Schema { return withoutSettled(element, oldElement, named) })
	if len(node.Properties) == 0 {
		return &kept
	}
	kept.Properties = map[string]schemapath.Schema{}
	for i, name := range schemapath.Properties(node) {
		step := schemapath.Step{Name: name}
		child, oldChild := step.In(node), step.In(old)
		// Some checks ask whether there is any property, so the first stays.
		isNeeded := i == 0 || slices.Contains(node.Required, name) || strings.Contains(named, unescaped(name))
		switch {
		case name == "metadata" || name == "apiVersion" || name == "kind": // which the server holds to rules of its own
			kept.Properties[name] = *child
		case isNeeded || !judgedAlike(child, oldChild) || hasRules(child):
			kept.Properties[name] = *withoutSettled(child, oldChild, named)
		}
	}
	return &kept
}

func hasRules(node *schemapath.Schema) bool {
	if node == nil {
		return false
	}
	for name := range node.Properties {
		if child := node.Properties[name]; hasRules(&child) {
			return true
		}
	}
	return node.XValidations != nil || hasRules((schemapath.Step{Edge: schemapath.Items}).In(node)) || hasRules((schemapath.Step{Edge: schemapath.Values}).In(node))
}
