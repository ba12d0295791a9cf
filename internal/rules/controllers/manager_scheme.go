package controllers

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func managerScheme() rules.Rule {
	const example = "-- cmd/main.go --\npackage main\n\nfunc main() {\n\tscheme := runtime.NewScheme()\n%s" +
		"\tmgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Scheme: scheme})\n\t_ = ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(nil)\n}"
	return rules.Rule{
		Name: "manager-scheme", Group: rules.Controllers, Severity: report.Warning,
		Summary: "The code uses a kind that is never added to the scheme of the manager, client or conversion handler.",
		Details: "A watch, an index or a webhook then stops the manager as it starts, and a request fails, with \"no kind is registered for the type\". " +
			"A conversion needs every served version of its kind. Tests seldom notice, since they fill a scheme of their own. The rule looks at each main package " +
			"with all that it imports, and follows each scheme on its own. It reports nothing if any of that code may add the kind's package to that scheme.",
		Bad: fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "\t_ = corev1.AddToScheme(scheme)\n"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, pkg := range p.Code.CheckedPackages() {
				if pkg.Name == "main" {
					checkManagerScheme(p, pkg)
				}
			}
		}),
	}
}

// schemeCheck is the check of one main package.
type schemeCheck struct {
	*rules.CodePass
	contents operator.SchemeContents
	// makers holds the program's calls that create a manager or a client.
	makers   []ssa.CallInstruction
	reported map[missingPackage]bool
}

// missingPackage is a package that the scheme of a manager, client or handler lacks. It is reported once.
type missingPackage struct {
	maker ssa.CallInstruction
	path  string
}

func checkManagerScheme(p *rules.CodePass, main *load.Package) {
	imported := p.Code.ImportClosure(main.Types)
	if slices.ContainsFunc(p.Code.Packages, func(pkg *load.Package) bool { return imported[pkg.PkgPath] && p.Code.Flow.Failures[pkg] != nil }) {
		return
	}
	linked := lists.Filter(p.Code.Flow.Functions, func(f *ssa.Function) bool { return imported[f.Pkg.Pkg.Path()] })
	entries := lists.Filter(linked, func(f *ssa.Function) bool { return f.Pkg.Pkg == main.Types })
	calls := slices.Collect((&operator.Program{Functions: p.Code.Flow.ReachableAvoiding(entries, nil)}).Calls)
	makers := lists.Filter(calls, func(call ssa.CallInstruction) bool { return operator.MakesManager(call) || operator.MakesClient(call) })
	if len(makers) == 0 && !slices.ContainsFunc(calls, makesConversionHandler) {
		return
	}
	c := schemeCheck{p, p.Code.ReadSchemeContents(linked), makers, map[missingPackage]bool{}}
	// What stops the manager comes first, since only the first use of a package is reported.
	for _, check := range []func(ssa.CallInstruction){c.checkSetup, c.checkConversion, c.checkRequest} {
		for _, call := range calls {
			check(call)
		}
	}
}

// concreteKind returns the kind of an object, if its own type shows that. A helper that takes any object may get its kinds from
// other programs.
func (c schemeCheck) concreteKind(object ssa.Value) *operator.Kind {
	if object == nil {
		return nil
	}
	return c.Code.KindOrItemKind(flow.Concrete(object).Type())
}

// makersOf returns the calls of this program that create a manager or a client, or nil if they are not known.
func (c schemeCheck) makersOf(v ssa.Value) []ssa.CallInstruction {
	if v == nil {
		return nil
	}
	return lists.Filter(c.Code.Makers(v), func(maker ssa.CallInstruction) bool { return slices.Contains(c.makers, maker) })
}

// managersOf returns the managers that a call may set something up with.
func (c schemeCheck) managersOf(call ssa.CallInstruction) []ssa.CallInstruction {
	if managers := c.makersOf(operator.ManagerOrCacheOf(call)); len(managers) > 0 {
		return managers
	}
	return lists.Filter(c.makers, operator.MakesManager)
}

// allLack reports whether there are any makers, and none of their schemes has a kind. With several, it is not known which one a
// call uses.
func (c schemeCheck) allLack(makers []ssa.CallInstruction, kind *operator.Kind) bool {
	return len(makers) > 0 && !slices.ContainsFunc(makers, func(maker ssa.CallInstruction) bool {
		return c.contents.MayHave(c.Code.SchemeInOptions(maker), kind)
	})
}

