package report

import "strings"

// ExampleMarkers writes markers, with or without their plus signs, as comment lines for a rule's example.
func ExampleMarkers(markers ...string) string {
	var text strings.Builder
	for _, marker := range markers {
		text.WriteString("// +" + strings.TrimPrefix(marker, "+") + "\n")
	}
	return text.String()
}

// ExampleKind returns the Go type of the kind in a rule's example, with markers and a spec.
func ExampleKind(markers ...string) string {
	return ExampleKindWith("Spec WidgetSpec `json:\"spec\"`", markers...)
}

// ExampleKindWith is ExampleKind with another field in place of the spec.
func ExampleKindWith(field string, markers ...string) string {
	return ExampleMarkers(markers...) +
		"type Widget struct {\n\tmetav1.TypeMeta   `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n\n\t" + field + "\n}"
}

// ExampleStatus is ExampleKind with a status, of one field, in place of the spec.
func ExampleStatus(tag, field string, markers ...string) string {
	return ExampleKindWith("Status WidgetStatus `json:\""+tag+"\"`", markers...) +
		"\n\ntype WidgetStatus struct {\n\t" + strings.ReplaceAll(field, "\n", "\n\t") + "\n}"
}
