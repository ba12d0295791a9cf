package cel_test

import (
	"strconv"
	"testing"

	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

// spec puts rules on a WidgetSpec with some fields.
func spec(fields string, rules ...string) (code string) {
	for _, rule := range rules {
		code += "%VXValidation:rule=" + strconv.Quote(rule) + "\n"
	}
	return code + "type WidgetSpec struct {\n" + fields + "\n}\n"
}

func TestUnguarded(t *testing.T) {
	t.Parallel()
	const (
		ends   = "From End ‹from›\nTo End ‹to›"
		end    = "\ntype End struct {\nPort *int32 ‹port,omitempty›\n}"
		pair   = "A *int32 ‹a,omitempty›\nB *int32 ‹b,omitempty›"
		warned = "cel-unguarded"
	)
	runtest.CheckVariants(t, []runtest.Variant{
		{"guarded", spec(ends, "!has(self.to.port) || self.to.port >= 0") + end, ""},
		{"guarded by a namesake", spec(ends, "!has(self.from.port) || self.to.port >= 0") + end, warned},
		{"guarded the wrong way round", spec(pair, "has(self.a) || self.a < 5"), warned},
		{"guarded afterwards", spec(pair, "self.a < 5 || !has(self.a)"), ""},
		{"the zero fails too", spec(pair, "self.a > 0"), ""},
		{"optional syntax", spec(pair, "self.?a.orValue(0) < 5"), ""},
		{"demanded by another rule", spec(pair, "has(self.a)", "self.a < 5"), ""},
		{"one of", "%VExactlyOneOf=a;b\n" + spec(pair, "has(self.a) ? self.a >= 0 : self.b >= 0"), ""},
		{"a map's value", "%VMaxProperties=5\n%VXValidation:rule=\"self.all(k, self[k].port < 9)\"\nEnds map[string]End ‹ends›\n" + end, warned},
		{"a list's item by index", "%VMinItems=1\n%VXValidation:rule=\"self[0].port < 9\"\nEnds []End ‹ends›\n" + end, warned},
		{"a list's items", "%VMaxItems=5\n%VXValidation:rule=\"self.all(e, e.port < 9)\"\nEnds []End ‹ends›\n" + end, warned},
		{"an escaped name", spec("Max *int32 ‹max-size,omitempty›", "self.max__dash__size < 9"), warned},
		{"a reserved word", spec("In string ‹namespace,omitempty›", "self.__namespace__ != 'kube-system'"), warned},
		{"an optional parent", spec("To *End ‹to,omitempty›", "!has(self.to.port) || self.to.port > 0") + end, warned},
		{"behind a value", spec("Mode string ‹mode›\n"+pair, "self.mode != 'capped' || self.a < 5"), warned},
		{"an enum without the zero", spec("%VEnum=X;Y\nType string ‹type,omitempty›\n"+pair, "self.type != 'X' || has(self.a)"), ""},
		{"on every update", spec(pair, "self.a == oldSelf.a"), warned},
		{"a removal that is meant to fail", spec(pair, "!has(oldSelf.a) || self.a == oldSelf.a"), ""},
		{"beside a required pattern", spec("%VPattern=`^v[0-9]+\\.[0-9]+$`\n%VMinLength=6\nTag string ‹tag›\n"+pair, "self.a < 5"), warned},
	})
}

func TestImmutableBypass(t *testing.T) {
	t.Parallel()
	const (
		fixed  = "%VXValidation:rule=\"self == oldSelf\"\n"
		disk   = "\ntype Disk struct {\nName string ‹name›\n" + fixed + "Class string ‹class›\n}"
		warned = "immutable-bypass"
	)
	runtest.CheckVariants(t, []runtest.Variant{
		{"required", fixed + "Class string ‹class›", ""},
		{"a plain bool", fixed + "Sealed bool ‹sealed,omitempty›", warned},
		{"a plain number", fixed + "Size int32 ‹size,omitempty›", warned},
		{"a list", fixed + "%VMaxItems=4\nZones []int32 ‹zones,omitempty›", warned},
		{"an optional parent", "Disk *Disk ‹disk,omitempty›\n" + disk, warned},
		{"a required parent", "Disk Disk ‹disk›\n" + disk, ""},
		{"a list's item", "// +listType=map\n// +listMapKey=name\n%VMaxItems=4\nDisks []Disk ‹disks,omitempty›\n" + disk, ""},
		{"a map's entry", "%VMaxProperties=4\nDisks map[string]Disk ‹disks,omitempty›\n" + disk, ""},
		{"on the type", "Class Class ‹class,omitempty›\n\n" + fixed + "type Class string", warned},
		{"may only grow", "%VXValidation:rule=\"self >= oldSelf\"\nSize *int32 ‹size,omitempty›", warned},
		{"the parent is immutable", spec(fixed+"Class *string ‹class,omitempty›", "self == oldSelf"), ""},
		{"k8s:immutable guards its own field", "// +k8s:immutable\nClass *string ‹class,omitempty›", ""},
		{"k8s:immutable below an optional parent", "Disk *Disk ‹disk,omitempty›\n\ntype Disk struct {\n// +k8s:immutable\nClass string ‹class›\n}", warned},
		{"an optional spec", example.KindWith("Spec *Disk ‹spec,omitempty›") + disk, ""},
		{"the fix of +immutable", "// +immutable\nSize int32 ‹size,omitempty›\n// +immutable\nDisk *resource.Quantity ‹disk,omitempty›", "marker-no-effect marker-no-effect"},
	})
}

func TestComparisons(t *testing.T) {
	t.Parallel()
	const (
		sizes = "Request resource.Quantity ‹request›\nLimit resource.Quantity ‹limit›"
		span  = "%VType=string\n%VPattern=`^([0-9]+[smh])+$`\n%VMaxLength=16\n"
		spans = span + "Least metav1.Duration ‹least›\n" + span + "Most metav1.Duration ‹most›"
		store = "%VEnum=Disk;Tape\nStore string ‹store›"
	)
	runtest.CheckVariants(t, []runtest.Variant{
		{"two quantities", spec(sizes, "self.request <= self.limit"), "cel-text-order"},
		{"a quantity and a literal", spec(sizes, "self.limit <= '64Gi'"), "cel-text-order"},
		{"measured quantities", spec(sizes, "!quantity(string(self.request)).isGreaterThan(quantity(string(self.limit)))"), ""},
		{"two durations", spec(spans, "self.least < self.most"), "cel-text-order"},
		{"behind a condition", spec("Strict bool ‹strict›\n"+spans, "!self.strict || self.least < self.most"), "cel-text-order"},
		{"measured durations", spec(spans, "duration(self.least) < duration(self.most)"), ""},
		{"plain strings", spec("A string ‹a›\nB string ‹b›", "self.a < self.b"), ""},
		{"a literal on the left", spec(store, "'disk' != self.store"), "cel-enum-literal"},
		{"a list of literals", spec(store, "self.store in ['Disk', 'Tap']"), "cel-enum-literal"},
		{"a list of enums", "%VMaxItems=3\n%Vitems:Enum=Read;Write\n%VXValidation:rule=\"'read' in self\"\nVerbs []string ‹verbs›", "cel-enum-literal"},
		{"an integer", spec("%VEnum=1;3\nN int32 ‹n›", "self.n != 2"), "cel-enum-literal"},
		{"a map's quantities", spec("Requests corev1.ResourceList ‹requests›", "self.requests['cpu'] <= '8'"), "cel-text-order"},
		{"a value that is gone", spec(store, "oldSelf.store == 'Drum' || self.store == oldSelf.store"), ""},
	})
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	const choices = "// +kubebuilder:default=1\nA *int32 ‹a,omitempty›\nB *int32 ‹b,omitempty›"
	runtest.CheckVariants(t, []runtest.Variant{
		{"a default on one choice", "%VExactlyOneOf=a;b\n" + spec(choices), "defaults-break-rule"},
		{"at least one", "%VAtLeastOneOf=a;b\n" + spec(choices), ""},
		{"a default that asks for more", spec(choices, "self.a != 1 || has(self.b)"), ""},
	})
}
