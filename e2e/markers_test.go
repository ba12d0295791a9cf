//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestMarkersAgreeWithTheServer puts each set of markers in a package of its own. crdlint must say that the server rejects what
// controller-gen generates from them exactly if it does.
func TestMarkersAgreeWithTheServer(t *testing.T) {
	const hook = "+kubebuilder:webhook:path=/v,mutating=false,failurePolicy=fail,sideEffects=None,groups=example.com,resources=widgets," +
		"verbs=create,versions=v1,name=w.example.com,admissionReviewVersions=v1"
	sets := [][]string{
		{hook}, {hook, hook}, {hook, edit.WithArgument(hook, "mutating", "true")}, {hook + ",servicePort=70000"},
		{strings.Replace(hook, "path=/v", `url="http://example.com/v"`, 1)}, {strings.Replace(hook, "path=/v", `url="https://example.com/v"`, 1)},
		{hook + ",patch=`{\"objectSelector\":{\"matchExpressions\":[{\"key\":\"a\",\"operator\":\"In\"}]}}`"},
	}
	for _, argument := range []string{
		"name=example.com", "name=W.example.com", "verbs=patch", "verbs=CONNECT", "verbs=*;create", "failurePolicy=fial", "failurePolicy=Ignore",
		"admissionReviewVersions=v2", "admissionReviewVersions=v2;v1beta1", "admissionReviewVersions=v1;v1", "groups=*;apps", `groups=""`, "versions=*;v1", `versions=""`,
		"resources=*;pods", "resources=pods;*", "resources=*;pods/log", "resources=*/*;pods", "resources=pods/*;pods/log", "resources=pods/log;pods/*",
		"path=v", "path=/a_b", "path=/mutate--v1-pod", "path=/a/b/",
	} {
		name, value, _ := strings.Cut(argument, "=")
		sets = append(sets, []string{edit.WithArgument(hook, name, value)})
	}
	const grant = "+kubebuilder:rbac:verbs=get,"
	for _, arguments := range []string{
		"resources=pods", "groups=apps", `groups="",resources=pods`, "groups=,resources=pods", "urls=/version", "urls=/version,namespace=default",
		`urls=/version,groups="",resources=pods`, "urls=/version,resourceNames=a",
	} {
		sets = append(sets, []string{grant + arguments})
	}
	for _, group := range []string{"core", "apps"} {
		without, with := grant+"resources=pods", grant+"resources=pods,groups="+group
		sets = append(sets, []string{without, with}, []string{with, without})
	}

	var files []txtar.File
	for i, set := range sets {
		files = append(files, txtar.File{Name: fmt.Sprintf("p%d/doc.go", i), Data: fmt.Appendf(nil, "package p\n\n// %s\n", strings.Join(set, "\n// "))})
	}
	s, dir, rejected := startServer(t), testkit.TempModule(t, files), 0
	for i, set := range sets {
		pkg := fmt.Sprintf("./p%d", i)
		isFlagged := slices.ContainsFunc(crdlint(t, dir, "controllers", "--format", "json", pkg).want(t, 0).findings(t), func(f report.Finding) bool {
			return strings.Contains(f.Message, "the server rejects")
		})
		check(t, os.RemoveAll(filepath.Join(dir, "out")))
		testkit.Run(t, dir, testkit.ControllerGen(t), "rbac:roleName=r", "webhook", "paths="+pkg, "output:dir=out")
		created := s.kubectl(t, dir, "create", "--dry-run=server", "--validate=false", "-f", "out")
		if isFlagged != (created.status != 0) {
			t.Errorf("%q: whether crdlint says that it is rejected is %t, and kubectl says: %s", set, isFlagged, created)
		}
		if isFlagged {
			rejected++
		}
	}
	if rejected == 0 || rejected == len(sets) {
		t.Errorf("%d of %d sets are rejected", rejected, len(sets))
	}
}
