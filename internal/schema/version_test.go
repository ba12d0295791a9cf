package schema

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestVersionsAreThoseOfGoMod(t *testing.T) {
	t.Parallel()
	goMod := string(testkit.Read(t, testkit.RepoPath("go.mod")))
	for _, requirement := range []string{"sigs.k8s.io/controller-tools " + ToolsVersion(), "k8s.io/apiextensions-apiserver " + APIServerModuleVersion()} {
		if !strings.Contains(goMod, "\t"+requirement+"\n") {
			t.Errorf("go.mod does not require %s", requirement)
		}
	}
}
