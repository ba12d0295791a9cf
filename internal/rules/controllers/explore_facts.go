package controllers

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
)

// presenceTerm is a symbolic answer to whether a value is "set", which means true, not nil, not zero or not empty. A term is a
// constant (always or never), or else means "set exactly when the value named by key is set", or the negation of that.
type presenceTerm struct {
	key     string
	negated bool
	// text is the value of the term if the term is a string constant.
	text string
}

const constantKey = "true"

func constantTerm(set bool) presenceTerm { return presenceTerm{key: constantKey, negated: !set} }
func always() presenceTerm               { return constantTerm(true) }
func never() presenceTerm                { return constantTerm(false) }

func (t presenceTerm) isConstant() bool  { return t.key == constantKey }
func (t presenceTerm) isAlways() bool    { return t.isConstant() && !t.negated }
func (t presenceTerm) not() presenceTerm { return presenceTerm{key: t.key, negated: !t.negated} }

// facts is what is known on one path. It maps the key of a value or location to a term that says whether that is set.
type facts map[string]presenceTerm

// resolve returns the most precise term for key. If nothing is known, the term refers to key itself.
func (f facts) resolve(key string) presenceTerm {
	t, known := f[key]
	if !known {
		return presenceTerm{key: key}
	}
	if decided := f[t.key]; decided.isConstant() {
		return constantTerm(decided.isAlways() != t.negated)
	}
	return t
}

// bind records t as the fact about key. A term that refers to key itself says nothing, so the fact is deleted instead.
func (f facts) bind(key string, t presenceTerm) {
	if t.key == key {
		delete(f, key)
	} else {
		f[key] = t
	}
}

// markUnknown records that the location named by key, and every field below it, may have been checked or set in a way
// that the search cannot see. The mark is a fact whose key ends in a dot.
func (f facts) markUnknown(key string) {
	delete(f, key)
	f[key+"."] = always()
}

// isUnknown reports whether markUnknown was called for key, or for a location that contains it.
func (f facts) isUnknown(key string) bool {
	key += "."
	for i := range len(key) {
		if key[i] == '.' && f[key[:i+1]].isAlways() {
			return true
		}
	}
	return false
}

// termOf evaluates v symbolically on the path c, and returns the term that says whether v is set.
func (x *explorer) termOf(c pathCursor, v ssa.Value) presenceTerm {
	switch v := v.(type) {
	case *ssa.Const:
		t := constantTerm(!isZeroConstant(v))
		t.text, _ = flow.ConstantText(v)
		return t
	case *ssa.Alloc, *ssa.MakeInterface, *ssa.MakeClosure:
		return always()
	case *ssa.ChangeType:
		return x.termOf(c, v.X)
	case *ssa.ChangeInterface:
		return x.termOf(c, v.X)
	case *ssa.MakeSlice:
		return x.termOf(c, v.Len)
	case *ssa.Slice:
		if array, ok := v.X.(*ssa.Alloc); ok {
			return constantTerm(x.Flow.ItemStores(array) != nil)
		}
	case *ssa.Phi:
		return c.facts.resolve(c.keyOf(v))
	case *ssa.BinOp:
		return x.termOfOperation(c, v)
	case *ssa.UnOp:
		if v.Op == token.NOT {
			return x.termOf(c, v.X).not()
		}
		if _, isGlobal := v.X.(*ssa.Global); isGlobal && types.IsInterface(v.Type()) { // such as a sentinel error
			return always()
		}
	case *ssa.Call:
		return x.termOfCall(c, v)
	case *ssa.Extract:
		if call, ok := v.Tuple.(*ssa.Call); ok {
			return c.facts.resolve(c.resultKey(call, v.Index))
		}
	case *ssa.Parameter:
		if c.caller != nil && x.Flow.Callee(c.call) == c.function {
			return x.termOf(pathCursor{frame: c.caller, facts: c.facts}, flow.ArgumentFor(c.call, v))
		}
	}
	p := x.locate(c.frame, v)
	if p.endsInPointer() && !p.isPointerField(v) {
		p.key += "*"
	}
	return c.facts.resolve(p.key)
}

func (x *explorer) termOfCall(c pathCursor, call *ssa.Call) presenceTerm {
	switch arguments := call.Call.Args; {
	case flow.AsBuiltinCall(call, "len") != nil, len(arguments) == 1 && slices.Contains([]string{"DeepCopy", "ToAggregate", "NewAggregate", "Join"}, flow.CalledName(call)):
		return x.termOf(c, arguments[0])
	case flow.AsBuiltinCall(call, "append") != nil:
		list, more := x.termOf(c, arguments[0]), x.termOf(c, arguments[1])
		if list.isAlways() || more == never() {
			return list
		}
		if more.isAlways() || list == never() {
			return more
		}
	case flow.MakesError(call):
		return always()
	}
	return c.facts.resolve(c.resultKey(call, 0))
}

func (x *explorer) termOfOperation(c pathCursor, operation *ssa.BinOp) presenceTerm {
	operand, op := operation.X, operation.Op
	fixed, ok := operation.Y.(*ssa.Const)
	if left, isConstant := operation.X.(*ssa.Const); isConstant && (op == token.EQL || op == token.NEQ) {
		operand, fixed, ok = operation.Y, left, true
	}
	if !ok {
		return c.facts.resolve(c.keyOf(operation))
	}
	t, isNumber := x.termOf(c, operand), fixed.Value != nil && fixed.Value.Kind() == constant.Int
	switch text, isText := flow.ConstantText(fixed); {
	case isText && (t.text != "" || t == never()) && (op == token.EQL || op == token.NEQ):
		isEqual, testsEquality := t.text == text, op == token.EQL
		if testsEquality {
			return constantTerm(isEqual)
		}
		return constantTerm(!isEqual)
	case isZeroConstant(fixed) && (op == token.NEQ || op == token.GTR):
		return t
	case isZeroConstant(fixed) && op == token.EQL:
		return t.not()
	case isNumber && op == token.ADD && constant.Sign(fixed.Value) > 0: // a counter that has been incremented is not zero
		return always()
	case isNumber && t == never() && op.Precedence() == token.EQL.Precedence():
		return constantTerm(constant.Compare(constant.MakeInt64(0), op, fixed.Value))
	case op == token.EQL && !t.isConstant():
		return c.facts.resolve(t.key + "==" + fixed.Name())
	case op == token.NEQ && !t.isConstant():
		return c.facts.resolve(t.key + "==" + fixed.Name()).not()
	}
	return c.facts.resolve(c.keyOf(operation))
}

// termOfResult is termOf for the operand of a return statement. If the operand is a call that takes no context and whose
// result is unknown, as in `return newError(...)`, the call is assumed to be a constructor that never returns nil. That
// assumption is not made for a basic type such as bool.
func (x *explorer) termOfResult(c pathCursor, result ssa.Value) presenceTerm {
	t := x.termOf(c, result)
	call, isCall := result.(*ssa.Call)
	_, isFlag := result.Type().Underlying().(*types.Basic)
	if isCall && !isFlag && !takesContext(call) && t.key == c.resultKey(call, 0) {
		return always()
	}
	return t
}

func isZeroConstant(v ssa.Value) bool {
	fixed, ok := v.(*ssa.Const)
	if !ok || fixed.Value == nil {
		return ok
	}
	return slices.Contains([]string{"0", "false", `""`}, fixed.Value.ExactString())
}
