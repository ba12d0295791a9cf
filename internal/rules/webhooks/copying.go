package webhooks

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/jsontag"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// copying is what a conversion and its helpers do with fields. It goes by types, and not by values, so a struct that is
// used in two places counts as copied in both if it is in one.
type copying struct {
	read, written map[*types.Var]bool
	// assigned holds the fields that are set whole, and not just in part.
	assigned map[*types.Var]bool
	// whole holds the structs that are converted at once, or that code out of sight fills.
	whole map[*types.Struct]bool
	// compared holds the structs that dropped is inside of.
	compared map[*types.Struct]bool
}

func readCopying(m *operator.Model, method *ssa.Function) copying {
	c := copying{map[*types.Var]bool{}, map[*types.Var]bool{}, map[*types.Var]bool{}, map[*types.Struct]bool{}, map[*types.Struct]bool{}}
	for _, function := range m.Flow.Called([]*ssa.Function{method}) {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			switch at := instruction.(type) {
			case *ssa.Field:
				c.read[flow.FieldStep(at.X.Type(), at.Field).Field] = true
			case *ssa.FieldAddr:
				c.readAddress(at)
			case *ssa.ChangeType, *ssa.Convert:
				c.takeWhole(at.(ssa.Value).Type())
			case ssa.CallInstruction:
				c.readCall(m, at)
			}
		}
	}
	return c
}

// readAddress reports whether anything is written at an address, or below it.
func (c copying) readAddress(address *ssa.FieldAddr) bool {
	field := flow.FieldStep(address.X.Type(), address.Field).Field
	for _, user := range *address.Referrers() {
		switch user := user.(type) {
		case *ssa.UnOp:
			c.read[field] = true
		case *ssa.FieldAddr:
			c.written[field] = c.readAddress(user) || c.written[field]
		case *ssa.Store:
			c.written[field], c.assigned[field] = true, true
		default:
			c.read[field], c.written[field], c.assigned[field] = true, true, true
		}
	}
	return c.written[field]
}

func (c copying) readCall(m *operator.Model, call ssa.CallInstruction) {
	callee := m.Flow.Callee(call)
	if _, isBuiltin := call.Common().Value.(*ssa.Builtin); isBuiltin || callee != nil && callee.TypeParams() == nil {
		return
	}
	for _, argument := range call.Common().Args {
		// An argument that is not asserted yet may be the hub.
		for _, source := range m.Flow.Sources(argument, func(v ssa.Value) bool { return !types.IsInterface(v.Type()) }) {
			c.takeWhole(source.Value.Type())
			if parameter, ok := source.Value.(*ssa.Parameter); ok && types.IsInterface(parameter.Type()) {
				for assertion := range flow.Instructions[*ssa.TypeAssert](parameter.Parent()) {
					if assertion.X == source.Value {
						c.takeWhole(assertion.AssertedType)
					}
				}
			}
		}
	}
	for result := range call.Common().Signature().Results().Variables() {
		c.takeWhole(result.Type())
	}
}

func (c copying) takeWhole(t types.Type) { c.whole[structIn(t)] = true }

// structIn returns the struct that a type is or holds, through pointers, lists and maps, or nil.
func structIn(t types.Type) *types.Struct {
	for seen := map[types.Type]bool{}; !seen[t]; {
		seen[t] = true
		switch inner := t.Underlying().(type) {
		case *types.Struct:
			return inner
		case interface{ Elem() types.Type }:
			t = inner.Elem()
		}
	}
	return nil
}

// droppedField is a field of the target, with the Go names that lead to it.
type droppedField struct {
	path  string
	field *types.Var
}

// dropped returns the fields that two types both have, and that are neither read from the one nor set in the other.
func (c copying) dropped(from, to types.Type, prefix string) (found []droppedField) {
	source, target := structIn(from), structIn(to)
	if source == nil || target == nil || c.whole[target] || c.compared[target] {
		return nil
	}
	c.compared[target] = true
	defer delete(c.compared, target)
	for i := range target.NumFields() {
		field, twin := target.Field(i), twinOf(source, target, i)
		if twin == nil || api.IsNamed(field.Type(), api.MetaV1, "TypeMeta") || api.IsNamed(to, api.MetaV1, "ObjectMeta") && !isConverted(field) {
			continue
		}
		path, isShared := prefix+field.Name(), structIn(twin.Type()) == structIn(field.Type())
		switch {
		case !c.written[field] && c.read[twin]: // its value goes somewhere else
		case !c.written[field] && (isShared || structIn(field.Type()) == nil || structIn(twin.Type()) == nil):
			found = append(found, droppedField{path, field})
		case !isShared || !c.assigned[field]:
			found = append(found, c.dropped(twin.Type(), field.Type(), path+".")...)
		}
	}
	return found
}

// isConverted reports whether a field of the metadata is one that the server takes from a conversion's answer.
func isConverted(field *types.Var) bool {
	return slices.Contains([]string{"Labels", "Annotations"}, field.Name())
}

// twinOf returns the field of one struct that has the JSON name of a field of another, or nil.
func twinOf(source, target *types.Struct, index int) *types.Var {
	name := jsonName(target, index)
	for i := range source.NumFields() {
		if name != "-" && jsonName(source, i) == name {
			return source.Field(i)
		}
	}
	return nil
}

func jsonName(fields *types.Struct, index int) string {
	switch name := jsontag.Parse(fields.Tag(index)).Name; {
	case !fields.Field(index).Exported():
		return "-"
	case name != "":
		return name
	}
	return fields.Field(index).Name()
}
