package policy

import (
	"go/ast"
	"go/token"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/meta"
)

// Suppression is a +crdlint:ignore comment, and the lines that it covers.
type Suppression struct {
	meta.Suppression

	files []string
	lines lineRange
	// isAudited means that the run checked everything that the comment could hide, so the comment may be reported as
	// unused.
	isAudited bool
}

// ReadSuppressions returns the suppression comments of a package. isAudited says whether to report those that are
// malformed or unused.
func ReadSuppressions(fset *token.FileSet, source func(file string) []byte, pkg *load.Package, isAudited bool) (all []Suppression) {
	nameOf := func(file *ast.File) string { return fset.File(file.FileStart).Name() }
	for _, file := range pkg.Syntax {
		for start, text := range suppressionComments(file) {
			s := Suppression{files: []string{nameOf(file)}, lines: suppressedLines(fset, file, start), isAudited: isAudited}
			s.At, s.Package = load.Position(fset, start, start+token.Pos(len(text)), source), pkg.PkgPath
			s.Names, s.Problem = parseSuppression(text)
			if s.lines == wholePackage() {
				s.files = lists.Map(pkg.Syntax, nameOf)
			}
			all = append(all, s)
		}
	}
	return all
}

var suppressionPattern = regexp.MustCompile(`^\+crdlint:ignore(?:\s+([^\s,]+(?:\s*,\s*[^\s,]+)*),?\s*(.*))?$`)

var looksLikeSuppression = regexp.MustCompile(`^//\s*((?:\+\s*crdlint\b|crdlint:\S).*?)\s*$`)

// suppressionComments yields the comments that look like suppressions, including malformed ones such as "//
// crdlint:ignore" without the plus sign.
func suppressionComments(file *ast.File) iter.Seq2[token.Pos, string] {
	return func(yield func(token.Pos, string) bool) {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if !strings.Contains(comment.Text, "crdlint") {
					continue
				}
				if at := looksLikeSuppression.FindStringSubmatchIndex(comment.Text); at != nil && !yield(comment.Pos()+token.Pos(at[2]), comment.Text[at[2]:at[3]]) {
					return
				}
			}
		}
	}
}

func parseSuppression(text string) (names []string, problem string) {
	switch match := suppressionPattern.FindStringSubmatch(text); {
	case match == nil:
		return nil, "is not in the form that crdlint reads"
	case match[1] == "":
		return nil, "names no rule"
	case strings.Trim(match[2], "-/#: \t") == "":
		return nil, "gives no reason"
	default:
		return strings.Fields(strings.ReplaceAll(match[1], ",", " ")), ""
	}
}

// suppressor hides findings, and records which comments were used. It identifies a comment by its position, because two
// APIs that share a package each have their own Suppression value for the same comment.
type suppressor struct {
	byFile map[string][]Suppression
	used   map[suppressionUse]bool
}

// suppressionUse identifies one rule or group name in one suppression comment.
type suppressionUse struct {
	at   report.Position
	name string
}

func newSuppressor(all []Suppression) *suppressor {
	s := &suppressor{byFile: map[string][]Suppression{}, used: map[suppressionUse]bool{}}
	for _, comment := range all {
		for _, file := range comment.files {
			s.byFile[file] = append(s.byFile[file], comment)
		}
	}
	return s
}

// hides reports whether a comment covers a rule at a position, and marks each such comment as used.
func (s *suppressor) hides(rule rules.Rule, at report.Position) (isHidden bool) {
	for _, comment := range s.byFile[at.File] {
		for _, name := range comment.Names {
			if comment.lines.first <= at.Line && at.Line <= comment.lines.last && rule.HiddenBy(name) {
				s.used[suppressionUse{comment.At, name}], isHidden = true, true
			}
		}
	}
	return isHidden
}

// audit returns those of some comments that are audited. In each, Unused lists the names whose rules have run without the
// comment hiding a finding.
func (s *suppressor) audit(comments []Suppression, hasRun func(name string) bool) (audited []meta.Suppression) {
	for _, comment := range comments {
		if !comment.isAudited {
			continue
		}
		for _, name := range comment.Names {
			if !s.used[suppressionUse{comment.At, name}] && hasRun(name) && !slices.Contains(comment.Unused, name) {
				comment.Unused = append(comment.Unused, name)
			}
		}
		audited = append(audited, comment.Suppression)
	}
	return audited
}
