package builtin_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/model/builtin"
)

func TestPluralOf(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"po": "pods", "ingress": "ingresses", "leases": "leases", "widgets": ""} {
		if got := builtin.PluralOf(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
