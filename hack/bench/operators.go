//go:build hack && unix

package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// operator is a published module, with the controller-gen calls of its Makefile's targets manifests and generate.
type operator struct {
	name, module, release string
	manifests, generate   []string
	// typesFile is a file of the API to edit.
	typesFile string
	// apiVersion and kind name one of its kinds.
	apiVersion, kind string
}

func operators() []operator {
	const object, crdOutput = "object:headerFile=hack/boilerplate.go.txt", "output:crd:artifacts:config=config/crd/bases"
	return []operator{
		{
			name: "cloudnative-pg v1.28.0", module: "github.com/cloudnative-pg/cloudnative-pg@v1.28.0", release: "v0.19.0",
			manifests: []string{"crd", "rbac:roleName=manager", "webhook", "paths=./...", crdOutput},
			generate:  []string{object, "paths=./..."}, typesFile: "api/v1/cluster_types.go",
			apiVersion: "postgresql.cnpg.io/v1", kind: "Cluster",
		},
		{
			name: "kuberay v1.5.0", module: "github.com/ray-project/kuberay/ray-operator@v1.5.0", release: "v0.16.5",
			manifests: []string{
				"crd:maxDescLen=0,generateEmbeddedObjectMeta=true,allowDangerousTypes=true", "rbac:roleName=kuberay-operator", "webhook", "paths=./...", crdOutput,
			},
			generate: []string{object, "paths=./..."}, typesFile: "apis/ray/v1/raycluster_types.go",
			apiVersion: "ray.io/v1", kind: "RayCluster",
		},
		{
			name: "LeaderWorkerSet v0.10.0", module: "sigs.k8s.io/lws@v0.10.0", release: "v0.17.2",
			manifests: []string{"crd:generateEmbeddedObjectMeta=true", "rbac:roleName=manager-role", "webhook", "paths={./api/..., ./pkg/...}", crdOutput},
			generate:  []string{object, "paths=./api/..."}, typesFile: "api/leaderworkerset/v1/leaderworkerset_types.go",
			apiVersion: "leaderworkerset.x-k8s.io/v1", kind: "LeaderWorkerSet",
		},
	}
}

// compareWithMakefiles times crdlint generate against the two calls that it replaces.
func compareWithMakefiles(crdlint, scratch string) error {
	const rounds = 5
	fmt.Println("\n| Operator | controller-gen | The two calls | After an edit | time | memory | Unchanged | time | memory |\n|---|---|---|---|---|---|---|---|---|")
	var logSums [4]float64
	for i, o := range operators() {
		dir := filepath.Join(scratch, fmt.Sprint("operator", i))
		generator, err := o.setUp(crdlint, dir, filepath.Join(scratch, o.release))
		if err != nil {
			return err
		}
		edit, nothing := o.editor(dir), func() error { return nil }
		ours := []string{crdlint, "generate", "--enable", "conventions,contested"}
		commands := []command{
			{dir, append([]string{generator}, o.manifests...), edit, 0}, {dir, append([]string{generator}, o.generate...), nothing, 0},
			{dir, ours, edit, 0}, {dir, ours, nothing, 0},
		}
		results, err := mediansOfAllProcesses(rounds, commands)
		if err != nil {
			return err
		}
		// The comparison is only fair if both write the same files.
		for _, c := range []command{commands[0], commands[1], {dir, []string{crdlint, "generate", "--check", "--shipped="}, nothing, 0}} {
			if _, err := c.measure(); err != nil {
				return err
			}
		}
		theirs := cost{results[0].seconds + results[1].seconds, max(results[0].mebibytes, results[1].mebibytes)}
		fmt.Printf("| %s | %s | %s |", o.name, o.release, theirs)
		for i, result := range results[2:] {
			time, memory := result.over(theirs)
			fmt.Printf(" %s | %.2f | %.2f |", result, time, memory)
			logSums[2*i] += math.Log(time)
			logSums[2*i+1] += math.Log(memory)
		}
		fmt.Println()
	}
	mean := func(i int) float64 { return math.Exp(logSums[i] / float64(len(operators()))) }
	fmt.Printf("| geometric mean | | | | **%.2f** | **%.2f** | | **%.2f** | **%.2f** |\n", mean(0), mean(1), mean(2), mean(3))
	return nil
}

// setUp copies the operator into dir and runs crdlint init there. It installs the operator's controller-gen into toolsDir, and
// returns its path.
func (o operator) setUp(crdlint, dir, toolsDir string) (generator string, err error) {
	runIn := func(dir string, args ...string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOBIN="+toolsDir)
		out, failure := cmd.Output()
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%v: %w", args, failure))
		}
		return strings.TrimSpace(string(out))
	}
	outsideModules := filepath.Dir(dir)
	runIn(outsideModules, "go", "install", "sigs.k8s.io/controller-tools/cmd/controller-gen@"+o.release)
	runIn(outsideModules, "go", "mod", "download", o.module)
	source := runIn(outsideModules, "go", "list", "-m", "-f", "{{.Dir}}", o.module)
	if err = errors.Join(err, os.CopyFS(dir, os.DirFS(source))); err != nil {
		return "", err
	}
	summary := runIn(dir, crdlint, "init")
	for _, want := range []string{"controllerGen: " + o.release, "outputDir: config/crd/bases", "set deepCopy", "set rbac", "set webhooks"} {
		if !strings.Contains(summary, want) {
			return "", errors.Join(err, fmt.Errorf("on %s, crdlint init does not say %q:\n%s", o.name, want, summary))
		}
	}
	return filepath.Join(toolsDir, "controller-gen"), err
}

// editor returns a function that adds a field to the API. Its name is one that no earlier run has put into crdlint's cache.
func (o operator) editor(dir string) func() error {
	file := filepath.Join(dir, o.typesFile)
	original, readErr := os.ReadFile(file)
	return func() error {
		before, after, found := strings.Cut(string(original), "Spec struct {\n")
		if !found {
			return errors.Join(readErr, fmt.Errorf("%s declares no spec", file))
		}
		added := fmt.Sprintf("\t// +optional\n\tAdded%d *bool `json:\"added%[1]d,omitempty\"`\n\n", time.Now().UnixNano())
		return os.WriteFile(file, []byte(before+"Spec struct {\n"+added+after), 0o666)
	}
}
