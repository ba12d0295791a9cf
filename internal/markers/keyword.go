package markers

import "strings"

// Keyword is what a marker sets, whichever of its spellings is used:
// +kubebuilder:validation:MaxItems and +k8s:maxItems both have the keyword "maxItems".
type Keyword string

// The keywords that rules ask for.
const (
	AtLeastOneOf     Keyword = "atLeastOneOf"
	AtMostOneOf      Keyword = "atMostOneOf"
	CEL              Keyword = "validation"
	Default          Keyword = "default"
	Deprecated       Keyword = "deprecatedversion"
	EmbeddedResource Keyword = "embeddedResource"
	Enum             Keyword = "enum"
	ExactlyOneOf     Keyword = "exactlyOneOf"
	ExclusiveMaximum Keyword = "exclusiveMaximum"
	ExclusiveMinimum Keyword = "exclusiveMinimum"
	Format           Keyword = "format"
	GroupName        Keyword = "groupName"
	Immutable        Keyword = "immutable"
	IntOrString      Keyword = "intOrString"
	ListMapKey       Keyword = "listMapKey"
	ListType         Keyword = "listType"
	MapType          Keyword = "mapType"
	MaxItems         Keyword = "maxItems"
	MaxLength        Keyword = "maxLength"
	MaxProperties    Keyword = "maxProperties"
	Maximum          Keyword = "maximum"
	Metadata         Keyword = "metadata"
	MinItems         Keyword = "minItems"
	MinLength        Keyword = "minLength"
	MinProperties    Keyword = "minProperties"
	Minimum          Keyword = "minimum"
	MultipleOf       Keyword = "multipleOf"
	Nullable         Keyword = "nullable"
	Optional         Keyword = "optional"
	Pattern          Keyword = "pattern"
	PreserveUnknown  Keyword = "preserveUnknownFields"
	PrintColumn      Keyword = "printcolumn"
	Required         Keyword = "required"
	Resource         Keyword = "resource"
	Scale            Keyword = "scale"
	Schemaless       Keyword = "schemaless"
	SelectableField  Keyword = "selectablefield"
	Skip             Keyword = "skip"
	SkipVersion      Keyword = "skipversion"
	Status           Keyword = "status"
	StorageVersion   Keyword = "storageversion"
	StructType       Keyword = "structType"
	Type             Keyword = "type"
	UniqueItems      Keyword = "uniqueItems"
	Unserved         Keyword = "unservedversion"
	VersionName      Keyword = "versionName"
)

const itemsPrefix = "items:"

// OnItems returns the keyword of the same marker for a list's items.
func (k Keyword) OnItems() Keyword { return itemsPrefix + k }

// CutItemsPrefix returns the keyword without its items prefix, and whether it had one.
func (k Keyword) CutItemsPrefix() (base Keyword, onItems bool) {
	rest, onItems := strings.CutPrefix(string(k), itemsPrefix)
	return Keyword(rest), onItems
}

// MarkerText returns the usual marker for a validation keyword, such as +kubebuilder:validation:MaxItems for maxItems.
func (k Keyword) MarkerText() string {
	base, onItems := k.CutItemsPrefix()
	prefix := "+kubebuilder:validation:"
	if onItems {
		prefix += itemsPrefix
	}
	return prefix + strings.ToUpper(string(base[:1])) + string(base[1:])
}

// KeywordOf returns the keyword for a marker's name in the registry, such as maxItems for kubebuilder:validation:MaxItems.
func KeywordOf(name string) Keyword {
	last := strings.TrimPrefix(name[strings.LastIndexByte(name, ':')+1:], "X")
	keyword := Keyword(strings.ToLower(last[:1]) + last[1:])
	if strings.Contains(name, ":"+itemsPrefix) {
		return keyword.OnItems()
	}
	return keyword
}

// BoundPair is the keywords for a lower and an upper limit on the same quantity, such as minLength and maxLength.
type BoundPair struct{ Lower, Upper Keyword }

// BoundPairs returns the pairs for numbers, lengths, items and properties.
func BoundPairs() []BoundPair {
	return []BoundPair{{Minimum, Maximum}, {MinLength, MaxLength}, {MinItems, MaxItems}, {MinProperties, MaxProperties}}
}
