package objects

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// addExamples adds the complete objects among the YAML examples of a Markdown file. Documentation often shows only a part
// of an object, so incomplete examples are recorded as skipped, not reported as errors.
func (s *Set) addExamples(page *yamldoc.File) {
	file := &File{File: page, IsMarkdown: true}
	skip := func(why SkipReason, at report.Position) {
		s.Skipped.Add(why, fmt.Sprintf("%s:%d", s.Paths.Display(page.Name), at.Line))
	}
	for _, example := range page.Examples() {
		if example.OtherLanguage {
			skip(otherLanguage, example.Start())
			continue
		}
		for _, d := range example.Documents() {
			d.Decode()
			switch {
			case d.Err != nil && !elision.Match(d.Text()):
				skip(unparsed, d.Err.At)
			case d.Err == nil && d.Value == nil:
			case example.Expands || isFragment(d):
				skip(fragment, d.Root().Locate("").Position)
			default:
				file.Decoded = append(file.Decoded, d)
			}
		}
	}
	s.addFile(file)
}

var (
	// elision matches an ellipsis ("...") that stands for omitted lines or an omitted value, on its own or in a comment.
	elision = regexp.MustCompile(`(?m)(?:^|[:#-]\s|#)\s*[\[{(<]?\s*(?:\.{3,}|…)\s*[\]})>]?\s*(?:#.*)?$|^\s*#\s*(?:\.{3}|…)`)
	// placeholder matches a value such as <your-name> or ${NAME}, which the reader is to replace.
	placeholder = regexp.MustCompile(`(?m)^[^#\n]*[:-]\s+["']?[^\s"']*(?:<[A-Za-z][\w .-]*>|\$\{\w+\})[^\s"']*["']?\s*(?:#.*)?$`)
)

// isFragment reports whether an example cannot be applied as it is written: it does not parse, lacks an apiVersion, kind
// or name, or contains an ellipsis or a placeholder.
func isFragment(d *yamldoc.Document) bool {
	content, _ := d.Value.(map[string]any)
	u := unstructured.Unstructured{Object: content}
	switch {
	case d.Err != nil, d.Ignored != nil, u.GetAPIVersion() == "", u.GetKind() == "":
		return true
	case u.GetName()+u.GetGenerateName() == "" && !u.IsList():
		return true
	}
	return hasTemplatedName(u) || elision.Match(d.Text()) || placeholder.Match(d.Text())
}
