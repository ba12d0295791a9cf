package encoding_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

const (
	link      = "\n\ntype Link struct {\n%VMinLength=1\nName string ‹name›\n}"
	immutable = "%VXValidation:rule=\"self == oldSelf\"\n"
)

func holder(markers, fields string) string {
	return markers + "type WidgetSpec struct {\n" + fields + "\n}"
}

func TestGoWrites(t *testing.T) {
	t.Parallel()
	const plain = "\n\ntype Plain struct {\nName string ‹name,omitempty›\n}"
	runtest.CheckVariants(t, []runtest.Variant{
		{"an unset enum", "// +optional\n%VEnum=A;B\nMode string ‹mode›", "unset-refused"},
		{"an unset number", "// +optional\n%VMinimum=1\nSize int32 ‹size›", "unset-refused"},
		{"a struct in a list's item", "Items []Item ‹items›\n\ntype Item struct {\nPeer Link ‹peer,omitempty›\n}" + link, "unset-refused"},
		{"a struct with a default", "// +kubebuilder:default={name: a}\nPeer Link ‹peer,omitempty›" + link, "unset-refused"},
		{"a choice that is no pointer", holder("%VAtMostOneOf=a;b\n", "A Plain ‹a,omitempty›\nB *Plain ‹b,omitempty›") + plain, "unset-refused"},
		{"a parent with room for one", holder("%VMaxProperties=1\n", "A Plain ‹a,omitempty›\nB *Plain ‹b,omitempty›") + plain, "unset-refused"},
		{"in the status", example.KindWithStatus("status,omitempty", "Peer Link ‹peer,omitempty›", markers.StatusLine) + link, "unset-refused"},
		{"a struct with its own IsZero", "Peer Link ‹peer,omitzero›" + link + "\n\nfunc (Link) IsZero() bool { return false }", ""},
		{"a parent with its own marshaler", "Peer Link ‹peer,omitempty›" + link + "\n\nfunc (WidgetSpec) MarshalJSON() ([]byte, error) { return nil, nil }", ""},
		{"a dropped 0", holder(immutable, "Size int32 ‹size,omitempty›"), "dropped-zero"},
		{"a dropped 0 that is invalid anyway", holder(immutable, "%VMinimum=1\nSize int32 ‹size,omitempty›"), ""},
		{"a dropped 0 that is the default", holder(immutable, "// +kubebuilder:default=0\nSize int32 ‹size,omitempty›"), ""},
		{"a dropped 0 that is required", holder(immutable, "// +required\nSize int32 ‹size,omitempty›"), ""},
		{"a dropped empty string", holder(immutable, "Name string ‹name,omitempty›"), ""},
		{"a dropped choice", holder("%VExactlyOneOf=a;b\n", "A int32 ‹a,omitempty›\nB *int32 ‹b,omitempty›"), "dropped-zero"},
		{"an empty list with a default", "// +kubebuilder:default={a}\nZones []string ‹zones,omitempty›", "default-replaces-zero"},
		{"an empty list under omitzero", "// +kubebuilder:default={a}\nZones []string ‹zones,omitzero›", ""},
		{"a default without omitempty", "// +optional\n// +kubebuilder:default=2\nSize int32 ‹size›", "default-never-applies"},
		{"a zero that a rule refuses", holder("%VXValidation:rule=\"self.size > 0\"\n", "// +kubebuilder:default=2\nSize int32 ‹size,omitempty›"), ""},
		{"an unset enum with a default", "// +optional\n// +kubebuilder:default=A\n%VEnum=A;B\nMode string ‹mode›", "unset-refused"},
		{"a zero struct under omitzero", "// +kubebuilder:default={on: true}\nLog Log ‹log,omitzero›\n\ntype Log struct {\nOn bool ‹on›\n}", "default-replaces-zero"},
		{"a port", "// +kubebuilder:default=80\nHTTPPort int32 ‹httpPort,omitempty›", ""},
		{"a port that may be 0", "// Port is 0 for none.\n// +kubebuilder:default=80\nPort int32 ‹port,omitempty›", "default-replaces-zero"},
		{"a deprecated field", "// Deprecated: use another.\n// +kubebuilder:default=2\nSize int32 ‹size,omitempty›", ""},
		{"a zero quantity under omitzero", "// +kubebuilder:default=1\nCPU *resource.Quantity ‹cpu,omitzero›", "default-replaces-zero"},
	})
}

