// Package project implements crdlint init, which works out a project's settings from the files in its repository. It
// never runs the project's scripts.
//
// GuessSettings makes a Guess from three sources: the Go packages that declare an API, the folders with committed CRDs
// (crdfolders.go), and the Makefiles and scripts that call controller-gen (build.go). It also finds the charts, kustomizations
// and manifests that users install (copies.go), and the sample objects (samples.go). Init then checks the guess by
// generating the CRDs and comparing them with the committed files (init.go). It does the same with the deep copies, roles
// and webhook configurations that the build generates (calls.go, init_generators.go). Guess.SettingsYAML formats the result as
// the text of .crdlint.yaml.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Guess is what GuessSettings has inferred about how a project generates its CRDs. File names in it are absolute.
type Guess struct {
	Paths report.Paths
	APIs  []*API
	// Generators holds the settings for deep copies, roles and webhook configurations that Init has verified.
	Generators []GeneratorGuess
	// Samples holds the files and folders with sample objects.
	Samples []string
	// LargeCRD is the file of a committed CRD that is too large for a client-side apply, or "".
	LargeCRD string
	// Notes tells the user what could not be determined or was left out.
	Notes []string

	crdFolders []*crdFolder
	build      *buildInfo
	// unused holds the folders of the API packages that have no committed CRD.
	unused []string
	// filesWithCRDs holds the files that seem to have a CRD of the project, even if they cannot be read.
	filesWithCRDs []string
	copies        task.Memo[string, *objects.CRDCopy]
	leftOut       []leftOutCopy
}

// SourcedValue is a value with a description of where it was found, such as "Makefile:12".
type SourcedValue struct{ Value, From string }

// API is a group of Go packages whose CRDs are generated into one folder by one release of controller-gen.
type API struct {
	Packages []string
	// Tree is a pattern such as /repo/api/... that could replace the list in Packages, or "".
	Tree string
	// Folder is where controller-gen writes the CRDs, or would write them. Init sets OutputDir to Folder if generating
	// reproduces the committed files, or if no files are committed yet.
	Folder, OutputDir string
	// Files holds the paths to list under the shipped setting for the CRDs in Folder: the folder itself, or single files.
	// It is nil if no CRD is committed.
	Files   []string
	Release SourcedValue
	// Options holds the sets of crd options to try, the likeliest first.
	Options []SourcedValue
	Shipped []string
	// Exact holds those of Shipped whose CRDs are just the generated ones.
	Exact     []string
	SkipKinds []string
}

// GuessSettings makes a guess about the project in the working directory.
func GuessSettings(ctx context.Context, paths report.Paths) (*Guess, error) {
	folders := load.Config{Dir: paths.Dir}.APIFolders()
	if folders == nil {
		return nil, errors.New("found no API below this folder: no package has a +groupName marker, or kubebuilder markers on a kind; run crdlint init at the top of the project")
	}
	packages, err := api.ScanFolder(paths.Dir)
	if err != nil {
		return nil, err
	}
	packages = slices.DeleteFunc(packages, func(pkg api.PackageOutline) bool { return !slices.Contains(folders, pkg.Dir) })
	g := &Guess{Paths: paths, Samples: findSamples(paths.Dir, packages)}
	files := findFiles(paths.Dir)
	build := readBuildFiles(paths, paths.Dir, files.scripts)
	g.build, g.Notes = build, build.unsupportedGenerators()
	g.findCRDFolders(ctx, files.manifests, packages, build)
	g.findCopiesInSkippedFolders(packages, files.manifests)
	g.groupIntoAPIs(ctx, slices.Clone(packages), build, files)
	if g.APIs == nil {
		a := &API{Packages: folders, Release: build.release, Options: []SourcedValue{build.crdOptionsFor("", true)}, Folder: build.outputDir(paths.Dir)}
		g.APIs, g.Notes = []*API{a}, append(g.Notes, "found no committed CRD of these packages, so the settings are based only on the build files")
		g.findShipped(ctx, a, nil, packages, files)
	}
	if g.crdFolders == nil && paths.Dir != paths.Root {
		g.Notes = append(g.Notes, "init reads only this folder and those below it; if the project starts further up, delete the file and run init there")
	}
	var taken []string
	for _, a := range g.APIs {
		taken = append(taken, a.Packages...)
	}
	g.unused = lists.Without(folders, taken)
	for _, a := range g.APIs {
		a.Tree = recursivePattern(a.Packages, taken, paths.Dir)
	}
	return g, context.Cause(ctx)
}

