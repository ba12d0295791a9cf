//go:build e2e

package e2e

import (
	"bytes"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/testkit"
)

// TestKubeVersion checks that --kube-version reports a feature exactly when this server refuses or drops it.
// It says most with an old server in KUBEBUILDER_ASSETS.
func TestKubeVersion(t *testing.T) {
	j := newJudge(t)
	const field = "\n// +kubebuilder:validation:MaxLength=40\nName string `json:\"name\"`\n"
	rule := func(arguments string) string {
		return "// +kubebuilder:validation:XValidation:rule=" + arguments + field
	}
	for sign, code := range map[string]string{
		"isURL":             rule(`"isURL(self)"`),
		"isQuantity":        rule(`"isQuantity(self)"`),
		"sets.contains":     rule(`"sets.contains(['a'], [self])"`),
		"isIP":              rule(`"isIP(self)"`),
		"format.dns":        rule(`"!format.dns1123Label().validate(self).hasValue()"`),
		"isSemver":          rule(`"isSemver(self)"`),
		"distinct":          rule(`"[self].distinct().size() == 1"`),
		"first":             rule(`"[self].first().hasValue()"`),
		"last":              rule(`"[self].last().hasValue()"`),
		"optional.unwrap":   rule(`"optional.unwrap([optional.of(self)]).size() == 1"`),
		"unwrapOpt":         rule(`"[optional.of(self)].unwrapOpt().size() == 1"`),
		"messageExpression": rule(`"true",messageExpression="self"`),
		"reason":            rule(`"true",reason=FieldValueForbidden`),
		"optionalOldSelf":   rule(`"oldSelf.hasValue()",optionalOldSelf=true`),
		"selectableFields": field + "\n// +kubebuilder:selectablefield:JSONPath=\".spec.name\"\ntype Widget struct {\nmetav1.TypeMeta `json:\",inline\"`\n" +
			"metav1.ObjectMeta `json:\"metadata,omitempty\"`\nSpec WidgetSpec `json:\"spec\"`\n}",
	} {
		t.Run(sign, func(t *testing.T) {
			dir := testkit.Module(t, testkit.Fragment(code))
			crdlint(t, dir, "generate", "-o", "crds").want(t, 0)
			definition, err := yaml.YAMLToJSON(testkit.Read(t, filepath.Join(dir, "crds", "example.com_widgets.yaml")))
			check(t, err)
			answer := j.call(t, http.MethodPost, crdsPath+"?dryRun=All", definition)
			_, spec, _ := bytes.Cut(answer.body, []byte(`"spec":{"group"`))
			works := answer.ok() && bytes.Contains(spec, []byte(sign))
			o := crdlint(t, dir, "--kube-version", j.version)
			t.Logf("on %s it works: %t", j.version, works)
			if works == strings.Contains(o.stdout, "[kube-version]") {
				t.Errorf("the server answers %.300s\ncrdlint: %s", answer.body, o)
			}
		})
	}
}