func TestDurations(t *testing.T) {
	t.Parallel()
	pattern := func(pattern string) string {
		return "%VType=string\n%VPattern=`" + pattern + "`\nEvery metav1.Duration ‹every›"
	}
	runtest.CheckVariants(t, []runtest.Variant{
		{"a list", "Waits []metav1.Duration ‹waits,omitempty›", "duration-unchecked"},
		{"a map", "Waits map[string]metav1.Duration ‹waits,omitempty›", "duration-unchecked"},
		{"a pattern with days", pattern(`^([0-9]+[smhd])+$`), "duration-unchecked"},
		{"a pattern without fractions", pattern(`^([0-9]+(ms|s|m|h))+$`), "respelled-value"},
		{"an enum", "%VEnum=\"1h\";\"2h\"\nEvery metav1.Duration ‹every›", "respelled-value"},
		{"an immutable one", immutable + pattern(`^([0-9]+[smh])+$`), "respelled-value"},
		{"a quantity that its parent compares", holder("%VXValidation:rule=\"self.disk == oldSelf.disk\"\n", "Disk resource.Quantity ‹disk›"), "respelled-value"},
		{"a quantity in an immutable parent", holder(immutable, "Disk resource.Quantity ‹disk›"), ""},
		{"a default under an immutable parent", holder(immutable, "// +kubebuilder:default=1\nDisk *resource.Quantity ‹disk,omitempty›"), "respelled-value"},
		{"the same in Go's spelling", holder(immutable, "// +kubebuilder:default=\"1\"\nDisk *resource.Quantity ‹disk,omitempty›"), ""},
		{"an immutable quantity", immutable + "Disk resource.Quantity ‹disk›", "respelled-value"},
		{"a default in days", "// +kubebuilder:default=\"2d\"\nKeep *metav1.Duration ‹keep,omitempty›", "default-unreadable duration-unchecked"},
		{"a default inside a struct", "// +kubebuilder:default={n: 300}\nAt *At ‹at,omitempty›\n\ntype At struct {\nN int8 ‹n›\n}", "default-unreadable"},
		{"a wrapper", "Every Span ‹every›\n\n%VType=string\ntype Span struct {\nmetav1.Duration ‹,inline›\n}", "duration-unchecked"},
		{"a checked wrapper in a map", "Waits map[string]Span ‹waits›\n\n%VType=string\n%VPattern=`^([0-9]+[smh])+$`\ntype Span struct {\nmetav1.Duration ‹,inline›\n}", ""},
		{"a negative default", "// +kubebuilder:default=\"-1s\"\nKeep *metav1.Duration ‹keep,omitempty›", "duration-unchecked"},
		{"days in a parent's default", "// +kubebuilder:default={wait: \"2d\"}\nAt *At ‹at,omitempty›\n\ntype At struct {\nWait metav1.Duration ‹wait›\n}", "default-unreadable duration-unchecked"},
		{"a deprecated version", "Every metav1.Duration ‹every›\n\n" + example.Kind("+kubebuilder:deprecatedversion"), ""},
		{"nanoseconds", "// Keep is in nanoseconds, so 1s is 1000000000.\nKeep time.Duration ‹keep›", ""},
		{"no comment", "Keep time.Duration ‹keep›", ""},
	})
}

