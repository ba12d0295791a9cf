//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

// TestWorkflows checks this repository's workflow, and the one that the manual offers.
func TestWorkflows(t *testing.T) {
	_, rest, _ := strings.Cut(string(testkit.Read(t, testkit.RepoPath("docs/reference/ci.md"))), "```yaml\nname:")
	workflow, _, _ := strings.Cut(rest, "```")
	documented := filepath.Join(t.TempDir(), "crdlint.yml")
	testkit.Write(t, documented, []byte("name:"+workflow))
	run(t, testkit.RepoPath("."), "actionlint", ".github/workflows/ci.yml", documented).want(t, 0)
}
