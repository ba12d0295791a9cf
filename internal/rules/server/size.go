package server

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// repeatedField is an example's fields, all of one type.
func repeatedField(goType string, names ...string) string {
	var lines []string
	for _, name := range names {
		lines = append(lines, fmt.Sprintf("%s %s `json:\"%s,omitempty\"`", name, goType, api.LowerCamel(name)))
	}
	return strings.Join(lines, "\n")
}

func applySize() rules.Rule {
	return rules.Rule{
		Name: "apply-size", Group: rules.Silent, Severity: report.Warning,
		Summary: "A CRD is too large for client-side `kubectl apply`.",
		Details: "`kubectl apply` keeps a copy of the CRD, as compact JSON, in an annotation, and annotations may total 262,144 bytes. `kubectl create` and server-side apply work.",
		Bad:     repeatedField("*corev1.Container", "Cut", "Rub", "Dye", "Dry", "Wax", "Box"),
		Good:    repeatedField("[]corev1.Container", "Steps"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, kind := range p.Kinds {
				if size := p.Verdict(kind).Size(); size.Storable() && size.Annotations > apiserver.AnnotationLimit {
					f := explainSize(p, kind, func(size apiserver.Size) bool { return size.Annotations <= apiserver.AnnotationLimit })
					f.Message = fmt.Sprintf("the CRD of %s is %s bytes, and kubectl apply fails above %s with \"metadata.annotations: Too long\"",
						kind.Name, report.Number(size.Request), report.Number(apiserver.AnnotationLimit))
					const orServerSide = "; or install it with kubectl apply --server-side"
					f.Hint += orServerSide
					f.Cause = report.Share{Subject: fmt.Sprintf("%s is %s bytes; %s", kind.Name, report.Number(size.Request), strings.TrimSuffix(f.Hint, orServerSide)), Cause: report.Cause{
						Message: fmt.Sprintf("several CRDs are over %s bytes, above which kubectl apply fails with \"metadata.annotations: Too long\"", report.Number(apiserver.AnnotationLimit)),
						Hint:    "install them with kubectl apply --server-side, and disable this rule; or shorten them as listed",
					}}
					p.Report(kind.Main().Type.Place(), f)
				}
			}
		}),
	}
}

func storageSize() rules.Rule {
	return rules.Rule{
		Name: "storage-size", Group: rules.Server, Severity: report.Error,
		Summary: "A CRD is too large for etcd.",
		Details: "etcd refuses a write over 1.5 MiB unless it is configured otherwise, and the server a request over 3 MiB. A dry run does not show the former.",
		Bad:     repeatedField("*corev1.PodSpec", "Cut", "Rub", "Dye", "Dry", "Wax", "Box"),
		Good:    repeatedField("[]corev1.PodSpec", "Steps"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, kind := range p.Kinds {
				if size := p.Verdict(kind).Size(); !size.Storable() {
					f := explainSize(p, kind, apiserver.Size.Storable)
					f.Message = fmt.Sprintf("the CRD of %s is %s bytes, and etcd by default stores at most %s",
						kind.Name, report.Number(size.Stored), report.Number(apiserver.StorageLimit))
					if size.Stored <= apiserver.StorageLimit {
						f.Message = fmt.Sprintf("the CRD of %s is %s bytes, and a request to the server may have at most %s",
							kind.Name, report.Number(size.Request), report.Number(apiserver.RequestLimit))
					}
					p.Report(kind.Main().Type.Place(), f)
				}
			}
		}),
	}
}

