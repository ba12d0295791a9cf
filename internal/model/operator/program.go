package operator

import (
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// Program is one binary of the project.
type Program struct {
	// Name is the last element of the main package's path, which the binary is usually named after.
	Name string
	// Functions holds the functions that the binary may run, and Packages the packages that it is built from.
	Functions []*ssa.Function
	Packages  map[*types.Package]bool
	// Manager is the call that creates the binary's manager, or nil.
	Manager ssa.CallInstruction

	entries []*ssa.Function
}

// Controller is the setup of one controller.
type Controller struct {
	// Kind is what it reconciles, and For the call that says so.
	Kind *Kind
	For  ssa.CallInstruction
}

// Controllers returns the controllers that a program may set up.
func (m *Model) Controllers(p *Program) (all []Controller) {
	for call := range p.Calls {
		if object := m.WatchedObject(call); object != nil && flow.CalledName(call) == "For" && len(m.PossibleKinds(object)) == 1 {
			all = append(all, Controller{m.PossibleKinds(object)[0], call})
		}
	}
	return all
}

// Without returns a program as it runs if some controllers are switched off. The function that sets up such a controller does not
// run then, nor any method of its receiver.
func (m *Model) Without(p *Program, off []Controller) *Program {
	avoided := lists.Filter(p.Functions, func(f *ssa.Function) bool {
		return slices.ContainsFunc(off, func(c Controller) bool {
			own, other := f.Signature.Recv(), c.For.Parent().Signature.Recv()
			return f == c.For.Parent() || own != nil && other != nil && types.Identical(api.Deref(own.Type()), api.Deref(other.Type()))
		})
	})
	rest := *p
	rest.Functions = m.Flow.ReachableAvoiding(p.entries, avoided)
	return &rest
}

// Programs returns the binaries among the loaded packages. If there is none, as when the user names only the packages of the
// controllers, it returns one program without a name, which has the reconcilers and what sets them up.
func (m *Model) Programs() []*Program { return m.programs() }

func (m *Model) findPrograms() (programs []*Program) {
	own := m.OwnFunctions()
	for _, main := range lists.Filter(own, func(f *ssa.Function) bool {
		return f.Pkg.Pkg.Name() == "main" && f.Name() == "main" && f.Signature.Recv() == nil
	}) {
		packages := map[*types.Package]bool{}
		addWithImports(packages, main.Pkg.Pkg)
		initializers := lists.Filter(own, func(f *ssa.Function) bool {
			return packages[f.Pkg.Pkg] && (f.Name() == "init" || strings.HasPrefix(f.Name(), "init#"))
		})
		programs = append(programs, m.newProgram(path.Base(main.Pkg.Pkg.Path()), append(initializers, main), packages))
	}
	if slices.ContainsFunc(programs, func(p *Program) bool { return p.Manager != nil }) || m.Flow.Methods("Reconcile") == nil {
		return programs
	}
	packages := map[*types.Package]bool{}
	for _, f := range own {
		packages[f.Pkg.Pkg] = true
	}
	return append(programs, m.newProgram("", lists.Filter(m.Flow.Methods("Reconcile", "SetupWithManager"), func(f *ssa.Function) bool { return !m.IsTestHelper(f) }), packages))
}

func addWithImports(packages map[*types.Package]bool, pkg *types.Package) {
	if !packages[pkg] {
		packages[pkg] = true
		for _, imported := range pkg.Imports() {
			addWithImports(packages, imported)
		}
	}
}

func (m *Model) newProgram(name string, entries []*ssa.Function, packages map[*types.Package]bool) *Program {
	p := &Program{Name: name, Functions: m.Flow.Reachable(entries), Packages: packages, entries: entries}
	for call := range p.Calls {
		if p.Manager == nil && MakesManager(call) {
			p.Manager = call
		}
	}
	return p
}

// Calls yields the calls in the program's functions.
func (p *Program) Calls(yield func(ssa.CallInstruction) bool) {
	for _, function := range p.Functions {
		for call := range flow.Instructions[ssa.CallInstruction](function) {
			if !yield(call) {
				return
			}
		}
	}
}
