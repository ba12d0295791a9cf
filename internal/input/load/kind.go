package load

import (
	"bytes"
	"go/ast"
	"slices"
	"strings"
)

// IsKind is crdlint's only definition of a kind, and matches controller-gen's: a struct that embeds both metav1.TypeMeta
// and metav1.ObjectMeta. The callback reports whether the caller's struct embeds the type with the given name. It is a
// callback because callers have the struct in different forms: as text, as syntax or as a types.Type.
func IsKind(embeds func(metaType string) bool) bool {
	return embeds("TypeMeta") && embeds("ObjectMeta")
}

// mayDeclareKind is a quick test on a file's text, which avoids parsing most files. If it is false, the file has no kind.
func mayDeclareKind(source []byte) bool {
	return IsKind(func(metaType string) bool { return bytes.Contains(source, []byte(metaType)) })
}

func declaresKind(spec *ast.TypeSpec) bool {
	fields, isStruct := spec.Type.(*ast.StructType)
	return isStruct && IsKind(func(metaType string) bool {
		return slices.ContainsFunc(fields.Fields.List, func(field *ast.Field) bool {
			selector, ok := field.Type.(*ast.SelectorExpr)
			return ok && field.Names == nil && selector.Sel.Name == metaType
		})
	})
}

// IsBuiltIn reports whether the kinds of a package are served by Kubernetes itself, and not from a CRD. A path below k8s.io is
// not enough, since projects such as the autoscaler publish CRDs there.
func IsBuiltIn(importPath string) bool {
	modules := []string{"api", "apiextensions-apiserver", "apimachinery", "apiserver", "kube-aggregator", "kubernetes", "metrics"}
	return slices.ContainsFunc(modules, func(module string) bool { return strings.HasPrefix(importPath+"/", "k8s.io/"+module+"/") })
}