// leftOutNotes returns a note about the API packages that the settings do not cover, if there are any.
func (g *Guess) leftOutNotes() []string {
	leftOut := lists.Filter(g.unused, func(dir string) bool {
		return !slices.ContainsFunc(g.APIs, func(a *API) bool { return load.Config{Dir: g.Paths.Dir, Patterns: a.Packages}.Covers(dir) })
	})
	if leftOut == nil {
		return nil
	}
	names := report.ShortSeries(lists.Map(leftOut, g.Paths.Display), "other package")
	return []string{"left out these packages, since they have no committed CRD outside of tests and examples: " + names}
}

// groupIntoAPIs fills in g.APIs. It assigns each package to the highest-ranked folder that has a CRD for the package.
func (g *Guess) groupIntoAPIs(ctx context.Context, packages []api.PackageOutline, build *buildInfo, files repositoryFiles) {
	folderOf := map[*API]*crdFolder{}
	for len(packages) > 0 {
		i := slices.IndexFunc(g.crdFolders, func(p *crdFolder) bool { return slices.ContainsFunc(packages, p.hasCRDFor) })
		if i < 0 {
			break
		}
		// The CRDs in one folder may come from different releases of controller-gen. Each release gets its own API.
		home := g.crdFolders[i]
		release := home.newestControllerGen(g.Paths, packages[slices.IndexFunc(packages, home.hasCRDFor)])
		a := &API{Folder: home.dir}
		var own []api.PackageOutline
		packages = slices.DeleteFunc(packages, func(pkg api.PackageOutline) bool {
			belongs := home.hasCRDFor(pkg) && home.newestControllerGen(g.Paths, pkg).Value == release.Value
			if belongs {
				own, a.Packages = append(own, pkg), append(a.Packages, pkg.Dir)
			}
			return belongs
		})
		folderOf[a], g.APIs = home, append(g.APIs, a)
		for _, d := range home.definitions {
			if g.LargeCRD == "" && d.CRD != nil && apiserver.MeasureCRD(d.CRD).Annotations > apiserver.AnnotationLimit {
				g.LargeCRD = g.Paths.Display(d.File())
			}
		}
		a.Files = g.shippedPaths(ctx, home)
		g.findShipped(ctx, a, home, own, files)
		a.Release = cmp.Or(release, build.release)
		if build.release.Value != "" && build.release.Value != a.Release.Value {
			g.Notes = append(g.Notes, fmt.Sprintf("%s names controller-gen %s, but %s says %s; using the latter",
				build.release.From, build.release.Value, a.Release.From, a.Release.Value))
		}
	}
	for _, a := range g.APIs {
		fromContent, fromScripts := folderOf[a].inferCRDOptions(g.Paths), build.crdOptionsFor(g.Paths.Display(a.Folder), len(g.APIs) == 1)
		a.Options = slices.CompactFunc([]SourcedValue{mergeOptions(fromScripts, fromContent), fromContent}, func(a, b SourcedValue) bool { return a.Value == b.Value })
		committed, _ := os.ReadFile(folderOf[a].files()[0]) // it has just been read
		a.Options = append(g.withHeader(a.Options, committed), a.Options...)
	}
}

// mergeOptions merges two comma-separated lists of crd options. If both set an option, the first list wins.
func mergeOptions(first, second SourcedValue) SourcedValue {
	for option := range strings.SplitSeq(second.Value, ",") {
		if name, _, _ := strings.Cut(option, "="); option != "" && !strings.Contains(first.Value, name+"=") {
			first.Value, first.From = strings.TrimPrefix(first.Value+","+option, ","), cmp.Or(first.From, second.From)
		}
	}
	return first
}

// SharesFolder reports whether another API's CRDs are in the same folder.
func (g *Guess) SharesFolder(a *API) bool {
	return slices.ContainsFunc(g.APIs, func(other *API) bool { return other != a && other.Folder == a.Folder })
}

// HasCommittedCRD reports whether the repository has a committed CRD for the kind.
func (g *Guess) HasCommittedCRD(group, kind string) bool {
	return slices.ContainsFunc(g.crdFolders, func(p *crdFolder) bool { return p.hasKind(group, kind) })
}

// recursivePattern returns a pattern such as /repo/api/... that matches one API's package folders (own), and so also any versions
// added later. It returns "" if the pattern would match a folder of another API (in all), or would cover the
// whole project folder (top).
func recursivePattern(own, all []string, top string) string {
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
