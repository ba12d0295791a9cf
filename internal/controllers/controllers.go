// Package controllers finds the bugs that a CRD implies in the code of its controllers and webhooks.
// Its rules are go/analysis analyzers, and learn about markers through facts.
package controllers

import (
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/report"
)

// rule is a description and its check.
type rule struct {
	report.Rule
	check func(*pass)
}

func all() []rule {
	return []rule{statusUpdate(), optionalDeref(), validationErrors(), webhookMarker()}
}

// Rules describes what Check reports.
func Rules() report.Catalog {
	var catalog report.Catalog
	for _, r := range all() {
		catalog = append(catalog, r.Rule)
	}
	return catalog
}

// Check runs the analyzers on fully loaded packages.
func Check(roots []*packages.Package, source func(file string) []byte) ([]report.Finding, error) {
	facts := newFactsAnalyzer()
	rules := map[*analysis.Analyzer]report.Rule{}
	var analyzers []*analysis.Analyzer
	for _, r := range all() {
		a := r.analyzer(facts)
		rules[a], analyzers = r.Rule, append(analyzers, a)
	}
	graph, err := checker.Analyze(analyzers, roots, nil)
	if err != nil {
		return nil, err
	}
	var findings []report.Finding
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, fmt.Errorf("checking %s: %w", action.Package.PkgPath, action.Err)
		}
		for _, d := range action.Diagnostics {
			fset := action.Package.Fset
			f := rules[action.Analyzer].Finding(load.Position(fset, d.Pos, d.End, source), d.Message, d.SuggestedFixes[0].Message)
			f.Declaration = action.Package.PkgPath + d.Category
			for _, related := range d.Related {
				f.Related = append(f.Related, report.Related{Position: load.Position(fset, related.Pos, related.End, source), Message: related.Message})
			}
			findings = append(findings, f)
		}
	}
	return findings, nil
}

func (r rule) analyzer(facts *analysis.Analyzer) *analysis.Analyzer {
	return &analysis.Analyzer{
		Name: strings.ReplaceAll(r.Name, "-", ""), Doc: r.Summary, Requires: []*analysis.Analyzer{facts}, RunDespiteErrors: true,
		Run: func(base *analysis.Pass) (_ any, err error) {
			// The checker runs this on a goroutine of its own, out of reach of the command's recovery.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("internal error in %s: %v; please report it to crdlint's maintainers", r.Name, cause)
				}
			}()
			r.check(newPass(base, base.ResultOf[facts].(*knowledge)))
			return nil, nil
		},
	}
}

// pass is one rule's run over one package.
type pass struct {
	*analysis.Pass
	*knowledge
	// functions holds the package's functions with bodies, in source order, and bodies the same by their objects.
	functions []*ast.FuncDecl
	bodies    map[*types.Func]*ast.FuncDecl
}

func newPass(base *analysis.Pass, known *knowledge) *pass {
	p := &pass{Pass: base, knowledge: known, bodies: map[*types.Func]*ast.FuncDecl{}}
	for _, file := range base.Files {
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok && function.Body != nil && !ast.IsGenerated(file) {
				if object, ok := base.TypesInfo.Defs[function.Name].(*types.Func); ok {
					p.functions, p.bodies[object] = append(p.functions, function), function
				}
			}
		}
	}
	return p
}

// report records a finding. The function around it, which keys a baseline, travels as the category.
func (p *pass) report(at analysis.Range, message, hint string, related ...analysis.RelatedInformation) {
	d := analysis.Diagnostic{Pos: at.Pos(), End: at.End(), Message: message, Related: related, SuggestedFixes: []analysis.SuggestedFix{{Message: hint}}}
	for _, function := range p.functions {
		if function.Pos() <= at.Pos() && at.Pos() < function.End() {
			if d.Category = "." + function.Name.Name; function.Recv != nil && len(function.Recv.List) > 0 {
				d.Category = "." + strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*") + d.Category
			}
		}
	}
	p.Report(d)
}
