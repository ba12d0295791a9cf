package controllers

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/cfg"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
)

func statusUpdate() rules.Rule {
	example := example.Status("status,omitzero", "Ready bool `json:\"ready,omitempty\"`", "+kubebuilder:subresource:status") + "\n\n" +
		"func markReady(ctx context.Context, c client.Client, w *Widget) error {\n\tw.Status.Ready = true\n\treturn c.%s(ctx, w)\n}"
	return rules.Rule{
		Name: "status-update", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A status is saved through the wrong endpoint.",
		Details: "With the status subresource, a plain `Update` or `Patch` succeeds and silently drops changes to the status. Without it, " +
			"`Status().Update` gets 404. The rule looks at one function at a time, and is silent if the status is written before or after on that path.",
		Bad: fmt.Sprintf(example, "Update"), Good: fmt.Sprintf(example, "Status().Update"),
		Check: onPackages(func(p *pass) {
			for _, function := range p.functions {
				reader, deferred := newEventReader(p, function), p.defersStatusWrite(function)
				checkStatusWrites(reader, function.Body, deferred)
				for literal := range within[*ast.FuncLit](function.Body) {
					checkStatusWrites(reader, literal.Body, deferred)
				}
			}
		}),
	}
}

// flow is the events of a function body, on its control-flow graph.
type flow map[*cfg.Block][]event

// step is the place of one event in a flow.
type step struct {
	block *cfg.Block
	index int
}

func (f flow) at(s step) event { return f[s.block][s.index] }

// after returns the events of the same object that can follow one, up to the first on each path that ends the search.
// It does not go round a loop, whose next round is usually about another object.
func (f flow) after(start step, ends ...effect) (found []step) {
	first, seen := f.at(start), map[*cfg.Block]bool{}
	var walk func(*cfg.Block, int)
	walk = func(block *cfg.Block, from int) {
		for i := from; i < len(f[block]); i++ {
			if e := f[block][i]; e.object == first.object || e.object == anyObject || first.object == anyObject {
				found = append(found, step{block, i})
				if slices.Contains(ends, e.effect) {
					return
				}
			}
		}
		for _, next := range block.Succs {
			repeats := (next.Kind == cfg.KindRangeBody || next.Kind == cfg.KindForBody) && next.Stmt.Pos() < first.at.Pos() && first.at.Pos() < next.Stmt.End()
			if !seen[next] && !repeats {
				seen[next] = true
				walk(next, 0)
			}
		}
	}
	walk(start.block, start.index+1)
	return found
}

// dropping returns the plain saves that lose a change: no status write can come between the two, or after the save.
func (f flow) dropping(change step) []step {
	between := map[step]bool{}
	for _, s := range f.after(change, replaces) {
		if f.at(s).effect == savesStatus {
			for _, later := range f.after(s) {
				between[later] = true
			}
		}
	}
	return slices.DeleteFunc(f.after(change, savesPlainly, replaces), func(save step) bool {
		return f.at(save).effect != savesPlainly || between[save] ||
			slices.ContainsFunc(f.after(save, replaces), func(s step) bool { return f.at(s).effect == savesStatus })
	})
}

// checkStatusWrites checks one body. deferred means that the function around it saves a status on its way out.
func checkStatusWrites(p eventReader, body *ast.BlockStmt, deferred bool) {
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
			case e.effect == savesStatus && fact.LacksStatus:
				p.report(e.at.(*ast.CallExpr).Fun, typeName(e.kind)+" has no status subresource, so this call gets 404, as if the object were gone",
					"mark the type +kubebuilder:subresource:status, or save it with a plain Update")
			case e.effect == changes && fact.HasStatus && !deferred:
				for _, s := range events.dropping(step{block, i}) {
					if save := events.at(s); !reported[save.at.Pos()] {
						reported[save.at.Pos()] = true
						p.reportDropped(e, save)
					}
				}
			}
		}
	}
}

func (p *pass) defersStatusWrite(function *ast.FuncDecl) bool {
	for deferred := range within[*ast.DeferStmt](function.Body) {
		if p.writesStatusIn(deferred) {
			return true
		}
	}
	return false
}

func (p *pass) reportDropped(change, save event) {
	method := save.at.(*ast.CallExpr).Fun.(*ast.SelectorExpr)
	p.report(method,
		fmt.Sprintf("%s silently drops the change to %s.Status, because %s has the status subresource", method.Sel.Name, change.object, typeName(change.kind)),
		fmt.Sprintf("save the status with Status().%s, and keep this call only if the spec or metadata has changed too", method.Sel.Name),
		p.see(change.at.Pos(), change.at.End(), "the status changes here"))
}
