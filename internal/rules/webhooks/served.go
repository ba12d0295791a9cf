package webhooks

import (
	"cmp"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// servedWebhook is an admission webhook that the code registers with controller-runtime's webhook builder.
type servedWebhook struct {
	kind     *operator.Kind
	mutating bool
	path     string
	// handler is the type that implements the webhook's methods, or nil if that type cannot be determined.
	handler types.Type
	at      ssa.CallInstruction
}

// registeredWebhooks describes all the webhooks that the user's own code registers.
type registeredWebhooks struct {
	hooks []servedWebhook
	// built maps each kind that has a webhook builder to the call that creates the builder.
	built map[*operator.Kind]ssa.CallInstruction
	// otherPaths holds the URL paths that are registered directly with the webhook server, without a builder.
	otherPaths []string
	// hasUnknownPaths means that the code registers a webhook whose path cannot be determined.
	hasUnknownPaths bool
}

func findRegisteredWebhooks(m *operator.Model) registeredWebhooks {
	s := registeredWebhooks{built: map[*operator.Kind]ssa.CallInstruction{}}
	for _, function := range m.Flow.Functions {
		for call := range flow.Instructions[*ssa.Call](function) {
			if object := operator.WebhookObject(call); object != nil {
				s.addFromBuilder(m, call, object)
			}
			if flow.IsCallTo(call, operator.Runtime+"/pkg/webhook", "Register") {
				path, known := m.Flow.ResolveString(flow.Arguments(call)[0])
				s.otherPaths, s.hasUnknownPaths = append(s.otherPaths, path), s.hasUnknownPaths || !known
			}
		}
	}
	return s
}

func (s *registeredWebhooks) addFromBuilder(m *operator.Model, start *ssa.Call, object ssa.Value) {
	kinds, calls := m.PossibleKinds(object), builderCallsByName(start)
	if len(kinds) != 1 || !kinds[0].HasGroup || calls["Complete"] == nil {
		s.hasUnknownPaths = true
		return
	}
	kind := kinds[0]
	s.built[kind] = start
	for _, role := range []struct{ name, method, prefix string }{{"Defaulter", "Default", "mutate"}, {"Validator", "ValidateCreate", "validate"}} {
		hook := servedWebhook{kind: kind, mutating: role.name == "Defaulter", at: start}
		switch with := cmp.Or(calls["With"+role.name], calls["WithCustom"+role.name]); {
		case with != nil:
			hook.at, hook.handler = with, handlerType(m, flow.Arguments(with)[0])
		case calls["For"] != nil && m.Flow.Method(kind.Type(), role.method) != nil && servesMethodsOfKind(m, start):
			hook.handler = kind.Type()
		default:
			continue
		}
		known := true
		hook.path = "/" + strings.Join([]string{role.prefix, strings.ReplaceAll(kind.Group, ".", "-"), kind.Version, strings.ToLower(kind.Name())}, "-")
		if custom := cmp.Or(calls["With"+role.name+"CustomPath"], calls["WithCustomPath"]); custom != nil {
			hook.path, known = m.Flow.ResolveString(flow.Arguments(custom)[0])
		}
		if s.hasUnknownPaths = s.hasUnknownPaths || !known; known {
			s.hooks = append(s.hooks, hook)
		}
	}
}

// servesMethodsOfKind reports whether a builder takes a kind that has the methods as its own handler. It does so before
// controller-runtime 0.20.
func servesMethodsOfKind(m *operator.Model, builder *ssa.Call) bool {
	return semver.Compare(m.ModuleVersion(flow.CalledObject(builder).Pkg()), "v0.20.0-0") < 0
}

// builderCallsByName returns, by method name, all the calls that are made on the same builder and in the same function as the
// given call.
func builderCallsByName(member *ssa.Call) map[string]*ssa.Call {
	calls := map[string]*ssa.Call{}
	for call := range flow.Instructions[*ssa.Call](member.Parent()) {
		if builderChainStart(call) == builderChainStart(member) {
			calls[flow.CalledName(call)] = call
		}
	}
	return calls
}

// builderChainStart follows a chain of builder methods backwards, and returns the value that the chain starts from.
func builderChainStart(builder ssa.Value) ssa.Value {
	switch v := builder.(type) {
	case *ssa.Call:
		if operator.IsWebhookBuilder(flow.Receiver(v)) {
			return builderChainStart(flow.Receiver(v))
		}
	case *ssa.Phi:
		// Follow an edge that is not a loop's back edge, because only such an edge leads to the start of the chain.
		if i := slices.IndexFunc(v.Block().Preds, func(from *ssa.BasicBlock) bool { return !v.Block().Dominates(from) }); i >= 0 {
			return builderChainStart(v.Edges[i])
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
