package encoding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func prunedData() rules.Rule {
	const field = "Payload *unstructured.Unstructured `json:\"payload,omitempty\"`"
	return rules.Rule{
		Name: "pruned-data", Group: rules.Silent, Severity: report.Warning,
		Summary: "The server silently drops what users put in a field.",
		Details: "The server prunes every field that the schema does not name. The generator names none for `Unstructured`, for an " +
			"`ObjectMeta` below the root (as in a pod template), or for the second level of a recursive map.",
		Hardening: "the metadata of the claim in an ephemeral volume, which comes with every `corev1.Volume`, and which few users set.",
		Bad:       field,
		Good:      "// " + markers.PreserveLine + "\n" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			search := prunedDataSearch{pass: p, prunable: map[*api.Type]bool{}, seen: map[*api.Field]bool{}, reported: map[*api.Decl]bool{}}
			// The search visits each field only once, and only a served version can yield an example, so served
			// versions go first.
			for _, served := range []bool{true, false} {
				for v := range walk.Versions(p) {
					if v.Served() == served {
						search.walk(v.Root)
					}
				}
			}
			for _, reportOne := range search.unlikely {
				reportOne()
			}
		}),
	}
}

const unstructuredPath = api.MetaV1 + "/unstructured"

// prunedDataSearch walks schemas to find the objects whose whole content the server prunes.
type prunedDataSearch struct {
	pass *rules.Pass
	// prunable caches the results of mayContainPruned.
	prunable map[*api.Type]bool
	seen     map[*api.Field]bool
	reported map[*api.Decl]bool
	// unlikely reports the hardening findings. That comes last, because a declaration gets only its first finding.
	unlikely []func()
}

// mayContainPruned reports whether t is or contains a type whose content may be pruned: ObjectMeta, Unstructured or a
// recursive type. The search skips all other types.
func (s *prunedDataSearch) mayContainPruned(t *api.Type) bool {
	prunable, known := s.prunable[t]
	if t == nil || known {
		return prunable
	}
	s.prunable[t] = true // a nested call that finds this entry has found a recursive type
	s.prunable[t] = t.Is(api.MetaV1, "ObjectMeta") || t.Is(unstructuredPath, "Unstructured") ||
		slices.ContainsFunc(t.DeclAndFieldDecls(), func(d *api.Decl) bool { return s.mayContainPruned(d.ReferencedType()) })
	return s.prunable[t]
}

func (s *prunedDataSearch) walk(root *api.Node) {
	root.Walk(func(n *api.Node) bool {
		isOwnMetadata := n.Parent == root && (n.Step.Name == "metadata" || n.Field != nil && isMistaggedMetadata(n.Field))
		if n.Expr == nil || isOwnMetadata {
			return false
		}
		if leaf := n.Expr.Leaf(); leaf.Shape != api.Named || !s.mayContainPruned(leaf.Type) {
			return false
		}
		if n.Field != nil && n.Field.Pkg.Own && n.Field.Struct.Version == nil {
			if s.seen[n.Field] {
				return false
			}
			s.seen[n.Field] = true
		}
		if schemapath.PrunesAllFields(n.Schema) {
			s.report(n)
		}
		return true
	})
}

func (s *prunedDataSearch) report(n *api.Node) {
	p, d := s.pass, n.EditableDecl()
	if d.Field != nil && d.Field.Struct.Version != nil && d.Field.JSONName == "metadata" {
		d = n.Parent.EditableDecl() // a kind nested in another: its metadata field is correct, so report the field that nests it
	}
	where := "the field " + d.Name
	if d.Node != nil && len(n.Path()) > len(d.Path())+len(d.Expr.Steps()) && n.Field != nil && &n.Field.Decl != d {
		where = n.Path().String()
	}
	f := rules.Finding{FieldPath: n.Path().String()}
	content := map[string]any{"a": map[string]any{}}
	switch cut := slices.IndexFunc(p.Cycles, func(c schema.Cycle) bool { return c.ClosingDecl().Expr.Leaf() == n.Expr }); {
	case n.Expr.Is(api.MetaV1, "ObjectMeta"):
		if n.Step.Name == "metadata" && n.Parent.Schema.XEmbeddedResource {
			return
		}
		f.Message = "the server drops the labels, annotations and name that users put in " + where + ", because a nested ObjectMeta gets an empty schema"
		f.Hint = p.HowToSetCRDOption("generateEmbeddedObjectMeta=true") + ", or use a struct of your own with the fields that you need"
		f.Cause = report.SharedCause{Subject: n.Path().String(), Cause: report.Cause{
			Message: "the server drops the labels, annotations and name that users put in a nested ObjectMeta, because it gets an empty schema", Hint: f.Hint,
		}}
		content = map[string]any{"labels": map[string]any{"app": "a"}}
	case n.Expr.Is(unstructuredPath, "Unstructured"):
		f.Message = "the server drops all that users put in " + where + ", because Unstructured gets an empty schema"
		f.Hint = "use runtime.RawExtension in its place"
		content = map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"a": "b"}}
		if d.Expr != nil && d.Expr.Leaf() == n.Expr {
			f.Hint, f.Fix = adviseOnPreservingUnknown(d)
		}
	case cut >= 0:
		c := p.Cycles[cut]
		f.Message = fmt.Sprintf("the schema stops where %s contains itself (%s), so the server drops all that is nested deeper", c[0].Owner().Name, phrase.FormatCycle(c))
		f.Hint, f.Fix = edit.SchemalessHint(d), edit.SchemalessFix(d)
	default:
		return
	}
	prove := func() {
		if !s.reported[d] {
			proof := p.Prover.At(n).ExampleAltered(content)
			s.reported[d] = proof != nil
			p.ReportIfProven(d.Place(), proof, f)
		}
	}
	if f.Hardening = strings.HasSuffix(n.Path().String(), ".ephemeral.volumeClaimTemplate.metadata"); f.Hardening {
		s.unlikely = append(s.unlikely, prove)
	} else {
		prove()
	}
}

// adviseOnPreservingUnknown returns the hint and the fix that stop the server from pruning the unknown fields of a
// declaration. For a list or map, they apply to the innermost values.
func adviseOnPreservingUnknown(d *api.Decl) (string, *edit.Fix) {
	const effect = "makes the server keep, unchecked, whatever users put there"
	switch d.LeafKeyword(markers.PreserveUnknown) {
	case "":
		return edit.SchemalessHint(d), edit.SchemalessFix(d)
	case markers.PreserveUnknown:
		return "add " + markers.PreserveLine, edit.Unsafe(effect, edit.AddMarkers(d, markers.PreserveLine))
	}
	const onItems = "+kubebuilder:validation:items:XPreserveUnknownFields"
	return "add " + onItems, edit.Unsafe(effect, edit.AddMarkers(d, onItems))
}
