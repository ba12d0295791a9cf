//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

// judge holds the real tools.
type judge struct {
	*server
	generator string
}

func newJudge(t *testing.T) judge { return judge{startServer(t), testkit.ControllerGen(t)} }

// refusal returns why controller-gen fails on a module or the server refuses its CRDs, or "". It also returns the
// folder of the CRDs.
func (j judge) refusal(t *testing.T, dir string) (why, out string) {
	t.Helper()
	out = t.TempDir()
	// Some inputs make controller-gen take all the memory there is.
	limited := append([]string{"-c", `ulimit -v 4000000 2>/dev/null; exec "$0" "$@"`, j.generator}, testkit.GeneratorArgs("./...", "", out)...)
	if o := run(t, dir, "sh", limited...); o.status != 0 {
		return fmt.Sprintf("controller-gen fails: %.600s", o.stderr), out
	}
	files, err := filepath.Glob(filepath.Join(out, "*.yaml"))
	check(t, err)
	for _, file := range files {
		definition, err := yaml.YAMLToJSON(testkit.Read(t, file))
		check(t, err)
		if r := j.call(t, http.MethodPost, crdsPath+"?dryRun=All", definition); !r.ok() {
			return fmt.Sprintf("the server refuses: %.600s", r.status(t).Message), out
		}
	}
	return "", out
}

// agree checks that crdlint reports an error exactly when the real tools fail, and otherwise writes the same files.
// It reports whether the API installs.
func (j judge) agree(t *testing.T, dir string) bool {
	t.Helper()
	why, theirs := j.refusal(t, dir)
	ours := t.TempDir()
	o := crdlint(t, dir, "generate", "-o", ours, "--format", "json", "--kube-version", j.version)
	findings := o.findings(t)
	has := func(rules ...string) bool {
		return slices.ContainsFunc(findings, func(f report.Finding) bool { return slices.Contains(rules, f.Rule) })
	}
	var summary strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&summary, "%d: %s: %s [%s]\n", f.Line, f.Severity, f.Message, f.Rule)
	}
	written, err := os.ReadDir(theirs)
	check(t, err)
	switch {
	case has("internal") || o.status == 2 && len(written) > 0:
		t.Errorf("crdlint does not explain the failure: %s\n%s%s", why, &summary, o.stderr)
	case has("unstable-output"):
		// controller-gen's own verdict may differ from run to run.
	case why != "" && o.status != 1:
		t.Errorf("crdlint misses that %s\n%s", why, &summary)
	case why == "" && o.status == 1:
		t.Errorf("crdlint raises a false alarm:\n%s", &summary)
	case why == "":
		if differences := run(t, dir, "diff", "-r", theirs, ours); differences.status != 0 {
			t.Errorf("the files differ: %s", differences)
		}
	}
	return why == ""
}

func TestCasesAgreeWithTheRealTools(t *testing.T) {
	j := newJudge(t)
	for _, c := range testkit.Archives(t, "testdata/cases") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			j.agree(t, testkit.TempModule(t, c.Files))
		})
	}
}

// TestRandomAPIs crosses types with markers. To see one API again, run TestRandomAPIs/seed-N.
func TestRandomAPIs(t *testing.T) {
	j := newJudge(t)
	var tried, installed atomic.Int64
	t.Cleanup(func() { t.Logf("%d of %d APIs install", installed.Load(), tried.Load()) })
	for seed := range testkit.SeedCount(t, 150) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			code := testkit.RandomAPI(rand.New(rand.NewPCG(seed, 0)))
			tried.Add(1)
			if j.agree(t, testkit.TempModule(t, testkit.CompleteFragment(code))) {
				installed.Add(1)
			}
			if t.Failed() {
				t.Log("the API:\n" + code)
			}
		})
	}
}

// TestSizeLimits covers what a dry run does not show.
func TestSizeLimits(t *testing.T) {
	j := newJudge(t)
	for _, c := range []struct {
		name, goType, rule string
		fields             int
		install            []string
	}{
		{"apply", "corev1.Container", "", 4, []string{"apply"}},
		{"apply", "corev1.Container", "apply-size", 5, []string{"apply"}},
		{"store", "corev1.PodSpec", "apply-size", 4, []string{"create"}},
		{"store", "corev1.PodSpec", "storage-size", 6, []string{"create"}},
	} {
		code := fmt.Appendf(nil, "// +groupName=%s%d.example.com\npackage v1\n", c.name, c.fields)
		for i := range c.fields {
			code = fmt.Appendf(code, "F%d *%s `json:\"f%[1]d,omitempty\"`\n", i, c.goType)
		}
		dir := testkit.TempModule(t, testkit.CompleteFragment(string(code)))
		var rules []string
		for _, f := range crdlint(t, dir, "--format", "json", "--disable", "pruned-data").findings(t) {
			rules = append(rules, f.Rule)
		}
		if got := strings.Join(rules, ","); got != c.rule {
			t.Errorf("%d fields of %s: got %q, want %q", c.fields, c.goType, got, c.rule)
		}
		_, out := j.refusal(t, dir)
		refused := c.rule == "storage-size" || c.rule == "apply-size" && c.install[0] == "apply"
		if o := j.kubectl(t, dir, append(c.install, "-f", out)...); (o.status != 0) != refused {
			t.Errorf("%d fields of %s: kubectl %s gives %s", c.fields, c.goType, c.install, o)
		}
	}
}
