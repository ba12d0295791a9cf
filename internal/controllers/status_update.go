package controllers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/cfg"

	"github.com/crdlint/crdlint/internal/report"
)

func statusUpdate() rule {
	const example = "// +kubebuilder:subresource:status\ntype Widget struct {\n\tmetav1.TypeMeta   `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n\n" +
		"\tStatus WidgetStatus `json:\"status,omitzero\"`\n}\n\ntype WidgetStatus struct {\n\tReady bool `json:\"ready,omitempty\"`\n}\n\n" +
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

// effect is what a step of a function does to an object's status.
type effect int

const (
	changes effect = iota
	savesPlainly
	savesStatus
	// replaces gives the variable another object, or reads it again from the server.
	replaces
)

type event struct {
	effect effect
	// object is the expression of the object, such as widget or s.widget.
	object string
	at     ast.Node
	kind   types.Type
}

func objectKey(e ast.Expr) string { return strings.TrimLeft(types.ExprString(ast.Unparen(e)), "&*") }

// statusOwner returns the object whose status an expression lies in: w of w.Status.Conditions[0].
func (p *pass) statusOwner(e ast.Expr) ast.Expr {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if _, isKind := p.kindOf(p.typeOf(e.X)); isKind && e.Sel.Name == "Status" {
			return e.X
		}
		return p.statusOwner(e.X)
	case *ast.IndexExpr:
		return p.statusOwner(e.X)
	case *ast.StarExpr:
		return p.statusOwner(e.X)
	case *ast.UnaryExpr:
		return p.statusOwner(e.X)
	}
	return nil
}

// clientCall recognises a write by controller-runtime's client, of any release, or by a generated one.
func (p *pass) clientCall(call *ast.CallExpr) (effect, bool) {
	method, isSelector := call.Fun.(*ast.SelectorExpr)
	function := p.callee(call)
	if !isSelector || function == nil || len(call.Args) < 2 || function.Signature().Params().Len() < 3 || function.Signature().Recv() == nil {
		return 0, false
	}
	params := function.Signature().Params()
	// The options tell a client from a helper with the same method names, which may well write the status too.
	options := params.At(params.Len() - 1).Type().String()
	if !isContext(params.At(0).Type()) || !strings.Contains(options, "/client.") && !strings.HasSuffix(options, "meta/v1.UpdateOptions") {
		return 0, false
	}
	switch name, writer := function.Name(), typeName(p.typeOf(method.X)); {
	case name == "UpdateStatus":
		return savesStatus, true
	case name != "Update" && name != "Patch":
		return 0, false
	case strings.HasPrefix(writer, "SubResource"):
		from, isCall := method.X.(*ast.CallExpr)
		return savesStatus, !isCall || len(from.Args) == 0 || types.ExprString(from.Args[0]) == `"status"`
	case strings.Contains(writer, "Status"):
		return savesStatus, true
	}
	return savesPlainly, true
}

// mayWriteStatus reports whether a call that is not to a client could save a status.
func (p *pass) mayWriteStatus(call *ast.CallExpr) bool {
	helper := p.local(call)
	if helper == nil {
		return len(call.Args) > 1 && isContext(p.typeOf(call.Args[0])) && writerName.MatchString(types.ExprString(call.Fun))
	}
	return slices.ContainsFunc(p.reachable([]*ast.FuncDecl{helper}), func(function *ast.FuncDecl) bool {
		for inner := range within[*ast.CallExpr](function.Body) {
			if effect, ok := p.clientCall(inner); ok && effect == savesStatus || !ok && p.local(inner) == nil && p.mayWriteStatus(inner) {
				return true
			}
		}
		return false
	})
}

var (
	writerName = regexp.MustCompile(`(?i)status|patch`)
	setterName = regexp.MustCompile(`(?:^|\.)(?:[Ss]et|[Mm]ark|[Rr]emove)[A-Z]\w*$`)
)

// eventsIn returns the events of one statement or expression, in the order in which they happen.
func (p *pass) eventsIn(root ast.Node) (events []event) {
	add := func(effect effect, object ast.Expr, at ast.Node) {
		if object != nil {
			events = append(events, event{effect, objectKey(object), at, p.typeOf(object)})
		}
	}
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.IncDecStmt:
			add(changes, p.statusOwner(node.X), node)
		case *ast.AssignStmt:
			for _, value := range node.Rhs {
				events = append(events, p.eventsIn(value)...)
			}
			for _, target := range node.Lhs {
				add(changes, p.statusOwner(target), target)
				add(replaces, target, target)
			}
			return false
		case *ast.CallExpr:
			p.callEvents(node, add)
		}
		return true
	})
	return events
}

func (p *pass) callEvents(call *ast.CallExpr, add func(effect, ast.Expr, ast.Node)) {
	name := types.ExprString(call.Fun)
	if effect, ok := p.clientCall(call); ok {
		add(effect, call.Args[1], call)
		return
	}
	for _, arg := range call.Args {
		_, isKind := p.kindOf(p.typeOf(arg))
		_, isAddress := arg.(*ast.UnaryExpr)
		switch {
		case isKind && strings.HasSuffix(name, ".Get"):
			add(replaces, arg, call)
		case isKind && p.mayWriteStatus(call):
			add(savesStatus, arg, nil)
		case isAddress && setterName.MatchString(name):
			add(changes, p.statusOwner(arg), call)
		}
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && setterName.MatchString(name) {
		add(changes, p.statusOwner(method.X), call)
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
