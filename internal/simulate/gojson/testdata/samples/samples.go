// Package samples holds types that the tests both compile and read as source.
package samples

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// All returns a new value of each type. Their fields have the JSON names a, b, c, A or B.
func All() []any {
	return []any{
		&Scalars{}, &Omitted{}, &Quoted{}, &Lists{}, &Nested{}, &Library{}, &ZeroLibrary{}, &Loose{}, &Wrapped{}, &InMaps{}, &Tags{},
		&Shadowing{}, &Rivals{}, &TwoRoutes{}, &Pointers{}, &Hidden{}, &Tree{},
	}
}

type Scalars struct {
	A int8    `json:"a"`
	B *uint32 `json:"b"`
	C Word    `json:"c"`
}

type Word string

type Omitted struct {
	A bool     `json:"a,omitempty"`
	B float64  `json:"b,omitzero"`
	C []string `json:"c,omitzero"`
}

type Quoted struct {
	A int32    `json:"a,string"`
	B *string  `json:"b,omitempty,string"`
	C []string `json:"c,string"`
}

type Lists struct {
	A []uint8        `json:"a,omitempty"`
	B [2]int32       `json:"b,omitzero"`
	C map[Word]*bool `json:"c,omitempty"`
}

type Nested struct {
	A Omitted   `json:"a,omitempty"`
	B Omitted   `json:"b,omitzero"`
	C []Omitted `json:"c"`
}

type Library struct {
	A metav1.Duration    `json:"a,omitempty"`
	B metav1.Time        `json:"b"`
	C intstr.IntOrString `json:"c,omitzero"`
}

type ZeroLibrary struct {
	A *resource.Quantity `json:"a,omitzero"`
	B resource.Quantity  `json:"b,omitzero"`
	C json.Number        `json:"c,omitempty"`
}

type Loose struct {
	A runtime.RawExtension `json:"a"`
	B json.RawMessage      `json:"b,omitempty"`
	C any                  `json:"c,omitempty"`
	D bool                 `json:"A"`
}

type (
	Span    struct{ metav1.Duration }
	Size    struct{ resource.Quantity }
	Wrapped struct {
		A Span  `json:"a,omitzero"`
		B *Size `json:"b,omitzero"`
	}
)

type InMaps struct {
	A map[string]unstructured.Unstructured `json:"a,omitempty"`
	B []unstructured.Unstructured          `json:"b,omitempty"`
}

type Tags struct {
	A int32 `json:"a'"`
	B int32 `json:",omitempty"`
	C int32 `json:"c, omitempty"`
	D int32 `json:"-"`
	E int32 `json:"-,"`
}

type One struct {
	A int32 `json:"a"`
	B int32
}

type Other struct {
	A string `json:"a"`
	X string `json:"B"`
}

type Shadowing struct {
	One `json:",inline"`
	X   bool `json:"a"`
}

type Rivals struct {
	One
	Other
	Omitted `json:"c"`
}

type (
	Left      struct{ One }
	Right     struct{ One }
	TwoRoutes struct {
		Left
		Right
		Word `json:"c"`
	}
)

type Pointers struct {
	*One
	C struct{ *Omitted } `json:"c,omitzero"`
}

type (
	byValue struct {
		A int32 `json:"a"`
	}
	byPointer struct {
		B int32 `json:"b"`
	}
	Hidden struct {
		byValue
		*byPointer
	}
)

type Tree struct {
	A []Tree          `json:"a,omitempty"`
	B map[string]Tree `json:"b,omitempty"`
	C *Tree           `json:"c,omitempty"`
}
