package project

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
)

// This file finds the places from which users install the project, for the setting shipped.

// leftOutCopy is a copy of the CRDs that init does not list under shipped. why follows the words "left out of shipped".
type leftOutCopy struct{ path, why string }

func (g *Guess) leaveOut(path, why string) {
	if !slices.ContainsFunc(g.leftOut, func(other leftOutCopy) bool { return other.path == path }) {
		g.leftOut = append(g.leftOut, leftOutCopy{path, why})
	}
}

// loadCopy reads the CRDs at a path, only once.
func (g *Guess) loadCopy(ctx context.Context, path string) (*objects.CRDCopy, error) {
	return g.copies.Get(path, func() (*objects.CRDCopy, error) {
		return objects.LoadCRDCopy(ctx, g.Paths, config.Shipped{Path: path}, nil, objects.Generated{})
	})
}

func hasCRDOf(c *objects.CRDCopy, packages []api.PackageOutline) bool {
	return slices.ContainsFunc(packages, (&crdFolder{definitions: c.Definitions}).hasCRDFor)
}

// installsOperator reports whether a place has a workload, and a role for the group of one of the packages.
func installsOperator(c *objects.CRDCopy, packages []api.PackageOutline) bool {
	in := c.Installation()
	// A chart for one object of a kind may have a Job as a hook, with a role for that kind.
	isLasting := func(w objects.Workload) bool { return w.GetKind() != "Job" }
	return c.HasWorkload() && slices.ContainsFunc(in.Workloads(), isLasting) && slices.ContainsFunc(packages, func(pkg api.PackageOutline) bool {
		return in.SwitchedOff.Mentions(pkg.Group) || slices.ContainsFunc(in.Roles(), func(role objects.Role) bool { return role.NamesGroup(pkg.Group) })
	})
}

// findShipped sets the shipped places of an API. home is the folder of its generated CRDs, or nil.
func (g *Guess) findShipped(ctx context.Context, a *API, home *crdFolder, packages []api.PackageOutline, files repositoryFiles) {
	places := g.findKustomizations(ctx, home, packages, files.kustomizations)
	isKustomizeInput := func(file string) bool {
		return slices.ContainsFunc(places, func(dir string) bool {
			built, _ := g.loadCopy(ctx, dir) // findKustomizations has built it
			return built.IsBuiltFrom(file)
		})
	}
	for _, dir := range lists.Without(files.kustomizations, places) {
		isPartOfListed := slices.ContainsFunc(places, func(place string) bool { return kustomize.Includes(place, dir) })
		if home != nil && !isPartOfListed && kustomize.Includes(dir, home.dir) {
			g.leaveOut(dir, "as further kustomizations of the same CRDs (list one if users install it)")
		}
	}
	var others []string
	for _, dir := range files.charts {
		switch c, err := g.loadCopy(ctx, dir); {
		case err != nil && g.mentionsCRDBelow(dir):
			g.leaveOut(dir, "as unreadable ("+firstLine(err)+")")
		case err == nil && (hasCRDOf(c, packages) || installsOperator(c, packages) || c.MayHaveUnreadCRDs() && g.mentionsCRDBelow(dir)):
			others = append(others, dir)
		}
	}
	for _, folder := range g.crdFolders {
		if folder.inChart || !slices.ContainsFunc(packages, folder.hasCRDFor) {
			continue
		}
		for _, path := range g.placesIn(ctx, folder, folder == home) {
			if why := g.whyNotShipped(folder, path); why != "" {
				g.leaveOut(path, why)
			} else if files := folder.filesAt(path); len(lists.Filter(files, isKustomizeInput)) < len(files) {
				others = append(others, path)
			}
		}
	}
	for _, path := range slices.Concat(places, others) {
		switch c, err := g.loadCopy(ctx, path); {
		case gitref.IsIgnored(ctx, path):
			g.leaveOut(path, "as ignored by git")
		case err == nil && home != nil && isOfLastRelease(ctx, c, home):
			g.leaveOut(path, "as copies that git shows to be updated only for a release (check those at that time, with --shipped)")
		case !slices.Contains(a.Shipped, path):
			a.Shipped = append(a.Shipped, path)
		}
	}
}