func TestTagsAndMarshalers(t *testing.T) {
	t.Parallel()
	const level = "\n\ntype Level struct{ n int }\n\nfunc (l *Level) MarshalText() ([]byte, error) { return nil, nil }"
	runtest.CheckVariants(t, []runtest.Variant{
		{"a space for the comma", "Note string ‹note omitempty›", "json-option"},
		{"a name that Go refuses", "Note string ‹note',omitempty›", "json-option"},
		{"a quoted number on purpose", "%VType=string\n%VPattern=`^[1-9]$`\nSerial int64 ‹serial,string›", ""},
		{"a shadowed field", "Link ‹,inline›\nName string ‹name›" + link, ""},
		{"an embedded unexported value", "sized ‹,inline›\n\ntype sized struct {\nSize int32 ‹size›\n}", ""},
		{"a pointer marshaler in a slice", "Levels []Level ‹levels›" + level, ""},
		{"a pointer marshaler behind a map's pointers", "Levels map[string]*Level ‹levels›" + level, ""},
		{"a pointer marshaler in a map's struct", "Steps map[string]Step ‹steps›\n\ntype Step struct {\nLevel Level ‹level›\n}" + level, "custom-marshaler"},
		{"an unsigned number under a parent's rule", holder("%VXValidation:rule=\"self.size >= 0\"\n", "Size uint32 ‹size›"), ""},
		{"a pointer to itself", "%VSchemaless\n%VType=string\n// +kubebuilder:default=a\nLoop Loop ‹loop,omitempty›\n\ntype Loop *Loop", ""},
		{"beside an impossible field", "%VMinimum=9\n%VMaximum=1\nA int32 ‹a›\nB uint32 ‹b›", "impossible-bounds unsigned-minimum"},
		{"beside a required status", example.KindWithStatus("status", "B uint32 ‹b›", markers.StatusLine), "required-status unsigned-minimum"},
		{"beside a rule that no guess meets", "%VMaxLength=30\n%VXValidation:rule=\"self.split(' ').size() == 5\"\nCron string ‹cron›\nB uint32 ‹b›", "unsigned-minimum"},
		{"in the status, beside such a rule", holder("%VXValidation:rule=\"self.n * self.n == 49\"\n", "N int32 ‹n›") + "\n\n" +
			example.KindWith("Spec WidgetSpec ‹spec›\nStatus Count ‹status,omitempty›", markers.StatusLine) + "\n\ntype Count struct {\nB uint32 ‹b,omitempty›\n}", "unsigned-minimum"},
		{"under a rule that no guess meets", holder("%VXValidation:rule=\"self.b * self.b == 49\"\n", "B uint32 ‹b›"), ""},
		{"in a field that is forbidden", "%VXValidation:rule=\"false\"\nOld *Old ‹old,omitempty›\n\ntype Old struct {\nB uint32 ‹b›\n}", ""},
		{"under a fixed name", example.KindWith("B uint32 ‹b›", `+kubebuilder:validation:XValidation:rule="self.metadata.name == 'cluster'"`), "unsigned-minimum"},
	})
}

// TestAmongManyFields has too many required fields for whole objects. The rule and its other field must still count.
func TestAmongManyFields(t *testing.T) {
	t.Parallel()
	var many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&many, "F%d string ‹f%[1]d›\n", i)
	}
	const fields = "%VMinimum=0\nLeast int32 ‹least›\nSize uint32 ‹size›\n"
	runtest.CheckVariants(t, []runtest.Variant{
		{"no rule", holder("", fields+many.String()), "unsigned-minimum"},
		{"a rule that keeps it out", holder("%VXValidation:rule=\"self.least <= self.size\"\n", fields+many.String()), ""},
		{"a rule that does not", holder("%VXValidation:rule=\"self.least >= self.size\"\n", fields+many.String()), "unsigned-minimum"},
		{"an unset struct", holder("", "Peer Link ‹peer,omitempty›\n"+many.String()) + link, "unset-refused"},
	})
}
