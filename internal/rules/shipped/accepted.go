package shipped

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// The rules in this file report what passes the server's validation of a CRD, and still fails.

func shortNameConflict() rules.Rule {
	const name = "short-name-conflict"
	return rules.Rule{
		Name: name, Group: rules.Silent, Severity: report.Warning,
		Summary: "A short name of a shipped CRD is the CRD's own singular or plural.",
		Details: "A first install works. On a cluster that has the CRD without that short name, the server takes the name to be in use already. " +
			"It then sets the condition `NamesAccepted` to false and accepts none of the new short names, and tools that wait for the CRD report a failure.",
		Check: onEachCRD(func(r *rules.Reporter, _ Input, s shippedCRD) {
			names := compare.WithDefaults(s.CRD).Spec.Names
			for i, short := range names.ShortNames {
				if short != names.Singular && short != names.Plural {
					continue
				}
				hint := "take it out; kubectl get " + short + " works without it"
				if slices.Contains(s.kind.CRD.Spec.Names.ShortNames, short) {
					hint = "take it out of the +kubebuilder:resource marker of " + s.kind.Name + ", and generate again; kubectl get " + short + " works without it"
				}
				r.Add(s.findingAt(fmt.Sprintf("spec.names.shortNames[%d]", i), name,
					fmt.Sprintf("the short name %s is a name of %s already, so the server reports a conflict when an upgrade adds it", short, s.CRD.Name), hint))
			}
		}),
	}
}

func requiredUndeclared() rules.Rule {
	const name = "required-undeclared"
	return rules.Rule{
		Name: name, Group: rules.Silent, Severity: report.Warning,
		Summary: "A shipped CRD requires a field that it has no schema for.",
		Details: "The server drops the field as unknown, and then rejects the object because the field is missing. No value passes.",
		Check: onEachCRD(func(r *rules.Reporter, _ Input, s shippedCRD) {
			for i, version := range s.CRD.Spec.Versions {
				if s.CRD.Spec.PreserveUnknownFields || version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
					continue
				}
				schemapath.Walk(version.Schema.OpenAPIV3Schema, func(path schemapath.Path, node *schemapath.Schema) {
					for j, field := range node.Required {
						if isKept(version.Schema.OpenAPIV3Schema, path, node, field) {
							continue
						}
						described := path.Join(schemapath.Step{Name: field}).Describe()
						r.Add(s.findingAt(fmt.Sprintf("%s.required[%d]", schemapath.FieldPathInCRD(i, path), j), name+" "+s.CRD.Name+" "+described,
							fmt.Sprintf("%s requires %s, but has no schema for it, so the server drops the field and then rejects the object for lacking it", s.CRD.Name, described),
							"take it out of required, or declare it under properties"))
					}
				})
			}
		}),
	}
}

// isKept reports whether the server keeps a field in the object at a path of a schema.
func isKept(root *schemapath.Schema, path schemapath.Path, node *schemapath.Schema, field string) bool {
	_, isDeclared := node.Properties[field]
	isResource := len(path) == 0 || node.XEmbeddedResource
	isInOpenList := len(path) > 0 && path[len(path)-1].Edge == schemapath.Items && schemapath.KeepsUnknown(path[:len(path)-1].In(root))
	return isDeclared || node.AdditionalProperties != nil || schemapath.KeepsUnknown(node) || isInOpenList || isResource && compare.IsServerField(field)
}

func droppedKey() rules.Rule {
	const name = "dropped-key"
	return rules.Rule{
		Name: name, Group: rules.Hardening, Severity: report.Warning,
		Summary: "The server does not store a key of a shipped CRD.",
		Details: "The key is unknown, or has its zero value, as in `priority: 0` or `preserveUnknownFields: false`. A GitOps tool that compares the file with the cluster " +
			"then always sees a difference. All such keys of one copy are one finding.",
		Check: onEachCRD(func(r *rules.Reporter, _ Input, s shippedCRD) {
			for _, path := range s.DroppedKeys() {
				key := path[strings.LastIndexByte(path, '.')+1:]
				r.Add(s.findingAt(path, name+" "+s.copy.Name, "the server does not store this "+key+", so a GitOps tool always sees a difference in "+s.CRD.Name, "delete the key"))
			}
		}),
	}
}
