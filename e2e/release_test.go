//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/simulate/apiserver"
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
		"a.b/c":             "// +kubebuilder:validation:XValidation:rule=\"has(self.`a.b/c`)\"\nLabels map[string]string `json:\"labels\"`",
		"messageExpression": rule(`"true",messageExpression="self"`),
		"reason":            rule(`"true",reason=FieldValueForbidden`),
		"optionalOldSelf":   rule(`"oldSelf.hasValue()",optionalOldSelf=true`),
		"selectableFields": field + "\n// +kubebuilder:selectablefield:JSONPath=\".spec.name\"\ntype Widget struct {\nmetav1.TypeMeta `json:\",inline\"`\n" +
			"metav1.ObjectMeta `json:\"metadata,omitempty\"`\nSpec WidgetSpec `json:\"spec\"`\n}",
	} {
		t.Run(sign, func(t *testing.T) {
			dir := testkit.TempModule(t, testkit.CompleteFragment(code))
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

// TestOlderCostsAndRanges holds the checks that changed in 1.36 and 1.37 against the server, whichever side of them it is on.
func TestOlderCostsAndRanges(t *testing.T) {
	j := newJudge(t)
	release, err := apiserver.ParseRelease(j.version)
	check(t, err)

	onName := func(items, rules int) string {
		return fmt.Sprintf("// +kubebuilder:validation:MaxItems=%d\n// +kubebuilder:validation:items:MaxLength=63\nPeers []string `json:\"peers\"`\n\n", items) +
			strings.Repeat("// +kubebuilder:validation:XValidation:rule=\"self.spec.peers.all(p, p.startsWith(self.metadata.name))\"\n", rules) +
			"type Widget struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata,omitempty\"`\nSpec WidgetSpec `json:\"spec\"`\n}"
	}
	const asn = "// +kubebuilder:validation:Minimum=0\n// +kubebuilder:validation:Maximum=4294967295\nASN uint32 `json:\"asn\"`"
	for name, c := range map[string]struct {
		code     string
		installs bool
	}{
		"the longest list that fits": {onName(31, 1), true},
		"one item more":              {onName(32, 1), release >= 37},
		"the most rules that fit":    {onName(31, 10), true},
		"one rule more":              {onName(31, 11), release >= 37},
		"a default beside the bound": {"// +kubebuilder:default=1\n" + asn, release < 36},
	} {
		t.Run(name, func(t *testing.T) {
			if installs := j.agree(t, testkit.TempModule(t, testkit.CompleteFragment(c.code))); installs != c.installs {
				t.Errorf("on %s it installs: %t", j.version, installs)
			}
		})
	}

	dir := testkit.TempModule(t, testkit.CompleteFragment(asn))
	crdlint(t, dir, "generate", "-o", "crds").want(t, 0)
	j.kubectl(t, dir, "create", "-f", "crds").want(t, 0)
	j.await(t, "/apis/example.com/v1/widgets")
	for value, isCreated := range map[int64]bool{1: release < 36, 1 << 31: release < 36, 1 << 32: false} {
		testkit.Write(t, filepath.Join(dir, "a.yaml"), fmt.Appendf(nil, "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {asn: %d}}", value))
		theirs := j.kubectl(t, dir, "create", "--dry-run=server", "-f", "a.yaml")
		ours := crdlint(t, dir, "validate", "a.yaml", "--kube-version", j.version)
		if (theirs.status == 0) != isCreated || (ours.status == 0) != isCreated {
			t.Errorf("asn %d on %s:\nkubectl: %s\ncrdlint: %s", value, j.version, theirs, ours)
		}
	}
}
