// Package runtest runs crdlint's commands on small projects, for the tests of other packages. Only tests import it.
package runtest

import (
	"bytes"
	"context"
	"fmt"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

// Must returns the result of a call, or stops the test if the call returned an error. Use it as Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// PlanIn returns the plan for running crdlint in dir. It reads the settings file in dir, if there is one.
func PlanIn(tb testing.TB, dir string) *run.Plan {
	tb.Helper()
	plan := Must(run.ReadPlan(report.Paths{Dir: dir, Root: dir}, ""))(tb)
	plan.Installer.CacheDir = "" // no result may depend on the releases that this machine has installed
	return plan
}

// EnableAndDisable turns rules on and off in plan, and returns the same plan.
func EnableAndDisable(tb testing.TB, plan *run.Plan, enable, disable []string) *run.Plan {
	tb.Helper()
	if err := plan.Policy.EnableAndDisable(enable, disable); err != nil {
		tb.Fatal(err)
	}
	return plan
}

// Model loads the Go packages of a plan's top-level API, and returns their model without generating CRDs.
func Model(tb testing.TB, plan *run.Plan) *api.API {
	tb.Helper()
	if plan.Top.Workspace == nil {
		plan.Top.Workspace = Must(load.Open(tb.Context(), plan.Top.Packages))(tb)
	}
	return api.Build(Must(plan.Top.Workspace.Check(plan.Overlay))(tb), plan.Top.CRDOptions.ModelOptions())
}

// Compiled loads the Go packages of a plan's top-level API, and generates their CRDs.
func Compiled(tb testing.TB, plan *run.Plan) *schema.Result {
	tb.Helper()
	return Must(schema.Compile(tb.Context(), Model(tb, plan), plan.Top.CRDOptions, func(*api.Kind) {}))(tb)
}

// ReportText returns the report of r in the text format, as the command prints it.
func ReportText(tb testing.TB, plan *run.Plan, r *run.Outcome) string {
	tb.Helper()
	var out strings.Builder
	if err := r.Write(&out, report.WriteOptions{Format: report.Text, Paths: plan.Paths}); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

// CountFindings returns how many findings in r belong to the named rule.
func CountFindings(r *run.Outcome, rule string) (n int) {
	for _, f := range r.Findings {
		if f.Rule == rule {
			n++
		}
	}
	return n
}

// Projects creates plans for small test APIs. APIs with the same file and package names share one workspace, and supply
// their own content through an overlay, so the Kubernetes packages are listed and parsed only once. It is safe for use by
// parallel subtests.
type Projects struct {
	owner testing.TB

	mutex    sync.Mutex
	byLayout map[string]project
}

type project struct {
	dir       string
	workspace func() (*load.Workspace, error)
}

// NewProjects returns an empty cache of test modules, from which Plan creates plans. The shared modules are deleted when
// tb ends.
func NewProjects(tb testing.TB) *Projects {
	return &Projects{owner: tb, byLayout: map[string]project{}}
}

// Plan returns the plan of running crdlint on a module with these files.
func (p *Projects) Plan(tb testing.TB, files []txtar.File) *run.Plan {
	tb.Helper()
	stubs, ok := stubsFor(files)
	if !ok {
		return PlanIn(tb, testkit.TempModule(tb, files))
	}
	shared := p.sharedProject(tb, stubs)
	plan := PlanIn(tb, shared.dir)
	plan.Top.Workspace, plan.Overlay = Must(shared.workspace())(tb), load.Overlay{}
	for _, file := range files {
		plan.Overlay[filepath.Join(shared.dir, file.Name)] = file.Data
	}
	return plan
}

func (p *Projects) sharedProject(tb testing.TB, stubs []txtar.File) project {
	tb.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	layout := string(txtar.Format(&txtar.Archive{Files: stubs}))
	if _, known := p.byLayout[layout]; !known {
		dir := p.owner.TempDir()
		testkit.WriteModule(tb, dir, stubs)
		p.byLayout[layout] = project{dir, sync.OnceValues(func() (*load.Workspace, error) {
			return load.Open(context.WithoutCancel(p.owner.Context()), load.Config{Dir: dir})
		})}
	}
	return p.byLayout[layout]
}

// stubsFor returns a stub for each file. A stub has the same file and package name, and only imports the Kubernetes
// packages of the test module. ok is false if a stub cannot replace one of the files: the file is not Go, has no valid
// package clause, or has a build constraint.
func stubsFor(files []txtar.File) (stubs []txtar.File, ok bool) {
	for _, file := range files {
		clause, err := parser.ParseFile(token.NewFileSet(), "", file.Data, parser.PackageClauseOnly)
		if err != nil || path.Ext(file.Name) != ".go" || bytes.Contains(file.Data, []byte("//go:build")) {
			return nil, false
		}
		stub := fmt.Appendf(nil, "package %s\n", clause.Name)
		for _, imported := range testkit.KubernetesImports() {
			stub = fmt.Appendf(stub, "import _ %q\n", imported)
		}
		stubs = append(stubs, txtar.File{Name: file.Name, Data: stub})
	}
	return stubs, true
}
