package comments_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestOnlyMarkersThatMatter(t *testing.T) {
	t.Parallel()
	runtest.CheckVariants(t, []runtest.Variant{
		{"optional on a required field", "// +Optional\nNote string ‹note›", "marker-typo"},
		{"required on a required field", "// +Required\nNote string ‹note›", ""},
		{"a bound that is there", "%VMaxlength=8\n%VMaxLength=8\nNote string ‹note›", ""},
		{"a bound that differs", "%VMaxlength=4\n%VMaxLength=8\nNote string ‹note›", "marker-typo"},
		{"a bound that the type has", "Note Note ‹note› %VMaxLength=8\n\n%VMaxLength=8\ntype Note string", ""},
		{"a bound that one use lacks", "%VType=string\n%VMaxLength=8\nA Note ‹a›\nB Note ‹b›\n\n%VMaxlength=8\ntype Note string", "marker-typo"},
		{"the usual scope", example.Kind("+kubebuilder:resources:scope=Namespaced"), ""},
		{"another scope", example.Kind("+kubebuilder:resources:scope=Cluster"), "marker-typo"},
		{"a scope above the package", "// +groupName=example.com\n// +kubebuilder:resource:scope=Cluster\npackage v1\n", "marker-misplaced"},
		{"the usual scope there", "// +groupName=example.com\n// +kubebuilder:resource:scope=Namespaced\npackage v1\n", ""},
		{"a block comment", "/*\n+optional\n*/\nNote string ‹note,omitempty›", ""},
		{"unique items in a set", "// +listType=set\n%VUniqueItems:true\nTags []string ‹tags›", ""},
		{"optional on a type", "Note Note ‹note›\n\n%VOptional\ntype Note string", "marker-misplaced"},
		{"a wrong prefix", "// +kubebuild:validation:Minimum=1\nA int32 ‹a›\n// +kb:default=1\nB *int32 ‹b,omitempty›", "marker-typo marker-typo"},
		{"another tool's prefix", "// +acme:validation:Minimum=1\n// +kubevirt:default=1\nA int32 ‹a›", ""},
		{"a ref beside a default", "// +default=ref(Fast)\n// +kubebuilder:default=fast\nMode *string ‹mode,omitempty›\n\nconst Fast = \"fast\"", ""},
		{"a ref in the other marker", "// +kubebuilder:default=ref(Fast)\nMode *string ‹mode,omitempty›\n\nconst Fast = \"fast\"", "marker-no-effect"},
		{"no prefix", example.Kind("+resource:scope=Cluster"), "marker-typo"},
		{"no prefix, and no change", example.Kind("+resource:path=widgets"), ""},
		{"validation-gen's prefix", "// +k8s:validation:Maximum=5\nSize int32 ‹size›", "marker-no-effect"},
		{"a ref on a plain number", "// +default=ref(Two)\nSize int32 ‹size,omitempty›\n\nconst Two = 2", "marker-no-effect"},
	})
}
