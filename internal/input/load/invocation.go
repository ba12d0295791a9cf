package load

import (
	"os"
	"slices"
)

// Invocation tells another program, which also runs go list, how to find the packages of a workspace.
type Invocation struct {
	// Dir is the folder to run it in, and Env its whole environment.
	Dir   string
	Env   []string
	Paths []string
	// Tags holds all the build tags, or none if controller-gen's own is the only one.
	Tags []string
}

// Invocation names the author's packages by folder, since they may lie in several modules, and others by import path.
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
