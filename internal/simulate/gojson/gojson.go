// Package gojson works out what a Go client reads and writes, from types alone. It follows encoding/json, with the
// case-sensitive names of Kubernetes' decoder, and never builds or runs the code that declares the types.
package gojson

import (
	"errors"
	"fmt"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Codec keeps what it has learnt of types. Its zero value is ready for use, by several goroutines too.
type Codec struct {
	fields task.Memo[*types.Struct, []field]
	plans  task.Memo[types.Type, plan]
}

// Trip is what becomes of a JSON value that Go reads and then writes.
type Trip struct {
	// Written is what Go writes. It keeps the parts that are in Failures or Unknown as they were.
	Written any
	// Failures holds the values that Go cannot read. Any one of them fails the whole object.
	Failures []Failure
	// Unknown holds the places where the author's own marshaler decides, or a type that was not resolved.
	Unknown []schemapath.Path
}

// Failure is a value that Go cannot read.
type Failure struct {
	Path schemapath.Path
	// Field is the path with its indexes and keys: spec.ports[0].name.
	Field string
	Cause error
}

// RoundTrip reads a JSON value into a new Go value of a type, and writes that.
func (c *Codec) RoundTrip(goType types.Type, value any) Trip {
	return c.RoundTripWithin(nil, goType, value)
}

// RoundTripWithin is RoundTrip, but it spends no time on the unset fields that a schema lacks, and leaves them out.
func (c *Codec) RoundTripWithin(schema *schemapath.Schema, goType types.Type, value any) Trip {
	t := &trip{Codec: c, within: schema}
	t.Written = t.carry(goType, input{value, true}, slot{addressable: true}).json
	return t.Trip
}

// Zero returns what Go writes for the zero value of a type, or nil if that is null or not known.
func (c *Codec) Zero(goType types.Type) any {
	return (&trip{Codec: c}).carry(goType, input{}, slot{addressable: true}).json
}

// input is a JSON value, or its absence.
type input struct {
	value   any
	present bool
}

// slot is what matters of the place where a Go value lies.
type slot struct {
	// addressable is false inside a map's value, where Go calls no method that has a pointer receiver.
	addressable bool
	// quoted is the tag option string.
	quoted bool
}

// held is a Go value, by what encoding/json makes of it.
type held struct {
	json any
	// empty is what omitempty asks, and omitsAsZero what omitzero does. That is zero, unless the type has IsZero.
	empty, zero, omitsAsZero bool
	// unknown means that nothing is known of the JSON, as for the zero of a type with its own marshaler.
	unknown bool
}

func nothing() held { return held{empty: true, zero: true, omitsAsZero: true} }

// plan says who handles a type: the library, the author's code, or else this package.
type plan struct {
	library   reflect.Type
	own       bool
	ownIsZero bool
}

func planFor(t types.Type) plan {
	if known := libraryType(t); known != nil {
		return plan{library: known}
	}
	// A struct that only embeds such a type has its methods, unless it declares its own.
	_, isNamed := types.Unalias(t).(*types.Named)
	if wrapper, ok := t.Underlying().(*types.Struct); ok && isNamed && wrapper.NumFields() == 1 && wrapper.Field(0).Embedded() && !declaresJSON(t) {
		if known := libraryType(wrapper.Field(0).Type()); known != nil && known.Kind() == reflect.Struct {
			return plan{library: known}
		}
	}
	p := plan{own: hasOwnJSON(t), ownIsZero: hasMethod(t, "IsZero")}
	if !p.own {
		p.library = builtInType(t)
	}
	return p
}

func marshalerNames() []string {
	return []string{"MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText"}
}

func hasOwnJSON(t types.Type) bool {
	return slices.ContainsFunc(marshalerNames(), func(name string) bool { return hasMethod(t, name) })
}

// declaresJSON is hasOwnJSON without the methods that are promoted.
func declaresJSON(t types.Type) bool {
	return slices.ContainsFunc(append(marshalerNames(), "IsZero"), func(name string) bool {
		_, index, _ := types.LookupFieldOrMethod(t, true, nil, name)
		return len(index) == 1
	})
}

func hasMethod(t types.Type, name string) bool {
	found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, isMethod := found.(*types.Func)
	return isMethod
}

// trip is one call of RoundTrip.
type trip struct {
	*Codec
	Trip
	// steps leads to the value at hand. The name of an item or a map's value is its index or key.
	steps schemapath.Path
	// within is the schema of that value, if there is one to keep to.
	within *schemapath.Schema
}

func (t *trip) carry(goType types.Type, in input, at slot) held {
	if pointer, ok := goType.Underlying().(*types.Pointer); ok {
		if in.value == nil {
			return nothing()
		}
		if _, isNamed := types.Unalias(goType).(*types.Named); isNamed {
			return t.leaveToAuthor(goType, in) // it may point to itself
		}
		inner := t.carry(pointer.Elem(), in, slot{addressable: true, quoted: at.quoted})
		// A pointer has the IsZero method of what it points to.
		hasIsZero := hasMethod(pointer.Elem(), "IsZero")
		return held{json: inner.json, omitsAsZero: hasIsZero && inner.omitsAsZero}
	}
	how := t.plans.Value(goType, func() plan { return planFor(goType) })
	if how.own {
		return t.leaveToAuthor(goType, in)
	}
	if how.library != nil {
		h, err := throughLibrary(how.library, in, at)
		if err != nil {
			return t.fail(in, err)
		}
		return h
	}
	switch goType := goType.Underlying().(type) {
	case *types.Struct:
		return t.carryStruct(goType, in, at)
	case *types.Slice:
		return t.carrySlice(goType, in)
	case *types.Array:
		return t.carryArray(goType, in, at)
	case *types.Map:
		return t.carryMap(goType, in)
	case *types.Interface:
		if in.value == nil {
			return nothing()
		}
		return held{json: in.value}
	}
	return t.leaveToAuthor(goType, in)
}

// leaveToAuthor takes the author's code to write what it has read.
func (t *trip) leaveToAuthor(goType types.Type, in input) held {
	t.Unknown = append(t.Unknown, t.path())
	_, isStruct := goType.Underlying().(*types.Struct)
	absent := !in.present
	return held{json: in.value, unknown: absent, zero: absent, omitsAsZero: absent, empty: absent && !isStruct}
}

func (t *trip) fail(in input, cause error) held {
	failure := Failure{Path: t.path(), Cause: cause}
	for i, step := range t.steps {
		switch {
		case step.Edge != schemapath.Property:
			failure.Field += "[" + step.Name + "]"
		case i > 0:
			failure.Field += "." + step.Name
		default:
			failure.Field = step.Name
		}
	}
	t.Failures = append(t.Failures, failure)
	return held{json: in.value}
}

func (t *trip) path() schemapath.Path {
	path := slices.Clone(t.steps)
	for i := range path {
		if path[i].Edge != schemapath.Property {
			path[i].Name = ""
		}
	}
	return path
}

func (t *trip) mismatch(in input, wanted string) held {
	found := map[reflect.Kind]string{reflect.Bool: "bool", reflect.String: "string", reflect.Slice: "array", reflect.Map: "object"}[reflect.TypeOf(in.value).Kind()]
	if found == "" {
		found = "number"
	}
	return t.fail(in, fmt.Errorf("cannot unmarshal %s into %s", found, wanted))
}

func (t *trip) below(edge schemapath.Edge, name string, carry func() held) held {
	step, outer := schemapath.Step{Edge: edge, Name: name}, t.within
	t.steps, t.within = append(t.steps, step), step.In(outer)
	defer func() { t.steps, t.within = t.steps[:len(t.steps)-1], outer }()
	return carry()
}

func (t *trip) carryStruct(structType *types.Struct, in input, at slot) held {
	object, isObject := in.value.(map[string]any)
	if !isObject && in.value != nil {
		return t.mismatch(in, "a struct")
	}
	fields := t.fields.Value(structType, func() []field { return fieldsOf(structType) })
	// An embedded pointer stays nil, and its fields unwritten, until one of them is read.
	allocated := map[*types.Var]bool{}
	for _, f := range fields {
		if _, present := object[f.name]; present {
			for _, embedded := range f.through {
				allocated[embedded] = true
			}
		}
	}
	written, zero := map[string]any{}, true
	for _, f := range fields {
		value, present := object[f.name]
		if !present && (t.isOutside(f.name) || f.omitEmpty && isEmptyWhenZero(f.goType)) {
			continue
		}
		pointers := slices.DeleteFunc(slices.Clone(f.through), func(embedded *types.Var) bool { return pointee(embedded.Type()) == embedded.Type() })
		if slices.ContainsFunc(pointers, func(embedded *types.Var) bool { return !allocated[embedded] }) {
			continue
		}
		h := t.below(schemapath.Property, f.name, func() held { return t.carryField(f, pointers, input{value, present}, at) })
		zero = zero && h.zero && len(pointers) == 0
		if omitted := f.omitEmpty && h.empty || f.omitZero && h.omitsAsZero; !omitted && !h.unknown {
			written[f.name] = h.json
		}
	}
	return held{json: written, zero: zero, omitsAsZero: zero}
}

func (t *trip) isOutside(name string) bool {
	if t.within == nil {
		return false
	}
	_, inside := t.within.Properties[name]
	return !inside
}

func isEmptyWhenZero(goType types.Type) bool {
	switch goType.Underlying().(type) {
	case *types.Struct, *types.Array:
		return false
	}
	return true
}

// carryField also gets the embedded pointers that promote the field.
func (t *trip) carryField(f field, pointers []*types.Var, in input, at slot) held {
	for _, embedded := range pointers {
		if !embedded.Exported() && in.present {
			return t.fail(in, errors.New("cannot set embedded pointer to unexported struct "+embedded.Name()))
		}
	}
	target := pointee(f.goType)
	if f.omitZero && t.plans.Value(target, func() plan { return planFor(target) }).ownIsZero {
		return t.leaveToAuthor(f.goType, in)
	}
	return t.carry(f.goType, in, slot{addressable: at.addressable || len(pointers) > 0, quoted: f.quoted})
}

func (t *trip) carrySlice(slice *types.Slice, in input) held {
	items, isList := in.value.([]any)
	switch {
	case in.value == nil:
		return nothing()
	case !isList:
		return t.mismatch(in, "a slice")
	}
	written := make([]any, len(items))
	for i, item := range items {
		written[i] = t.below(schemapath.Items, strconv.Itoa(i), func() held { return t.carry(slice.Elem(), input{item, true}, slot{addressable: true}) }).json
	}
	return held{json: written, empty: len(items) == 0}
}

// carryArray drops the items that have no room, and fills the rest with zeros.
func (t *trip) carryArray(array *types.Array, in input, at slot) held {
	const longest = 1024 // a longer one is not worth spelling out
	items, isList := in.value.([]any)
	switch {
	case !isList && in.value != nil:
		return t.mismatch(in, "an array")
	case array.Len() < 0 || array.Len() > longest:
		return t.leaveToAuthor(array, in)
	}
	written, zero := make([]any, array.Len()), true
	for i := range written {
		var item input
		if i < len(items) {
			item = input{items[i], true}
		}
		h := t.below(schemapath.Items, strconv.Itoa(i), func() held { return t.carry(array.Elem(), item, slot{addressable: at.addressable}) })
		written[i], zero = h.json, zero && h.zero
	}
	return held{json: written, empty: len(written) == 0, zero: zero, omitsAsZero: zero}
}

func (t *trip) carryMap(mapType *types.Map, in input) held {
	entries, isObject := in.value.(map[string]any)
	switch {
	case in.value == nil:
		return nothing()
	case !isObject:
		return t.mismatch(in, "a map")
	case builtInType(mapType.Key()) != reflect.TypeFor[string]() || hasOwnJSON(mapType.Key()):
		return t.leaveToAuthor(mapType, in)
	}
	written := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		written[key] = t.below(schemapath.Values, key, func() held { return t.carry(mapType.Elem(), input{entries[key], true}, slot{}) }).json
	}
	return held{json: written, empty: len(entries) == 0}
}
