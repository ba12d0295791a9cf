package usage

import (
	"testing"

	"github.com/crdlint/crdlint/internal/model/api"
)

// The evidence_test.go files of the rule families test the other questions, through the findings that depend on them.

func TestIsNewer(t *testing.T) {
	t.Parallel()
	order := []string{"v1alpha1", "v1alpha2", "v1beta1", "v1", "v2alpha1", "v2", "v10"}
	for i, a := range order {
		for j, b := range order {
			if got := IsNewer(&api.Version{Name: a}, &api.Version{Name: b}); got != (i > j) {
				t.Errorf("whether %s is newer than %s is %t", a, b, got)
			}
		}
	}
}
