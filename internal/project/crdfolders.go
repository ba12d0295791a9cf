package project

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// crdFolder is a folder with committed CRDs of the project's own kinds.
type crdFolder struct {
	dir         string
	definitions []*objects.Definition
	inChart     bool
	// rank says how likely it is that controller-gen writes to this folder. Ranks are compared element by element, and
	// the higher rank is the more likely.
	rank []int
}

var (
	// notOwn matches the names of folders with other projects' files, and notShipped those of folders whose CRDs users do not
	// install. oldRelease matches file and folder names with a version number, such as v1.2.0, which usually hold an earlier
	// release.
	notOwn     = regexp.MustCompile(`(?i)^(?:[._].*|vendor|node_modules)$`)
	notShipped = regexp.MustCompile(`(?i)^(?:third.?party|testdata|tests?|e2e(?:.?tests?)?|fixtures?|snapshots?|golden|examples?|releases?)$`)
	oldRelease = regexp.MustCompile(`(?:^|[-_v])\d+\.\d+`)
	crdLine    = regexp.MustCompile(`kind"?:\s*["']?CustomResourceDefinition`)
)

// repositoryFiles is what init reads in a repository.
type repositoryFiles struct {
	// scripts holds the files that may say how the project is built or installed.
	manifests, scripts []string
	// These hold folders. A subchart is not among the charts.
	charts, kustomizations []string
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

func findFiles(top string) (found repositoryFiles) {
	isSkipped := func(folder filetree.Entry) bool {
		return notOwn.MatchString(folder.Name()) || notShipped.MatchString(folder.Name()) || oldRelease.MatchString(folder.Name())
	}
	for path := range filetree.Files(top, isSkipped) {
		name, dir := filepath.Base(path), filepath.Dir(path)
		if isManifest(name) && !oldRelease.MatchString(name) {
			found.manifests = append(found.manifests, path)
		}
		switch {
		case mayDescribeBuild(name):
			found.scripts = append(found.scripts, path)
		case kustomize.IsFileName(name):
			found.kustomizations = append(found.kustomizations, dir)
		case isManifest(name) && chart.MainFile(dir) == path && chart.Around(dir, top) == "":
			found.charts = append(found.charts, dir)
		}
	}
	return found
}

func mayHoldCRDOf(content []byte, packages []api.PackageOutline) bool {
	return bytes.Contains(content, []byte(objects.CRDKind)) && crdLine.Match(content) &&
		slices.ContainsFunc(packages, func(pkg api.PackageOutline) bool { return bytes.Contains(content, []byte(pkg.Group)) })
}

// findCRDFolders sets g.crdFolders to the folders that have a CRD for one of the packages, highest rank first.
func (g *Guess) findCRDFolders(ctx context.Context, manifests []string, packages []api.PackageOutline, build *buildInfo) {
	byDir := map[string]*crdFolder{}
	for _, file := range manifests {
		// A file that cannot be read is treated as empty.
		if content, _ := os.ReadFile(file); !mayHoldCRDOf(content, packages) {
			continue
		}
		g.filesWithCRDs = append(g.filesWithCRDs, file)
		dir, inChart := filepath.Dir(file), chart.Around(file, g.Paths.Dir) != ""
		c, err := g.loadCopy(ctx, file)
		if err != nil {
			if !inChart && !kustomize.IsFileName(file) { // a chart is rendered later, and a kustomization is built
				g.leaveOut(file, "as unreadable ("+firstLine(err)+")")
			}
			continue
		}
		if byDir[dir] == nil {
			byDir[dir] = &crdFolder{dir: dir, inChart: inChart}
			g.crdFolders = append(g.crdFolders, byDir[dir])
		}
		if !c.IsBuilt {
			byDir[dir].definitions = append(byDir[dir].definitions, c.Definitions...)
		}
	}
	g.crdFolders = slices.DeleteFunc(g.crdFolders, func(p *crdFolder) bool { return !slices.ContainsFunc(packages, p.hasCRDFor) })
	for _, p := range g.crdFolders {
		kinds := map[string]bool{}
		for _, d := range p.definitions {
			kinds[d.CRD.Name] = true
		}
		namedByGenerator := !slices.ContainsFunc(p.definitions, func(d *objects.Definition) bool {
			return filepath.Base(d.File()) != d.CRD.Spec.Group+"_"+d.CRD.Spec.Names.Plural+".yaml"
		})
		onePerFile := len(p.files()) == len(p.definitions)
		dir := g.Paths.Display(p.dir)
		p.rank = []int{
			oneIf(namedByGenerator && build.writesTo(dir)), oneIf(namedByGenerator), oneIf(!p.inChart), oneIf(!strings.Contains(dir+"/", "/templates/")), oneIf(onePerFile), len(kinds),
		}
	}
	slices.SortStableFunc(g.crdFolders, func(a, b *crdFolder) int { return cmp.Or(slices.Compare(b.rank, a.rank), len(a.dir)-len(b.dir)) })
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// hasKind reports whether the folder has a CRD for the kind. It ignores the case of the kind, because a project's build may
// change the case while the CRD keeps its name.
func (p *crdFolder) hasKind(group, kind string) bool {
	return slices.ContainsFunc(p.definitions, func(d *objects.Definition) bool {
		return d.CRD.Spec.Group == group && strings.EqualFold(d.CRD.Spec.Names.Kind, kind)
	})
}

// hasCRDFor reports whether the folder has a CRD whose group, kind and version match a type of the package.
func (p *crdFolder) hasCRDFor(pkg api.PackageOutline) bool {
	return slices.ContainsFunc(p.definitions, func(d *objects.Definition) bool {
		isKind := func(name string) bool { return strings.EqualFold(name, d.CRD.Spec.Names.Kind) }
		return d.CRD.Spec.Group == pkg.Group && slices.ContainsFunc(pkg.Types, isKind) && schemapath.VersionIn(d.CRD, pkg.Version) != nil
	})
}

func (p *crdFolder) files() (files []string) {
	for _, d := range p.definitions {
		files = append(files, d.File())
	}
	return slices.Compact(files)
}

// filesAt returns the folder's files that a path names: all of them, or just one.
func (p *crdFolder) filesAt(path string) []string {
	if path == p.dir {
		return p.files()
	}
	return []string{path}
}

// shippedPaths returns the paths to list under the shipped setting for a folder. That is the folder itself, unless
// loading it fails or gives a different number of CRDs (from subfolders, say); then it is the individual files.
func (g *Guess) shippedPaths(ctx context.Context, p *crdFolder) []string {
	c, err := g.loadCopy(ctx, p.dir)
	if err != nil || !c.IsBuilt && len(c.Definitions) != len(p.definitions) || len(c.Definitions) == 0 {
		return p.files()
	}
	return []string{p.dir}
}

// newestControllerGen returns the controller-gen version in the annotations of the CRDs of the package's group. If they differ, it
// returns the newest, because a leftover file that is not generated any more has an older version.
func (p *crdFolder) newestControllerGen(paths report.Paths, pkg api.PackageOutline) (newest SourcedValue) {
	for _, d := range p.definitions {
		if d.CRD.Spec.Group != pkg.Group {
			continue
		}
		if release := d.CRD.Annotations[schema.VersionAnnotation]; semver.Canonical(release) == release && semver.Compare(release, newest.Value) > 0 {
			newest = SourcedValue{release, "the annotation in " + paths.Display(d.File())}
		}
	}
	return newest
}

// inferCRDOptions infers crd options from the content of the CRDs. For example, a float field implies allowDangerousTypes=true.
func (p *crdFolder) inferCRDOptions(paths report.Paths) SourcedValue {
	var floats, metadata, described bool
	for _, d := range p.definitions {
		for _, version := range d.CRD.Spec.Versions {
			if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
				continue
			}
			schemapath.Walk(version.Schema.OpenAPIV3Schema, func(path schemapath.Path, node *schemapath.Schema) {
				floats, described = floats || node.Type == "number", described || node.Description != ""
				metadata = metadata || len(path) > 1 && slices.Equal(schemapath.PropertyNames(node), []string{"annotations", "finalizers", "labels", "name", "namespace"})
			})
		}
	}
	var options []string
	for option, isImplied := range map[string]bool{"allowDangerousTypes=true": floats, "generateEmbeddedObjectMeta=true": metadata, "maxDescLen=0": !described} {
		if isImplied {
			options = append(options, option)
		}
	}
	slices.Sort(options)
	return SourcedValue{strings.Join(options, ","), "the content of " + paths.Display(p.dir)}
}
