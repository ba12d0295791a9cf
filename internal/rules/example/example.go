// Package example writes the Go around the bad and good examples of rules.
package example

import "strings"

// Markers writes markers, with or without their plus signs, as comment lines for a rule's example.
func Markers(markers ...string) string {
	var text strings.Builder
	for _, marker := range markers {
		text.WriteString("// +" + strings.TrimPrefix(marker, "+") + "\n")
	}
	return text.String()
}

// Kind returns the Go type of the kind in a rule's example, with markers and a spec.
func Kind(markers ...string) string {
	return KindWith("Spec WidgetSpec `json:\"spec\"`", markers...)
}

// KindWith is Kind with another field in place of the spec.
func KindWith(field string, markers ...string) string {
	return Markers(markers...) +
		"type Widget struct {\n\tmetav1.TypeMeta   `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n\n\t" + field + "\n}"
}

// Status is Kind with a status, of one field, in place of the spec.
func Status(tag, field string, markers ...string) string {
	return KindWith("Status WidgetStatus `json:\""+tag+"\"`", markers...) +
		"\n\ntype WidgetStatus struct {\n\t" + strings.ReplaceAll(field, "\n", "\n\t") + "\n}"
}

// Column is Kind with a printer column.
func Column(arguments string) string { return Kind("+kubebuilder:printcolumn:name=Color," + arguments) }

// Scale is a kind with replicas in its spec and status, and the scale subresource.
func Scale(specPath string) string {
	return KindWith("Spec   Count `json:\"spec\"`\n\tStatus Count `json:\"status,omitempty\"`",
		"+kubebuilder:subresource:status", "+kubebuilder:subresource:scale:specpath="+specPath+",statuspath=.status.replicas") +
		"\n\ntype Count struct {\n\tReplicas int32 `json:\"replicas\"`\n}"
}

// Enum is a spec with a +k8s:enum type, whose second constant is given.
func Enum(constant string) string {
	return "type WidgetSpec struct {\n\tMode Mode `json:\"mode\"`\n}\n\n// +k8s:enum\ntype Mode string\n\nconst (\n\tSlow Mode = \"Slow\"\n\t" + constant + "\n)"
}
