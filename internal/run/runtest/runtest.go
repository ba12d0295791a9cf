// Package runtest runs plans on small projects, for the tests of other packages. The product does not import it.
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

// Must ends the test if a call failed: Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// PlanIn returns the plan of running crdlint in a folder, under the settings file that is there.
func PlanIn(tb testing.TB, dir string) *run.Plan {
	tb.Helper()
	return Must(run.ReadPlan(report.Paths{Dir: dir, Root: dir}, ""))(tb)
}

// Switch turns a plan's rules on and off.
func Switch(tb testing.TB, plan *run.Plan, enable, disable []string) *run.Plan {
	tb.Helper()
	if err := plan.Policy.Switch(enable, disable); err != nil {
		tb.Fatal(err)
	}
	return plan
}

// Model returns the model of a plan's API.
func Model(tb testing.TB, plan *run.Plan) *api.API {
	tb.Helper()
	if plan.Top.Workspace == nil {
		plan.Top.Workspace = Must(load.Open(tb.Context(), plan.Top.Packages))(tb)
	}
	return api.Build(Must(plan.Top.Workspace.Check(plan.Overlay))(tb), plan.Top.CRDOptions.Model())
}

// Compiled returns the model of a plan's API, with its CRDs.
func Compiled(tb testing.TB, plan *run.Plan) *schema.Result {
	tb.Helper()
	return Must(schema.Compile(tb.Context(), Model(tb, plan), plan.Top.CRDOptions, func(*api.Kind) {}))(tb)
}

// Text returns a plan's report as the command prints it.
func Text(tb testing.TB, plan *run.Plan, r *run.Outcome) string {
	tb.Helper()
	var out strings.Builder
	if err := r.Write(&out, report.Style{Format: report.Text, Paths: plan.Paths}); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

// Count returns how many findings a rule has in a report.
func Count(r *run.Outcome, rule string) (n int) {
	for _, f := range r.Findings {
		if f.Rule == rule {
			n++
		}
	}
	return n
}

// Projects makes plans for small APIs. Those whose files have the same names share one workspace, and differ only in
// their overlays, so the Kubernetes packages are listed and parsed once. It is safe for parallel subtests.
type Projects struct {
	owner testing.TB

	mutex    sync.Mutex
	byLayout map[string]project
}

type project struct {
	dir       string
	workspace func() (*load.Workspace, error)
}

// NewProjects returns projects that last as long as the test.
func NewProjects(tb testing.TB) *Projects {
	return &Projects{owner: tb, byLayout: map[string]project{}}
}

// Plan returns the plan of running crdlint on a module with these files.
func (p *Projects) Plan(tb testing.TB, files []txtar.File) *run.Plan {
	tb.Helper()
	stubs, ok := stubsFor(files)
	if !ok {
		return PlanIn(tb, testkit.Module(tb, files))
	}
	shared := p.project(tb, stubs)
	plan := PlanIn(tb, shared.dir)
	plan.Top.Workspace, plan.Overlay = Must(shared.workspace())(tb), load.Overlay{}
	for _, file := range files {
		plan.Overlay[filepath.Join(shared.dir, file.Name)] = file.Data
	}
	return plan
}

func (p *Projects) project(tb testing.TB, stubs []txtar.File) project {
	tb.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	layout := string(txtar.Format(&txtar.Archive{Files: stubs}))
	if _, known := p.byLayout[layout]; !known {
		dir := p.owner.TempDir()
		testkit.Unpack(tb, dir, stubs)
		p.byLayout[layout] = project{dir, sync.OnceValues(func() (*load.Workspace, error) {
			return load.Open(context.WithoutCancel(p.owner.Context()), load.Config{Dir: dir})
		})}
	}
	return p.byLayout[layout]
}

// stubsFor returns files of the same names and packages, which import all that the test module offers. It fails for
// files that go list or the settings would read in another way than their stubs.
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
