// Package gojson predicts what a Go client does to a JSON value when it decodes the value into a Go type and encodes it
// again. It works from go/types alone, and never builds or runs the code that declares the types. It follows
// encoding/json, except that field names are case-sensitive, as in the Kubernetes decoder.
//
// Start reading at [Codec.RoundTrip]. It walks the type and the JSON value together. Structs, pointers, slices, arrays
// and maps are simulated in gojson.go, and fields.go decides which struct fields are visible under which names. Scalars
// and well-known types such as metav1.Time are passed to the real encoding/json (leaves.go). Any other type with its own
// marshaler cannot be simulated: its value is passed through unchanged, and its path is listed in [Result.Unknown].
package gojson

import (
	"errors"
	"fmt"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Codec simulates JSON round trips, and caches what it has computed about each type. The zero value is ready for use,
// and is safe for concurrent use.
type Codec struct {
	fields task.Memo[*types.Struct, []field]
	plans  task.Memo[types.Type, plan]
}

// Result is the outcome of decoding a JSON value into a Go type and encoding it again.
type Result struct {
	// Written is the JSON that Go encodes. The parts listed in Failures or Unknown are copied from the input.
	Written any
	// Failures holds the values that Go cannot decode. A single one makes a real client fail on the whole object.
	Failures []Failure
	// Unknown holds the paths where the result cannot be predicted, for example because the type has a custom marshaler
	// or could not be resolved.
	Unknown []schemapath.Path
}

// Failure is a value that Go cannot read.
type Failure struct {
	Path schemapath.Path
	// Field is the path with its indexes and keys: spec.ports[0].name.
	Field string
	Cause error
}

// RoundTrip simulates decoding a JSON value into a new variable of goType, and encoding that variable.
func (c *Codec) RoundTrip(goType types.Type, value any) Result {
	return c.RoundTripWithin(nil, goType, value)
}

// RoundTripWithin is like RoundTrip, but skips the struct fields that are neither set in the value nor declared in the
// given schema, and leaves them out of the result. That saves time on very large structs. A nil schema skips nothing.
func (c *Codec) RoundTripWithin(schema *schemapath.Schema, goType types.Type, value any) Result {
	t := &simulation{Codec: c, within: schema}
	t.Written = t.roundTrip(goType, optionalJSON{value, true}, encodingContext{addressable: true}).json
	return t.Result
}

// ZeroValueJSON returns what Go writes for the zero value of a type, or nil if that is null or not known.
func (c *Codec) ZeroValueJSON(goType types.Type) any {
	return (&simulation{Codec: c}).roundTrip(goType, optionalJSON{}, encodingContext{addressable: true}).json
}

// optionalJSON is a JSON value, or its absence.
type optionalJSON struct {
	value   any
	present bool
}

// encodingContext holds the properties of the place where a Go value is stored that affect its encoding.
type encodingContext struct {
	// addressable is false inside a map's value, where Go calls no method that has a pointer receiver.
	addressable bool
	// quoted is true if the field's json tag has the "string" option.
	quoted bool
}

// goValue describes a decoded Go value: the JSON that it encodes to, and whether a struct field would omit it.
type goValue struct {
	json any
	// empty means that omitempty omits the value, and zero that it is its type's zero value. omitsAsZero means that
	// omitzero omits it, which is the same as zero unless the type has an IsZero method.
	empty, zero, omitsAsZero bool
	// unknown means that the JSON cannot be predicted, as for the zero value of a type with a custom marshaler.
	unknown bool
}

func nilValue() goValue { return goValue{empty: true, zero: true, omitsAsZero: true} }

// plan says how to simulate a type. If library is set, the real encoding/json is run on that type. If own is set, the
// type has a custom marshaler and cannot be simulated. Otherwise this package walks the type. ownIsZero means that the
// type has an IsZero method, which cannot be simulated either.
type plan struct {
	library   reflect.Type
	own       bool
	ownIsZero bool
}

func planFor(t types.Type) plan {
	if known := wellKnownType(t); known != nil {
		return plan{library: known}
	}
	// A struct that only embeds a well-known type, such as metav1.Duration, inherits that type's marshaler, unless it
	// declares its own.
	_, isNamed := types.Unalias(t).(*types.Named)
	if wrapper, ok := t.Underlying().(*types.Struct); ok && isNamed && wrapper.NumFields() == 1 && wrapper.Field(0).Embedded() && !declaresMarshalerOrIsZero(t) {
		if known := wellKnownType(wrapper.Field(0).Type()); known != nil && known.Kind() == reflect.Struct {
			return plan{library: known}
		}
	}
	p := plan{own: hasCustomMarshaler(t), ownIsZero: api.HasMethod(t, "IsZero")}
	if !p.own {
		p.library = builtInType(t)
	}
	return p
}

func marshalerNames() []string {
	return []string{"MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText"}
}

func hasCustomMarshaler(t types.Type) bool {
	return slices.ContainsFunc(marshalerNames(), func(name string) bool { return api.HasMethod(t, name) })
}

// declaresMarshalerOrIsZero reports whether a type itself declares a marshaling method or IsZero. Promoted methods do not count.
func declaresMarshalerOrIsZero(t types.Type) bool {
	return slices.ContainsFunc(append(marshalerNames(), "IsZero"), func(name string) bool {
		_, index, _ := types.LookupFieldOrMethod(t, true, nil, name)
		return len(index) == 1
	})
}

// simulation holds the state of one call of RoundTrip.
type simulation struct {
	*Codec
	Result
	// steps is the path to the current value. For a list item or a map value, the step's Name is the index or key.
	steps schemapath.Path
	// within is the schema of the current value, or nil if no fields are to be skipped. See RoundTripWithin.
	within *schemapath.Schema
}

// roundTrip simulates decoding a JSON value into goType and encoding it again.
func (t *simulation) roundTrip(goType types.Type, in optionalJSON, at encodingContext) goValue {
	if pointer, ok := goType.Underlying().(*types.Pointer); ok {
		if in.value == nil {
			return nilValue()
		}
		if _, isNamed := types.Unalias(goType).(*types.Named); isNamed {
			return t.passThroughUnknown(goType, in) // it may point to itself
		}
		inner := t.roundTrip(pointer.Elem(), in, encodingContext{addressable: true, quoted: at.quoted})
		// A pointer has the IsZero method of what it points to.
		hasIsZero := api.HasMethod(pointer.Elem(), "IsZero")
		return goValue{json: inner.json, omitsAsZero: hasIsZero && inner.omitsAsZero}
	}
	how := t.plans.Value(goType, func() plan { return planFor(goType) })
	if how.own {
		return t.passThroughUnknown(goType, in)
	}
	if how.library != nil {
		h, err := roundTripWithEncodingJSON(how.library, in, at)
		if err != nil {
			return t.fail(in, err)
		}
		return h
	}
	switch goType := goType.Underlying().(type) {
	case *types.Struct:
		return t.roundTripStruct(goType, in, at)
	case *types.Slice:
		return t.roundTripSlice(goType, in)
	case *types.Array:
		return t.roundTripArray(goType, in, at)
	case *types.Map:
		return t.roundTripMap(goType, in)
	case *types.Interface:
		if in.value == nil {
			return nilValue()
		}
		return goValue{json: in.value}
	}
	return t.passThroughUnknown(goType, in)
}

// passThroughUnknown handles a value that cannot be simulated. It records the path as unknown, and assumes that the
// value is encoded exactly as it was read.
func (t *simulation) passThroughUnknown(goType types.Type, in optionalJSON) goValue {
	t.Unknown = append(t.Unknown, t.path())
	_, isStruct := goType.Underlying().(*types.Struct)
	absent := !in.present
	return goValue{json: in.value, unknown: absent, zero: absent, omitsAsZero: absent, empty: absent && !isStruct}
}

func (t *simulation) fail(in optionalJSON, cause error) goValue {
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
	return goValue{json: in.value}
}

func (t *simulation) path() schemapath.Path {
	path := slices.Clone(t.steps)
	for i := range path {
		if path[i].Edge != schemapath.Property {
			path[i].Name = ""
		}
	}
	return path
}

func (t *simulation) failTypeMismatch(in optionalJSON, wanted string) goValue {
	found := map[reflect.Kind]string{reflect.Bool: "bool", reflect.String: "string", reflect.Slice: "array", reflect.Map: "object"}[reflect.TypeOf(in.value).Kind()]
	if found == "" {
		found = "number"
	}
	return t.fail(in, fmt.Errorf("cannot unmarshal %s into %s", found, wanted))
}

func (t *simulation) descend(edge schemapath.Edge, name string, roundTrip func() goValue) goValue {
	step, outer := schemapath.Step{Edge: edge, Name: name}, t.within
	t.steps, t.within = append(t.steps, step), step.In(outer)
	defer func() { t.steps, t.within = t.steps[:len(t.steps)-1], outer }()
	return roundTrip()
}

func (t *simulation) roundTripStruct(structType *types.Struct, in optionalJSON, at encodingContext) goValue {
	object, isObject := in.value.(map[string]any)
	if !isObject && in.value != nil {
		return t.failTypeMismatch(in, "a struct")
	}
	fields := t.fields.Value(structType, func() []field { return fieldsOf(structType) })
	// An embedded pointer stays nil, so that its fields are not encoded, unless the input sets one of those fields.
	allocated := map[*types.Var]bool{}
	for _, f := range fields {
		if _, present := object[f.name]; present {
			for _, embedded := range f.embeddedVia {
				allocated[embedded] = true
			}
		}
	}
	written, zero := map[string]any{}, true
	for _, f := range fields {
		value, present := object[f.name]
		if !present && (t.isOutsideSchema(f.name) || f.omitEmpty && isEmptyWhenZero(f.goType)) {
			continue
		}
		pointers := lists.Filter(f.embeddedVia, func(embedded *types.Var) bool { return pointee(embedded.Type()) != embedded.Type() })
		if slices.ContainsFunc(pointers, func(embedded *types.Var) bool { return !allocated[embedded] }) {
			continue
		}
		h := t.descend(schemapath.Property, f.name, func() goValue { return t.roundTripField(f, pointers, optionalJSON{value, present}, at) })
		zero = zero && h.zero && len(pointers) == 0
		if omitted := f.omitEmpty && h.empty || f.omitZero && h.omitsAsZero; !omitted && !h.unknown {
			written[f.name] = h.json
		}
	}
	return goValue{json: written, zero: zero, omitsAsZero: zero}
}

func (t *simulation) isOutsideSchema(name string) bool {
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

// roundTripField is roundTrip for a struct field. The pointers argument holds the embedded pointers through which the
// field is promoted.
func (t *simulation) roundTripField(f field, pointers []*types.Var, in optionalJSON, at encodingContext) goValue {
	for _, embedded := range pointers {
		if !embedded.Exported() && in.present {
			return t.fail(in, errors.New("cannot set embedded pointer to unexported struct "+embedded.Name()))
		}
	}
	target := pointee(f.goType)
	if f.omitZero && t.plans.Value(target, func() plan { return planFor(target) }).ownIsZero {
		return t.passThroughUnknown(f.goType, in)
	}
	return t.roundTrip(f.goType, in, encodingContext{addressable: at.addressable || len(pointers) > 0, quoted: f.quoted})
}

func (t *simulation) roundTripSlice(slice *types.Slice, in optionalJSON) goValue {
	items, isList := in.value.([]any)
	switch {
	case in.value == nil:
		return nilValue()
	case !isList:
		return t.failTypeMismatch(in, "a slice")
	}
	written := make([]any, len(items))
	for i, item := range items {
		written[i] = t.descend(schemapath.Items, strconv.Itoa(i), func() goValue {
			return t.roundTrip(slice.Elem(), optionalJSON{item, true}, encodingContext{addressable: true})
		}).json
	}
	return goValue{json: written, empty: len(items) == 0}
}

// roundTripArray is roundTrip for a Go array. Extra input items are dropped, and missing ones become zero values.
func (t *simulation) roundTripArray(array *types.Array, in optionalJSON, at encodingContext) goValue {
	const longest = 1024 // longer arrays are not simulated
	items, isList := in.value.([]any)
	switch {
	case !isList && in.value != nil:
		return t.failTypeMismatch(in, "an array")
	case array.Len() < 0 || array.Len() > longest:
		return t.passThroughUnknown(array, in)
	}
	written, zero := make([]any, array.Len()), true
	for i := range written {
		var item optionalJSON
		if i < len(items) {
			item = optionalJSON{items[i], true}
		}
		h := t.descend(schemapath.Items, strconv.Itoa(i), func() goValue { return t.roundTrip(array.Elem(), item, encodingContext{addressable: at.addressable}) })
		written[i], zero = h.json, zero && h.zero
	}
	return goValue{json: written, empty: len(written) == 0, zero: zero, omitsAsZero: zero}
}

func (t *simulation) roundTripMap(mapType *types.Map, in optionalJSON) goValue {
	entries, isObject := in.value.(map[string]any)
	switch {
	case in.value == nil:
		return nilValue()
	case !isObject:
		return t.failTypeMismatch(in, "a map")
	case builtInType(mapType.Key()) != reflect.TypeFor[string]() || hasCustomMarshaler(mapType.Key()):
		return t.passThroughUnknown(mapType, in)
	}
	written := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		written[key] = t.descend(schemapath.Values, key, func() goValue {
			return t.roundTrip(mapType.Elem(), optionalJSON{entries[key], true}, encodingContext{})
		}).json
	}
	return goValue{json: written, empty: len(entries) == 0}
}
