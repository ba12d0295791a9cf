package main

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// compare prints "same" if two values have the same JSON when empty and when filled in.
// Where Go could not write the first, there is no JSON to keep.
func compare(name string, before, after any) {
	for range 2 {
		want, err := json.Marshal(before)
		if got, _ := json.Marshal(after); err == nil && string(got) != string(want) {
			fmt.Printf("%s:\n  before %s\n  after  %s\n", name, want, got)
			return
		}
		fill(reflect.ValueOf(before).Elem(), 8)
		fill(reflect.ValueOf(after).Elem(), 8)
	}
	fmt.Println("same")
}

func fill(v reflect.Value, depth int) {
	if depth == 0 || !v.CanSet() {
		return
	}
	switch {
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte("[1]"))
	case v.Kind() == reflect.String:
		v.SetString("a")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(0.5)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth-1)
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth-1)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), depth-1)
		}
	}
}
