package policy

import (
	"go/ast"
	"go/token"
	"math"
	"slices"
)

// lineRange is the lines that a suppression covers, both ends included.
type lineRange struct{ first, last int }

func wholePackage() lineRange { return lineRange{0, math.MaxInt} }

// suppressedLines returns the lines that a suppression comment covers: the declaration, field or statement that follows the
// comment or shares its line, including the other comments above that code. A comment above a file's imports covers the
// whole package.
func suppressedLines(fset *token.FileSet, file *ast.File, comment token.Pos) lineRange {
	if comment < file.Package || len(file.Decls) == 0 || isImport(file.Decls[0]) && comment < file.Decls[0].Pos() {
		return wholePackage()
	}
	line := func(pos token.Pos) int { return fset.PositionFor(pos, false).Line }
	// Find the innermost list of declarations, fields or statements that contains the comment. Inspect visits that list
	// last.
	var siblings []ast.Node
	var bounds lineRange
	ast.Inspect(file, func(node ast.Node) bool {
		if node == nil || node != file && (comment < node.Pos() || comment >= node.End()) {
			return false
		}
		if children, open := childrenOf(node); open.IsValid() && line(open) < line(comment) {
			siblings, bounds = children, lineRange{line(open) + 1, max(line(node.End()), line(comment))}
		}
		return true
	})
	i := slices.IndexFunc(siblings, func(node ast.Node) bool { return line(node.End()) >= line(comment) })
	if i < 0 {
		i = len(siblings)
	} else {
		bounds.last = line(siblings[i].End())
	}
	if i > 0 {
		bounds.first = line(siblings[i-1].End()) + 1
	}
	return bounds
}

func isImport(decl ast.Decl) bool {
	general, ok := decl.(*ast.GenDecl)
	return ok && general.Tok == token.IMPORT
}

// childrenOf returns the declarations, fields or statements directly inside a node, and where that list opens.
func childrenOf(node ast.Node) (children []ast.Node, open token.Pos) {
	switch node := node.(type) {
	case *ast.File:
		return asNodes(node.Decls), node.Package
	case *ast.GenDecl:
		return asNodes(node.Specs), node.Lparen
	case *ast.StructType:
		return asNodes(node.Fields.List), node.Fields.Opening
	case *ast.BlockStmt:
		return asNodes(node.List), node.Lbrace
	case *ast.CaseClause:
		return asNodes(node.Body), node.Colon
	}
	return nil, token.NoPos
}

func asNodes[N ast.Node](list []N) []ast.Node {
	nodes := make([]ast.Node, len(list))
	for i, node := range list {
		nodes[i] = node
	}
	return nodes
}
