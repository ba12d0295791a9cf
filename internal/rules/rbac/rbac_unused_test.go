package rbac_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/rules/rbac"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestWhenUnusedGrantsAreReported(t *testing.T) {
	t.Parallel()
	const rule, start = "rbac-unused", "func main() {\n"
	example := rbac.Rules().Select(rule)[0].Bad
	for name, c := range map[string]struct {
		enable, imports, marker, code string
		findings                      int
		note                          string
	}{
		"by its name":      {enable: rule, findings: 1},
		"under hardening":  {enable: "hardening"},
		"under its group":  {enable: "controllers"},
		"a dynamic client": {enable: rule, imports: `import "k8s.io/client-go/dynamic"`, code: "dynamic.NewForConfigOrDie(nil)", note: "cmd.main has a client"},
		"another program":  {enable: rule, imports: `import "os/exec"`, code: `exec.Command("kubectl")`, note: "runs another program"},
		"a role that is created": {
			enable: rule, imports: `import rbacv1 "k8s.io/api/rbac/v1"`, marker: "// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles,verbs=create",
			code: "var c client.Client\n_ = c.Create(nil, &rbacv1.Role{})", note: "may write roles",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			code := strings.Replace(example, start, c.imports+"\n\n"+c.marker+"\n\n"+start+c.code+"\n", 1)
			plan := runtest.EnableAndDisable(t, runtest.PlanIn(t, testkit.ControllerModule(t, testkit.CompleteFragment(code))), []string{c.enable}, nil)
			r := runtest.Must(run.Controllers(t.Context(), plan, nil))(t)
			hasNote := slices.ContainsFunc(r.Notes, func(note string) bool { return strings.Contains(note, c.note) })
			if runtest.CountFindings(r, rule) != c.findings || hasNote != (c.note != "") {
				t.Errorf("got the notes %q and:\n%s", r.Notes, runtest.ReportText(t, plan, r))
			}
		})
	}
}
