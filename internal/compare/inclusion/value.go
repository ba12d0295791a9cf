package inclusion

import (
	"slices"
	"strconv"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// schemaAge says under which of the two schemas a rule is evaluated. That decides which fields and defaults there are.
type schemaAge int

const (
	oldSchema schemaAge = iota
	newSchema
)

// location is a place in the unknown object.
type location struct {
	// name is unique, as in self.spec.size.
	name    string
	parent  *location
	step    schemapath.Step
	schemas [2]*schemapath.Schema
}

// locationOf returns the location of a node. Its parents end at the item of a list or the value of a map.
func locationOf(node *compare.Node) *location {
	if node.Parent == nil || node.Step().Edge != schemapath.Property {
		return &location{name: "self", schemas: [2]*schemapath.Schema{node.Old, node.New}}
	}
	return locationOf(node.Parent).child(node.Step())
}

func (l *location) child(step schemapath.Step) *location {
	child := &location{name: l.name + "[" + strconv.Quote(step.Name) + "]", parent: l, step: step}
	for age, schema := range l.schemas {
		if schema == nil {
			continue
		}
		if child.schemas[age] = step.In(schema); child.schemas[age] == nil && step.Edge == schemapath.Property {
			child.schemas[age] = schemapath.Step{Edge: schemapath.Values}.In(schema)
		}
	}
	return child
}

// inStored returns the same location in the object that is being updated.
func (l *location) inStored() *location {
	if l.parent == nil {
		return &location{name: "oldSelf", schemas: l.schemas}
	}
	return l.parent.inStored().child(l.step)
}

// isPruned reports whether a schema drops any value at the location.
func (l *location) isPruned(age schemaAge) bool {
	for above := l.parent; above != nil; above = above.parent {
		// CEL sees apiVersion, kind and metadata of a resource, whatever the schema declares.
		if compare.IsServerField(l.step.Name) || compare.IsServerField(above.step.Name) || above.schemas[age] != nil && schemapath.KeepsUnknown(above.schemas[age]) {
			return false
		}
	}
	return l.schemas[age] == nil
}

// value is the result of an expression: an error, a constant, or something unknown.
type value struct {
	fails bool
	// isConstant means that constant holds the value, as JSON does. It is solver.Absent for a field that is not there.
	isConstant bool
	constant   any
	// text identifies an unknown value. Two values with the same text are equal.
	text string
	// at is set if the unknown value is a part of the object.
	at *location
	// mayFail means that an unknown value may be an error.
	mayFail bool
	// isOptional means that the value is wrapped in one of CEL's optionals, as is self.?a.
	isOptional bool
}

func constant(v any) value { return value{isConstant: true, constant: v} }

func (v value) isAbsent() bool { return v.isConstant && v.constant == solver.Absent }

func (v value) String() string {
	if v.isConstant {
		return strconv.FormatBool(v.isOptional) + constantText(v.constant)
	}
	return strconv.FormatBool(v.isOptional) + v.text
}

// constantText tells 1 from 1.0, which JSON does not.
func constantText(v any) string {
	if _, isFloat := v.(float64); isFloat {
		return compare.CanonicalJSON(v) + "f"
	}
	return compare.CanonicalJSON(v)
}

// valueAt returns the value at a location.
func (e evaluation) valueAt(l *location) value {
	if l.parent == nil && (l.name == "self" || slices.Contains(e.present, l.name) || e.ask("is an update")) {
		return unknownAt(l)
	} else if l.parent == nil {
		return constant(solver.Absent)
	}
	return e.field(e.valueAt(l.parent), l)
}

// field returns the value at a location, given the value of its parent.
func (e evaluation) field(parent value, l *location) value {
	schema := l.schemas[e.under]
	switch {
	case parent.isAbsent() || l.isPruned(e.under):
		return constant(solver.Absent)
	case parent.isConstant:
		fields, _ := parent.constant.(map[string]any)
		if written, has := fields[l.step.Name]; has && written != nil {
			return e.defaultedAt(l, written)
		}
	case slices.Contains(e.present, l.name):
		return unknownAt(l)
	case l.isPruned(oldSchema):
		// No old object has the field.
	case l.schemas[oldSchema] != nil && l.schemas[oldSchema].Nullable && e.ask("null "+l.name):
		return constant(solver.Absent) // that is how CEL sees a null, which gets no default
	case isAlwaysSet(l) || e.ask("has "+l.name):
		return unknownAt(l)
	}
	if schema != nil && schema.Default != nil && l.isDeclared(e.under) {
		return e.defaultedAt(l, solver.Decode(schema.Default.Raw))
	}
	return constant(solver.Absent)
}

// isDeclared reports whether the location is a property, and not the key of a map.
func (l *location) isDeclared(age schemaAge) bool {
	return l.parent.schemas[age] != nil && l.step.In(l.parent.schemas[age]) != nil
}

// isAlwaysSet reports whether every old object has a value at a location, which is the same under both schemas.
func isAlwaysSet(l *location) bool {
	old, now := l.schemas[oldSchema], l.schemas[newSchema]
	if !l.isDeclared(oldSchema) || schemapath.MayBeAbsent(l.parent.schemas[oldSchema], l.step) {
		return false
	}
	return old.Default == nil || now != nil && compare.CanonicalJSON(old.Default) == compare.CanonicalJSON(now.Default)
}

// defaultedAt returns a value that comes from a default. It counts as unknown where CEL sees something else than its JSON: a
// string with a format, a number that may be written as an integer, and a list, whose items may get defaults of their own.
func (e evaluation) defaultedAt(l *location, written any) value {
	v := constant(written)
	items, _ := written.([]any)
	if schema := l.schemas[e.under]; schema == nil || schema.Type == "string" && schema.Format != "" || schema.Type == "number" || len(items) > 0 {
		v = value{text: l.name + "=" + constantText(written) + strconv.Itoa(int(e.under))}
	}
	v.at = l
	return v
}

func unknownAt(l *location) value { return value{text: l.name, at: l} }

// hasOtherFieldsOrDefaults reports whether the two schemas may make different values of what a user has written at a location.
func (s *search) hasOtherFieldsOrDefaults(l *location) bool {
	return s.differsAt.Value(l.name, func() bool {
		old, now := l.schemas[oldSchema], l.schemas[newSchema]
		return old == nil || now == nil || slices.ContainsFunc(compare.Schemas(old, now), func(d compare.Difference) bool {
			return d.Keyword == compare.Default || d.Keyword == compare.Field && (d.Node.New == nil || d.Node.New.Default != nil)
		})
	})
}
