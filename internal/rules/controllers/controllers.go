// Package controllers finds the bugs that a CRD implies in the code of its controllers and webhooks.
package controllers

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{statusUpdate(), optionalDeref(), validationErrors(), webhookMarker()}
}

// pass is one rule's run over one package.
type pass struct {
	*packages.Package
	*knowledge
	base *rules.Pass
	// functions holds the package's functions with bodies, in source order, and bodies the same by their objects.
	functions []*ast.FuncDecl
	bodies    map[*types.Func]*ast.FuncDecl
}

// onPackages returns the check of a rule that looks at one named package at a time.
func onPackages(check func(*pass)) func(*rules.Pass) {
	return func(base *rules.Pass) {
		known := readMarkers(base.Code)
		for _, pkg := range base.Code.Roots {
			check(newPass(base, pkg, known))
		}
	}
}

func newPass(base *rules.Pass, pkg *packages.Package, known *knowledge) *pass {
	p := &pass{Package: pkg, knowledge: known, base: base, bodies: map[*types.Func]*ast.FuncDecl{}}
	for _, file := range pkg.Syntax {
		for _, decl := range file.Decls {
			function, ok := decl.(*ast.FuncDecl)
			if !ok || function.Body == nil || ast.IsGenerated(file) {
				continue
			}
			if object, ok := pkg.TypesInfo.Defs[function.Name].(*types.Func); ok {
				p.functions, p.bodies[object] = append(p.functions, function), function
			}
		}
	}
	return p
}

// report records a finding, which a baseline knows by the function around it.
func (p *pass) report(at ast.Node, message, hint string, related ...report.Related) {
	f := rules.Finding{Message: message, Hint: hint, Related: related, Declaration: p.PkgPath}
	for _, function := range p.functions {
		if function.Pos() <= at.Pos() && at.Pos() < function.End() {
			f.Declaration += "." + qualifiedName(function)
		}
	}
	p.base.ReportPosition(p.base.Code.Position(at.Pos(), at.End()), f)
}

func (p *pass) see(start, end token.Pos, message string) report.Related {
	return report.Related{Position: p.base.Code.Position(start, end), Message: message}
}

func qualifiedName(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return function.Name.Name
	}
	return strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + "." + function.Name.Name
}
