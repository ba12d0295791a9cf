package jsonschema

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// The API server prunes nulls and fills in defaults before it validates, and a JSON Schema validator does neither. So the
// keywords written here describe the object as the user sends it, not as the server validates it.

// nodeContext holds what the conversion of a node needs to know about the nodes above it.
type nodeContext struct {
	// mayBeNull means that a null is allowed here, because the API server drops it and the field is not required.
	mayBeNull bool
	// keepsUnknown means that the node is an item of a list that keeps unknown fields.
	keepsUnknown bool
	// dropped means that the node is in a status subresource, which the API server discards on create. The server rejects
	// only unknown fields there, so no other constraint is written.
	dropped bool
}

func convertRoot(v *api.Version) *schema {
	root := convert(v.Root, nodeContext{})
	root.Type = jsonTypes{"object"}
	if served := v.CRDVersion().Subresources; served != nil && served.Status != nil {
		root.AllOf = nil // AllOf holds the root's maxProperties, which would count the status that the server discards
		root.Required = slices.DeleteFunc(root.Required, func(name string) bool { return name == "status" })
		if status := v.Root.ChildNamed("status"); status != nil {
			root.Properties["status"] = convert(status, nodeContext{dropped: true})
		}
	}
	addResourceFields(root)
	for name, value := range map[string]string{"apiVersion": v.Kind.Group + "/" + v.Name, "kind": v.Kind.Name} {
		root.Properties[name] = &schema{
			Description: root.Properties[name].Description, Type: jsonTypes{"string"}, Enum: []json.RawMessage{[]byte(strconv.Quote(value))},
		}
	}
	requireName(root.Properties["metadata"])
	root.require("apiVersion", "kind", "metadata")
	return root
}

func convert(n *api.Node, at nodeContext) *schema {
	source := n.Schema
	s := &schema{Description: n.Comment()}
	if source.Default != nil {
		s.Default = source.Default.Raw
	}
	keepsUnknown := at.keepsUnknown || schemapath.KeepsUnknown(source)
	for step := range schemapath.Children(source) {
		inside := nodeContext{dropped: at.dropped}
		switch step.Edge {
		case schemapath.Items:
			inside.keepsUnknown = keepsUnknown
			s.Items = convert(n.Child(step), inside)
		case schemapath.Values:
			inside.mayBeNull = true
			s.Others = convert(n.Child(step), inside)
		default:
			inside.mayBeNull = !schemapath.Requires(source, step.Name)
			s.addProperty(step.Name, convert(n.Child(step), inside))
		}
	}
	if source.Type == "object" && source.AdditionalProperties == nil && !keepsUnknown {
		s.Others = false
	}
	if source.XEmbeddedResource {
		addResourceFields(s)
	}
	if !at.dropped {
		s.addConstraints(source)
		if at.mayBeNull || source.Nullable || source.Default != nil {
			s.allowNull()
		}
	}
	return s
}

func (s *schema) addProperty(name string, property *schema) {
	if s.Properties == nil {
		s.Properties = map[string]*schema{}
	}
	s.Properties[name] = property
}

func (s *schema) require(names ...string) {
	s.Required = slices.Compact(slices.Sorted(slices.Values(append(s.Required, names...))))
}

func (s *schema) allowNull() {
	if s.Type != nil {
		s.Type = append(s.Type, "null")
	}
	for _, part := range append([]*schema{s}, s.AllOf...) {
		if part.Enum != nil {
			part.Enum = append(part.Enum, []byte("null"))
		}
	}
}
