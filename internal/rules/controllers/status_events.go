package controllers

import (
	"go/ast"
	"go/token"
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

// anyObject is the object of a status write in a helper or closure, which may be of any object in reach.
const anyObject = ""

// eventReader finds the events in one function.
type eventReader struct {
	*pass
	// sources holds what each variable was defined as, if that is a copy of an object or the address of a status.
	sources map[types.Object]ast.Expr
	// closureWrites means that some function literal in it saves a status.
	closureWrites bool
}

func newEventReader(p *pass, function *ast.FuncDecl) eventReader {
	r := eventReader{pass: p, sources: map[types.Object]ast.Expr{}}
	for literal := range within[*ast.FuncLit](function.Body) {
		r.closureWrites = r.closureWrites || p.writesStatusIn(literal)
	}
	for definition := range within[*ast.AssignStmt](function.Body) {
		variable := p.variable(definition.Lhs[0])
		if definition.Tok != token.DEFINE || variable == nil || variable.Pos() != definition.Lhs[0].Pos() {
			continue
		}
		switch source := definition.Rhs[0].(type) {
		case *ast.UnaryExpr:
			r.sources[variable] = source
		case *ast.CallExpr:
			if method, ok := source.Fun.(*ast.SelectorExpr); ok && method.Sel.Name == "DeepCopy" {
				r.sources[variable] = method.X
			}
		}
	}
	return r
}

// statusOwner returns the object whose status an expression lies in: w of w.Status.Conditions[0].
func (r eventReader) statusOwner(e ast.Expr) ast.Expr {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		if _, isKind := r.kindOf(r.typeOf(e.X)); isKind && e.Sel.Name == "Status" {
			return e.X
		}
		if address, ok := r.sources[r.variable(e.X)].(*ast.UnaryExpr); ok {
			return r.statusOwner(address)
		}
		return r.statusOwner(e.X)
	case *ast.IndexExpr:
		return r.statusOwner(e.X)
	case *ast.StarExpr:
		return r.statusOwner(e.X)
	case *ast.UnaryExpr:
		return r.statusOwner(e.X)
	}
	return nil
}

// writesStatusIn reports whether any call below a node could save a status.
func (p *pass) writesStatusIn(root ast.Node) bool {
	for call := range within[*ast.CallExpr](root) {
		if effect, ok := p.clientCall(call); ok && effect == savesStatus || !ok && p.mayWriteStatus(call) {
			return true
		}
	}
	return false
}

// clientCall recognises a write by controller-runtime's client, of any release, or by a generated one.
func (p *pass) clientCall(call *ast.CallExpr) (effect, bool) {
	method, isSelector := call.Fun.(*ast.SelectorExpr)
	function := p.callee(call)
	if !isSelector || function == nil || function.Signature().Recv() == nil {
		return 0, false
	}
	params := function.Signature().Params()
	if len(call.Args) < 2 || params.Len() < 3 { // a context, an object and options
		return 0, false
	}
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
			effect, byClient := p.clientCall(inner)
			outOfSight := !byClient && p.local(inner) == nil
			if byClient && effect == savesStatus || outOfSight && p.mayWriteStatus(inner) {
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
func (r eventReader) eventsIn(root ast.Node) (events []event) {
	add := func(effect effect, object ast.Expr, at ast.Node) {
		if object != nil {
			events = append(events, event{effect, objectKey(object), at, r.typeOf(object)})
		}
	}
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.IncDecStmt:
			add(changes, r.statusOwner(node.X), node)
		case *ast.AssignStmt:
			for _, value := range node.Rhs {
				events = append(events, r.eventsIn(value)...)
			}
			for _, target := range node.Lhs {
				add(changes, r.statusOwner(target), target)
				add(replaces, target, target)
			}
			return false
		case *ast.CallExpr:
			r.callEvents(node, add)
			if r.hidesStatusWrite(node) {
				events = append(events, event{savesStatus, anyObject, node, types.Typ[types.Invalid]})
			}
		}
		return true
	})
	return events
}

func (r eventReader) callEvents(call *ast.CallExpr, add func(effect, ast.Expr, ast.Node)) {
	name := types.ExprString(call.Fun)
	if effect, ok := r.clientCall(call); ok {
		add(effect, call.Args[1], call)
		if original := r.sources[r.variable(call.Args[1])]; effect == savesStatus {
			add(savesStatus, original, call)
		}
		return
	}
	for _, arg := range call.Args {
		_, isKind := r.kindOf(r.typeOf(arg))
		_, isAddress := arg.(*ast.UnaryExpr)
		switch {
		case isKind && strings.HasSuffix(name, ".Get"):
			add(replaces, arg, call)
		case isAddress && setterName.MatchString(name):
			add(changes, r.statusOwner(arg), call)
		}
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && setterName.MatchString(name) {
		add(changes, r.statusOwner(method.X), call)
	}
}

// hidesStatusWrite reports whether a call that is not to a client may save a status, through a helper or a closure.
func (r eventReader) hidesStatusWrite(call *ast.CallExpr) bool {
	if _, direct := r.clientCall(call); direct {
		return false
	}
	_, callsClosure := r.variable(call.Fun).(*types.Var)
	return r.mayWriteStatus(call) || callsClosure && r.closureWrites || slices.ContainsFunc(append([]ast.Expr{call.Fun}, call.Args...), func(e ast.Expr) bool {
		_, isLiteral := e.(*ast.FuncLit)
		return isLiteral && r.writesStatusIn(e)
	})
}
