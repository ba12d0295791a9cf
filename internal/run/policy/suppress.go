package policy

import (
	"fmt"
	"go/ast"
	"go/token"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

const suppressionForm = "// +crdlint:ignore RULE[,RULE] reason"

func suppressionSyntax() rules.Rule {
	return rules.Rule{
		Name: "suppression-syntax", Group: rules.Meta, Severity: report.Warning,
		Summary: "A suppression lacks its rule or its reason, and so hides nothing.",
		Details: "The form is `" + suppressionForm + "`, above a field, a type, a function, a statement or the package clause.",
		Bad:     "// +crdlint:ignore unsigned-minimum\nCount uint32 `json:\"count\"`",
		Good:    "// +crdlint:ignore unsigned-minimum a webhook checks the range\nCount uint32 `json:\"count\"`",
	}
}

func unusedSuppression() rules.Rule {
	return rules.Rule{
		Name: "unused-suppression", Group: rules.Meta, Severity: report.Warning,
		Summary: "A suppression no longer hides anything.",
		Details: "It would hide the next real fault of its kind. Only a command that runs the suppressed rule reports this.",
		Bad:     "// +crdlint:ignore unsigned-minimum a webhook checks the range\nCount int32 `json:\"count\"`",
		Good:    "Count int32 `json:\"count\"`",
	}
}

// Rules describes the findings about suppressions themselves.
func Rules() rules.Catalog { return rules.Catalog{suppressionSyntax(), unusedSuppression()} }

// Suppressions holds the suppression comments of some packages. Its nil pointer holds none.
type Suppressions struct {
	all    []*suppression
	byFile map[string][]*suppression
}

type suppression struct {
	at          report.Position
	declaration string
	names       []string
	// problem says what is missing from a comment that hides nothing.
	problem string
	covers  lineRange
	used    map[string]bool
	// audited means that the run saw all that the comment could hide.
	audited bool
}

// NewSuppressions returns an empty set.
func NewSuppressions() *Suppressions {
	return &Suppressions{byFile: map[string][]*suppression{}}
}

var suppressionPattern = regexp.MustCompile(`^\+crdlint:ignore(?:\s+([^\s,]+(?:\s*,\s*[^\s,]+)*),?\s*(.*))?$`)

// Read adds the comments of a package. Those of an audited package are reported if they are malformed or unused.
func (s *Suppressions) Read(fset *token.FileSet, source func(file string) []byte, path string, files []*ast.File, audited bool) {
	for _, file := range files {
		for start, text := range attempts(file) {
			c := parseSuppression(text)
			c.at, c.declaration, c.audited = load.Position(fset, start, start+token.Pos(len(text)), source), path, audited
			s.all = append(s.all, c)
			covered := []*ast.File{file}
			c.covers = scopeOf(fset, file, start)
			if c.covers == wholePackage() {
				covered = files
			}
			for _, file := range covered {
				name := fset.File(file.FileStart).Name()
				s.byFile[name] = append(s.byFile[name], c)
			}
		}
	}
}

var attemptPattern = regexp.MustCompile(`^//\s*((?:\+\s*crdlint\b|crdlint:\S).*?)\s*$`)

// attempts yields the comments that are, or were meant to be, suppressions.
func attempts(file *ast.File) iter.Seq2[token.Pos, string] {
	return func(yield func(token.Pos, string) bool) {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if !strings.Contains(comment.Text, "crdlint") {
					continue
				}
				if at := attemptPattern.FindStringSubmatchIndex(comment.Text); at != nil && !yield(comment.Pos()+token.Pos(at[2]), comment.Text[at[2]:at[3]]) {
					return
				}
			}
		}
	}
}

func parseSuppression(text string) *suppression {
	c := &suppression{used: map[string]bool{}}
	switch match := suppressionPattern.FindStringSubmatch(text); {
	case match == nil:
		c.problem = "is not in the form that crdlint reads"
	case match[1] == "":
		c.problem = "names no rule"
	case strings.Trim(match[2], "-/#: \t") == "":
		c.problem = "gives no reason"
	default:
		c.names = strings.Fields(strings.ReplaceAll(match[1], ",", " "))
	}
	return c
}

func (s *Suppressions) hide(f report.Finding, rule rules.Rule) (hidden bool) {
	if s == nil {
		return false
	}
	for _, c := range s.byFile[f.File] {
		for _, name := range c.names {
			if c.covers.first <= f.Line && f.Line <= c.covers.last && rule.HiddenBy(name) {
				c.used[name], hidden = true, true
			}
		}
	}
	return hidden
}

// faults reports the comments that hide nothing, once every other finding has been offered to them.
func (s *Suppressions) faults(p *Policy, checked []string) []report.Finding {
	if s == nil {
		return nil
	}
	var found []report.Finding
	for _, c := range s.all {
		if !c.audited {
			continue
		}
		add := func(rule rules.Rule, message, hint string) {
			f := rule.At(c.at, message, hint)
			f.Declaration = c.declaration
			found = append(found, f)
		}
		if c.problem != "" {
			add(suppressionSyntax(), "the suppression "+c.problem+", so it hides nothing", "write it as "+suppressionForm)
		}
		var unused []string
		for _, name := range c.names {
			if len(p.Catalog.Select(name)) == 0 {
				add(suppressionSyntax(), fmt.Sprintf("the suppression names an unknown rule %q", name), suggestName(p.Catalog, name))
			} else if !c.used[name] && p.ran(name, checked) && !slices.Contains(unused, name) {
				unused = append(unused, name)
			}
		}
		if unused != nil {
			hint := "remove the comment, or move it to the declaration that has the finding"
			if len(unused) < len(c.names) {
				hint = "remove " + report.Series(unused, "and") + " from the comment"
			}
			add(unusedSuppression(), fmt.Sprintf("there is no %s finding here to suppress", report.Series(unused, "or")), hint)
		}
	}
	return found
}