func (c schemeCheck) checkSetup(call ssa.CallInstruction) {
	kind := c.concreteKind(cmp.Or(c.Code.WatchedObject(call), operator.WebhookObject(call)))
	if kind == nil {
		return
	}
	if managers := c.managersOf(call); c.allLack(managers, kind) {
		c.report(managers[0], call, kind, "it fails to start: "+notRegistered(kind))
	}
}

func (c schemeCheck) checkRequest(call ssa.CallInstruction) {
	request, isRequest := c.Code.RequestOf(call)
	if upsert, isUpsert := operator.UpsertOf(call); isUpsert {
		request.Client, request.Object = upsert.Client, upsert.Object
	} else if !isRequest || request.Generated != nil || flow.CalledName(call) == "Apply" { // an apply configuration names its own kind
		return
	}
	kind := c.concreteKind(request.Object)
	if kind == nil || !slices.ContainsFunc(c.makers, func(maker ssa.CallInstruction) bool { return c.allLack([]ssa.CallInstruction{maker}, kind) }) {
		return
	}
	if makers := c.makersOf(request.Client); c.allLack(makers, kind) {
		c.report(makers[0], call, kind, "each request for a "+kind.Name()+" fails: "+notRegistered(kind))
	}
}

func makesConversionHandler(call ssa.CallInstruction) bool {
	return flow.IsCallTo(call, operator.Runtime+"/pkg/webhook/conversion", "NewWebhookHandler")
}

// checkConversion checks that a conversion handler, or a manager whose webhook builder serves one, knows all versions of a kind.
func (c schemeCheck) checkConversion(call ssa.CallInstruction) {
	built := c.concreteKind(operator.WebhookObject(call))
	if built == nil && !makesConversionHandler(call) {
		return
	}
	versions := lists.Filter(c.Code.OwnKinds(), func(k *operator.Kind) bool {
		return k.Served && (k.IsHub() || k.IsSpoke()) && !c.Code.InTestHelper(k.Pos())
	})
	for _, version := range versions {
		effect := fmt.Sprintf("it cannot convert a %s to or from %s", version.Name(), version.Version)
		if built == nil {
			scheme := c.Code.SchemeOf(flow.Arguments(call)[0])
			hasSibling := slices.ContainsFunc(versions, func(other *operator.Kind) bool { return other.SameKind(version) && c.contents.MayHave(scheme, other) })
			if hasSibling && !c.contents.MayHave(scheme, version) {
				c.report(call, call, version, effect)
			}
		} else if managers := c.managersOf(call); version.SameKind(built) && c.allLack(managers, version) {
			c.report(managers[0], call, version, effect)
		}
	}
}

func notRegistered(kind *operator.Kind) string {
	return fmt.Sprintf(`"no kind is registered for the type %s.%s"`, kind.Pkg().Name(), kind.Name())
}

func (c schemeCheck) report(maker, use ssa.CallInstruction, kind *operator.Kind, effect string) {
	missing := missingPackage{maker, kind.Pkg().Path()}
	if c.reported[missing] {
		return
	}
	c.reported[missing] = true
	holder := "manager"
	if operator.MakesClient(maker) {
		holder = "client"
	}
	f := rules.Finding{
		Hint:    "call that package's AddToScheme with the scheme in the " + holder + "'s options",
		Related: c.Code.RelatedAt(c.Code.CallSpan(use), kind.Name()+" is needed here"),
	}
	switch {
	case makesConversionHandler(maker):
		holder, f.Hint, f.Related = "conversion handler", "call that package's AddToScheme with the scheme that the handler is given", nil
	case c.Code.SchemeInOptions(maker).IsDefault:
		f.Hint = fmt.Sprintf("set Scheme in the %s's options, to a scheme that includes this package; without one, the %[1]s knows only the built-in kinds", holder)
	case holder == "manager":
		f.Hint += ", before the controllers are set up"
	}
	f.Message = fmt.Sprintf("%s is never added to this %s's scheme, so %s", missing.path, holder, effect)
	c.Report(c.Code.CallSpan(maker), f)
}
