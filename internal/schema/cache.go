package schema

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// This file makes repeated calls of Compile fast. controller-tools spends most of its time copying each struct's schema to
// every place where the struct is used. With a Cache, crdlint gives it a stub for each struct: a schema with a single
// made-up property instead of the real properties. The real properties are generated once and cached. When a CRD has been
// generated, stubs.expand replaces each made-up property with the real ones.

// Cache keeps the schemas of structs from one call of Compile to the next. After an edit, only the edited type and the
// types that contain it are generated again. The returned CRDs share memory with the cache. The zero value is ready for
// use. A Cache is not safe for concurrent use.
type Cache struct {
	// options is the text of the generator options with which the structs were generated.
	options string
	structs map[digest]cachedStruct
}

type cachedStruct struct {
	// stub is the struct's schema before references are flattened, with one made-up property instead of the real ones.
	stub       schemapath.Schema
	properties map[string]schemapath.Schema
}

// stubs holds the state of one call of Compile that uses a Cache.
type stubs struct {
	*generator
	digests digests
	// needsRealProperties holds the structs that must not be stubbed, because the generator inspects their properties.
	needsRealProperties map[*api.Type]bool
	seen                map[*api.Type]bool
	made                map[*api.Type]cachedStruct
	// byName maps the name of each made-up property to the real properties that it stands for.
	byName map[string]map[string]schemapath.Schema
}

func newStubs(g *generator) *stubs {
	if cache := g.options.Cache; cache.options != g.options.text {
		*cache = Cache{options: g.options.text}
	}
	s := &stubs{
		generator: g, digests: newDigests(g.API), needsRealProperties: map[*api.Type]bool{}, seen: map[*api.Type]bool{},
		made: map[*api.Type]cachedStruct{}, byName: map[string]map[string]schemapath.Schema{},
	}
	for _, t := range g.Types {
		// The generator needs the real properties in two cases: it rewrites the metadata property of a kind, and it merges
		// two inlined properties that have the same name.
		if structure := t.Expr.Struct(); structure != nil && (t.Version != nil || mayShareNames(structure)) {
			for _, part := range appendInlinedStructs(structure, nil) {
				s.needsRealProperties[part] = true
			}
		}
	}
	return s
}

// appendInlinedStructs appends the struct t, and every struct that t inlines directly or not, to the given list. It appends nil for
// an inline field whose type is not a struct with known fields.
func appendInlinedStructs(t *api.Type, found []*api.Type) []*api.Type {
	if slices.Contains(found, t) {
		return found
	}
	found = append(found, t)
	for i := 0; t != nil && i < len(t.Fields); i++ {
		if t.Fields[i].Inline() {
			found = appendInlinedStructs(t.Fields[i].Expr.Struct(), found)
		}
	}
	return found
}

// mayShareNames reports whether inlining may give the struct t two properties with the same JSON name.
func mayShareNames(t *api.Type) bool {
	if !slices.ContainsFunc(t.Fields, (*api.Field).Inline) {
		return false
	}
	for range t.DuplicateJSONNames() {
		return true
	}
	parts, inlineFields := appendInlinedStructs(t, nil), 0
	if slices.Contains(parts, nil) {
		return true
	}
	for _, part := range parts {
		for _, f := range part.Fields {
			if f.Inline() {
				inlineFields++
			}
		}
	}
	return inlineFields >= len(parts) // a struct is inlined twice
}

// installStubs gives controller-tools' parser a stub for t and for each struct that t contains, the innermost first.
func (s *stubs) installStubs(t *api.Type) {
	if t == nil || s.seen[t] {
		return
	}
	s.seen[t] = true
	for _, d := range t.DeclAndFieldDecls() {
		s.installStubs(d.ReferencedType())
	}
	sum := s.digests.of(t)
	if len(t.Fields) == 0 || s.needsRealProperties[t] || sum == (digest{}) {
		return
	}
	name := "\x00" + string(sum[:])
	made, known := s.options.Cache.structs[sum]
	if !known {
		made = s.generateStruct(t, name)
	}
	s.parser.Schemata[s.identOf(t)], s.made[t], s.byName[name] = made.stub, made, made.properties
}

// generateStruct generates the schema of one struct, with the same steps that controller-tools takes for a whole kind.
// The stub's made-up property gets the given name.
func (s *stubs) generateStruct(t *api.Type, name string) cachedStruct {
	ident := s.identOf(t)
	s.parser.NeedSchemaFor(ident)
	stub := s.parser.Schemata[ident]
	if len(stub.Properties) == 0 { // all its fields are inline
		return cachedStruct{stub: stub}
	}
	alone := crd.TypeIdent{Package: ident.Package, Name: name}
	s.parser.Schemata[alone] = schemapath.Schema{Properties: stub.Properties}
	s.parser.NeedFlattenedSchemaFor(alone)
	flat := new(s.parser.FlattenedSchemata[alone])
	if limit := s.options.generator.MaxDescLen; limit != nil {
		crd.TruncateDescription(flat, *limit)
	}
	s.finishSchema(flat)
	stub.Properties = map[string]schemapath.Schema{name: {}}
	return cachedStruct{stub, flat.Properties}
}

// expand replaces each made-up property in a schema with the real properties of the struct that was stubbed.
func (s *stubs) expand(schema *schemapath.Schema) {
	var parts []map[string]schemapath.Schema
	for step, child := range schemapath.Children(schema) {
		if properties, isStub := s.byName[step.Name]; isStub {
			parts = append(parts, properties)
			delete(schema.Properties, step.Name)
			continue
		}
		s.expand(child)
		if step.Edge == schemapath.Property {
			schema.Properties[step.Name] = *child
		}
	}
	if len(parts) == 1 && len(schema.Properties) == 0 {
		schema.Properties = parts[0]
		return
	}
	for _, properties := range parts {
		maps.Copy(schema.Properties, properties)
	}
}

// saveToCache replaces the cache's content with the structs of this Compile. It leaves out a struct that contains a marker that
// failed to apply: the next Compile must generate that struct again, or it would not report the marker's fault.
func (s *stubs) saveToCache() {
	after := s.digests
	hasFailed := func(m *markers.Marker) bool { return m.Failed }
	if slices.ContainsFunc(s.Decls, func(d *api.Decl) bool { return slices.ContainsFunc(d.Markers, hasFailed) }) {
		after = newDigests(s.API)
	}
	kept := map[digest]cachedStruct{}
	for t, made := range s.made {
		if after.of(t) == s.digests.of(t) {
			kept[after.of(t)] = made
		}
	}
	s.options.Cache.structs = kept
}

// isUntracedFault reports whether crdlint could not trace a fault to a Go type. Such a fault is reported at the kind that
// was being generated when it appeared. Stubs can change which kind that is, so Compile starts over without the cache.
func isUntracedFault(f Fault) bool {
	switch f.(type) {
	case UnclassifiedFailure, UnpredictedTypeConflict:
		return true
	}
	return false
}