func (g *Guess) mentionsCRDBelow(dir string) bool {
	return slices.ContainsFunc(g.filesWithCRDs, func(file string) bool { return safefile.IsInside(dir, file) })
}

// placesIn returns the paths under which users get the CRDs of a folder. Of the generator's own folder, it returns only the files
// into which the build has joined those CRDs again.
func (g *Guess) placesIn(ctx context.Context, folder *crdFolder, isHome bool) []string {
	names := lists.Map(folder.definitions, func(d *objects.Definition) string { return d.CRD.Name })
	hasSeveralCopies := len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
	holdsSeveralObjects := func(file string) bool {
		c, err := g.loadCopy(ctx, file)
		return err == nil && (len(c.Definitions) > 1 || c.Installation() != nil && len(c.Installation().Objects) > 1)
	}
	switch files := folder.files(); {
	case isHome && hasSeveralCopies:
		return lists.Filter(files, holdsSeveralObjects)
	case isHome:
		return nil
	case hasSeveralCopies || len(files) == 1 && holdsSeveralObjects(files[0]):
		return files
	}
	return g.shippedPaths(ctx, folder)
}

// forReaders matches the folders whose manifests are for the project's developers, or illustrate its docs.
var forReaders = regexp.MustCompile(`(?i)(?:^|/)(docs?|documentation|site|website|hack|samples?|demos?)/`)

// whyNotShipped says why users probably do not install the CRDs at a path in a folder, or returns "".
func (g *Guess) whyNotShipped(folder *crdFolder, path string) string {
	isCurrent := func(d *objects.Definition) bool {
		return slices.Contains(folder.filesAt(path), d.File()) && !d.From.IsV1beta1()
	}
	if !slices.ContainsFunc(folder.definitions, isCurrent) {
		return "as v1beta1 CRDs, which no current cluster takes"
	}
	if match := forReaders.FindStringSubmatch(g.relative(folder.dir) + "/"); match != nil {
		return "as copies in a folder named " + match[1]
	}
	return ""
}

// findKustomizations returns the kustomization that installs the whole operator, and one for the CRDs if that lacks them.
func (g *Guess) findKustomizations(ctx context.Context, home *crdFolder, packages []api.PackageOutline, all []string) (dirs []string) {
	// Each build may take a second, and a project may have dozens of overlays.
	const mostBuilds = 4
	includesCRDs := func(dir string) bool { return home != nil && kustomize.Includes(dir, home.dir) }
	isDefault := func(dir string) bool { return filepath.Base(dir) == "default" }
	var near []string
	if home != nil {
		near = lists.Filter([]string{home.dir, filepath.Dir(home.dir)}, func(dir string) bool { return slices.Contains(all, dir) })
	}
	whole := lists.Filter(lists.Without(all, near), func(dir string) bool { return isDefault(dir) || includesCRDs(dir) })
	slices.SortStableFunc(whole, func(a, b string) int { return cmp.Or(oneIf(isDefault(b))-oneIf(isDefault(a)), len(a)-len(b)) })
	for _, dir := range whole[:min(len(whole), mostBuilds)] {
		c, err := g.loadCopy(ctx, dir)
		if err != nil && includesCRDs(dir) {
			g.leaveOut(dir, "as a kustomization that does not build ("+firstLine(err)+")")
		}
		if err != nil || !c.HasWorkload() || c.Installation().Bundles() != nil {
			continue
		}
		// An overlay with another name counts only if it is complete. Otherwise it is for some special purpose.
		if isDefault(dir) && hasCRDOf(c, packages) || !isDefault(dir) && home.isWhollyIn(c) {
			return []string{dir}
		} else if isDefault(dir) && installsOperator(c, packages) {
			dirs = []string{dir}
			break
		}
	}
	for _, dir := range near {
		if c, err := g.loadCopy(ctx, dir); err != nil {
			g.leaveOut(dir, "as a kustomization that does not build ("+firstLine(err)+")")
		} else if hasCRDOf(c, packages) {
			return append(dirs, dir)
		}
	}
	return dirs
}

