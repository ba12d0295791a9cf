package apiserver

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The server's code for warnings is in packages that would link in etcd, so this file reimplements its conditions.

// WarningType is what a warning is about.
type WarningType int

// The concerns.
const (
	DeprecatedVersion WarningType = iota
	FinalizerName
	UnknownFormat
	SetOfNonScalars
)

// Warning is a warning that the server sends with its response to a successful request.
type Warning struct {
	Concern WarningType
	// Field is the path of the value in the object or CRD.
	Field, Text string
}

func deprecationWarnings(definition *CRD, index int) []Warning {
	spec, own := definition.Spec, definition.Spec.Versions[index]
	if !own.Deprecated {
		return nil
	}
	text := fmt.Sprintf("%s/%s %s is deprecated", spec.Group, own.Name, spec.Names.Kind)
	newest := own.Name
	for _, other := range spec.Versions {
		if other.Served && !other.Deprecated && version.CompareKubeAwareVersionStrings(other.Name, newest) > 0 {
			newest = other.Name
		}
	}
	switch {
	case own.DeprecationWarning != nil:
		text = *own.DeprecationWarning
	case newest != own.Name:
		text += fmt.Sprintf("; use %s/%s %s", spec.Group, newest, spec.Names.Kind)
	}
	if text == "" {
		return nil
	}
	return []Warning{{DeprecatedVersion, "apiVersion", text}}
}

// finalizerWarnings returns a warning for each finalizer that a write adds and whose name is not of the form
// domain/path.
func finalizerWarnings(finalizers, old []string) []Warning {
	standard := []string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, string(corev1.FinalizerKubernetes)}
	var warnings []Warning
	for i, name := range finalizers {
		if !strings.Contains(name, "/") && !slices.Contains(standard, name) && !slices.Contains(old, name) {
			warnings = append(warnings, Warning{FinalizerName, fmt.Sprintf("metadata.finalizers[%d]", i),
				fmt.Sprintf("the finalizer %q has no domain and path, so it may clash with another writer's", name)})
		}
	}
	return warnings
}

// CRDWarnings returns the warnings that the server sends when it creates the CRD.
func CRDWarnings(definition *CRD, release Release) []Warning {
	var warnings []Warning
	eachNode(definition, func(version int, path schemapath.Path, node *schemapath.Schema) {
		if node.Format != "" && !release.KnowsFormat(node.Type, node.Format) {
			warnings = append(warnings, Warning{UnknownFormat, schemapath.FieldPathInCRD(version, path) + ".format",
				fmt.Sprintf("unrecognized format %q", node.Format)})
		}
		if IsSetOfNonScalars(node) {
			warnings = append(warnings, Warning{SetOfNonScalars, schemapath.FieldPathInCRD(version, path) + ".x-kubernetes-list-type",
				fmt.Sprintf("a set of items of type %s works with neither server-side apply nor CEL", node.Items.Schema.Type)})
		}
	})
	return warnings
}

// IsSetOfNonScalars reports whether a node is a set of objects or lists.
func IsSetOfNonScalars(node *schemapath.Schema) bool {
	items := schemapath.Step{Edge: schemapath.Items}.In(node)
	return node.XListType != nil && *node.XListType == "set" && items != nil && (items.Type == "object" || items.Type == "array")
}

func eachNode(definition *CRD, visit func(version int, path schemapath.Path, node *schemapath.Schema)) {
	for version := range definition.Spec.Versions {
		if root := schemapath.SchemaOf(definition, version); root != nil {
			schemapath.Walk(root, func(path schemapath.Path, node *schemapath.Schema) { visit(version, path, node) })
		}
	}
}
