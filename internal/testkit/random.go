package testkit

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// typeFamily is a group of similar Go types, with the markers that are usually put on them. The markers are abbreviated: one
// that starts with a capital letter or with "items:" lacks its prefix kubebuilder:validation:, and " & " joins markers
// that are used together.
type typeFamily struct{ types, markers []string }

func typeFamilies() []typeFamily {
	lines := func(text string) []string { return strings.Split(text, "\n") }
	return []typeFamily{
		{
			[]string{"string", "string", "*string", "Name", "Alias", "types.UID", "corev1.Protocol", "[]byte", "Text", "metav1.Time", "*metav1.Duration"},
			lines(`MaxLength=8
MinLength=2
MaxLength=1 & MinLength=3
Pattern="^[a-z]+$"
Pattern="^(?!x)"
Enum=a;b
Enum=a,b
Enum=1;2
Format=date-time
Format=mail
kubebuilder:default=a
kubebuilder:default=3
kubebuilder:default=zzz & Enum=a;b
default="a"
Type=string
XValidation:rule="self.size() > 1"
XValidation:rule="self == oldSelf",message="fixed"
XValidation:rule="self.matches('^a+$')" & MaxLength=20
XValidation:rule="self > 1"
XValidation:rule="self != ''",messageExpression="'bad ' + self" & MaxLength=9
XValidation:rule="true",reason=FieldValueOdd
k8s:immutable
k8s:maxLength=4`),
		},
		{
			[]string{"int32", "*int64", "uint16", "int", "Count", "time.Duration", "bool", "*bool", "float64", "intstr.IntOrString", "resource.Quantity"},
			lines(`Minimum=1
Maximum=9
Minimum=1.5
Minimum=x
Minimum=0 & ExclusiveMinimum=true
MultipleOf=2
Enum=1;2
kubebuilder:default=3
kubebuilder:default=true
kubebuilder:default=0 & Minimum=1
Type=integer & Minimum=1
Type=number & Schemaless
Type=string
Format=int32
XIntOrString
XValidation:rule="self >= 0"
k8s:minimum=2`),
		},
		{
			[]string{"[]string", "[]Item", "[]Item", "[]*Item", "Items", "[]Name", "[][]int32", "[2]string", "[]uint8", "[]metav1.Condition", "[]map[string]string"},
			lines(`listType=atomic
listType=set
listType=map
listType=items
listType=map & listMapKey=name
listType=map & listMapKey=size
listType=map & listMapKey=type
listType=map & listMapKey=name & listMapKey=name
listMapKey=name
k8s:listType=map & k8s:listMapKey=name
MaxItems=4
MinItems=1
UniqueItems=true
items:MaxLength=5
items:Enum=a;b
items:Minimum=1
items:Type=object
items:XValidation:rule="self == oldSelf"
kubebuilder:default={}
kubebuilder:default={a,b}
kubebuilder:default={{name: a}}
XValidation:rule="self.all(x, self.exists_one(y, x == y))"
XValidation:rule="self.all(x, x.name != '')" & MaxItems=8
XValidation:rule="size(self) < 9"`),
		},
		{
			[]string{
				"Item", "*Item", "Wrapper", "map[string]string", "map[Name]Item", "Table", "map[string][]string", "metav1.LabelSelector", "metav1.ObjectMeta",
				"runtime.RawExtension", "*apiextensionsv1.JSON", "unstructured.Unstructured", "corev1.SecretKeySelector", "Custom", "Empty",
			},
			lines(`MaxProperties=3
MinProperties=1
mapType=atomic
mapType=flat
structType=atomic
kubebuilder:default={}
kubebuilder:default={name: a}
kubebuilder:default={other: 1}
kubebuilder:pruning:PreserveUnknownFields
EmbeddedResource
EmbeddedResource & kubebuilder:pruning:PreserveUnknownFields
Schemaless
Schemaless & kubebuilder:pruning:PreserveUnknownFields
Schemaless & Type=object
Type=object
Type=string
ExactlyOneOf=size;tags
AtMostOneOf=name;size
XValidation:rule="has(self.name)"
XValidation:rule="self.size > 0",fieldPath=".size"
XValidation:rule="self.all(k, k != '')"
XValidation:rule="!oldSelf.hasValue() || self == oldSelf.value()",optionalOldSelf=true`),
		},
	}
}

func oddTypes() []string {
	return []string{
		"any", "error", "interface{}", "func()", "chan int", "complex64", "struct{}", "map[int]string", "map[string]any", "[]float32", "*Tree", "Forest",
		"Box[string]", "Ports", "Blob", "json.RawMessage", "time.Time", "url.URL", "net.IP", "wait.Backoff", "uintptr", "rune", "**string", "(string)",
	}
}

func anywhereMarkers() []string {
	return []string{"optional", "optional", "required", "Required", "Optional", "nullable", "k8s:optional", "kubebuilder:example=a", "kubebuilder:title=T", "optional.", "MaxItems", "Type=list"}
}

