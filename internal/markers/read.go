package markers

import (
	"go/ast"
	"go/token"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"
)

// controller-tools' Collector decides which declaration each marker belongs to, but does not return the markers'
// positions. So attach temporarily replaces every marker line with a probe: a marker whose value is the index of the line.
// There are two probes because the Collector treats package markers specially: it moves a package marker above a type to
// the package.
const (
	probeAnywhere = "crdlint:probe"
	probePackage  = "crdlint:packageProbe"
)

// The names of two package markers of controller-gen's other generators.
const (
	RBAC    = "kubebuilder:rbac"
	Webhook = "kubebuilder:webhook"
)

// probe is the value of a probe marker: the index of the line that it replaces.
type probe int

// ParseMarker is called by the registry in place of its slower general parser.
func (p *probe) ParseMarker(_, _, argument string) error {
	index, err := strconv.Atoi(argument)
	*p = probe(index)
	return err
}

func newProbes() (*ctmarkers.Registry, error) {
	probes := &ctmarkers.Registry{}
	for name, targets := range map[string][]Target{probeAnywhere: {OnPackage, OnType, OnField}, probePackage: {OnPackage, OnField}} {
		for _, target := range targets {
			if err := probes.Define(name, target, probe(0)); err != nil {
				return nil, err
			}
		}
	}
	return probes, nil
}

// Lines returns the marker lines of a file with their text and position only. Registry.Read fills in the other fields.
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

// Read returns the marker lines of a file, each parsed and attached to its declaration. It temporarily rewrites the file's
// comments, so no other goroutine may be reading them. Call it straight after parsing the file.
func (r *Registry) Read(file *ast.File) (List, error) {
	lines := Lines(file)
	if lines == nil {
		return nil, nil
	}
	if err := r.attachToNodes(file, lines); err != nil {
		return nil, err
	}
	for _, m := range lines {
		if m.Node == nil {
			continue
		}
		if definition := r.Lookup(m.Text, TargetOf(m.Node)); definition != nil {
			m.Name, m.Keyword = definition.Name, KeywordOf(definition.Name)
			m.Value, m.ParseErr = Parse(definition, m.Text)
		}
	}
	return lines, nil
}

func (r *Registry) attachToNodes(file *ast.File, lines List) error {
	written := make([]string, len(lines))
	for i, m := range lines {
		name := probeAnywhere
		if r.Lookup(m.Text, OnPackage) != nil && r.Lookup(m.Text, OnType) == nil || m.Is(RBAC) || m.Is(Webhook) {
			name = probePackage
		}
		written[i], m.Comment.Text = m.Comment.Text, "//+"+name+"="+strconv.Itoa(i)
	}
	collector := &ctmarkers.Collector{Registry: r.probes}
	collected, err := collector.MarkersInPackage(&loader.Package{Package: &packages.Package{Syntax: []*ast.File{file}}})
	for i, m := range lines {
		m.Comment.Text = written[i]
	}
	for node, values := range collected {
		for _, probes := range values {
			for _, index := range probes {
				lines[index.(probe)].Node = node
			}
		}
	}
	return err
}

// Package is the markers of one package.
type Package struct {
	// All holds every marker line, in source order.
	All List
	// OnPackage holds the markers that apply to the whole package.
	OnPackage List

	byNode map[ast.Node]List
}

// NewPackage indexes a package's markers by declaration. It copies each Marker, so that setting Withheld or Failed in one
// model does not affect another.
func NewPackage(lines List) *Package {
	p := &Package{All: make(List, len(lines)), byNode: map[ast.Node]List{}}
	for i, line := range lines {
		m := new(*line)
		p.All[i] = m
		switch {
		case m.Node == nil:
		case TargetOf(m.Node) == OnPackage:
			p.OnPackage = append(p.OnPackage, m)
		default:
			p.byNode[m.Node] = append(p.byNode[m.Node], m)
		}
	}
	return p
}

// On returns the markers attached to a type spec or field.
func (p *Package) On(node ast.Node) List { return p.byNode[node] }
