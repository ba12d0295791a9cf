package operator

import (
	"go/constant"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
)

// This file reads the options that a program gives to its manager.

// optionStores returns the program's stores to the fields of controller-runtime's structs that have one of the names.
func (p *Program) optionStores(names ...string) (stores []*ssa.Store) {
	for _, function := range p.Functions {
		for store := range flow.Instructions[*ssa.Store](function) {
			if field := flow.FieldAt(store.Addr); field != nil && flow.IsInOrBelow(field.Pkg(), Runtime) && slices.Contains(names, field.Name()) {
				stores = append(stores, store)
			}
		}
	}
	return stores
}

// WatchesAllNamespaces reports whether the program's manager is known to watch all namespaces, because nothing can limit its cache.
func (m *Model) WatchesAllNamespaces(p *Program) bool {
	if p.Manager == nil {
		return false
	}
	isOfOptions := func(store *ssa.Store) bool {
		return !strings.HasSuffix(flow.FieldAt(store.Addr).Pkg().Path(), "/pkg/client") // a client.ListOptions has a Namespace too
	}
	if slices.ContainsFunc(p.optionStores("DefaultNamespaces", "Namespaces", "Namespace", "NewCache"), isOfOptions) {
		return false
	}
	options := []ssa.Value{flow.Arguments(p.Manager)[1]}
	for _, store := range p.optionStores("Cache") {
		options = append(options, store.Val)
	}
	return !slices.ContainsFunc(options, m.comesFromDependency)
}

// comesFromDependency reports whether a value may be the result of a function that is not the user's own.
func (m *Model) comesFromDependency(v ssa.Value) bool {
	return slices.ContainsFunc(m.Flow.Sources(v, nil), func(source flow.Source) bool { return ProducingCall(source.Value) != nil })
}

// ProducingCall returns the call that produced v, or nil if v is not the result of a call.
func ProducingCall(v ssa.Value) *ssa.Call {
	if result, ok := v.(*ssa.Extract); ok {
		v = result.Tuple
	}
	call, _ := v.(*ssa.Call)
	return call
}

// Election says whether a manager takes a lease to elect a leader.
type Election int

// The answers. Their order lets max join them, and a subtraction from Elects negate one.
const (
	NoElection Election = iota
	// MayElect means that something other than the command line decides, such as a configuration file.
	MayElect
	Elects
)

var electionFlag = regexp.MustCompile(`^(?:enable.?)?leader.?elect(?:ion)?$`)

// ElectionWith says whether the program elects a leader when it is run with some arguments.
func (m *Model) ElectionWith(p *Program, arguments []string) Election {
	if p.Manager == nil {
		return MayElect
	}
	for _, store := range p.optionStores("LeaderElectionResourceLock") {
		if lock, _ := m.Flow.ResolveString(store.Val); lock != "" && !strings.HasSuffix(lock, "leases") {
			return NoElection // older releases can keep the lock in a ConfigMap
		}
	}
	stores, election := p.optionStores("LeaderElection"), NoElection
	// If the code does not show which flag decides, a flag with the usual name is taken to.
	unknown := flagValue(arguments, electionFlag.MatchString, MayElect)
	if stores == nil && m.comesFromDependency(flow.Arguments(p.Manager)[1]) {
		return unknown
	}
	for _, store := range stores {
		election = max(election, m.electionIn(p, store.Val, arguments, unknown, len(stores) == 1))
	}
	return election
}

// electionIn evaluates a value that is stored in the option LeaderElection. A constant counts only if the store is the only one.
func (m *Model) electionIn(p *Program, v ssa.Value, arguments []string, unknown Election, isOnlyStore bool) Election {
	if negation, ok := v.(*ssa.UnOp); ok && negation.Op == token.NOT {
		return Elects - m.electionIn(p, negation.X, arguments, MayElect, isOnlyStore)
	}
	election := NoElection
	for _, source := range m.Flow.Sources(v, func(v ssa.Value) bool { return m.flagThatSets(p, v) != nil }) {
		found := unknown
		if flag := m.flagThatSets(p, source.Value); flag != nil {
			found = flagValue(arguments, func(name string) bool { return name == flag.name }, flag.byDefault)
		} else if value := electionOf(source.Value); value != MayElect && isOnlyStore && !source.MayBeFiltered {
			found = value
		}
		election = max(election, found)
	}
	return election
}

// electionOf returns Elects for the constant true, NoElection for false, and otherwise MayElect.
func electionOf(v ssa.Value) Election {
	fixed, ok := v.(*ssa.Const)
	switch {
	case !ok || fixed.Value == nil || fixed.Value.Kind() != constant.Bool:
		return MayElect
	case constant.BoolVal(fixed.Value):
		return Elects
	}
	return NoElection
}

// flagValue returns what the last argument that sets a boolean flag says, or byDefault.
func flagValue(arguments []string, isFlag func(name string) bool, byDefault Election) Election {
	for _, argument := range slices.Backward(arguments) {
		name, text, hasValue := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		if !strings.HasPrefix(argument, "-") || !isFlag(name) {
			continue
		}
		switch isOn, err := strconv.ParseBool(text); {
		case !hasValue || isOn:
			return Elects
		case err != nil:
			return MayElect // as in --leader-elect=$(ELECT)
		}
		return NoElection
	}
	return byDefault
}

type boolFlag struct {
	name      string
	byDefault Election
}

// flagThatSets returns the flag, of package flag or pflag, whose variable a value is read from, or nil.
func (m *Model) flagThatSets(p *Program, v ssa.Value) *boolFlag {
	variable := flow.LoadedFrom(v)
	if variable == nil {
		return nil
	}
	for call := range p.Calls {
		if !flow.IsCallTo(call, "flag", "Bool", "BoolVar") && !flow.IsCallTo(call, "github.com/spf13/pflag", "Bool", "BoolVar") {
			continue
		}
		arguments := flow.Arguments(call)
		var isSame bool
		if flow.CalledName(call) == "BoolVar" {
			isSame, arguments = arguments[0] == variable || flow.FieldAt(variable) != nil && flow.FieldAt(variable) == flow.FieldAt(arguments[0]), arguments[1:]
		} else {
			isSame = slices.ContainsFunc(m.Flow.Sources(variable, nil), func(source flow.Source) bool { return source.Value == ssa.Value(call.Value()) })
		}
		if name, isKnown := m.Flow.ResolveString(arguments[0]); isSame && isKnown {
			return &boolFlag{name, electionOf(arguments[1])}
		}
	}
	return nil
}
