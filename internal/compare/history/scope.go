package history

import (
	"slices"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Scope says which part of an old commit an API is compared with.
type Scope struct {
	Now *api.API
	// Named holds the patterns that Now was loaded from.
	Named load.Config
	// WasReleased reports whether a package of the old commit went into the project's CRDs. Its Dir is in the work tree.
	WasReleased func(api.PackageOutline) bool

	// unloaded returns today's API packages that Now lacks. leftOut returns those of them that are still a part of the project's
	// API, and are only missing from this run. The others are not released any more.
	unloaded, leftOut func() []api.PackageOutline
}

// NewScope returns the scope of an API. declared holds the packages of each API in today's settings, whatever the command
// line has named.
func NewScope(now *api.API, named load.Config, declared []load.Config, top string) Scope {
	isDeclared := func(dir string) bool {
		return slices.ContainsFunc(declared, func(packages load.Config) bool { return len(packages.Patterns) == 0 || packages.Covers(dir) })
	}
	// If the user has named a package that the settings lack, the settings say nothing about its neighbours.
	isBeyondSettings := slices.ContainsFunc(now.Packages, func(pkg *api.Package) bool { return pkg.Named && !isDeclared(pkg.Dir) })
	s := Scope{Now: now, Named: named, WasReleased: func(api.PackageOutline) bool { return true }}
	unloaded := sync.OnceValue(func() []api.PackageOutline { return now.FindUnloaded(now.Program.Workspace.Repository(top, nil)) })
	s.unloaded, s.leftOut = unloaded, sync.OnceValue(func() []api.PackageOutline {
		return lists.Filter(unloaded(), func(pkg api.PackageOutline) bool { return isBeyondSettings || isDeclared(pkg.Dir) })
	})
	return s
}

func (s Scope) hasGroup(group string) bool {
	return slices.ContainsFunc(s.Now.Packages, func(pkg *api.Package) bool { return pkg.Named && pkg.Group == group })
}

func (s Scope) hasVersion(group, version string) bool {
	return slices.ContainsFunc(s.Now.Packages, func(pkg *api.Package) bool { return pkg.Named && pkg.Group == group && pkg.Version == version })
}
