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
	// embeddedVia holds the embedded fields through which this field is promoted, outermost first.
	embeddedVia []*types.Var
}

// fieldsOf returns the JSON fields of a struct, including those promoted from embedded structs. If several fields have
// the same JSON name, only the dominant one is kept, as in encoding/json.
func fieldsOf(structType *types.Struct) []field {
	byName := map[string][]field{}
	var names []string
	for _, f := range candidateFields(structType) {
		if byName[f.name] == nil {
			names = append(names, f.name)
		}
		byName[f.name] = append(byName[f.name], f)
	}
	var fields []field
	for _, name := range names {
		if winner, ok := dominantField(byName[name]); ok {
			fields = append(fields, winner)
		}
	}
	return fields
}

// embedding is an embedded struct whose fields are promoted. routes counts how many times the struct is embedded at the
// same depth.
type embedding struct {
	goType      types.Type
	embeddedVia []*types.Var
	routes      int
}

// candidateFields lists the fields of a struct and of its embedded structs, breadth first. A field whose struct is embedded
// more than once at the same depth is listed twice, so that dominant drops it as ambiguous.
func candidateFields(root *types.Struct) []field {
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
				f.embeddedVia = outer.embeddedVia
				switch inner := types.Unalias(pointee(f.goType)); {
				case !visible:
				case !promotes:
					all = append(all, slices.Repeat([]field{f}, min(outer.routes, 2))...)
				default:
					if known := slices.IndexFunc(next, func(e embedding) bool { return e.goType == inner }); known >= 0 {
						next[known].routes++
					} else {
						next = append(next, embedding{inner, append(slices.Clip(outer.embeddedVia), structType.Field(i)), 1})
					}
				}
			}
		}
		level = next
	}
	return all
}

// readField describes a struct field and its tag. promotes is true for an embedded struct whose tag gives no name, so
// that its fields are promoted. visible is false for a field that encoding/json ignores.
func readField(v *types.Var, structTag string) (f field, promotes, visible bool) {
	tag := jsontag.Parse(structTag)
	_, isStruct := pointee(v.Type()).Underlying().(*types.Struct)
	embedsStruct := v.Embedded() && isStruct
	if tag.Value == "-" || !v.Exported() && !embedsStruct {
		return field{goType: v.Type()}, false, false
	}
	name := tag.Name
	if !IsValidTagName(name) {
		name = ""
	}
	_, isScalar := pointee(v.Type()).Underlying().(*types.Basic)
	return field{
		name: cmp.Or(name, v.Name()), goType: v.Type(), tagged: name != "",
		omitEmpty: tag.Has("omitempty"), omitZero: tag.Has("omitzero"),
		quoted: isScalar && tag.Has("string"),
	}, embedsStruct && name == "", true
}

// IsValidTagName reports whether encoding/json accepts a name in a json tag. If it does not, it uses the field's Go name.
func IsValidTagName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

// dominantField picks, among fields with the same JSON name, the one that encoding/json uses: the least deeply embedded, and
// among those the only tagged one. It returns false for a tie. The fields must be sorted by depth.
func dominantField(sameName []field) (field, bool) {
	depth := len(sameName[0].embeddedVia)
	sameName = slices.DeleteFunc(sameName, func(f field) bool { return len(f.embeddedVia) > depth })
	if slices.ContainsFunc(sameName, func(f field) bool { return f.tagged }) {
		sameName = slices.DeleteFunc(sameName, func(f field) bool { return !f.tagged })
	}
	return sameName[0], len(sameName) == 1
}

// pointee removes one pointer from a type, if it has one.
func pointee(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}
