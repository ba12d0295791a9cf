package rules

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"slices"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

const enumExample = "type WidgetSpec struct {\n\tMode Mode `json:\"mode\"`\n}\n\n// +k8s:enum\ntype Mode string\n\nconst (\n\tSlow Mode = \"Slow\"\n\t%s\n)"

func enumConstant() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "enum-constant", Group: report.Generator, Severity: report.Error,
			Summary: "A constant of a `+k8s:enum` type has no value of its own.",
			Details: "controller-gen panics on a constant that repeats the one before it implicitly.",
			Bad:     fmt.Sprintf(enumExample, "Fast"),
			Good:    fmt.Sprintf(enumExample, `Fast Mode = "Fast"`),
		},
		Source: func(p *Pass) {
			for _, t := range p.Types {
				m, constants := enumOf(t)
				for _, c := range constants {
					if c.written == nil {
						m.Withheld = true
						p.Report(t.PlaceOf(c.name), Finding{
							Message: fmt.Sprintf("%s has no value of its own, which crashes the generator on a +k8s:enum type", c.name),
							Hint:    fmt.Sprintf("write it out: %s %s = %q", c.name, t.Name, c.value),
						})
					}
				}
			}
		},
	}
}

func enumIncomplete() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "enum-incomplete", Group: report.Silent, Severity: report.Warning,
			Summary: "A `+k8s:enum` leaves out one of its type's constants.",
			Details: "controller-gen takes only the constants that are written as a plain string literal, so the server refuses the values of the others.",
			Bad:     fmt.Sprintf(enumExample, `Fast      = Mode("Fast")`),
			Good:    fmt.Sprintf(enumExample, `Fast Mode = "Fast"`),
		},
		Schema: func(p *Pass) {
			for _, t := range p.Types {
				_, constants := enumOf(t)
				for _, c := range constants {
					if !slices.ContainsFunc(constants, func(other enumValue) bool { return other.value == c.value && other.literal() }) {
						p.Report(t.PlaceOf(c.name), Finding{
							Message: fmt.Sprintf("+k8s:enum leaves out %s, which is not a plain string literal, so the server refuses %q", c.name, c.value),
							Hint:    fmt.Sprintf("write it as %s %s = %q", c.name, t.Name, c.value),
						})
					}
				}
			}
		},
	}
}

type enumValue struct {
	name *ast.Ident
	// written is nil if the value is implicit.
	written ast.Expr
	value   string
}

func (v enumValue) literal() bool {
	_, ok := v.written.(*ast.BasicLit)
	return ok
}

// enumOf returns a type's active +k8s:enum marker and the string constants of that type.
func enumOf(t *api.Type) (*markers.Marker, []enumValue) {
	candidates := t.Markers.All(markers.Enum)
	i := slices.IndexFunc(candidates, func(m *markers.Marker) bool { return m.Name == crdmarkers.K8sEnumTag })
	if i < 0 {
		return nil, nil
	}
	return candidates[i], stringConstants(t)
}

func stringConstants(t *api.Type) []enumValue {
	var values []enumValue
	for spec := range constSpecs(t.Pkg.Syntax...) {
		for j, name := range spec.Names {
			if c, ok := t.Pkg.TypesInfo.Defs[name].(*types.Const); ok && c.Type() == t.Object() && c.Val().Kind() == constant.String {
				value := enumValue{name: name, value: constant.StringVal(c.Val())}
				if j < len(spec.Values) {
					value.written = spec.Values[j]
				}
				values = append(values, value)
			}
		}
	}
	return values
}

func constSpecs(files ...*ast.File) iter.Seq[*ast.ValueSpec] {
	return func(yield func(*ast.ValueSpec) bool) {
		for _, file := range files {
			for _, decl := range file.Decls {
				if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == token.CONST {
					for _, spec := range decl.Specs {
						if !yield(spec.(*ast.ValueSpec)) {
							return
						}
					}
				}
			}
		}
	}
}
