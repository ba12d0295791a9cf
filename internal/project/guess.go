// Package project works out a project's settings from the files of its repository. It runs none of them.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/report"
)

// Guess is what a repository says of how its CRDs are made. Its file names are absolute.
type Guess struct {
	Paths report.Paths
	APIs  []*API
	// ServerSide is the line that installs with --server-side, or "".
	ServerSide string
	// Doubts says what could not be told, or was left out.
	Doubts []string

	places []*place
}

// Fact is a value, and where it was found.
type Fact struct{ Value, From string }

// API is the packages whose CRDs are in one folder.
type API struct {
	Packages []string
	// Tree is a pattern that may stand for Packages, or "".
	Tree string
	// Folder is where the generator's files are, or would go. OutputDir is set to it once they prove to be its plain output.
	Folder, OutputDir string
	// Files names the CRDs in Folder as shipped takes them. It is nil if none is committed.
	Files   []string
	Release Fact
	// Options holds the sets of crd options to try, the likeliest first.
	Options   []Fact
	Shipped   []string
	SkipKinds []string
}

// Read makes a guess about the project in the working directory.
func Read(ctx context.Context, paths report.Paths) (*Guess, error) {
	folders := load.Config{Dir: paths.Dir}.APIFolders()
	if folders == nil {
		return nil, errors.New("found no API below this folder: no package has a +groupName marker, or kubebuilder markers on a kind; run crdlint init at the top of the project")
	}
	packages, err := api.Survey(paths.Dir)
	if err != nil {
		return nil, err
	}
	packages = slices.DeleteFunc(packages, func(pkg api.Unloaded) bool { return !slices.Contains(folders, pkg.Dir) })
	g := &Guess{Paths: paths}
	manifests, scripts := findFiles(paths.Dir)
	build := readBuild(paths, scripts)
	g.ServerSide = build.serverSide
	g.findPlaces(ctx, manifests, packages, build)
	g.group(ctx, packages, build)
	if g.APIs == nil {
		a := &API{Packages: folders, Release: build.release, Options: []Fact{build.options("", true)}, Folder: build.outputDir(paths.Dir)}
		g.APIs, g.Doubts = []*API{a}, append(g.Doubts, "found no committed CRD of these packages, so the guess rests on the build files alone")
	}
	var leftOut []string
	for _, folder := range folders {
		if !slices.ContainsFunc(g.APIs, func(a *API) bool { return slices.Contains(a.Packages, folder) }) {
			leftOut = append(leftOut, paths.Display(folder))
		}
	}
	if leftOut != nil {
		g.Doubts = append(g.Doubts, "left out, since no CRD of theirs is committed outside of tests and examples: "+report.Brief(leftOut, "other package"))
	}
	for _, a := range g.APIs {
		a.Tree = treeOf(a.Packages, folders, paths.Dir)
	}
	return g, context.Cause(ctx)
}

// group gives each package to the likeliest place that has a CRD of it.
func (g *Guess) group(ctx context.Context, packages []api.Unloaded, build *build) {
	homes := map[*API]*place{}
	for _, home := range g.places {
		a := &API{Folder: home.dir}
		var own []api.Unloaded
		packages = slices.DeleteFunc(packages, func(pkg api.Unloaded) bool {
			if home.serves(pkg) {
				own, a.Packages = append(own, pkg), append(a.Packages, pkg.Dir)
			}
			return home.serves(pkg)
		})
		if own == nil {
			continue
		}
		homes[a], g.APIs = home, append(g.APIs, a)
		a.Files, a.Shipped = home.names(ctx, g.Paths), g.kustomizations(ctx, home, own)
		for _, other := range g.places {
			if other != home && other.inChart && slices.ContainsFunc(own, other.serves) {
				a.Shipped = append(a.Shipped, other.names(ctx, g.Paths)...)
			}
		}
		a.Release = cmp.Or(home.release(g.Paths), build.release)
		if build.release.Value != "" && build.release.Value != a.Release.Value {
			g.Doubts = append(g.Doubts, fmt.Sprintf("%s names controller-gen %s, but %s says %s; the latter is taken",
				build.release.From, build.release.Value, a.Release.From, a.Release.Value))
		}
	}
	for _, a := range g.APIs {
		shown, written := homes[a].options(g.Paths), build.options(g.Paths.Display(a.Folder), len(g.APIs) == 1)
		a.Options = slices.CompactFunc([]Fact{join(written, shown), shown}, func(a, b Fact) bool { return a.Value == b.Value })
	}
}

// join adds to some options those of another set that they do not name.
func join(first, second Fact) Fact {
	for option := range strings.SplitSeq(second.Value, ",") {
		if name, _, _ := strings.Cut(option, "="); option != "" && !strings.Contains(first.Value, name+"=") {
			first.Value, first.From = strings.TrimPrefix(first.Value+","+option, ","), cmp.Or(first.From, second.From)
		}
	}
	return first
}

// Ships reports whether the repository has a CRD of a kind.
func (g *Guess) Ships(group, kind string) bool {
	return slices.ContainsFunc(g.places, func(p *place) bool { return p.has(group, kind) })
}

// treeOf returns a pattern for some packages that also takes in their future versions, unless it matches another API's.
func treeOf(own, all []string, top string) string {
	isBelow := func(dir, above string) bool { return strings.HasPrefix(dir, above+string(filepath.Separator)) }
	above := filepath.Dir(own[0])
	for isBelow(above, top) && slices.ContainsFunc(own, func(dir string) bool { return !isBelow(dir, above) }) {
		above = filepath.Dir(above)
	}
	if !isBelow(above, top) || slices.ContainsFunc(all, func(dir string) bool { return isBelow(dir, above) && !slices.Contains(own, dir) }) {
		return ""
	}
	return filepath.Join(above, "...")
}
