package schema

import "github.com/crdlint/crdlint/internal/model/api"

// The largest schema that is generated. No request could carry more nodes, and the generator would run out of memory.
const (
	MaxNodes = 200_000
	MaxDepth = 200
)

// What is left of a schema that is too large is trimmed to parts of this size, so that the rest can be checked.
const (
	trimNodes = 2_000
	trimDepth = 50
)

// extent is the size of an expanded schema. Nodes stop counting far above the limit, so as not to overflow.
type extent struct{ nodes, depth int }

type extents map[*api.Type]extent

func (known extents) ofType(t *api.Type) extent {
	total, ok := known[t]
	if ok {
		return total
	}
	known[t] = extent{nodes: 1} // which is what the generator leaves of a cycle
	for _, d := range t.Parts() {
		part := known.ofDecl(d)
		if d.Field != nil && !d.Field.Inline() {
			part.depth++
		}
		total = extent{nodes: min(total.nodes+part.nodes, 1<<30), depth: max(total.depth, part.depth)}
	}
	known[t] = total
	return total
}

func (known extents) ofDecl(d *api.Decl) extent {
	inner := extent{nodes: 1}
	if target := d.Target(); target != nil {
		inner = known.ofType(target)
	}
	levels := len(d.Expr.Steps())
	return extent{nodes: inner.nodes + levels, depth: inner.depth + levels}
}

func (c *compiler) checkSizes() {
	known := extents{}
	var oversized []*api.Type
	for _, kind := range c.Kinds {
		for _, version := range kind.Versions {
			size := known.ofType(version.Type)
			if size.nodes <= MaxNodes && size.depth <= MaxDepth {
				continue
			}
			f := TooLarge{at: at(version.Type.Place()), Kind: kind, Nodes: size.nodes, Depth: size.depth}
			if heavy := known.heavyParts(version.Type); heavy != nil {
				f.Heaviest = heavy[0]
			}
			c.record(f)
			oversized = append(oversized, version.Type)
		}
	}
	for _, t := range oversized {
		heavy := known.heavyParts(t)
		if heavy == nil {
			heavy = t.Parts()[1:] // many small parts
		}
		for _, d := range heavy {
			if d.Expr != nil {
				c.usePlaceholder(d, d.Expr)
			}
		}
	}
}

// heavyParts returns the declarations that make a type large, looking past a lone one such as its spec.
func (known extents) heavyParts(t *api.Type) []*api.Decl {
	direct := func(t *api.Type) (heavy []*api.Decl, rest int) {
		for _, d := range t.Parts() {
			if size := known.ofDecl(d); size.nodes > trimNodes || size.depth > trimDepth {
				heavy = append(heavy, d)
			} else {
				rest += size.nodes
			}
		}
		return heavy, rest
	}
	heavy, rest := direct(t)
	if rest > 10*trimNodes {
		return nil
	}
	if len(heavy) == 1 && heavy[0].Target() != nil && heavy[0].Expr.Elem == nil {
		if inner, rest := direct(heavy[0].Target()); inner != nil && rest <= 10*trimNodes {
			return inner
		}
	}
	return heavy
}
