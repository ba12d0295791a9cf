package rbac

import (
	"go/token"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// This file works out which of the project's programs an installation runs, and what each of them needs.

// programRun is a program as one workload runs it, with the permissions that it needs.
type programRun struct {
	*operator.Program
	workload             objects.Workload
	needs                []neededPermission
	watchesAllNamespaces bool
	// markers holds the effective RBAC markers of the code that runs.
	markers []grantMarker
	unseen  unseenRequests
	// isGrantedOwnKind means that the installation may watch a kind that the program reconciles.
	isGrantedOwnKind bool
}

// runFinder holds what is needed to find the runs of any installation.
type runFinder struct {
	permissionFinder
	programs []*operator.Program
	grants   []grantMarker
	known    resources
}

// runOf returns a program as an installation with some permissions would run it. One binary often serves several installations,
// each of which turns on some of its controllers. A controller is taken to be off if the program has a way not to set it up, and
// the installation has no permission at all for its API.
func (f runFinder) runOf(program *operator.Program, granted *access.Permissions) programRun {
	var run programRun
	controllers := f.Controllers(program)
	off := lists.Filter(controllers, func(c operator.Controller) bool {
		watch := access.Request{Group: c.Kind.Group, Resource: c.Kind.Plurals[0], Verb: string(operator.Watch)}
		if granted.Allows(watch, access.AnyNamespace) {
			run.isGrantedOwnKind = true
			return false
		}
		hasSiblings := f.known.isOwnGroup(c.Kind.Group) && slices.ContainsFunc(granted.Roles, func(role access.BoundRole) bool { return role.NamesGroup(c.Kind.Group) })
		return !f.Flow.IsAlwaysReached(c.For) && !hasSiblings
	})
	run.Program, run.watchesAllNamespaces = f.Without(program, off), f.WatchesAllNamespaces(program)
	f.running = map[*ssa.Function]bool{}
	for _, function := range run.Functions {
		f.running[function] = true
	}
	for _, function := range run.Functions {
		if _, pkg := f.FileAt(function.Pos()); f.IsChecked(pkg) && !f.IsTestHelper(function) {
			run.needs = append(run.needs, f.needsOf(function)...)
		}
	}
	// Other code, such as that of an index, uses the API of a controller that is off only together with that controller.
	run.needs = lists.Filter(run.needs, func(n neededPermission) bool {
		return !f.known.isOwnGroup(n.group) || !slices.ContainsFunc(off, func(c operator.Controller) bool { return c.Kind.Group == n.group })
	})
	run.unseen = f.unseenRequestsOf(run.Program)
	// Markers describe the role of the controllers, and say nothing about a tool that only imports their package.
	isManager := run.isGrantedOwnKind || program.Manager != nil && controllers == nil
	run.markers = lists.Filter(f.grants, func(g grantMarker) bool {
		_, pkg := f.FileAt(g.line.Pos)
		isOfControllerThatIsOff := slices.ContainsFunc(off, func(c operator.Controller) bool { return g.isInFileOf(c.For.Pos()) })
		return isManager && g.isEffective() && program.Packages[pkg.Types] && !isOfControllerThatIsOff && !f.isBesideUnusedCode(g)
	})
	return run
}

func (g grantMarker) isInFileOf(pos token.Pos) bool {
	return g.line.File.FileStart <= pos && pos < g.line.File.FileEnd
}

// isBesideUnusedCode reports whether a marker's file has functions, and none of them runs. Two programs may each use other
// controllers of one package.
func (f runFinder) isBesideUnusedCode(g grantMarker) bool {
	beside := lists.Filter(f.Flow.Functions, func(function *ssa.Function) bool { return g.isInFileOf(function.Pos()) })
	return beside != nil && !slices.ContainsFunc(beside, func(function *ssa.Function) bool { return f.running[function] })
}

// runsIn returns the program of each workload that seems to run one. A manifest does not say which main package its image was
// built from. So the choice goes by the names of the command and the image, and then by how well the workload's roles fit.
func (f runFinder) runsIn(in *objects.Installation, granted *access.Permissions) (runs []programRun) {
	candidates := lists.Filter(lists.Map(f.programs, func(p *operator.Program) programRun { return f.runOf(p, granted) }), func(run programRun) bool { return run.needs != nil })
	isOperator := func(run programRun) bool { return run.Manager != nil || run.Name == "" || len(candidates) == 1 }
	hasOneOperator := len(lists.Filter(candidates, isOperator)) == 1
	for _, w := range lists.Filter(in.Workloads(), func(w objects.Workload) bool { return !w.File.IsPacked }) {
		own := access.Of(in, []objects.Workload{w}, f.known.correctedPolicyRule)
		var best programRun
		var bestRank []int
		for _, run := range candidates {
			allowed, refused := run.countResources(own)
			isNamed := isNamedIn(w, run.Name)
			fits := allowed >= refused || run.isGrantedOwnKind && (hasOneOperator || isNamed)
			mayRun := allowed > 0 && fits && (isNamed || w.GetKind() != "Job" && isOperator(run))
			// An operator that installs another program needs that program's rights too, and its own program fits with none missing.
			if rank := []int{oneIf(isNamed), oneIf(refused == 0 && run.isGrantedOwnKind), allowed - refused}; mayRun && slices.Compare(rank, bestRank) > 0 {
				best, bestRank = run, rank
			}
		}
		if best.workload = w; best.Program != nil {
			runs = append(runs, best)
		}
	}
	return runs
}

// countResources returns for how many resources some permissions allow all that the program does, and for how many they do not.
func (r programRun) countResources(granted *access.Permissions) (allowed, refused int) {
	isRefused := map[string]bool{}
	for _, n := range r.needs {
		if !n.isHardening {
			isRefused[n.foldKey()] = isRefused[n.foldKey()] || n.lackedBy(granted, access.AnyNamespace) != nil
		}
	}
	for _, isLacking := range isRefused {
		refused += oneIf(isLacking)
	}
	return len(isRefused) - refused, refused
}

// isNamedIn reports whether the command or the image of a workload is named after a program.
func isNamedIn(w objects.Workload, program string) bool {
	for _, container := range w.Pod.Spec.Containers {
		image, _, _ := strings.Cut(path.Base(container.Image), ":")
		if program != "" && (image == program || len(container.Command) > 0 && path.Base(container.Command[0]) == program) {
			return true
		}
	}
	return false
}

const leaseGroup, leases = "coordination.k8s.io", "leases"

func (r programRun) election(m *operator.Model) operator.Election {
	var words []string
	for _, container := range r.workload.Pod.Spec.Containers {
		words = append(words, strings.Fields(strings.Join(slices.Concat(container.Command, container.Args), " "))...)
	}
	return m.ElectionWith(r.Program, words)
}

// electionNeeds returns what leader election needs, if the workload turns it on. If a configuration file decides that, a marker
// for leases is taken as the sign that it does.
func (r programRun) electionNeeds(m *operator.Model) []neededPermission {
	n := neededPermission{group: leaseGroup, plurals: []string{leases}, verbs: []operator.Verb{operator.Get, operator.Create, operator.Update}, unnamed: []operator.Verb{operator.Create}, why: electsLeader, at: r.Manager}
	switch r.election(m) {
	case operator.Elects:
		return []neededPermission{n}
	case operator.MayElect:
		if i := slices.IndexFunc(r.markers, func(g grantMarker) bool { return slices.Contains(g.rule.Resources, leases) }); i >= 0 {
			n.marker = r.markers[i].line
			return []neededPermission{n}
		}
	}
	return nil
}
