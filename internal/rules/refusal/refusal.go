// Package refusal maps the errors with which the API server rejects a CRD to the Go declarations that cause them.
//
// The server's errors name paths in the CRD, but users edit Go. A rule calls Each to get the errors of the classes that
// it covers, each with its API version and schema node. The rule words a finding for the error and passes it to Report,
// which places the finding on a marker or field in the user's own code.
//
// When controller-gen would fail on a type or marker (a fault), crdlint replaces the type or drops the marker so that
// it can still generate a CRD. The server may reject that CRD only because of the replacement. Each leaves out such
// errors, since the fault is reported already.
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

// Refusal is an error with which the API server rejects a CRD, together with the version and schema node that it is
// about.
type Refusal struct {
	apiserver.Refusal
	Version *api.Version
	// Node is the schema node that the error is about, or the root of the version if the error is not about a schema
	// node.
	Node *api.Node
}

// Each yields the API server's errors of the given classes, for all kinds. It skips the errors that may be only a side
// effect of a fault; see mayFollowFromFault.
func Each(p *rules.Pass, classes ...apiserver.Class) iter.Seq[Refusal] {
	return func(yield func(Refusal) bool) {
		for _, kind := range p.Kinds {
			for _, refused := range p.Verdict(kind).Refusals() {
				if !slices.Contains(classes, refused.Class) {
					continue
				}
				r := Refusal{Refusal: refused, Version: kind.MainVersion()}
				if r.InVersion() {
					r.Version = kind.Version(kind.CRD.Spec.Versions[r.VersionIndex].Name)
				}
				if r.Version == nil {
					r.Version = kind.MainVersion()
				}
				r.Node = r.Version.Root.Descend(r.Path)
				if !r.mayFollowFromFault() && !yield(r) {
					return
				}
			}
		}
	}
}

// Report reports the finding f for the server's error r. The finding is placed on the first of the candidate markers
// that is in the user's own code, or else on the nearest field that the user can edit. If the error is in a field of a
// dependency, Report replaces the hint and the fix, because the user cannot edit that field.
func Report(p *rules.Pass, r Refusal, candidates markers.List, f rules.Finding) {
	at := p.PlaceForFinding(r.Node, candidates)
	f.FieldPath = r.Node.Path().String()
	if r.Node.Field != nil && !r.Node.Field.Pkg.Own && at == r.Node.EditableDecl().Place() {
		f.Message = "in " + r.Node.Field.Struct.NameFrom(at.Pkg) + "." + r.Node.Field.Name + ", " + f.Message
		f.Hint = "that is in a dependency, so use a type of your own, or " + edit.SchemalessHint(at.Decl)
		f.Fix = edit.SchemalessFix(at.Decl)
	}
	// A marker on a kind, such as printcolumn, has several arguments. Report each wrong argument, not only the first.
	argument := ""
	if !r.InSchema() && at != r.Node.EditableDecl().Place() {
		argument = r.LastKeywordPart() + r.Value
	}
	if p.MarkVisited(at, argument) {
		p.Report(at, f)
	}
}

// mayFollowFromFault reports whether the server's error might disappear once the user fixes a fault. To get past a
// fault, crdlint drops a marker, replaces a type or guesses a JSON name, and that can make the CRD invalid. For
// example, dropping a malformed MaxItems marker can put a CEL rule over its cost budget.
func (r Refusal) mayFollowFromFault() bool {
	if !r.InSchema() {
		return r.Class == apiserver.Selectable && anyInSubtree(r.Node, func(n *api.Node) bool {
			return n.LostTypeToFault() && slices.Contains(schemapath.SplitJSONPath(r.Value), n.Step.Name)
		})
	}
	needed := r.preventingKeywords()
	for above := r.Node.Parent; above != nil && r.Class != apiserver.List; above = above.Parent {
		if above.HasInactiveMarker(needed...) {
			return true
		}
	}
	return anyInSubtree(r.Node, func(n *api.Node) bool {
		isKey := r.Class == apiserver.List && n.Field != nil && n.Step.Name == r.Value
		switch {
		case isKey && n.HasInactiveMarker(markers.Default, markers.Required, markers.Optional):
			return true
		case r.Class == apiserver.Default && n.HasInactiveMarker(markers.Optional, markers.Nullable):
			return true
		}
		hasGuessedName := n != r.Node && n.Field != nil && n.Field.Guessed
		return (n.HasInactiveMarker(needed...) || n.LostTypeToFault() || hasGuessedName) && r.DependsOn(n.Path())
	})
}

// preventingKeywords returns the keywords of the markers that can prevent the error, such as MaxItems for a CEL cost
// error.
func (r Refusal) preventingKeywords() []markers.Keyword {
	switch {
	case r.Class == apiserver.CELCost:
		return []markers.Keyword{markers.MaxItems, markers.MaxLength, markers.MaxProperties, markers.Enum}
	case r.Class == apiserver.List || r.Reason == apiserver.Uncorrelatable:
		return []markers.Keyword{markers.ListType, markers.ListMapKey, markers.MapType, markers.StructType}
	}
	return nil
}

// anyInSubtree reports whether test is true for root or for any node below it.
func anyInSubtree(root *api.Node, test func(*api.Node) bool) (found bool) {
	root.Walk(func(n *api.Node) bool {
		found = found || test(n)
		return !found
	})
	return found
}
