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
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// place is a folder with CRDs of the project's own kinds.
type place struct {
	dir         string
	definitions []*objects.Definition
	inChart     bool
	// rank orders the places by how likely the generator writes there.
	rank []int
}

var (
	// notShipped matches the folders whose CRDs users do not install, and oldRelease the names of earlier bundles.
	notShipped = regexp.MustCompile(`(?i)^(?:[._].*|vendor|node_modules|third.?party|testdata|tests?|e2e|fixtures?|examples?|releases?)$`)
	oldRelease = regexp.MustCompile(`(?:^|[-_v])\d+\.\d+`)
	crdLine    = regexp.MustCompile(`kind"?:\s*["']?CustomResourceDefinition`)
)

// findFiles returns the YAML files below a folder, and those that may say how the project is built or installed.
func findFiles(top string) (manifests, scripts []string) {
	isSkipped := func(folder filetree.Entry) bool {
		return notShipped.MatchString(folder.Name()) || oldRelease.MatchString(folder.Name())
	}
	for path := range filetree.Files(top, isSkipped) {
		name := filepath.Base(path)
		if ext := filepath.Ext(name); (ext == ".yaml" || ext == ".yml") && !oldRelease.MatchString(name) {
			manifests = append(manifests, path)
		}
		if isScript(name) {
			scripts = append(scripts, path)
		}
	}
	return manifests, scripts
}

func (g *Guess) findPlaces(ctx context.Context, manifests []string, packages []api.Unloaded, build *build) {
	byDir, doubted := map[string]*place{}, map[string]bool{}
	for _, file := range manifests {
		content, _ := os.ReadFile(file) // what cannot be read says nothing
		if !crdLine.Match(content) || !slices.ContainsFunc(packages, func(pkg api.Unloaded) bool { return bytes.Contains(content, []byte(pkg.Group)) }) {
			continue
		}
		dir := filepath.Dir(file)
		c, err := objects.LoadCopy(ctx, g.Paths, file, nil, nil)
		if err != nil {
			if inChart(dir, g.Paths.Dir) && !doubted[dir] {
				doubted[dir], g.Doubts = true, append(g.Doubts, g.Paths.Display(file)+" is no YAML until it is rendered; check it with helm template CHART | crdlint --shipped -")
			}
			continue
		}
		if byDir[dir] == nil {
			byDir[dir] = &place{dir: dir, inChart: inChart(dir, g.Paths.Dir)}
			g.places = append(g.places, byDir[dir])
		}
		if !c.IsBuilt {
			byDir[dir].definitions = append(byDir[dir].definitions, c.Definitions...)
		}
	}
	g.places = slices.DeleteFunc(g.places, func(p *place) bool { return !slices.ContainsFunc(packages, p.serves) })
	for _, p := range g.places {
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
			one(namedByGenerator && build.writesTo(dir)), one(namedByGenerator), one(!p.inChart), one(!strings.Contains(dir+"/", "/templates/")), one(onePerFile), len(kinds),
		}
	}
	slices.SortStableFunc(g.places, func(a, b *place) int { return cmp.Or(slices.Compare(b.rank, a.rank), len(a.dir)-len(b.dir)) })
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func inChart(dir, top string) bool {
	for ; len(dir) >= len(top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "Chart.yaml")); err == nil {
			return true
		}
	}
	return false
}

// has disregards case, which a build may change without changing the name of the CRD.
func (p *place) has(group, kind string) bool {
	return slices.ContainsFunc(p.definitions, func(d *objects.Definition) bool {
		return d.CRD.Spec.Group == group && strings.EqualFold(d.CRD.Spec.Names.Kind, kind)
	})
}

// serves reports whether the place has a CRD with a version from a package.
func (p *place) serves(pkg api.Unloaded) bool {
	return slices.ContainsFunc(p.definitions, func(d *objects.Definition) bool {
		isKind := func(name string) bool { return strings.EqualFold(name, d.CRD.Spec.Names.Kind) }
		return d.CRD.Spec.Group == pkg.Group && slices.ContainsFunc(pkg.Types, isKind) && schemapath.VersionIn(d.CRD, pkg.Version) != nil
	})
}

func (p *place) files() (files []string) {
	for _, d := range p.definitions {
		files = append(files, d.File())
	}
	return slices.Compact(files)
}

// names returns the place as shipped takes it: the folder, or its files if the folder would give other CRDs.
func (p *place) names(ctx context.Context, paths report.Paths) []string {
	c, err := objects.LoadCopy(ctx, paths, p.dir, nil, nil)
	if err != nil || !c.IsBuilt && len(c.Definitions) != len(p.definitions) || len(c.Definitions) == 0 {
		return p.files()
	}
	return []string{p.dir}
}

// kustomizations returns those in and just above a place that yield CRDs of some packages.
func (g *Guess) kustomizations(ctx context.Context, home *place, packages []api.Unloaded) (dirs []string) {
	for _, dir := range []string{home.dir, filepath.Dir(home.dir)} {
		if kustomize.File(dir) == "" || len(dir) < len(g.Paths.Dir) {
			continue
		}
		if c, err := objects.LoadCopy(ctx, g.Paths, dir, nil, nil); err != nil {
			g.Doubts = append(g.Doubts, err.Error())
		} else if slices.ContainsFunc(packages, (&place{definitions: c.Definitions}).serves) {
			return []string{dir}
		}
	}
	return nil
}

// release returns the newest release in the annotations of a package's group, since a file that is left over has an older one.
func (p *place) release(paths report.Paths, pkg api.Unloaded) (newest Fact) {
	for _, d := range p.definitions {
		if d.CRD.Spec.Group != pkg.Group {
			continue
		}
		if release := d.CRD.Annotations[schema.VersionAnnotation]; semver.Canonical(release) == release && semver.Compare(release, newest.Value) > 0 {
			newest = Fact{release, "the annotation in " + paths.Display(d.File())}
		}
	}
	return newest
}

// options returns those that the content of the CRDs shows.
func (p *place) options(paths report.Paths) Fact {
	var floats, metadata, described bool
	for _, d := range p.definitions {
		for _, version := range d.CRD.Spec.Versions {
			if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
				continue
			}
			schemapath.Walk(version.Schema.OpenAPIV3Schema, func(path schemapath.Path, node *schemapath.Schema) {
				floats, described = floats || node.Type == "number", described || node.Description != ""
				metadata = metadata || len(path) > 1 && slices.Equal(schemapath.Properties(node), []string{"annotations", "finalizers", "labels", "name", "namespace"})
			})
		}
	}
	var options []string
	for option, shown := range map[string]bool{"allowDangerousTypes=true": floats, "generateEmbeddedObjectMeta=true": metadata, "maxDescLen=0": !described} {
		if shown {
			options = append(options, option)
		}
	}
	slices.Sort(options)
	return Fact{strings.Join(options, ","), "the content of " + paths.Display(p.dir)}
}
