//go:build e2e && release

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/testkit"
)

// TestRequestsOfARealProgram runs a program with controller-runtime against a server that enforces RBAC and owner references.
// Each of its requests must be forbidden under the role of its markers, and allowed once crdlint has fixed those.
func TestRequestsOfARealProgram(t *testing.T) {
	s := startServer(t, "--authorization-mode", "RBAC", "--enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	archive := txtar.Parse(testkit.Read(t, "testdata/requests.txtar"))
	requests := strings.Count(string(archive.Files[0].Data), "\tawait(")
	dir := testkit.ControllerModule(t, archive.Files)
	testkit.Run(t, dir, "go", "build", "-o", "program", "./cmd")
	s.kubectl(t, dir, "create", "-f", "objects.yaml").want(t, 0)
	t.Setenv("KUBECONFIG", s.file("kubeconfig"))
	runAs := func(user string) string {
		testkit.Run(t, dir, testkit.ControllerGen(t), "rbac:roleName="+user, "paths=./...", "output:rbac:dir="+user)
		s.kubectl(t, dir, "apply", "-f", user).want(t, 0)
		s.kubectl(t, dir, "create", "rolebinding", user, "--role", user, "--user", user).want(t, 0)
		s.kubectl(t, dir, "create", "clusterrolebinding", user, "--clusterrole", user, "--user", user).want(t, 0)
		s.awaitAccess(t, dir, user, "pods")
		return run(t, dir, filepath.Join(dir, "program"), user).want(t, 0).stdout
	}

	if said := runAs("flagged"); requests == 0 || strings.Count(said, "forbidden: true") != requests {
		t.Errorf("want %d requests forbidden, got:\n%s", requests, said)
	}
	crdlint(t, dir, "controllers", "--enable", "hardening", "--fix", "--unsafe-fixes", "--fail-on", "warning").want(t, 0)
	if said := runAs("fixed"); strings.Count(said, "forbidden: false") != requests {
		t.Errorf("want %d requests allowed, got:\n%s", requests, said)
	}
}
