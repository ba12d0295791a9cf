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

// VerdictCache caches the Verdicts on the CRDs of an API that is being edited. When a CRD changes, the parts of its
// schema that the server accepted before are not validated again. Call NextRound before each check, including the first.
// A VerdictCache is not safe for concurrent use, but the Verdicts that it returns are.
type VerdictCache struct{ now, before map[string]*cachedCRD }

type cachedCRD struct {
	definition *CRD
	verdict    Verdict
	// accepted returns the most recent CRD of this name whose schemas had no errors, or nil if there was none. It blocks
	// until this CRD has been validated.
	accepted func() *acceptedCRD
}

type acceptedCRD struct {
	definition *CRD
	// refusals holds the CRD's errors, all of which are outside its schemas.
	refusals []Refusal
}

// NextRound starts a new check of the API. It evicts the CRDs that were not asked for since the previous call.
func (v *VerdictCache) NextRound() { v.now, v.before = map[string]*cachedCRD{}, v.now }

// Verdict is NewVerdict with a cache. A nil receiver does not cache.
func (v *VerdictCache) Verdict(ctx context.Context, definition *CRD) Verdict {
	if v == nil || definition == nil {
		return NewVerdict(ctx, definition)
	}
	last := v.before[definition.Name]
	if last == nil || !reflect.DeepEqual(last.definition, definition) {
		// The cached verdict may be used by later checks, so cancelling this check must not cancel its validation.
		last = newCachedCRD(context.WithoutCancel(ctx), last, definition)
	}
	v.now[definition.Name] = last
	return last.verdict
}

func newCachedCRD(ctx context.Context, last *cachedCRD, definition *CRD) *cachedCRD {
	var old *acceptedCRD
	if last != nil {
		old = last.accepted()
	}
	j := &cachedCRD{definition: definition, verdict: NewVerdict(ctx, definition)}
	// sync.OnceValue releases its function after the call, so these closures do not keep a chain of old CRDs in memory.
	if old != nil {
		j.verdict.Refusals = sync.OnceValue(func() []Refusal { return old.checkIncrementally(ctx, definition) })
	}
	j.accepted = sync.OnceValue(func() *acceptedCRD {
		if refusals := j.verdict.Refusals(); !slices.ContainsFunc(refusals, mayHideSchema) {
			return &acceptedCRD{definition, refusals}
		}
		return old
	})
	return j
}

// mayHideSchema reports whether a refusal is inside a schema, or may have kept the server from validating a schema.
func mayHideSchema(r Refusal) bool { return r.InSchema() || r.Class == Other || r.Class == Versions }

// checkIncrementally returns the same as CheckCRD, but skips the parts of the schemas that are unchanged since the old CRD.
func (old *acceptedCRD) checkIncrementally(ctx context.Context, definition *CRD) []Refusal {
	frame, schemas := schemapath.WithoutSchemas(definition)
	oldFrame, oldSchemas := schemapath.WithoutSchemas(old.definition)
	if len(schemas) != len(frame.Spec.Versions) || !reflect.DeepEqual(frame, oldFrame) {
		return CheckCRD(ctx, definition)
	}
	if slices.EqualFunc(schemas, oldSchemas, equalExceptDescriptions) {
		return old.refusals
	}
	for i := range frame.Spec.Versions {
		version := &frame.Spec.Versions[i]
		var selected strings.Builder
		for _, field := range version.SelectableFields {
			selected.WriteString(unescapeAndLower(field.JSONPath))
		}
		version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: withoutUnaffectedProperties(schemas[i], oldSchemas[i], selected.String())}
	}
	return CheckCRD(ctx, frame)
}

// equalExceptDescriptions reports whether two schemas differ at most in their descriptions, which never make a CRD
// invalid.
func equalExceptDescriptions(a, b *schemapath.Schema) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.Type != b.Type || len(a.Properties) != len(b.Properties) || !reflect.DeepEqual(schemapath.OnlyConstraints(a), schemapath.OnlyConstraints(b)) {
		return false
	}
	for _, step := range []schemapath.Step{{Edge: schemapath.Items}, {Edge: schemapath.Values}} {
		if !equalExceptDescriptions(step.In(a), step.In(b)) {
			return false
		}
	}
	// Schemas from the same generator cache share the maps of unchanged properties, and DeepEqual returns at once for
	// the same map.
	return reflect.DeepEqual(a.Properties, b.Properties) || !slices.ContainsFunc(schemapath.PropertyNames(a), func(name string) bool {
		step := schemapath.Step{Name: name}
		return !equalExceptDescriptions(step.In(a), step.In(b))
	})
}

// withoutUnaffectedProperties returns a copy of a schema without the properties that cannot affect whether the server
// accepts it. A property is dropped if it is the same as in the old, accepted schema, is optional, has no CEL rule (whose
// cost would count towards the total), and is not mentioned further up. The last argument is the text of the rules,
// list keys and selectable fields further up.
func withoutUnaffectedProperties(node, old *schemapath.Schema, named string) *schemapath.Schema {
	// A default, or a constraint in allOf, may refer to any property, so all must stay.
	if old == nil || node.Default != nil || node.AllOf != nil {
		return node
	}
	kept := *node
	for _, rule := range node.XValidations {
		named += " " + unescapeAndLower(rule.Rule+" "+rule.MessageExpression+" "+rule.FieldPath)
	}
	named += " " + unescapeAndLower(strings.Join(node.XListMapKeys, " "))
	oldElement := (schemapath.Step{Edge: schemapath.Items}).In(old)
	if node.Items == nil {
		oldElement = (schemapath.Step{Edge: schemapath.Values}).In(old)
	}
	replaceElementSchemas(&kept, func(element *schemapath.Schema) *schemapath.Schema {
		return withoutUnaffectedProperties(element, oldElement, named)
	})
	if len(node.Properties) == 0 {
		return &kept
	}
	kept.Properties = map[string]schemapath.Schema{}
	for i, name := range schemapath.PropertyNames(node) {
		step := schemapath.Step{Name: name}
		child, oldChild := step.In(node), step.In(old)
		// Some checks ask whether there is any property, so the first stays.
		isNeeded := i == 0 || slices.Contains(node.Required, name) || strings.Contains(named, unescapeAndLower(name))
		switch {
		case name == "metadata" || name == "apiVersion" || name == "kind": // the server has special checks for these
			kept.Properties[name] = *child
		case isNeeded || !equalExceptDescriptions(child, oldChild) || hasRules(child):
			kept.Properties[name] = *withoutUnaffectedProperties(child, oldChild, named)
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
