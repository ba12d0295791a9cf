package apiserver

import (
	"errors"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// Object is a Kubernetes object, decoded from JSON.
type Object = map[string]any

// Validator simulates how the server creates, updates and reads the objects of one version of a CRD. It is safe for
// concurrent use, and never modifies the objects that it is given.
type Validator struct {
	apiVersion, kind string
	namespaced       bool
	release          Release
	subresources     apiextensionsv1.CustomResourceSubresources
	structural       *structuralschema.Structural
	// openAPI validates a whole object, and statusOpenAPI only its status. statusOpenAPI is nil unless the version has
	// the status subresource and a schema for the status.
	openAPI, statusOpenAPI validation.SchemaValidator
	rules                  *cel.Validator
	traced                 func() (*tracedRules, error)
	// deprecation is the warning for every object of the version, if there is one.
	deprecation []Warning
}

// Admission is the server's response to a create or update. Under strict field validation a real server stops at unknown
// fields, whereas an Admission also holds the errors of the later checks.
type Admission struct {
	// Object is what the server would store and return. If the write is rejected, it is the object that was validated,
	// after pruning and defaulting.
	Object Object
	// Unknown holds the paths of the fields that are not in the schema. The server prunes such fields, or rejects them
	// under strict field validation.
	Unknown []string
	Errors  []FieldError
	// RulesSkipped means that the schema has CEL rules, and that one of the errors kept them from running.
	RulesSkipped bool
	// Warnings are sent with the response, and do not make the write fail.
	Warnings []Warning
	// Bytes is the size of the object as it would be stored, or the size of the request if that exceeds RequestLimit.
	// The write is rejected if Bytes exceeds StorageLimit.
	Bytes int

	// runRules evaluates the given compiled rules on the same objects, and with the same options, as this write. It is
	// nil if the write ran no CEL rules.
	runRules func(*cel.Validator) field.ErrorList
}

// Accepted reports whether the server would store the object, under strict field validation.
func (a Admission) Accepted() bool {
	return len(a.Unknown) == 0 && len(a.Errors) == 0 && a.Bytes <= StorageLimit
}

// NewValidator compiles the schema of the CRD's version with the given index. The CRD must be one that the server
// accepts.
func NewValidator(definition *CRD, version int, release Release) (*Validator, error) {
	schema := schemapath.SchemaOf(definition, version)
	if schema == nil {
		return nil, errors.New("it has no schema")
	}
	v, err := newValidatorWithoutRules(definition, version, schema, release)
	if err == nil {
		v.rules = cel.NewValidator(v.structural, true, celconfig.PerCallLimit)
	}
	return v, err
}

func newValidatorWithoutRules(definition *CRD, version int, schema *schemapath.Schema, release Release) (*Validator, error) {
	served := definition.Spec.Versions[version]
	internal, err := internalSchema(schema)
	if err != nil {
		return nil, err
	}
	v := &Validator{
		apiVersion: definition.Spec.Group + "/" + served.Name, kind: definition.Spec.Names.Kind, release: release,
		namespaced: definition.Spec.Scope != apiextensionsv1.ClusterScoped, deprecation: deprecationWarnings(definition, version),
		traced: sync.OnceValues(func() (*tracedRules, error) { return traceRules(schema) }),
	}
	if served.Subresources != nil {
		v.subresources = *served.Subresources
	}
	if v.structural, err = structuralschema.NewStructural(internal); err != nil {
		return nil, err
	}
	v.structural = v.structural.DeepCopy() // it shares its defaults with internal
	if err := defaulting.PruneDefaults(v.structural); err != nil {
		return nil, err
	}
	if status, ok := internal.Properties["status"]; ok && v.HasStatus() {
		if v.statusOpenAPI, err = newSchemaValidator(&status, release); err != nil {
			return nil, err
		}
	}
	v.openAPI, err = newSchemaValidator(internal, release)
	return v, err
}

// HasStatus reports whether the version has the status subresource.
func (v *Validator) HasStatus() bool { return v.subresources.Status != nil }