func (p *crdFolder) isWhollyIn(c *objects.CRDCopy) bool {
	return !slices.ContainsFunc(p.definitions, func(d *objects.Definition) bool { return c.Find(d.CRD.Name) == nil })
}

var releaseSubject = regexp.MustCompile(`(?i)\b(?:releas|publish|version\b)|\bv?\d+\.\d+\.\d+`)

// isOfLastRelease reports whether a copy is behind the generated CRDs because the project updates it only when it makes a release.
// The sign is that the last commits to the copy's CRDs all say so, and change none of the generated CRDs.
func isOfLastRelease(ctx context.Context, c *objects.CRDCopy, home *crdFolder) bool {
	const commitsToRead = 2
	var files []string
	isBehind := false
	for _, generated := range home.definitions {
		if d := c.Find(generated.CRD.Name); d != nil && !c.IsBuilt {
			files, isBehind = append(files, d.File()), isBehind || drift.ExactGaps(generated.CRD, d.CRD, false) != nil
		}
	}
	if !isBehind {
		return false
	}
	ofCopy := gitref.LastCommits(ctx, files, commitsToRead)
	return len(ofCopy) == commitsToRead && !slices.ContainsFunc(ofCopy, func(commit gitref.LogEntry) bool {
		return !releaseSubject.MatchString(commit.Subject) || commit.Changes(ctx, home.files())
	})
}

func firstLine(err error) string {
	if failure, ok := errors.AsType[*objects.BuildError](err); ok {
		return failure.Problem()
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// findCopiesInSkippedFolders records the copies that findFiles passes over.
func (g *Guess) findCopiesInSkippedFolders(packages []api.PackageOutline, searched []string) {
	wasSearched := map[string]bool{}
	for _, name := range searched {
		wasSearched[name] = true
	}
	for path := range filetree.Files(g.Paths.Dir, func(folder filetree.Entry) bool { return notOwn.MatchString(folder.Name()) }) {
		if filepath.Ext(path) == ".tgz" && chart.Around(path, g.Paths.Dir) == "" && wasSearched[filepath.Join(filepath.Dir(path), "index.yaml")] {
			g.leaveOut(filepath.Dir(path), "as a repository of packed charts")
		}
		isTemplate := slices.Contains([]string{".tmpl", ".gotmpl", ".tpl", ".template", ".j2", ".in"}, filepath.Ext(path)) && chart.Around(path, g.Paths.Dir) == ""
		if wasSearched[path] || !isManifest(path) && !isTemplate {
			continue
		}
		if content, _ := os.ReadFile(path); !mayHoldCRDOf(content, packages) || !strings.Contains(string(content), "plural") {
			continue // a file that cannot be read is treated as empty
		}
		if isTemplate {
			g.leaveOut(path, "as templates for another tool than Helm")
			continue
		}
		elements := strings.Split(g.relative(path), "/")
		place := cmp.Or(chart.Around(path, g.Paths.Dir), filepath.Dir(path))
		if i := slices.IndexFunc(elements, notShipped.MatchString); i >= 0 {
			g.leaveOut(place, "as copies in a folder named "+elements[i])
			continue
		}
		if oldRelease.MatchString(filepath.Base(path)) {
			place = path
		}
		g.leaveOut(place, "as copies that are named after a release")
	}
}

// notesOnLeftOutCopies returns one note for each reason why copies were left out.
func (g *Guess) notesOnLeftOutCopies() (notes []string) {
	var reasons []string
	placesByReason := map[string][]string{}
	for _, c := range g.leftOut {
		if slices.ContainsFunc(g.APIs, func(a *API) bool { return slices.Contains(a.Shipped, c.path) }) {
			continue
		}
		if placesByReason[c.why] == nil {
			reasons = append(reasons, c.why)
		}
		placesByReason[c.why] = append(placesByReason[c.why], g.Paths.Display(c.path))
	}
	for _, why := range reasons {
		notes = append(notes, "left out of shipped, "+why+": "+report.Series(placesByReason[why], "and"))
	}
	return notes
}
