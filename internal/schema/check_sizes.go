package schema

import "github.com/crdlint/crdlint/internal/model/api"

// The limits on the size of a schema that crdlint generates. A schema with more nodes would not fit in a request to the API
// server, and generating it could exhaust the memory.
const (
	MaxNodes = 200_000
	MaxDepth = 200
)

// When a schema exceeds the limits above, its fields that are larger than these limits are replaced with placeholders, so
// that the other fields can still be checked.
const (
	trimNodes = 2_000
	trimDepth = 50
)

// schemaSize is the size of a schema with all references expanded. The count of nodes is capped at 2^30 to avoid overflow.
type schemaSize struct{ nodes, depth int }

type sizeCache map[*api.Type]schemaSize

func (known sizeCache) typeSize(t *api.Type) schemaSize {
	total, ok := known[t]
	if ok {
		return total
	}
	known[t] = schemaSize{nodes: 1} // if t is recursive, the generator writes one node where t appears inside itself
	for _, d := range t.DeclAndFieldDecls() {
		part := known.declSize(d)
		if d.Field != nil && !d.Field.Inline() {
			part.depth++
		}
		total = schemaSize{nodes: min(total.nodes+part.nodes, 1<<30), depth: max(total.depth, part.depth)}
	}
	known[t] = total
	return total
}

func (known sizeCache) declSize(d *api.Decl) schemaSize {
	inner := schemaSize{nodes: 1}
	if target := d.ReferencedType(); target != nil {
		inner = known.typeSize(target)
	}
	levels := len(d.Expr.Steps())
	return schemaSize{nodes: inner.nodes + levels, depth: inner.depth + levels}
}

func (c *compiler) checkSizes() {
	known := sizeCache{}
	var oversized []*api.Type
	for _, kind := range c.Kinds {
		for _, version := range kind.Versions {
			size := known.typeSize(version.Type)
			if size.nodes <= MaxNodes && size.depth <= MaxDepth {
				continue
			}
			f := TooLarge{at: at(version.Type.Place()), Kind: kind, Nodes: size.nodes, Depth: size.depth}
			if large := known.largeParts(version.Type); large != nil {
				f.Heaviest = large[0]
			}
			c.recordFault(f)
			oversized = append(oversized, version.Type)
		}
	}
	for _, t := range oversized {
		large := known.largeParts(t)
		if large == nil {
			large = t.DeclAndFieldDecls()[1:] // many small parts
		}
		for _, d := range large {
			if d.Expr != nil {
				c.usePlaceholder(d, d.Expr)
			}
		}
	}
}

// largeParts returns the declarations in t whose schemas exceed trimNodes or trimDepth. If there is only one, typically the
// Spec field, it returns the large declarations inside that one. It returns nil if t is large because of many small fields.
func (known sizeCache) largeParts(t *api.Type) []*api.Decl {
	direct := func(t *api.Type) (large []*api.Decl, rest int) {
		for _, d := range t.DeclAndFieldDecls() {
			if size := known.declSize(d); size.nodes > trimNodes || size.depth > trimDepth {
				large = append(large, d)
			} else {
				rest += size.nodes
			}
		}
		return large, rest
	}
	large, rest := direct(t)
	if rest > 10*trimNodes {
		return nil
	}
	if len(large) == 1 && large[0].ReferencedType() != nil && large[0].Expr.Elem == nil {
		if inner, rest := direct(large[0].ReferencedType()); inner != nil && rest <= 10*trimNodes {
			return inner
		}
	}
	return large
}
