package gojson

import (
	"cmp"
	"go/types"
	"slices"
	"strings"
	"unicode"

	"github.com/crdlint/crdlint/internal/base/jsontag"
)

// field is a struct field that encoding/json reads and writes.
type field struct {
	name   string
	goType types.Type
	// tagged means that the name comes from the tag.
	tagged                      bool
	omitEmpty, omitZero, quoted bool
	// through holds the embedded fields that promote it, outermost first.
	through []*types.Var
}

// fieldsOf returns the fields of a struct, with those that it promotes, less those that lose a conflict of names.
func fieldsOf(structType *types.Struct) []field {
	byName := map[string][]field{}
	var names []string
	for _, f := range candidates(structType) {
		if byName[f.name] == nil {
			names = append(names, f.name)
		}
		byName[f.name] = append(byName[f.name], f)
	}
	var fields []field
	for _, name := range names {
		if winner, ok := dominant(byName[name]); ok {
			fields = append(fields, winner)
		}
	}
	return fields
}

// embedding is a struct whose fields are promoted, and the number of routes that lead to it at its depth.
type embedding struct {
	goType  types.Type
	through []*types.Var
	routes  int
}

// candidates lists fields level by level. One that is promoted by several routes comes twice, and so conflicts with
// itself.
func candidates(root *types.Struct) []field {
	var all []field
	seen := map[types.Type]bool{}
	for level := []embedding{{goType: root, routes: 1}}; len(level) > 0; {
		var next []embedding
		for _, outer := range level {
			if seen[outer.goType] {
				continue
			}
			seen[outer.goType] = true
			structType := outer.goType.Underlying().(*types.Struct)
			for i := range structType.NumFields() {
				f, promotes, visible := readField(structType.Field(i), structType.Tag(i))
				f.through = outer.through
				switch inner := types.Unalias(pointee(f.goType)); {
				case !visible:
				case !promotes:
					all = append(all, slices.Repeat([]field{f}, min(outer.routes, 2))...)
				default:
					if known := slices.IndexFunc(next, func(e embedding) bool { return e.goType == inner }); known >= 0 {
						next[known].routes++
					} else {
						next = append(next, embedding{inner, append(slices.Clip(outer.through), structType.Field(i)), 1})
					}
				}
			}
		}
		level = next
	}
	return all
}

// readField reads a field and its tag. It promotes if it is an embedded struct whose tag gives it no name.
func readField(v *types.Var, structTag string) (f field, promotes, visible bool) {
	tag := jsontag.Parse(structTag)
	_, isStruct := pointee(v.Type()).Underlying().(*types.Struct)
	embedsStruct := v.Embedded() && isStruct
	if tag.Value == "-" || !v.Exported() && !embedsStruct {
		return field{goType: v.Type()}, false, false
	}
	name := tag.Name
	if !ValidName(name) {
		name = ""
	}
	_, isScalar := pointee(v.Type()).Underlying().(*types.Basic)
	return field{
		name: cmp.Or(name, v.Name()), goType: v.Type(), tagged: name != "",
		omitEmpty: tag.Has("omitempty"), omitZero: tag.Has("omitzero"),
		quoted: isScalar && tag.Has("string"),
	}, embedsStruct && name == "", true
}

// ValidName reports whether encoding/json takes a name from a tag. In place of another, it uses the Go name.
func ValidName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

// dominant returns the one of several fields with a name that is least deep, or among those the only tagged one.
func dominant(rivals []field) (field, bool) {
	depth := len(rivals[0].through)
	rivals = slices.DeleteFunc(rivals, func(f field) bool { return len(f.through) > depth })
	if slices.ContainsFunc(rivals, func(f field) bool { return f.tagged }) {
		rivals = slices.DeleteFunc(rivals, func(f field) bool { return !f.tagged })
	}
	return rivals[0], len(rivals) == 1
}

// pointee removes one pointer from a type, if it has one.
func pointee(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}
