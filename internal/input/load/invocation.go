package load

import (
	"os"
	"slices"
)

// Invocation holds what another program that runs go list, such as controller-gen, needs in order to find the packages of
// a workspace.
type Invocation struct {
	// Dir is the folder to run the program in, and Env is its complete environment.
	Dir   string
	Env   []string
	Paths []string
	// Tags holds the user's build tags and controller-gen's own tag. It is empty if the user has set no tags.
	Tags []string
}

// Invocation returns the Invocation for the named packages. Packages of a main module are given by folder, because they
// may be in several modules. Other packages are given by import path.
func (w *Workspace) Invocation() Invocation {
	call := Invocation{Dir: w.home, Env: slices.Concat(os.Environ(), w.config.Env)}
	if len(w.config.Tags) > 0 {
		call.Tags = w.config.generatorTags()
	}
	if outsideGoWork(w.home) {
		call.Env = append(call.Env, "GOWORK=off")
	}
	for _, root := range w.roots {
		if root.Module != nil && root.Module.Main {
			call.Paths = append(call.Paths, root.Dir)
		} else {
			call.Paths = append(call.Paths, root.PkgPath)
		}
	}
	return call
}