// explainSize names the heaviest fields of a kind, and the longest descriptions with which its CRD would fit.
func explainSize(p *rules.Pass, kind *api.Kind, fits func(apiserver.Size) bool) rules.Finding {
	weights, sizes := map[*api.Decl]int{}, map[*api.Type]int{}
	for _, v := range kind.Versions {
		if v.Spec() != nil {
			v.Root.Walk(func(n *api.Node) bool {
				foreign := n.Field != nil && leadsOutside(n.Field)
				if foreign {
					weights[n.Blame()] += sizeOf(n, sizes)
				}
				return !foreign
			})
		}
	}
	size := p.Verdict(kind).Size()
	heaviest := func() []*api.Decl {
		return slices.SortedFunc(maps.Keys(weights), func(a, b *api.Decl) int {
			return cmp.Or(weights[b]-weights[a], cmp.Compare(a.Pkg.PkgPath+a.QualifiedName(), b.Pkg.PkgPath+b.QualifiedName()))
		})
	}
	// Where no imported type stands out, the weight is in the author's own, and the spec's fields say where.
	if len(weights) == 0 || weights[heaviest()[0]] < size.Request/20 {
		clear(weights)
		kind.Main().Root.Walk(func(n *api.Node) bool {
			depth := len(n.Path())
			if depth == 2 {
				weights[n.Blame()] += apiserver.SchemaSize(n.Schema)
			}
			return depth < 2
		})
	}
	f := rules.Finding{Hint: "no maxDescLen would make it fit, so replace the heaviest fields with smaller types or mark them schemaless"}
	for _, d := range heaviest()[:min(len(weights), 3)] {
		if f.Related == nil || weights[d] > size.Request/50 {
			f.Related = append(f.Related, p.Related(d.Place(), fmt.Sprintf("%s takes %s bytes", d.QualifiedName(), report.Number(weights[d]))))
		}
	}
	if length, ok := fittingDescLen(kind.CRD, size, fits); ok {
		f.Hint = fmt.Sprintf("generate with --crd-options maxDescLen=%d, which fits", length)
	}
	return f
}

// sizeOf measures the fields of a struct only once, since a heavy one is often used in many places.
func sizeOf(n *api.Node, fieldSizes map[*api.Type]int) int {
	holder := n.Expr.Struct()
	if holder == nil {
		return apiserver.SchemaSize(n.Schema)
	}
	bare := *n.Schema
	bare.Properties = nil
	own := apiserver.SchemaSize(&bare)
	if _, known := fieldSizes[holder]; !known {
		fieldSizes[holder] = apiserver.SchemaSize(n.Schema) - own
	}
	return own + fieldSizes[holder]
}

func fittingDescLen(definition *apiserver.CRD, size apiserver.Size, fits func(apiserver.Size) bool) (int, bool) {
	uses := map[string]int{}
	for i := range definition.Spec.Versions {
		countDescriptions(*schemapath.SchemaOf(definition, i), uses)
	}
	scratch := &schemapath.Schema{}
	weight := func(maxLen int) (total int) {
		for description, count := range uses {
			if maxLen >= 0 && len(description) > maxLen {
				scratch.Description = description
				crd.TruncateDescription(scratch, maxLen)
				description = scratch.Description
			}
			total += count * apiserver.TextSize("description", description)
		}
		return total
	}
	whole := weight(-1)
	for _, maxLen := range []int{1000, 500, 200, 100, 50, 0} {
		saved := whole - weight(maxLen)
		stored := size.Stored - saved*size.Stored/size.Request // versions that agree are stored once
		if fits(apiserver.Size{Annotations: size.Annotations - saved, Request: size.Request - saved, Stored: stored}) {
			return maxLen, true
		}
	}
	return 0, false
}

// leadsOutside reports whether a field, or its type, is declared in a dependency.
func leadsOutside(f *api.Field) bool {
	return !f.Pkg.Own || f.Target() != nil && !f.Target().Pkg.Own
}

// countDescriptions needs neither the paths nor the order of schemapath.Walk, which cost more than the count.
func countDescriptions(node schemapath.Schema, uses map[string]int) {
	uses[node.Description]++
	for _, child := range node.Properties {
		countDescriptions(child, uses)
	}
	if node.Items != nil && node.Items.Schema != nil {
		countDescriptions(*node.Items.Schema, uses)
	}
	if node.AdditionalProperties != nil && node.AdditionalProperties.Schema != nil {
		countDescriptions(*node.AdditionalProperties.Schema, uses)
	}
}
