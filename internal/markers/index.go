package markers

import (
	"go/ast"
	"go/token"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"
)

// The collector keeps no positions. To learn what it attaches each line to, every line is replaced for a moment by a
// probe marker that holds the line's index. There are two, because the collector moves a package marker that stands
// above a type to the package.
const (
	probeAnywhere = "crdlint:probe"
	probePackage  = "crdlint:packageProbe"
)

// probe is a line's index.
type probe int

// ParseMarker is called by the registry in place of its slower general parser.
func (p *probe) ParseMarker(_, _, argument string) error {
	index, err := strconv.Atoi(argument)
	*p = probe(index)
	return err
}

// Index reads the markers of packages.
type Index struct {
	*Registry
	// Collector is what the generator asks for markers. For a package that was read, it answers with what Publish gave it.
	Collector *ctmarkers.Collector
}

// NewIndex returns an index of no packages.
func NewIndex() (*Index, error) {
	registry, err := NewRegistry()
	if err != nil {
		return nil, err
	}
	for name, targets := range map[string][]Target{probeAnywhere: {OnPackage, OnType, OnField}, probePackage: {OnPackage, OnField}} {
		for _, target := range targets {
			if err := registry.definitions.Define(name, target, probe(0)); err != nil {
				return nil, err
			}
		}
	}
	return &Index{Registry: registry, Collector: &ctmarkers.Collector{Registry: registry.definitions}}, nil
}

// Package is the markers of one package.
type Package struct {
	// All holds every marker line, in source order.
	All List
	// OnPackage holds those that apply to the whole package.
	OnPackage List

	byNode    map[ast.Node]List
	collected map[ast.Node]ctmarkers.MarkerValues
}

// On returns the markers attached to a type spec or field.
func (p *Package) On(node ast.Node) List { return p.byNode[node] }

// Lines returns the marker lines of a file, neither attached nor parsed.
func Lines(file *ast.File) List {
	var lines List
	for _, group := range file.Comments {
		for _, comment := range group.List {
			body, isLine := strings.CutPrefix(comment.Text, "//")
			if text := strings.TrimSpace(body); isLine && strings.HasPrefix(text, "+") {
				pos := comment.Pos() + token.Pos(strings.IndexByte(comment.Text, '+'))
				lines = append(lines, &Marker{Text: text, Pos: pos, Comment: comment, Group: group, File: file})
			}
		}
	}
	return lines
}

// Read attaches and parses the markers of a package. It may be called once for each package.
func (x *Index) Read(pkg *loader.Package) (*Package, error) {
	p := &Package{byNode: map[ast.Node]List{}}
	for _, file := range pkg.Syntax {
		p.All = append(p.All, Lines(file)...)
	}
	if err := x.attach(pkg, p); err != nil {
		return nil, err
	}
	for _, m := range p.All {
		if m.Node == nil {
			continue
		}
		target := TargetOf(m.Node)
		if definition := x.Lookup(m.Text, target); definition != nil {
			m.Name, m.Keyword = definition.Name, KeywordOf(definition.Name)
			m.Value, m.ParseErr = Parse(definition, m.Text)
			m.Withheld = m.ParseErr != nil
		}
		if target == OnPackage {
			p.OnPackage = append(p.OnPackage, m)
		} else {
			p.byNode[m.Node] = append(p.byNode[m.Node], m)
		}
	}
	return p, nil
}

func (x *Index) attach(pkg *loader.Package, p *Package) (err error) {
	written := make([]string, len(p.All))
	for i, m := range p.All {
		name := probeAnywhere
		if x.Lookup(m.Text, OnPackage) != nil && x.Lookup(m.Text, OnType) == nil {
			name = probePackage
		}
		written[i], m.Comment.Text = m.Comment.Text, "//+"+name+"="+strconv.Itoa(i)
	}
	p.collected, err = x.Collector.MarkersInPackage(pkg)
	for i, m := range p.All {
		m.Comment.Text = written[i]
	}
	for node, values := range p.collected {
		for _, probes := range values {
			for _, index := range probes {
				p.All[index.(probe)].Node = node
			}
		}
	}
	return err
}

// Publish sets the markers that the generator will see on a node.
func (p *Package) Publish(node ast.Node, values ctmarkers.MarkerValues) { p.collected[node] = values }
