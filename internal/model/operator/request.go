package operator

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// Verb is what a request does, as RBAC spells it.
type Verb string

// The verbs.
const (
	Get              Verb = "get"
	List             Verb = "list"
	Watch            Verb = "watch"
	Create           Verb = "create"
	Update           Verb = "update"
	Patch            Verb = "patch"
	Delete           Verb = "delete"
	DeleteCollection Verb = "deletecollection"
)

// Verbs returns all that a client sends, in the usual order.
func Verbs() []Verb { return []Verb{Get, List, Watch, Create, Update, Patch, Delete, DeleteCollection} }

// The subresources with a meaning of their own.
const (
	Status = "status"
	// AnySubresource stands for one whose name is not in sight.
	AnySubresource = "?"
)

// Request is a call of controller-runtime's client, or of a generated one.
type Request struct {
	Verb        Verb
	Subresource string
	Client      ssa.Value
	// Object is the object or list that is passed, if there is one.
	Object ssa.Value
	// Generated is the kind of a generated client. Such a client returns the reply, and leaves Object as it is.
	Generated *Kind
}

// RequestOf recognises a request by the type of its options, which a project's own interfaces keep too, and which
// tells a client from a helper with the same method names.
func (m *Model) RequestOf(call ssa.CallInstruction) (Request, bool) {
	params := call.Common().Signature().Params()
	if flow.Receiver(call) == nil || params.Len() < 2 || !IsContext(params.At(0).Type()) || m.Flow.Callee(call) != nil {
		return Request{}, false
	}
	for param := range params.Variables() {
		options := param.Type()
		if list, ok := options.(*types.Slice); ok {
			options = list.Elem()
		}
		switch named, ok := types.Unalias(options).(*types.Named); {
		case !ok:
		case flow.Below(named.Obj().Pkg(), Runtime+"/pkg/client") && strings.HasSuffix(named.Obj().Name(), "Option"):
			return m.runtimeRequest(call, named.Obj().Name())
		case flow.Below(named.Obj().Pkg(), api.MetaV1) && strings.HasSuffix(named.Obj().Name(), "Options"):
			return m.generatedRequest(call)
		}
	}
	return Request{}, false
}

func verbOf(method string) (Verb, bool) {
	switch method {
	case "DeleteAllOf":
		return DeleteCollection, true
	case "Apply":
		return Patch, true
	}
	verb := Verb(strings.ToLower(method))
	return verb, slices.Contains(Verbs(), verb)
}

func (m *Model) runtimeRequest(call ssa.CallInstruction, option string) (Request, bool) {
	verb, ok := verbOf(flow.Name(call))
	arguments := flow.Arguments(call)
	r := Request{Verb: verb, Client: flow.Receiver(call), Object: arguments[1]}
	// Before release 0.14, a StatusWriter took the options of the client itself.
	isSubresource := strings.HasPrefix(option, "SubResource") || api.IsNamed(r.Client.Type(), Runtime+"/pkg/client", "StatusWriter")
	switch {
	case isSubresource:
		r.Client, r.Subresource = m.subresourceOf(r.Client)
	case verb == Get && len(arguments) > 2:
		r.Object = arguments[2]
	}
	return r, ok
}

// subresourceOf returns the client that a subresource's writer was taken from, and that subresource.
func (m *Model) subresourceOf(writer ssa.Value) (client ssa.Value, name string) {
	client, name = writer, AnySubresource
	for i, source := range m.Flow.Sources(writer, nil) {
		call, ok := source.Value.(*ssa.Call)
		if !ok || flow.Receiver(call) == nil {
			return writer, AnySubresource
		}
		taken, known := Status, flow.Name(call) == "Status"
		if flow.Name(call) == "SubResource" && len(flow.Arguments(call)) == 1 {
			taken, known = m.Flow.Text(flow.Arguments(call)[0])
		}
		if !known || i > 0 && taken != name {
			return writer, AnySubresource
		}
		client, name = flow.Receiver(call), taken
	}
	return client, name
}

func (m *Model) generatedRequest(call ssa.CallInstruction) (Request, bool) {
	method, ofStatus := strings.CutSuffix(flow.Name(call), "Status")
	verb, ok := verbOf(method)
	r := Request{Verb: verb, Client: flow.Receiver(call)}
	get, _, _ := types.LookupFieldOrMethod(r.Client.Type(), true, nil, "Get")
	if get, isMethod := get.(*types.Func); isMethod && get.Signature().Results().Len() > 0 {
		r.Generated = m.KindOf(get.Signature().Results().At(0).Type())
	}
	arguments := flow.Arguments(call)
	switch {
	case ofStatus:
		r.Subresource = Status
	case method == "Patch" && !flow.IsNil(arguments[len(arguments)-1]):
		r.Subresource = AnySubresource
	}
	if m.KindOf(arguments[1].Type()) != nil {
		r.Object = arguments[1]
	}
	return r, ok && r.Generated != nil
}

// KindsOf returns the kinds that a request may be about.
func (m *Model) KindsOf(r Request) []*Kind {
	if r.Generated != nil {
		return []*Kind{r.Generated}
	}
	return m.KindsIn(r.Object)
}

// Upsert is a call of CreateOrUpdate or CreateOrPatch.
type Upsert struct {
	// Verb is what it does to an object that exists.
	Verb                   Verb
	Client, Object, Mutate ssa.Value
}

// UpsertOf recognises one.
func UpsertOf(call ssa.CallInstruction) (Upsert, bool) {
	arguments := flow.Arguments(call)
	if !flow.Calls(call, Runtime, "CreateOrUpdate", "CreateOrPatch") || len(arguments) != 4 {
		return Upsert{}, false
	}
	verb, _ := verbOf(strings.TrimPrefix(flow.Name(call), "CreateOr"))
	return Upsert{Verb: verb, Client: arguments[1], Object: arguments[2], Mutate: arguments[3]}, true
}

// IsContext reports whether a type is context.Context.
func IsContext(t types.Type) bool { return api.IsNamed(t, "context", "Context") }
