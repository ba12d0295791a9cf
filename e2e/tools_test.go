//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcome is how a program ended.
type outcome struct {
	status         int
	stdout, stderr string
}

func (o outcome) String() string {
	return "exit status " + strconv.Itoa(o.status) + "\n" + o.stdout[:min(len(o.stdout), 3000)] + o.stderr[:min(len(o.stderr), 1500)]
}

func run(t *testing.T, dir, program string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			t.Fatal(err)
		}
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// crdlint runs the binary that make e2e has built.
func crdlint(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	return run(t, dir, testkit.RepoPath("bin/crdlint"), args...)
}

func (o outcome) want(t *testing.T, status int) outcome {
	t.Helper()
	if o.status != status {
		t.Fatalf("want exit status %d, got %s", status, o)
	}
	return o
}

func (o outcome) findings(t *testing.T) []report.Finding {
	t.Helper()
	var parsed struct{ Findings []report.Finding }
	if err := json.Unmarshal([]byte(o.stdout), &parsed); err != nil {
		t.Fatalf("no JSON report: %s", o)
	}
	return parsed.Findings
}
