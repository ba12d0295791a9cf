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

// exampleFields returns source for a rule's example: one field of the type goType for each of names.
func exampleFields(goType string, names ...string) string {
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
		Details: "`kubectl apply` keeps a copy of the CRD, as compact JSON, in an annotation, and annotations may total 262,144 bytes. `kubectl create`, Helm and server-side apply work. " +
			"`crdlint init` turns this rule off if a committed CRD is already over the limit, since the project has then dealt with it.",
		Bad:  exampleFields("*corev1.Container", "Cut", "Rub", "Dye", "Dry", "Wax", "Box"),
		Good: exampleFields("[]corev1.Container", "Steps"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, kind := range p.Kinds {
				if size := p.Verdict(kind).Size(); size.Storable() && size.Annotations > apiserver.AnnotationLimit {
					f := adviseOnCRDSize(p, kind, func(size apiserver.Size) bool { return size.Annotations <= apiserver.AnnotationLimit })
					f.Message = fmt.Sprintf("the CRD of %s is %s bytes, and kubectl apply fails above %s with \"metadata.annotations: Too long\"",
						kind.Name, report.FormatNumber(size.Request), report.FormatNumber(apiserver.AnnotationLimit))
					const orServerSide = "; or install it with kubectl apply --server-side"
					f.Hint += orServerSide
					f.Cause = report.SharedCause{Subject: fmt.Sprintf("%s is %s bytes; %s", kind.Name, report.FormatNumber(size.Request), strings.TrimSuffix(f.Hint, orServerSide)), Cause: report.Cause{
						Message: fmt.Sprintf("several CRDs are over %s bytes, above which kubectl apply fails with \"metadata.annotations: Too long\"", report.FormatNumber(apiserver.AnnotationLimit)),
						Hint:    "install them with kubectl apply --server-side, and disable this rule; or shorten them as listed",
					}}
					p.Report(kind.MainVersion().Type.Place(), f)
				}
			}
		}),
	}
}

func storageSize() rules.Rule {
	return rules.Rule{
		Name: "storage-size", Group: rules.Server, Severity: report.Error,
		Summary: "A CRD is too large for etcd.",
		Details: "etcd refuses a write over 1.5 MiB unless it is configured otherwise, and the server a request over 3 MiB. A dry run does not detect the etcd limit.",
		Bad:     exampleFields("*corev1.PodSpec", "Cut", "Rub", "Dye", "Dry", "Wax", "Box"),
		Good:    exampleFields("[]corev1.PodSpec", "Steps"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, kind := range p.Kinds {
				if size := p.Verdict(kind).Size(); !size.Storable() {
					f := adviseOnCRDSize(p, kind, apiserver.Size.Storable)
					f.Message = fmt.Sprintf("the CRD of %s is %s bytes, and etcd by default stores at most %s",
						kind.Name, report.FormatNumber(size.Stored), report.FormatNumber(apiserver.StorageLimit))
					if size.Stored <= apiserver.StorageLimit {
						f.Message = fmt.Sprintf("the CRD of %s is %s bytes, and a request to the server may have at most %s",
							kind.Name, report.FormatNumber(size.Request), report.FormatNumber(apiserver.RequestLimit))
					}
					p.Report(kind.MainVersion().Type.Place(), f)
				}
			}
		}),
	}
}

