//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/testkit"
)

// action is the part of action.yml that the tests use.
type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []json.RawMessage }
}

type actionStep struct {
	Name, ID, Run string
	Dir           string `json:"working-directory"`
	Env           map[string]string
}

func readAction(t *testing.T) (a action) {
	t.Helper()
	check(t, yaml.Unmarshal(testkit.Read(t, testkit.RepoPath("action.yml")), &a))
	return a
}

// TestActionPassesActionlint gives actionlint the action's steps as a job, because it reads only the metadata of an action. It reads
// that metadata for this repository's own workflow, in TestWorkflows.
func TestActionPassesActionlint(t *testing.T) {
	a := readAction(t)
	var inputs []string
	for name, input := range a.Inputs {
		inputs = append(inputs, fmt.Sprintf(`%q: {"type": "string", "default": %q}`, name, input.Default))
	}
	steps, err := json.Marshal(a.Runs.Steps)
	check(t, err)
	workflow, err := yaml.JSONToYAML(fmt.Appendf(nil, `{"on": {"workflow_call": {"inputs": {%s}}}, "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": %s}}}`,
		strings.Join(inputs, ", "), steps))
	check(t, err)
	file := filepath.Join(t.TempDir(), "action-as-workflow.yml")
	testkit.Write(t, file, workflow)
	run(t, testkit.RepoPath("."), "actionlint", file).want(t, 0)
}

var inputExpression = regexp.MustCompile(`\$\{\{ inputs\.([\w-]+) \}\}`)

// runAction runs the action's scripts as a runner would, in a workspace, and returns the outcome of the last one that ran. It leaves
// out the steps of actions/cache, for which the caller stands in by passing the same temporary folder again.
func runAction(t *testing.T, workspace, temp string, inputs map[string]string) (last outcome) {
	t.Helper()
	expand := func(text string) string {
		return inputExpression.ReplaceAllStringFunc(text, func(expression string) string { return inputs[inputExpression.FindStringSubmatch(expression)[1]] })
	}
	env := []string{"RUNNER_TEMP=" + temp, "RUNNER_OS=Linux", "RUNNER_ARCH=X64", "GITHUB_ACTION_PATH=" + testkit.RepoPath(".")}
	for _, name := range []string{"GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"} {
		testkit.Write(t, filepath.Join(temp, name), nil)
		env = append(env, name+"="+filepath.Join(temp, name))
	}
	for _, raw := range readAction(t).Runs.Steps {
		var step actionStep
		check(t, json.Unmarshal(raw, &step))
		if step.Run == "" {
			continue
		}
		if strings.Contains(step.Run, "${{") {
			t.Errorf("the step %q has an expression in its script, where its value would be run as code", step.Name)
		}
		addedPaths := strings.ReplaceAll(string(testkit.Read(t, filepath.Join(temp, "GITHUB_PATH"))), "\n", ":")
		args := append([]string{"PATH=" + addedPaths + os.Getenv("PATH")}, env...)
		for name, value := range step.Env {
			args = append(args, name+"="+expand(value))
		}
		if last = run(t, filepath.Join(workspace, expand(step.Dir)), "env", append(args, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)...); last.status != 0 {
			break
		}
	}
	return last
}

func TestActionRunsItsSteps(t *testing.T) {
	workspace, temp := t.TempDir(), t.TempDir()
	project := filepath.Join(workspace, "my operator")
	check(t, os.CopyFS(project, os.DirFS(testkit.RepoPath("examples/backup"))))
	for _, args := range [][]string{{"init"}, {"add", "--all"}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false", "commit", "-m", "Release"}} {
		run(t, workspace, "git", args...).want(t, 0)
	}
	inputs := map[string]string{"working-directory": "my operator"}
	fileOf := func(name string) string { return string(testkit.Read(t, filepath.Join(temp, name))) }

	runAction(t, workspace, temp, inputs).want(t, 0)
	firstKeys := fileOf("GITHUB_OUTPUT")
	if summary := fileOf("GITHUB_STEP_SUMMARY"); !strings.Contains(summary, "`breaking` not run") || !strings.Contains(summary, "`controllers` passed") {
		t.Errorf("wrong summary:\n%s", summary)
	}

	edit := func(name, old, now string) {
		file := filepath.Join(project, name)
		testkit.Write(t, file, []byte(strings.Replace(string(testkit.Read(t, file)), old, now, 1)))
	}
	edit("api/v1/backup_types.go", "Maximum=365", "Maximum=30")
	edit(".crdlint.yaml", "version: 1", "version: 1\ncontrollerGen: v0.23.0")
	inputs["against"] = "HEAD"
	o := runAction(t, workspace, temp, inputs).want(t, 1)
	if !strings.Contains(o.stdout, "::error file=my operator/api/v1/backup_types.go,") || !strings.Contains(fileOf("GITHUB_STEP_SUMMARY"), "bound-tightened") {
		t.Errorf("the breaking change is not in both the annotations and the summary: %s", o)
	}
	firstPrefix, _, _ := strings.Cut(firstKeys, "\n")
	if keys := fileOf("GITHUB_OUTPUT"); keys == firstKeys || !strings.HasPrefix(keys, firstPrefix+"\n") {
		t.Errorf("other settings should change the cache key, and not its prefix:\n%s%s", firstKeys, keys)
	}

	const code = `$(touch ran) "; touch ran; " --help`
	for _, name := range []string{"against", "against-crds", "baseline", "fail-on"} {
		o := runAction(t, workspace, temp, map[string]string{"working-directory": "my operator", name: code}).want(t, 2)
		if _, err := os.Stat(filepath.Join(project, "ran")); err == nil || !strings.Contains(o.stderr, "$(touch ran)") {
			t.Errorf("the input %s did not reach crdlint as text: %s", name, o)
		}
	}
}
