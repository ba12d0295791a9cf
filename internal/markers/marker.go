package markers

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// Marker is one comment line that starts with a plus sign.
type Marker struct {
	// Text is the line from its plus sign on, and Pos is the position of the plus sign.
	Text string
	Pos  token.Pos

	Comment *ast.Comment
	Group   *ast.CommentGroup
	File    *ast.File
	// Node is the file, type spec or field that the generator attaches the line to, or nil.
	Node ast.Node

	// Name is the marker's name in the registry. It is empty if the generator knows no such marker for Node.
	Name    string
	Keyword Keyword
	// Value is what the registry parsed: one of controller-tools' marker types.
	Value any
	// ParseErr is set if the line does not parse.
	ParseErr error
	// Withheld means that the marker has a fault and is hidden from controller-gen, so that other faults can still be
	// found. Failed means that controller-gen could not apply the marker. Both are set only in the model that
	// schema.Compile returns.
	Withheld, Failed bool
}

// End returns the position after the marker's last character.
func (m *Marker) End() token.Pos { return m.Pos + token.Pos(len(m.Text)) }

// Active reports whether the marker takes effect: controller-gen knows it, it parses, and it is neither withheld nor
// failed.
func (m *Marker) Active() bool {
	return m.Name != "" && m.ParseErr == nil && !m.Withheld && !m.Failed
}

// Argument returns the text after the marker's first equals sign.
func (m *Marker) Argument() string {
	_, argument, _ := strings.Cut(m.Text, "=")
	return argument
}

// Head returns the marker as written, up to its first equals sign.
func (m *Marker) Head() string {
	head, _, _ := strings.Cut(m.Text, "=")
	return strings.TrimSuffix(head, ":")
}

// List is the markers of one declaration, in source order.
type List []*Marker

// AllIncludingInactive returns the markers with one of the keywords, including markers that are not Active.
func (l List) AllIncludingInactive(keywords ...Keyword) List {
	var found List
	for _, m := range l {
		if m.Name != "" && slices.Contains(keywords, m.Keyword) {
			found = append(found, m)
		}
	}
	return found
}

// AllActive returns the active markers with one of the keywords.
func (l List) AllActive(keywords ...Keyword) List {
	return slices.DeleteFunc(l.AllIncludingInactive(keywords...), func(m *Marker) bool { return !m.Active() })
}

// Get returns the last active marker with one of the keywords, or nil. The last marker overrides the earlier ones.
func (l List) Get(keywords ...Keyword) *Marker {
	for _, m := range slices.Backward(l) {
		if m.Active() && slices.Contains(keywords, m.Keyword) {
			return m
		}
	}
	return nil
}

// Has reports whether a marker with one of the keywords is active.
func (l List) Has(keywords ...Keyword) bool { return l.Get(keywords...) != nil }

// Named returns the first marker with the name, or nil. It compares the text, so it also finds other tools' markers, such
// as +genclient.
func (l List) Named(name string) *Marker {
	for _, m := range l {
		if m.Is(name) {
			return m
		}
	}
	return nil
}

// Is reports whether the marker is written with the name, with or without arguments.
func (m *Marker) Is(name string) bool {
	rest, ok := strings.CutPrefix(m.Text[1:], name)
	return ok && (rest == "" || strings.ContainsRune("=: \t", rune(rest[0])))
}

// Optionality returns the marker that decides whether a field is required, or nil. If there are several, it follows
// controller-gen's order of precedence.
func (l List) Optionality() *Marker {
	rank := func(m *Marker) int {
		switch {
		case m.Name == "kubebuilder:validation:Optional":
			return 0
		case m.Name == "kubebuilder:validation:Required":
			return 1
		case m.Keyword == Optional:
			return 2
		}
		return 3
	}
	candidates := l.AllActive(Optional, Required)
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, func(a, b *Marker) int { return rank(a) - rank(b) })
}
