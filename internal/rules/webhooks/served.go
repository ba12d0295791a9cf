package webhooks

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// served is an admission webhook that a builder registers.
type served struct {
	kind     *operator.Kind
	mutating bool
	path     string
	// handler is the type with the methods, or nil if that is out of sight.
	handler types.Type
	at      ssa.CallInstruction
}

// server is what the code serves.
type server struct {
	hooks []served
	// built holds the kinds that have a builder, with the call that starts it.
	built map[*operator.Kind]ssa.CallInstruction
	// otherPaths holds those that are registered by hand, and unsure means that not all paths are in sight.
	otherPaths []string
	unsure     bool
}

func readServer(m *operator.Model) server {
	s := server{built: map[*operator.Kind]ssa.CallInstruction{}}
	for _, function := range m.Flow.Functions {
		for call := range flow.Instructions[*ssa.Call](function) {
			if object := operator.WebhookObject(call); object != nil {
				s.readBuilder(m, call, object)
			}
			if flow.Calls(call, operator.Runtime+"/pkg/webhook", "Register") {
				path, known := m.Flow.Text(flow.Arguments(call)[0])
				s.otherPaths, s.unsure = append(s.otherPaths, path), s.unsure || !known
			}
		}
	}
	return s
}

func (s *server) readBuilder(m *operator.Model, start *ssa.Call, object ssa.Value) {
	kinds, calls := m.KindsIn(object), chainOf(start)
	if len(kinds) != 1 || !kinds[0].HasGroup || calls["Complete"] == nil {
		s.unsure = true
		return
	}
	kind := kinds[0]
	s.built[kind] = start
	for _, role := range []struct{ name, method, prefix string }{{"Defaulter", "Default", "mutate"}, {"Validator", "ValidateCreate", "validate"}} {
		hook := served{kind: kind, mutating: role.name == "Defaulter", at: start}
		switch with := cmp.Or(calls["With"+role.name], calls["WithCustom"+role.name]); {
		case with != nil:
			hook.at, hook.handler = with, handlerType(m, flow.Arguments(with)[0])
		case calls["For"] != nil && m.Flow.Method(kind.Type(), role.method) != nil: // before release 0.20, the kind itself could
			hook.handler = kind.Type()
		default:
			continue
		}
		known := true
		hook.path = "/" + strings.Join([]string{role.prefix, strings.ReplaceAll(kind.Group, ".", "-"), kind.Version, strings.ToLower(kind.Name())}, "-")
		if custom := cmp.Or(calls["With"+role.name+"CustomPath"], calls["WithCustomPath"]); custom != nil {
			hook.path, known = m.Flow.Text(flow.Arguments(custom)[0])
		}
		if s.unsure = s.unsure || !known; known {
			s.hooks = append(s.hooks, hook)
		}
	}
}

// chainOf returns the calls, by name, that a function makes on the same builder as one of them.
func chainOf(member *ssa.Call) map[string]*ssa.Call {
	calls := map[string]*ssa.Call{}
	for call := range flow.Instructions[*ssa.Call](member.Parent()) {
		if startOf(call) == startOf(member) {
			calls[flow.Name(call)] = call
		}
	}
	return calls
}

func startOf(builder ssa.Value) ssa.Value {
	switch v := builder.(type) {
	case *ssa.Call:
		if operator.IsWebhookBuilder(flow.Receiver(v)) {
			return startOf(flow.Receiver(v))
		}
	case *ssa.Phi:
		// The first edge may come round a loop; one that does not leads to the start.
		if i := slices.IndexFunc(v.Block().Preds, func(from *ssa.BasicBlock) bool { return !v.Block().Dominates(from) }); i >= 0 {
			return startOf(v.Edges[i])
		}
	}
	return builder
}

func handlerType(m *operator.Model, handler ssa.Value) types.Type {
	sources := m.Flow.Sources(handler, func(v ssa.Value) bool { return !types.IsInterface(v.Type()) })
	if len(sources) != 1 || types.IsInterface(sources[0].Value.Type()) {
		return nil
	}
	return sources[0].Value.Type()
}

// canRefuse reports whether a validator's method can return an error or a warning about an object of the right type.
func canRefuse(code *flow.Program, method *ssa.Function, running []*ssa.Function) bool {
	if slices.Contains(running, method) {
		return false
	}
	for exit := range flow.Instructions[*ssa.Return](method) {
		if exit.Block() == method.Recover || followsWrongType(exit.Block()) {
			continue
		}
		for _, result := range exit.Results {
			if !isAlwaysEmpty(code, result, append(running, method)) {
				return true
			}
		}
	}
	return false
}

// wrapsAnother reports whether a method leaves the decision to a validator that is out of sight.
func wrapsAnother(code *flow.Program, method *ssa.Function) bool {
	for _, function := range code.Called([]*ssa.Function{method}) {
		for call := range flow.Instructions[ssa.CallInstruction](function) {
			if call.Common().IsInvoke() && flow.Name(call) == method.Name() {
				return true
			}
		}
	}
	return false
}

var excuse = regexp.MustCompile(`(?i)implement|support|called|unexpected`)

// isStub reports whether a method only returns an error that says that it is not meant to run.
func isStub(method *ssa.Function) bool {
	if len(method.Blocks) > 1 {
		return false
	}
	for instruction := range flow.Instructions[ssa.Instruction](method) {
		for _, operand := range instruction.Operands(nil) {
			text, _ := flow.ConstantText(*operand)
			if global, ok := (*operand).(*ssa.Global); ok {
				text = global.Name()
			}
			if excuse.MatchString(text) {
				return true
			}
		}
	}
	return false
}

func isAlwaysEmpty(code *flow.Program, result ssa.Value, running []*ssa.Function) bool {
	switch v := result.(type) {
	case *ssa.Const:
		return true
	case *ssa.Slice:
		_, isLiteral := v.X.(*ssa.Alloc)
		return isLiteral && code.Items(v) == nil
	case *ssa.Extract:
		return isAlwaysEmpty(code, v.Tuple, running)
	case *ssa.Call:
		helper := code.Callee(v)
		return helper != nil && !canRefuse(code, helper, running) || flow.Calls(v, operator.Runtime, "RequestFromContext")
	}
	return false
}

// followsWrongType reports whether a block is reached only when a type assertion has failed.
func followsWrongType(block *ssa.BasicBlock) bool {
	for ; block.Idom() != nil; block = block.Idom() {
		test, ok := block.Idom().Instrs[len(block.Idom().Instrs)-1].(*ssa.If)
		if !ok || len(block.Preds) != 1 || block.Idom().Succs[1] != block {
			continue
		}
		if outcome, ok := test.Cond.(*ssa.Extract); ok {
			if _, isAssertion := outcome.Tuple.(*ssa.TypeAssert); isAssertion {
				return true
			}
		}
	}
	return false
}
