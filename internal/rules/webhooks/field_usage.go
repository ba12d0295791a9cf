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

// fieldUsage records which struct fields a conversion method and its helpers read and write. It tracks types rather than
// values, so if a struct type is used in two places and copied in one, it counts as copied in both.
type fieldUsage struct {
	read, written map[*types.Var]bool
	// assigned holds the fields that are assigned as a whole. written also holds those of which only an inner field is
	// set.
	assigned map[*types.Var]bool
	// copiedAtOnce holds the structs that are converted with one type conversion, or that code which is not analyzed may
	// fill.
	copiedAtOnce map[*types.Struct]bool
	// visiting holds the structs that droppedFields is currently comparing, so that it ends on a recursive type.
	visiting map[*types.Struct]bool
}

func readFieldUsage(m *operator.Model, entries ...*ssa.Function) fieldUsage {
	c := fieldUsage{map[*types.Var]bool{}, map[*types.Var]bool{}, map[*types.Var]bool{}, map[*types.Struct]bool{}, map[*types.Struct]bool{}}
	for _, function := range m.Flow.StaticallyReachable(entries) {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			switch at := instruction.(type) {
			case *ssa.Field:
				c.read[flow.FieldStep(at.X.Type(), at.Field).Field] = true
			case *ssa.FieldAddr:
				c.recordFieldAccess(at)
			case *ssa.ChangeType, *ssa.Convert:
				c.markCopiedAtOnce(at.(ssa.Value).Type())
			case ssa.CallInstruction:
				c.assumeCopiedIfOpaque(m, at)
			}
		}
	}
	return c
}

// recordFieldAccess records how the field at address is used. It reports whether that field, or a field inside it, is written.
func (c fieldUsage) recordFieldAccess(address *ssa.FieldAddr) bool {
	field := flow.FieldAt(address)
	for _, user := range *address.Referrers() {
		switch user := user.(type) {
		case *ssa.UnOp:
			c.read[field] = true
		case *ssa.FieldAddr:
			c.written[field] = c.recordFieldAccess(user) || c.written[field]
		case *ssa.Store:
			c.written[field], c.assigned[field] = true, true
		default:
			c.read[field], c.written[field], c.assigned[field] = true, true, true
		}
	}
	return c.written[field]
}

func (c fieldUsage) assumeCopiedIfOpaque(m *operator.Model, call ssa.CallInstruction) {
	callee := m.Flow.Callee(call)
	if _, isBuiltin := call.Common().Value.(*ssa.Builtin); isBuiltin || callee != nil && callee.TypeParams() == nil {
		return
	}
	for _, argument := range call.Common().Args {
		// An argument that still has an interface type may be the hub, so the types that it is asserted to count too.
		for _, source := range m.Flow.Sources(argument, func(v ssa.Value) bool { return !types.IsInterface(v.Type()) }) {
			c.markCopiedAtOnce(source.Value.Type())
			if parameter, ok := source.Value.(*ssa.Parameter); ok && types.IsInterface(parameter.Type()) {
				for assertion := range flow.Instructions[*ssa.TypeAssert](parameter.Parent()) {
					if assertion.X == source.Value {
						c.markCopiedAtOnce(assertion.AssertedType)
					}
				}
			}
		}
	}
	for result := range call.Common().Signature().Results().Variables() {
		c.markCopiedAtOnce(result.Type())
	}
}

func (c fieldUsage) markCopiedAtOnce(t types.Type) { c.copiedAtOnce[structIn(t)] = true }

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

// droppedField is a field of the target version that is never set. path is its Go selector, such as Spec.Size.
type droppedField struct {
	path  string
	field *types.Var
}

// droppedFields returns the fields that both types have, and that the conversion neither reads in the source type nor writes
// in the target type.
func (c fieldUsage) droppedFields(from, to types.Type, prefix string) (found []droppedField) {
	source, target := structIn(from), structIn(to)
	if source == nil || target == nil || c.copiedAtOnce[target] || c.visiting[target] {
		return nil
	}
	c.visiting[target] = true
	defer delete(c.visiting, target)
	for i := range target.NumFields() {
		field, counterpart := target.Field(i), counterpartOf(source, target, i)
		if counterpart == nil || api.IsNamed(field.Type(), api.MetaV1, "TypeMeta") || api.IsNamed(to, api.MetaV1, "ObjectMeta") && !isKeptFromConversion(field) {
			continue
		}
		path, isShared := prefix+field.Name(), structIn(counterpart.Type()) == structIn(field.Type())
		switch {
		case !c.written[field] && c.read[counterpart]: // the source field is read, so its value may be stored in another field
		case !c.written[field] && (isShared || structIn(field.Type()) == nil || structIn(counterpart.Type()) == nil):
			found = append(found, droppedField{path, field})
		case !isShared || !c.assigned[field]:
			found = append(found, c.droppedFields(counterpart.Type(), field.Type(), path+".")...)
		}
	}
	return found
}

// isKeptFromConversion reports whether the server takes this ObjectMeta field from a conversion webhook's response.
func isKeptFromConversion(field *types.Var) bool {
	return slices.Contains([]string{"Labels", "Annotations"}, field.Name())
}

// counterpartOf returns the field of source that has the same JSON name as target's field number index, or nil.
func counterpartOf(source, target *types.Struct, index int) *types.Var {
	name := jsonName(target, index)
	for i := range source.NumFields() {
		if name != "-" && jsonName(source, i) == name {
			return source.Field(i)
		}
	}
	return nil
}

// namesakeIn returns the field of a struct type that has the same JSON name as a field of another, or nil.
func namesakeIn(t types.Type, field flow.Step) *types.Var {
	own := structIn(field.Struct)
	return counterpartOf(structIn(t), own, slices.Index(slices.Collect(own.Fields()), field.Field))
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
