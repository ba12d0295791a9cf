package controllers

import (
	"fmt"
	"go/ast"
	"go/token"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/cfg"

	"github.com/crdlint/crdlint/internal/report"
)

func statusUpdate() rule {
	example := report.ExampleStatus("status,omitzero", "Ready bool `json:\"ready,omitempty\"`", "+kubebuilder:subresource:status") + "\n\n" +
		"func markReady(ctx context.Context, c client.Client, w *Widget) error {\n\tw.Status.Ready = true\n\treturn c.%s(ctx, w)\n}"
	return rule{
		Rule: report.Rule{
			Name: "status-update", Group: report.Controllers, Severity: report.Warning,
			Summary: "A status is saved through the wrong endpoint.",
			Details: "With the status subresource, a plain `Update` or `Patch` succeeds and silently drops changes to the status. Without it, " +
				"`Status().Update` gets 404. The rule looks at one function at a time, and is silent if the status is written before or after on that path.",
			Bad: fmt.Sprintf(example, "Update"), Good: fmt.Sprintf(example, "Status().Update"),
		},
		check: func(p *pass) {
			for _, function := range p.functions {
				checkStatusWrites(p, function.Body, function)
				for literal := range within[*ast.FuncLit](function.Body) {
					checkStatusWrites(p, literal.Body, function)
				}
			}
		},
	}
}

// flow is the events of a function body, on its control-flow graph.
type flow map[*cfg.Block][]event

// follow visits an object's events on every path from just after one of them, until visit returns false.
func (f flow) follow(block *cfg.Block, index int, visit func(*cfg.Block, int) bool) {
	object, seen := f[block][index].object, map[*cfg.Block]bool{}
	var walk func(*cfg.Block, int)
	walk = func(block *cfg.Block, from int) {
		for i := from; i < len(f[block]); i++ {
			if f[block][i].object == object && !visit(block, i) {
				return
			}
		}
		for _, next := range block.Succs {
			if !seen[next] {
				seen[next] = true
				walk(next, 0)
			}
		}
	}
	walk(block, index+1)
}

func (f flow) savesStatusAfter(block *cfg.Block, index int) (saves bool) {
	f.follow(block, index, func(block *cfg.Block, i int) bool {
		saves = saves || f[block][i].effect == savesStatus
		return f[block][i].effect != replaces
	})
	return saves
}

func checkStatusWrites(p *pass, body *ast.BlockStmt, enclosing *ast.FuncDecl) {
	graph, events := cfg.New(body, func(call *ast.CallExpr) bool { return !p.isBuiltin(call, "panic") }), flow{}
	for _, block := range graph.Blocks {
		for _, node := range block.Nodes {
			events[block] = append(events[block], p.eventsIn(node)...)
		}
	}
	reported := map[token.Pos]bool{}
	for _, block := range graph.Blocks {
		for i, e := range events[block] {
			switch fact, _ := p.kindOf(e.kind); {
			case e.effect == savesStatus && e.at != nil && fact.LacksStatus:
				p.report(e.at.(*ast.CallExpr).Fun, typeName(e.kind)+" has no status subresource, so this call gets 404, as if the object were gone",
					"mark the type +kubebuilder:subresource:status, or save it with a plain Update")
			case e.effect == changes && fact.HasStatus && !p.defersStatusWrite(enclosing):
				events.follow(block, i, func(block *cfg.Block, j int) bool {
					next := events[block][j]
					if next.effect == savesPlainly && !reported[next.at.Pos()] && !events.savesStatusAfter(block, j) {
						reported[next.at.Pos()] = true
						p.reportDropped(e, next)
					}
					return next.effect == changes
				})
			}
		}
	}
}

func (p *pass) defersStatusWrite(function *ast.FuncDecl) bool {
	for deferred := range within[*ast.DeferStmt](function.Body) {
		for call := range within[*ast.CallExpr](deferred) {
			if effect, ok := p.clientCall(call); ok && effect == savesStatus || !ok && p.mayWriteStatus(call) {
				return true
			}
		}
	}
	return false
}

func (p *pass) reportDropped(change, save event) {
	method := save.at.(*ast.CallExpr).Fun.(*ast.SelectorExpr)
	p.report(method,
		fmt.Sprintf("%s silently drops the change to %s.Status, because %s has the status subresource", method.Sel.Name, change.object, typeName(change.kind)),
		fmt.Sprintf("save the status with Status().%s, and keep this call only if the spec or metadata has changed too", method.Sel.Name),
		analysis.RelatedInformation{Pos: change.at.Pos(), End: change.at.End(), Message: "the status changes here"})
}
