// Package compare lists the differences between two CRDs. It is the only code that walks two CRDs side by side, so that
// every command sees the same differences.
//
// It does not say whether a difference matters. The packages below it do: breaking decides who is hurt by an upgrade from
// the old CRD to the new one, and drift decides whether a shipped copy is behind the generated CRD.
//
// Each keyword is reduced to a set of strings, in a form that leaves out what has no effect: descriptions, order, explicit
// defaults, and the spelling of JSON and CEL. A keyword differs if the two sets do.
package compare

import (
	"cmp"
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
)

type (
	// CRD is a v1 CustomResourceDefinition.
	CRD = apiextensionsv1.CustomResourceDefinition
	// CRDVersion is an entry of its versions.
	CRDVersion = apiextensionsv1.CustomResourceDefinitionVersion
)

// Difference is one keyword, such as maxLength or scope, whose value differs between two CRDs.
type Difference struct {
	Keyword Keyword
	// Removed holds the values that only the old CRD has, and Added those that only the new CRD has. They are lists
	// because a keyword can have several values: x-kubernetes-validations has many rules, and allOf can repeat any
	// keyword.
	Removed, Added []string
	// Version is nil for a keyword of the whole CRD, and Node is nil outside of a schema.
	Version *VersionPair
	Node    *Node
}

// DifferenceKey identifies a difference among those of two CRDs.
type DifferenceKey struct {
	Version, Path string
	Keyword       Keyword
}

// Key returns the difference's key.
func (d Difference) Key() DifferenceKey {
	key := DifferenceKey{Keyword: d.Keyword}
	if d.Version != nil {
		key.Version = d.Version.Name
	}
	if d.Node != nil {
		key.Path = d.Node.Path.ServerNotation()
	}
	return key
}

// Before returns the first value that was removed, or "".
func (d Difference) Before() string { return cmp.Or(d.Removed...) }

// After returns the first value that was added, or "".
func (d Difference) After() string { return cmp.Or(d.Added...) }

// Owner returns the schema node that has the keyword. For Field and Required, that is the parent of the field.
func (d Difference) Owner() *Node {
	if d.Keyword == Field || d.Keyword == Required {
		return d.Node.Parent
	}
	return d.Node
}

// VersionPair holds the API version with a given name from each of the two CRDs. Old or New is nil if that CRD lacks the
// version.
type VersionPair struct {
	Name     string
	Old, New *CRDVersion
}

// Keyword is a field of a CRD, of a version or of a schema node. A schema keyword that has no constant here, such as oneOf,
// goes by its JSON name.
type Keyword string

// The keywords of a whole CRD.
const (
	Group      Keyword = "group"
	Plural     Keyword = "names.plural"
	Kind       Keyword = "names.kind"
	ListKind   Keyword = "names.listKind"
	Scope      Keyword = "scope"
	ShortNames Keyword = "names.shortNames"
	Categories Keyword = "names.categories"
	Singular   Keyword = "names.singular"
	Storage    Keyword = "storage"
)

// The keywords of a version. Version means that only one of the CRDs has it.
const (
	Version          Keyword = "version"
	Served           Keyword = "served"
	Status           Keyword = "subresources.status"
	Scale            Keyword = "subresources.scale"
	SelectableFields Keyword = "selectableFields"
	Columns          Keyword = "additionalPrinterColumns"
	Deprecated       Keyword = "deprecated"
)

// The keywords of a schema node. Field means that only one of the schemas has the node.
const (
	Field           Keyword = "field"
	Required        Keyword = "required"
	Type            Keyword = "type"
	Nullable        Keyword = "nullable"
	PreserveUnknown Keyword = "x-kubernetes-preserve-unknown-fields"
	Default         Keyword = "default"
	Enum            Keyword = "enum"
	Minimum         Keyword = "minimum"
	Maximum         Keyword = "maximum"
	MinLength       Keyword = "minLength"
	MaxLength       Keyword = "maxLength"
	MinItems        Keyword = "minItems"
	MaxItems        Keyword = "maxItems"
	MinProperties   Keyword = "minProperties"
	MaxProperties   Keyword = "maxProperties"
	MultipleOf      Keyword = "multipleOf"
	Pattern         Keyword = "pattern"
	Format          Keyword = "format"
	Validations     Keyword = "x-kubernetes-validations"
	ListType        Keyword = "x-kubernetes-list-type"
	MapType         Keyword = "x-kubernetes-map-type"
)

// differences collects the result of a comparison.
type differences []Difference

// addIfDifferent records a difference unless the two lists hold the same values. The given Difference supplies the keyword and
// the location.
func (all *differences) addIfDifferent(at Difference, old, now []string) {
	at.Removed, at.Added = lists.Without(old, now), lists.Without(now, old)
	if at.Keyword == Validations {
		at.Removed, at.Added = withoutEquivalentRules(at.Removed, at.Added)
	}
	if at.Removed != nil || at.Added != nil {
		*all = append(*all, at)
	}
}

// valueIf returns a list of one value if a condition holds, and else nil.
func valueIf(holds bool, value string) []string {
	if holds {
		return []string{value}
	}
	return nil
}

// CanonicalJSON encodes a value in a canonical form, so that equal values give equal strings whatever their key order and spacing.
func CanonicalJSON[T any](value T) string {
	var plain any
	encoded, _ := json.Marshal(value) // the types of a CRD always encode
	_ = json.Unmarshal(encoded, &plain)
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(plain)
	return strings.TrimSpace(out.String())
}
