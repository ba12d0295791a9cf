package rules

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
)

// The largest schema that is generated. No request could carry more nodes, and the generator would run out of memory.
const (
	maxNodes = 200_000
	maxDepth = 200
)

// What is left of a schema that is too large is trimmed to parts of this size, so that the rest can be checked.
const (
	trimNodes = 2_000
	trimDepth = 50
)

func schemaLimit() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "schema-limit", Group: report.Generator, Severity: report.Error,
			Summary: "A schema would have over 200,000 nodes or 200 levels.",
			Details: "A CRD repeats a type's schema at every use, so a few dozen types can expand to billions of nodes, and controller-gen " +
				"runs out of memory. The nodes are counted before anything is expanded. The limit on levels is crdlint's own.",
			Bad: "type WidgetSpec struct {\n\tCells Deep `json:\"cells,omitempty\"`\n}\n\n// Any 200 levels will do.\ntype Deep " +
				"[][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep2\n" +
				"type Deep2 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep3\n" +
				"type Deep3 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep4\n" +
				"type Deep4 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep5\n" +
				"type Deep5 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]string",
			Good: "Cells [][]string `json:\"cells,omitempty\"`",
		},
		Source: checkSchemaLimits,
	}
}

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

func checkSchemaLimits(p *Pass) {
	known := extents{}
	var oversized []*api.Type
	for _, kind := range p.Kinds {
		for _, version := range kind.Versions {
			size := known.ofType(version.Type)
			if size.nodes <= maxNodes && size.depth <= maxDepth {
				continue
			}
			problem := "has over " + report.Number(maxNodes) + " nodes, more than any request to the server can carry"
			if size.nodes <= maxNodes {
				problem = fmt.Sprintf("is %s levels deep, and crdlint stops at %d", report.Number(size.depth), maxDepth)
			}
			f := Finding{
				Message: "the schema of " + kind.Name + " " + problem,
				Hint:    "flatten the types, or cut the tree at one field with " + schemalessMarker + " and " + preserveMarker,
			}
			if heavy := known.heavyParts(version.Type); heavy != nil {
				f.Related = p.see(heavy[0].Place(), "it grows from "+heavy[0].QualifiedName())
			}
			p.Report(version.Type.Place(), f)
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
				d.Expr.Aside = true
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
