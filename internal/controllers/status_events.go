package controllers

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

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
