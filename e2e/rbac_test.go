//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestRoles has a server with RBAC on judge controller-gen's role for flagged code, before and after the fix.
func TestRoles(t *testing.T) {
	s := startServer(t, "--authorization-mode", "RBAC")
	dir := testkit.ControllerModule(t, testkit.CompleteFragment(
		example.KindWithStatus("status,omitzero", "Ready bool `json:\"ready,omitempty\"`", "+kubebuilder:subresource:status")+
			"\n\n// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch;update;patch\n"+
			"// +kubebuilder:rbac:groups=example.com,resources=widgets/status,verbs=get\n\n"+
			"func save(ctx context.Context, c client.Client, w *Widget) error { return c.Status().Patch(ctx, w, client.Merge) }"))
	crdlint(t, dir, "generate", "-o", "crds").want(t, 0)
	s.install(t, filepath.Join(dir, "crds", "example.com_widgets.yaml"))
	testkit.Write(t, filepath.Join(dir, "a.json"), []byte(`{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}}`))
	s.kubectl(t, dir, "create", "-f", "a.json").want(t, 0)
	saveAs := func(user string) outcome {
		testkit.Run(t, dir, testkit.ControllerGen(t), "rbac:roleName="+user, "paths=./...", "output:rbac:dir="+user)
		s.kubectl(t, dir, "apply", "-f", user).want(t, 0)
		s.kubectl(t, dir, "create", "clusterrolebinding", user, "--clusterrole", user, "--user", user).want(t, 0)
		s.awaitAccess(t, dir, user, "widgets")
		return s.kubectl(t, dir, "--as", user, "patch", "widget", "a", "--subresource", "status", "--type", "merge", "-p", `{"status": {"ready": true}}`)
	}

	crdlint(t, dir, "controllers", "--fail-on", "warning").want(t, 1)
	if said := saveAs("flagged").want(t, 1).String(); !strings.Contains(said, `cannot patch resource "widgets/status"`) {
		t.Errorf("the flagged role fails for another reason: %s", said)
	}
	crdlint(t, dir, "controllers", "--fix", "--unsafe-fixes", "--fail-on", "warning").want(t, 0)
	saveAs("fixed").want(t, 0)
}

// awaitAccess waits until a user may list a resource, since the authorizer learns of a binding a moment later.
func (s *server) awaitAccess(t *testing.T, dir, user, resource string) {
	t.Helper()
	for range 100 {
		if s.kubectl(t, dir, "--as", user, "get", resource).status == 0 {
			return
		}
	}
	t.Fatalf("%s may not list %s", user, resource)
}
