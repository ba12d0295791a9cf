// Package refusal leads from the server's errors about a CRD to the Go that causes them.
package refusal

import (
	"iter"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Refusal is one of the server's errors, with the Go declarations behind it.
type Refusal struct {
	apiserver.Refusal
	Version *api.Version
	// Node is the schema node at fault, or the version's root.
	Node *api.Node
}

// Each yields the server's errors of some classes, less those that only echo a fault of the generator.
func Each(p *rules.Pass, classes ...apiserver.Class) iter.Seq[Refusal] {
	return func(yield func(Refusal) bool) {
		for _, kind := range p.Kinds {
			for _, refused := range p.Verdict(kind).Refusals() {
				if !slices.Contains(classes, refused.Class) {
					continue
				}
				r := Refusal{Refusal: refused, Version: kind.Main()}
				if r.InVersion() {
					r.Version = kind.Version(kind.CRD.Spec.Versions[r.VersionIndex].Name)
				}
				if r.Version == nil {
					r.Version = kind.Main()
				}
				r.Node = r.Version.Root.Descend(r.Path)
				if !r.isEcho() && !yield(r) {
					return
				}
			}
		}
	}
}

// Report reports a refusal on the first of the markers that is the author's, or else on the field that brings it in.
func Report(p *rules.Pass, r Refusal, candidates markers.List, f rules.Finding) {
	at := p.Locate(r.Node, candidates)
	f.FieldPath = r.Node.Path().String()
	if r.Node.Field != nil && !r.Node.Field.Pkg.Own && at == r.Node.Blame().Place() {
		f.Message = "in " + r.Node.Field.Struct.NameFrom(at.Pkg) + "." + r.Node.Field.Name + ", " + f.Message
		f.Hint = "that is in a dependency, so use a type of your own, or " + edit.KeepByMarkers(at.Decl)
		f.Fix = edit.GiveUpSchema(at.Decl)
	}
	// One marker of a kind has several arguments, each of which may be at fault.
	argument := ""
	if !r.InSchema() && at != r.Node.Blame().Place() {
		argument = r.Part() + r.Value
	}
	if p.Visit(at, argument) {
		p.Report(at, f)
	}
}

// isEcho reports whether the error might go away once a fault for which something was replaced is mended.
func (r Refusal) isEcho() bool {
	if !r.InSchema() {
		return r.Class == apiserver.Selectable && anyBelow(r.Node, func(n *api.Node) bool {
			return n.LostType() && slices.Contains(schemapath.Names(r.Value), n.Step.Name)
		})
	}
	needed := r.curingKeywords()
	for above := r.Node.Parent; above != nil && r.Class != apiserver.List; above = above.Parent {
		if above.HasInactive(needed...) {
			return true
		}
	}
	return anyBelow(r.Node, func(n *api.Node) bool {
		isKey := r.Class == apiserver.List && n.Field != nil && n.Step.Name == r.Value
		switch {
		case isKey && n.HasInactive(markers.Default, markers.Required, markers.Optional):
			return true
		case r.Class == apiserver.Default && n.HasInactive(markers.Optional, markers.Nullable):
			return true
		}
		hasGuessedName := n != r.Node && n.Field != nil && n.Field.Guessed
		return (n.HasInactive(needed...) || n.LostType() || hasGuessedName) && r.DependsOn(n.Path())
	})
}

// curingKeywords returns the markers whose absence can cause the error.
func (r Refusal) curingKeywords() []markers.Keyword {
	switch {
	case r.Class == apiserver.CELCost:
		return []markers.Keyword{markers.MaxItems, markers.MaxLength, markers.MaxProperties, markers.Enum}
	case r.Class == apiserver.List || r.Reason == apiserver.Uncorrelatable:
		return []markers.Keyword{markers.ListType, markers.ListMapKey, markers.MapType, markers.StructType}
	}
	return nil
}

func anyBelow(root *api.Node, test func(*api.Node) bool) (found bool) {
	root.Walk(func(n *api.Node) bool {
		found = found || test(n)
		return !found
	})
	return found
}
