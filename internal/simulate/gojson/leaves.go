package gojson

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"reflect"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-tools/pkg/loader"
)

// This file handles the types that are linked into crdlint itself. They need no simulation, because the real
// encoding/json can be run on them.

// wellKnownType returns the reflect.Type for t if t is one of the well-known types with a custom JSON encoding, such as
// metav1.Time. Otherwise it returns nil.
func wellKnownType(t types.Type) reflect.Type {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return nil
	}
	for _, known := range []reflect.Type{
		reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[metav1.Duration](), reflect.TypeFor[metav1.FieldsV1](),
		reflect.TypeFor[resource.Quantity](), reflect.TypeFor[intstr.IntOrString](), reflect.TypeFor[runtime.RawExtension](),
		reflect.TypeFor[unstructured.Unstructured](), reflect.TypeFor[apiextensionsv1.JSON](),
		reflect.TypeFor[time.Time](), reflect.TypeFor[json.RawMessage](), reflect.TypeFor[json.Number](),
	} {
		if known.Name() == named.Obj().Name() && known.PkgPath() == loader.NonVendorPath(named.Obj().Pkg().Path()) {
			return known
		}
	}
	return nil
}

// builtInType returns the Go type of a boolean, number, string or slice of bytes, or nil.
func builtInType(t types.Type) reflect.Type {
	switch t := t.Underlying().(type) {
	case *types.Slice:
		if element, ok := t.Elem().Underlying().(*types.Basic); ok && element.Kind() == types.Uint8 && !hasCustomMarshaler(t.Elem()) {
			return reflect.TypeFor[[]byte]()
		}
	case *types.Basic:
		zeros := [...]any{
			types.Bool: false, types.String: "", types.Float32: float32(0), types.Float64: float64(0), types.Uintptr: uintptr(0),
			types.Int: 0, types.Int8: int8(0), types.Int16: int16(0), types.Int32: int32(0), types.Int64: int64(0),
			types.Uint: uint(0), types.Uint8: uint8(0), types.Uint16: uint16(0), types.Uint32: uint32(0), types.Uint64: uint64(0),
		}
		if int(t.Kind()) < len(zeros) {
			return reflect.TypeOf(zeros[t.Kind()])
		}
	}
	return nil
}

// roundTripWithEncodingJSON uses the real encoding/json to decode a value into a struct field of goType, and to encode it again.
func roundTripWithEncodingJSON(goType reflect.Type, in optionalJSON, at encodingContext) (goValue, error) {
	tag := reflect.StructTag(`json:"v"`)
	if at.quoted {
		tag = `json:"v,string"`
	}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "V", Type: goType, Tag: tag}}))
	if in.present {
		text, _ := json.Marshal(map[string]any{"v": in.value}) // the value was decoded from JSON
		if err := json.Unmarshal(text, holder.Interface()); err != nil {
			if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				err = fmt.Errorf("cannot unmarshal %s into %s", mismatch.Value, mismatch.Type)
			}
			return goValue{}, err
		}
	}
	written := holder
	if !at.addressable {
		written = holder.Elem()
	}
	text, err := json.Marshal(written.Interface())
	var out map[string]any
	if err == nil {
		err = utiljson.Unmarshal(text, &out)
	}
	return goValueOf(holder.Elem().Field(0), out["v"]), err
}

func goValueOf(value reflect.Value, written any) goValue {
	h := goValue{json: written, zero: value.IsZero(), omitsAsZero: value.IsZero()}
	if own, ok := reflect.TypeAssert[interface{ IsZero() bool }](value.Addr()); ok {
		h.omitsAsZero = own.IsZero()
	}
	switch value.Kind() {
	case reflect.Struct:
	case reflect.Slice:
		h.empty = value.Len() == 0
	default:
		h.empty = h.zero
	}
	return h
}