func kindMarkers() []string {
	return strings.Split(`kubebuilder:subresource:status
kubebuilder:resource:scope=Cluster
kubebuilder:resource:scope=Global
kubebuilder:resource:path=Widgets
kubebuilder:resource:shortName=w;wd,categories=all
kubebuilder:resource:singular=a_b
kubebuilder:printcolumn:name=A,type=string,JSONPath=".spec.f0"
kubebuilder:printcolumn:name=A,type=text,JSONPath=".spec.f0"
kubebuilder:printcolumn:name=A,type=string,JSONPath="spec"
kubebuilder:selectablefield:JSONPath=".spec.f0"
kubebuilder:subresource:scale:specpath=.spec.f0,statuspath=.status.f0
kubebuilder:subresource:scale:specpath=.f0,statuspath=.status.f0
kubebuilder:storageversion
kubebuilder:unservedversion
kubebuilder:deprecatedversion:warning="old"
kubebuilder:metadata:labels="a=b"
kubebuilder:metadata:annotations="a b=c"
kubebuilder:pruning:PreserveUnknownFields
XValidation:rule="self.metadata.name != 'x'"
XValidation:rule="has(self.spec.f0)"
nullable
MaxProperties=9`, "\n")
}

// helperType is the declaration of a type that random fields may use. Its class field is the index in typeFamilies of the
// markers that suit the type.
type helperType struct {
	name, declaration string
	class             int
}

func helperTypes() []helperType {
	return []helperType{
		{"Wrapper", "type Wrapper struct {\nItem `json:\",inline\"`\n}", 3},
		{"Items", "type Items []Item", 2},
		{"Table", "type Table map[string]Item", 3},
		{"Item", "type Item struct {\nName string `json:\"name\"`\nSize *int32 `json:\"size,omitempty\"`\nTags []string `json:\"tags,omitempty\"`\n}", 3},
		{"Name", "type Name string", 0},
		{"Alias", "type Alias = string", 0},
		{"Text", "type Text struct{ n int }\n\nfunc (Text) MarshalText() ([]byte, error) { return nil, nil }", 0},
		{"Custom", "type Custom struct {\nName string `json:\"name\"`\n}\n\nfunc (Custom) MarshalJSON() ([]byte, error) { return nil, nil }", 3},
		{"Count", "type Count int32", 1},
		{"Empty", "type Empty struct{}", 3},
		{"Tree", "type Tree struct {\nKids []Tree `json:\"kids,omitempty\"`\n}", 3},
		{"Forest", "type Forest map[string]Forest", 3},
		{"Box", "type Box[T any] struct {\nValue T `json:\"value\"`\n}", 3},
		{"Ports", "type Ports = []int32", 2},
		{"Blob", "type Blob []byte", 0},
	}
}

// Pick returns a random element of choices.
func Pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// RandomAPI returns a Go fragment (see CompleteFragment) with random combinations of field types and markers. Some
// combinations are invalid.
func RandomAPI(random *rand.Rand) string {
	chance := func(percent int) bool { return random.IntN(100) < percent }
	markersFor := func(c typeFamily) (text string) {
		switch {
		case chance(8):
			c = Pick(random, typeFamilies())
		case chance(20):
			c.markers = anywhereMarkers()
		}
		return markerComments(Pick(random, c.markers))
	}
	code := ""
	for i := range 1 + random.IntN(2) {
		c := Pick(random, typeFamilies())
		goType := Pick(random, c.types)
		if chance(7) {
			goType = Pick(random, oddTypes())
		}
		for range random.IntN(3) {
			code += markersFor(c)
		}
		name, tag := fmt.Sprint("F", i), fmt.Sprintf(Pick(random, []string{"`json:\"f%d\"`", "`json:\"f%d,omitempty\"`"}), i)
		if chance(8) {
			tag = Pick(random, []string{"", "`json:\",inline\"`", "`json:\"\"`", "`json:\"-\"`", "`json:\"f0\"`", "`json:f`", "`json:\"a-b.c,string\"`"})
		}
		if chance(6) && !strings.ContainsAny(goType, "[({ ") && !strings.HasPrefix(goType, "**") && i == 0 {
			name, tag = "", Pick(random, []string{tag, "`json:\",inline\"`"})
		}
		code += fmt.Sprintf("%s %s %s\n", name, goType, tag)
	}
	for _, h := range helperTypes() {
		if strings.Contains(code, h.name) {
			code += "\n"
			if chance(30) {
				code += markersFor(typeFamilies()[h.class])
			}
			code += h.declaration + "\n"
		}
	}
	if chance(30) {
		code += "\n" + markerComments(Pick(random, kindMarkers())) + strings.TrimPrefix(widget, "\n")
	}
	return code
}

func markerComments(markers string) (text string) {
	for marker := range strings.SplitSeq(markers, " & ") {
		if marker[0] <= 'Z' || strings.HasPrefix(marker, "items:") {
			marker = "kubebuilder:validation:" + marker
		}
		text += "// +" + marker + "\n"
	}
	return text
}
