package load

import "testing"

func TestIsBuiltIn(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]bool{
		"k8s.io/api/apps/v1": true,
		"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1":                 true,
		"k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1": false,
		"k8s.io/api-widgets/v1":  false,
		"example.com/k8s.io/api": false,
	} {
		if got := IsBuiltIn(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
