//go:build hack && unix

package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const invalidNameTest = `tests:
  - create: {apiVersion: %s, kind: %s, metadata: {name: Not Valid}}
    errors: [{field: metadata.name}]
`

// compareCIWithCommands times crdlint ci against the six commands whose work it does. generate --check repeats the plain check, so
// a job can leave that one out, and the table has that ratio too.
func compareCIWithCommands(crdlint, scratch string) error {
	const rounds = 5
	userCache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	// A CI job has the pinned controller-gen in its cache, but not what that generated.
	dropOutput := func() error { return os.RemoveAll(filepath.Join(userCache, "crdlint", "output")) }
	nothing := func() error { return nil }

	fmt.Println("\n| Operator | The six commands | crdlint ci | time | memory | time, against five |\n|---|---|---|---|---|---|")
	var logSums [3]float64
	for i, o := range operators() {
		dir, baseline := filepath.Join(scratch, fmt.Sprint("ci", i)), filepath.Join(scratch, fmt.Sprint("baseline", i))
		if err := o.setUpForCI(crdlint, dir, filepath.Join(scratch, o.release), baseline); err != nil {
			return err
		}
		call := func(prepare func() error, args ...string) command {
			return command{dir, slices.Concat([]string{crdlint}, args, []string{"--baseline", baseline}), prepare, 0}
		}
		commands := []command{
			call(dropOutput, "ci", "--against", "HEAD"),
			call(dropOutput, "generate", "--check"), call(nothing, "controllers"), call(nothing, "validate"), call(nothing, "test"),
			call(nothing, "breaking", "--against", "HEAD"), call(nothing),
		}
		results, err := mediansOfAllProcesses(rounds, commands)
		if err != nil {
			return err
		}
		var separate cost
		for _, result := range results[1:] {
			separate = cost{separate.seconds + result.seconds, max(separate.mebibytes, result.mebibytes)}
		}
		time, memory := results[0].over(separate)
		againstFive := results[0].seconds / (separate.seconds - results[len(results)-1].seconds)
		fmt.Printf("| %s | %s | %s | %.2f | %.2f | %.2f |\n", o.name, separate, results[0], time, memory, againstFive)
		for i, ratio := range []float64{time, memory, againstFive} {
			logSums[i] += math.Log(ratio)
		}
	}
	mean := func(i int) float64 { return math.Exp(logSums[i] / float64(len(operators()))) }
	fmt.Printf("| geometric mean | | | **%.2f** | **%.2f** | **%.2f** |\n", mean(0), mean(1), mean(2))
	return nil
}

// setUpForCI gives the operator what each part of ci needs: settings, a test file, a commit, and a baseline of its findings.
func (o operator) setUpForCI(crdlint, dir, toolsDir, baseline string) error {
	if _, err := o.setUp(crdlint, dir, toolsDir); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "name.crdtest.yaml"), fmt.Appendf(nil, invalidNameTest, o.apiVersion, o.kind), 0o666); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"git", "init"},
		{"git", "add", "--all"},
		{"git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgSign=false", "commit", "--message", "Import"},
		{crdlint, "ci", "--write-baseline", baseline},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return errors.Join(fmt.Errorf("on %s, %v printed:\n%s", o.name, args, out), err)
		}
	}
	return nil
}
