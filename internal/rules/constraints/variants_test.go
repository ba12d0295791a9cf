package constraints_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestPatterns(t *testing.T) {
	t.Parallel()
	var variants []runtest.Variant
	for pattern, want := range map[string]string{
		`^a|b|c$`: "pattern-anchors", `^[|a]|(b|c)$`: "pattern-anchors", `[a-z]*`: "pattern-anchors", `^[a-z]*`: "pattern-anchors", `(a|b)?$`: "pattern-anchors",
		`(?i)^yes|no$`: "pattern-anchors", `^file://|\.git$`: "", `^(a|b)$`: "", `^a$|^b$`: "", `^a|^b$`: "", `^$|\.yaml$`: "", `^a\|b$`: "", `.*`: "", `^.*$`: "", `[a-z]+`: "", `^[a-z]*$`: "", `(^a$)|(^b$)`: "",
	} {
		variants = append(variants, runtest.Variant{pattern, "%VPattern=`" + pattern + "`\nName string ‹name›", want})
	}
	runtest.CheckVariants(t, variants)
}

func TestEnumsAndSets(t *testing.T) {
	t.Parallel()
	const stages = "type Stage string\n\nconst (\nQueued Stage = \"Queued\"\nDone Stage = \"Done\"\n)"
	runtest.CheckVariants(t, []runtest.Variant{
		{"a type's enum", "Stage Stage ‹stage›\n\n%VEnum=Queued\n" + stages, "enum-incomplete"},
		{"a list's items", "Stages []Stage ‹stages›\n\n%VEnum=Queued\n" + stages, "enum-incomplete"},
		{"a subset in the spec", "%VEnum=Queued\nStage Stage ‹stage›\n\n" + stages, ""},
		{"a subset in the status", example.KindWithStatus("status,omitempty", "%VEnum=Queued\nStage Stage ‹stage,omitempty›", markers.StatusLine) + "\n\n" + stages, "enum-incomplete"},
		{"an unexported constant", "Stage Stage ‹stage›\n\n%VEnum=Queued;Done\n" + stages + "\n\nconst unknown Stage = \"?\"", ""},
		{"a deprecated constant", "Stage Stage ‹stage›\n\n%VEnum=Queued;Done\n" + stages + "\n\nconst (\n// Deprecated: gone.\nOld Stage = \"Old\"\n)", ""},
		{"integers", "Level Level ‹level›\n\n%VEnum=1;2\ntype Level int32\n\nconst (\nNone Level = iota\nLow\nMid\nHigh\n)", "enum-incomplete"},
		{"a set of lists", "// +listType=set\nRows [][]int32 ‹rows›", "set-of-objects"},
		{"a set of scalars", "// +listType=set\nPorts []intstr.IntOrString ‹ports›", ""},
	})
}

func TestRanges(t *testing.T) {
	t.Parallel()
	const full = "%VMinimum=0\n%VMaximum=4294967295\n"
	runtest.CheckVariants(t, []runtest.Variant{
		{"a uint32", full + "ASN uint32 ‹asn›", "impossible-bounds"},
		{"a uint32 with the advised format", full + "%VFormat=int64\nASN uint32 ‹asn›", ""},
		{"a named type", "ASN ASN ‹asn›\n\n" + full + "type ASN uint32", "impossible-bounds"},
		{"a named type with the advised format", "ASN ASN ‹asn›\n\n" + full + "%VFormat=int64\ntype ASN uint32", ""},
		{"the items of a list", "%Vitems:Maximum=4294967295\nPorts []int32 ‹ports›", "impossible-bounds"},
		{"items with the advised format", "%Vitems:Minimum=0\n%Vitems:Maximum=4294967295\n%Vitems:Format=int64\nASNs []uint32 ‹asns›", ""},
		{"a minimum", "%VMinimum=-2147483649\nSize int32 ‹size›", "impossible-bounds"},
		{"the largest int64, which a float64 rounds up", "%VMaximum=9223372036854775807\nSize int64 ‹size›", "impossible-bounds"},
		{"the whole range", "%VMinimum=-2147483648\n%VMaximum=2147483647\nSize int32 ‹size›", ""},
		{"an int64", full + "Size int64 ‹size›", ""},
	})
}
