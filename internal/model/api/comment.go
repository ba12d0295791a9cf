package api

import (
	"go/ast"
	"strings"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"
)

// Comment returns the text that controller-gen uses as the declaration's description, before maxDescLen shortens it.
func (d *Decl) Comment() string {
	if d.Field != nil {
		return d.Pkg.comments()[d.Field.Syntax]
	}
	return d.Pkg.comments()[d.Type.Spec]
}

// Comment returns the node's description: the comment of its field, or else of its type, or else the text in its schema.
func (n *Node) Comment() string {
	if n.Field != nil && n.Field.Comment() != "" {
		return n.Field.Comment()
	}
	for _, t := range n.Expr.NamedTypeChain() {
		if t.BuiltIn == nil && t.Comment() != "" {
			return t.Comment()
		}
	}
	return n.Schema.Description
}

func (p *Package) readComments() map[ast.Node]string {
	comments := map[ast.Node]string{}
	collector := &ctmarkers.Collector{Registry: &ctmarkers.Registry{}}
	// EachType only fails on a marker that does not parse, and the empty registry makes it ignore all markers.
	_ = ctmarkers.EachType(collector, &loader.Package{Package: &packages.Package{Syntax: p.Syntax}}, func(t *ctmarkers.TypeInfo) {
		comments[t.RawSpec] = t.Doc
		for _, f := range t.Fields {
			comments[f.RawField] = f.Doc
		}
	})
	return comments
}

// Prose returns the declaration's doc comment without its marker lines.
func (d *Decl) Prose() string {
	var prose strings.Builder
	for line := range strings.Lines(d.Doc().Text()) {
		if !strings.HasPrefix(strings.TrimSpace(line), "+") {
			prose.WriteString(line)
		}
	}
	return prose.String()
}
