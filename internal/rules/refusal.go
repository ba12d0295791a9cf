package rules

import (
	"iter"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
)

// refusal is one of the server's errors, with the Go declarations behind it.
type refusal struct {
	apiserver.Refusal
	version *api.Version
	// node is the schema node at fault, or the version's root.
	node *api.Node
}

// refusals yields the server's errors of some classes, less those that come from faults having been set aside.
func (p *Pass) refusals(classes ...apiserver.Class) iter.Seq[refusal] {
	return func(yield func(refusal) bool) {
		for _, kind := range p.Kinds {
			for _, refused := range p.Verdict(kind).Refusals {
				if !slices.Contains(classes, refused.Class) {
					continue
				}
				r := refusal{Refusal: refused, version: kind.Main()}
				if r.InVersion() {
					r.version = kind.Version(kind.CRD.Spec.Versions[r.VersionIndex].Name)
				}
				if r.version == nil {
					r.version = kind.Main()
				}
				r.node = r.version.Root.Descend(r.Path)
				if !r.causedByPatch() && !yield(r) {
					return
				}
			}
		}
	}
}

// refuse reports a refusal on the first of the markers that is the author's, or else on the field that brings it in.
func (p *Pass) refuse(r refusal, candidates markers.List, f Finding) {
	at := p.Locate(r.node, candidates)
	f.FieldPath = r.node.Path().String()
	if r.node.Field != nil && !r.node.Field.Pkg.Own && at == r.node.Blame().Place() {
		f.Message = "in " + r.node.Field.Struct.NameFrom(at.Pkg) + "." + r.node.Field.Name + ", " + f.Message
		f.Hint = "that is in a dependency, so use a type of your own, or " + keepByMarkers(at.Decl)
		f.Fix = p.giveUpSchema(at.Decl)
	}
	// One marker of a kind has several arguments, each of which may be at fault.
	argument := ""
	if !r.InSchema() && at != r.node.Blame().Place() {
		argument = r.Part() + r.Value
	}
	if p.firstOf(at, argument) {
		p.Report(at, f)
	}
}

// causedByPatch reports whether the error might go away once a fault that was set aside is mended.
func (r refusal) causedByPatch() bool {
	if !r.InSchema() {
		return r.Class == apiserver.Selectable && anyBelow(r.node, func(n *api.Node) bool {
			return n.LostType() && slices.Contains(splitPath(r.Value), n.Step.Name)
		})
	}
	var needed []markers.Keyword
	switch {
	case r.Class == apiserver.CELCost:
		needed = []markers.Keyword{markers.MaxItems, markers.MaxLength, markers.MaxProperties, markers.Enum}
	case r.Class == apiserver.List || r.Reason == apiserver.Uncorrelatable:
		needed = []markers.Keyword{markers.ListType, markers.ListMapKey, markers.MapType, markers.StructType}
	}
	for above := r.node.Parent; above != nil && r.Class != apiserver.List; above = above.Parent {
		if above.HasInactive(needed...) {
			return true
		}
	}
	return anyBelow(r.node, func(n *api.Node) bool {
		path := n.Path()
		switch {
		case r.Class == apiserver.List && n.Field != nil:
			if n.Step.Name == r.Value && n.HasInactive(markers.Default, markers.Required, markers.Optional) {
				return true
			}
		case r.Class == apiserver.Default && n.HasInactive(markers.Optional, markers.Nullable):
			return true
		}
		affects := n.HasInactive(needed...) || n.LostType() || n != r.node && n.Field != nil && n.Field.Guessed
		return affects && r.DependsOn(path)
	})
}

func anyBelow(root *api.Node, test func(*api.Node) bool) (found bool) {
	root.Walk(func(n *api.Node) bool {
		found = found || test(n)
		return !found
	})
	return found
}
