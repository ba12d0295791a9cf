// Package controllergen runs controller-gen as a program: the release that a project pins, a binary that the user names, or
// the release that is built into crdlint.
//
// A Generator says which of these the project wants. An Installer turns it into a Program, and builds a pinned release into
// the user's cache folder if need be (install.go). Program.Run runs one of controller-gen's generators on a load.PackageSet,
// in a temporary folder, and returns the files that it wrote (run.go) or its errors (failure.go). The program does not run go
// list, and never writes into the project. Its output is cached under a digest of all that it gets to see (cache.go).
//
// The CRDs of the built-in release come from package schema instead, which can explain a failure. Its other generators run
// here, in a child process of crdlint itself (builtin.go), so that they work in the same way as those of any other release.
package controllergen

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

// Generator identifies a controller-gen by its release or by the path of its binary. The zero value is the built-in
// generator.
type Generator struct{ Release, Path string }

// ParseRelease validates a release such as v0.19.0 or 0.19.0, and returns it with the leading v. It returns "" for "".
func ParseRelease(text string) (string, error) {
	release := "v" + strings.TrimPrefix(text, "v")
	switch {
	case text == "":
		return "", nil
	case semver.Canonical(release) != release:
		return "", fmt.Errorf("%q is not a release of controller-gen; write one such as v0.19.0, or name a binary with --controller-gen PATH", text)
	}
	return release, nil
}

// IsBuiltIn reports whether g is the release that is built into crdlint, so that nothing needs to be installed.
func (g Generator) IsBuiltIn() bool {
	return g.Path == "" && (g.Release == "" || g.Release == schema.ToolsVersion())
}

func (g Generator) String() string {
	switch {
	case g.Path != "":
		return g.Path
	case g.IsBuiltIn():
		return "controller-gen " + schema.ToolsVersion()
	}
	return "controller-gen " + g.Release
}

// ForReport describes g in a report.
func (g Generator) ForReport() report.Generator {
	switch {
	case g.Path != "":
		return report.Generator{Path: g.Path}
	case g.IsBuiltIn():
		return report.Generator{Release: schema.ToolsVersion(), BuiltIn: true}
	}
	return report.Generator{Release: g.Release}
}
