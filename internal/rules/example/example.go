// Package example builds the Go source for the Bad and Good examples in the documentation of rules.
//
// Many examples need a complete kind around the one marker or field that they are about. Each function here takes that
// marker or field and returns source text that declares a kind called Widget, or its spec. Users see the text in a
// rule's documentation, and the tests check that the rule reports Bad and does not report Good.
package example

import "strings"

// MarkerLines returns one "// +marker" comment line for each marker. The leading plus sign of an argument is optional.
func MarkerLines(markers ...string) string {
	var text strings.Builder
	for _, marker := range markers {
		text.WriteString("// +" + strings.TrimPrefix(marker, "+") + "\n")
	}
	return text.String()
}

// Kind returns the source of a kind called Widget that has a Spec field, with the given markers above it.
func Kind(markers ...string) string {
	return KindWith("Spec WidgetSpec `json:\"spec\"`", markers...)
}

// KindWith is like Kind, but declares the given field instead of Spec.
func KindWith(field string, markers ...string) string {
	return MarkerLines(markers...) +
		"type Widget struct {\n\tmetav1.TypeMeta   `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n\n\t" + field + "\n}"
}

// KindWithStatus is like Kind, but declares a Status field with the given json tag instead of Spec. It also declares the struct
// WidgetStatus, which holds the given field.
func KindWithStatus(tag, field string, markers ...string) string {
	return KindWith("Status WidgetStatus `json:\""+tag+"\"`", markers...) +
		"\n\ntype WidgetStatus struct {\n\t" + strings.ReplaceAll(field, "\n", "\n\t") + "\n}"
}

// KindWithColumn is like Kind, with a printcolumn marker that has the name Color and the given further arguments.
func KindWithColumn(arguments string) string {
	return Kind("+kubebuilder:printcolumn:name=Color," + arguments)
}

// KindWithScale returns the source of a kind that has the scale subresource, and a replicas field in both its spec and its
// status.
func KindWithScale(specPath string) string {
	return KindWith("Spec   Count `json:\"spec\"`\n\tStatus Count `json:\"status,omitempty\"`",
		"+kubebuilder:subresource:status", "+kubebuilder:subresource:scale:specpath="+specPath+",statuspath=.status.replicas") +
		"\n\ntype Count struct {\n\tReplicas int32 `json:\"replicas\"`\n}"
}

// SpecWithEnum returns the source of a spec that uses Mode, a +k8s:enum type with two constants: Slow and the given
// declaration.
func SpecWithEnum(constant string) string {
	return "type WidgetSpec struct {\n\tMode Mode `json:\"mode\"`\n}\n\n// +k8s:enum\ntype Mode string\n\nconst (\n\tSlow Mode = \"Slow\"\n\t" + constant + "\n)"
}