// adviseOnCRDSize returns a finding without a message. Its related places are the kind's largest fields, and its hint gives a
// maxDescLen with which the CRD would fit, if there is one.
func adviseOnCRDSize(p *rules.Pass, kind *api.Kind, fits func(apiserver.Size) bool) rules.Finding {
	bytesByField, sizes := map[*api.Decl]int{}, map[*api.Type]int{}
	for _, v := range kind.Versions {
		if v.CRDVersion() != nil {
			v.Root.Walk(func(n *api.Node) bool {
				foreign := n.Field != nil && involvesDependency(n.Field)
				if foreign {
					bytesByField[n.EditableDecl()] += schemaBytes(n, sizes)
				}
				return !foreign
			})
		}
	}
	size := p.Verdict(kind).Size()
	largest := func() []*api.Decl {
		return slices.SortedFunc(maps.Keys(bytesByField), func(a, b *api.Decl) int {
			return cmp.Or(bytesByField[b]-bytesByField[a], cmp.Compare(a.Pkg.PkgPath+a.QualifiedName(), b.Pkg.PkgPath+b.QualifiedName()))
		})
	}
	// If no dependency's type takes 5% of the CRD, the size comes from the user's own types. List the direct fields of
	// the spec and the status instead.
	if len(bytesByField) == 0 || bytesByField[largest()[0]] < size.Request/20 {
		clear(bytesByField)
		kind.MainVersion().Root.Walk(func(n *api.Node) bool {
			depth := len(n.Path())
			if depth == 2 {
				bytesByField[n.EditableDecl()] += apiserver.SchemaSize(n.Schema)
			}
			return depth < 2
		})
	}
	f := rules.Finding{Hint: "no maxDescLen would make it fit, so replace the heaviest fields with smaller types or mark them schemaless"}
	for _, d := range largest()[:min(len(bytesByField), 3)] {
		if f.Related == nil || bytesByField[d] > size.Request/50 {
			f.Related = append(f.Related, p.Related(d.Place(), fmt.Sprintf("%s takes %s bytes", d.QualifiedName(), report.FormatNumber(bytesByField[d]))))
		}
	}
	if length, ok := fittingDescLen(kind.CRD, size, fits); ok {
		f.Hint = p.HowToSetCRDOption(fmt.Sprint("maxDescLen=", length)) + ", which makes it fit"
	}
	return f
}

// schemaBytes returns the size in bytes of the schema of n. fieldSizes caches the total size of each struct's fields, because
// a large struct is often used in many places.
func schemaBytes(n *api.Node, fieldSizes map[*api.Type]int) int {
	holder := n.Expr.Struct()
	if holder == nil {
		return apiserver.SchemaSize(n.Schema)
	}
	withoutFields := *n.Schema
	withoutFields.Properties = nil
	own := apiserver.SchemaSize(&withoutFields)
	if _, known := fieldSizes[holder]; !known {
		fieldSizes[holder] = apiserver.SchemaSize(n.Schema) - own
	}
	return own + fieldSizes[holder]
}

// fittingDescLen returns the largest of a few round values of maxDescLen with which the CRD fits, or false if none does.
func fittingDescLen(definition *apiserver.CRD, size apiserver.Size, fits func(apiserver.Size) bool) (int, bool) {
	uses := map[string]int{}
	for i := range definition.Spec.Versions {
		countDescriptions(*schemapath.SchemaOf(definition, i), uses)
	}
	scratch := &schemapath.Schema{}
	descriptionBytes := func(maxLen int) (total int) {
		for description, count := range uses {
			if maxLen >= 0 && len(description) > maxLen {
				scratch.Description = description
				crd.TruncateDescription(scratch, maxLen)
				description = scratch.Description
			}
			total += count * apiserver.StringMemberSize("description", description)
		}
		return total
	}
	untruncated := descriptionBytes(-1)
	for _, maxLen := range []int{1000, 500, 200, 100, 50, 0} {
		saved := untruncated - descriptionBytes(maxLen)
		stored := size.Stored - saved*size.Stored/size.Request // scaled, because identical schemas of versions are stored once
		if fits(apiserver.Size{Annotations: size.Annotations - saved, Request: size.Request - saved, Stored: stored}) {
			return maxLen, true
		}
	}
	return 0, false
}

// involvesDependency reports whether f, or the type of f, is declared in a dependency.
func involvesDependency(f *api.Field) bool {
	return !f.Pkg.Own || f.ReferencedType() != nil && !f.ReferencedType().Pkg.Own
}

// countDescriptions adds to uses how often each description occurs in node and below. It avoids schemapath.Walk, which
// builds paths and keeps an order, and so costs more than the counting itself.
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
