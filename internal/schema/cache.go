package schema

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// The generator spends its time on copying each struct's schema to every place where it is used. With a cache, it is
// shown a stub with one made-up property in place of a struct's own. Those are generated once, and put back afterwards.

// Cache keeps the schemas of structs from one Compile to the next, so that an edit costs only the types that reach it.
// The CRDs share them. Its zero value is ready for use. It is not safe for concurrent use.
type Cache struct {
	options string
	structs map[digest]cachedStruct
}

type cachedStruct struct {
	// stub is the schema as the generator first writes it, but for its properties.
	stub       schemapath.Schema
	properties map[string]schemapath.Schema
}

// stubs is one Compile's use of a cache.
type stubs struct {
	*generator
	digests digests
	// inSight holds the structs whose real properties the generator must see.
	inSight map[*api.Type]bool
	seen    map[*api.Type]bool
	made    map[*api.Type]cachedStruct
	// byName holds the properties that each made-up one stands for.
	byName map[string]map[string]schemapath.Schema
}

func newStubs(g *generator) *stubs {
	if cache := g.options.Cache; cache.options != g.options.text {
		*cache = Cache{options: g.options.text}
	}
	s := &stubs{
		generator: g, digests: newDigests(g.API), inSight: map[*api.Type]bool{}, seen: map[*api.Type]bool{},
		made: map[*api.Type]cachedStruct{}, byName: map[string]map[string]schemapath.Schema{},
	}
	for _, t := range g.Types {
		// It changes the metadata of a kind, and joins two properties of one name.
		if structure := t.Expr.Struct(); structure != nil && (t.Version != nil || mayShareNames(structure)) {
			for _, part := range inlined(structure, nil) {
				s.inSight[part] = true
			}
		}
	}
	return s
}

// inlined returns a struct and all that it inlines. It has nil for what is no struct that the model can see into.
func inlined(t *api.Type, found []*api.Type) []*api.Type {
	if slices.Contains(found, t) {
		return found
	}
	found = append(found, t)
	for i := 0; t != nil && i < len(t.Fields); i++ {
		if t.Fields[i].Inline() {
			found = inlined(t.Fields[i].Expr.Struct(), found)
		}
	}
	return found
}

func mayShareNames(t *api.Type) bool {
	if !slices.ContainsFunc(t.Fields, (*api.Field).Inline) {
		return false
	}
	for range t.SameNames() {
		return true
	}
	parts, inlineFields := inlined(t, nil), 0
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

// prepare gives the parser a stub for each struct in a type, the innermost first.
func (s *stubs) prepare(t *api.Type) {
	if t == nil || s.seen[t] {
		return
	}
	s.seen[t] = true
	for _, d := range t.Parts() {
		s.prepare(d.Target())
	}
	sum := s.digests.of(t)
	if len(t.Fields) == 0 || s.inSight[t] || sum == (digest{}) {
		return
	}
	name := "\x00" + string(sum[:])
	made, known := s.options.Cache.structs[sum]
	if !known {
		made = s.generateStruct(t, name)
	}
	s.parser.Schemata[s.identOf(t)], s.made[t], s.byName[name] = made.stub, made, made.properties
}

// generateStruct takes the steps that the generator takes for a kind.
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
	s.complete(flat)
	stub.Properties = map[string]schemapath.Schema{name: {}}
	return cachedStruct{stub, flat.Properties}
}

// expand replaces the made-up properties in a schema.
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

// save keeps the structs in which no marker has failed. The others must be generated again, or their faults would be lost.
func (s *stubs) save() {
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

// hasNoKnownType reports whether a fault is placed by the kind in which the generator met it, which stubs would change.
func hasNoKnownType(f Fault) bool {
	switch f.(type) {
	case Unexplained, UnplacedTypeConflict:
		return true
	}
	return false
}
