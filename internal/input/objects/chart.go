package objects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// chartAt returns the folder of the chart that has to be rendered for a path, or "".
func (l *loader) chartAt(name string) string {
	if dir := safefile.AbsolutePath(l.set.Paths.Dir, name); name != Stdin && l.Builds != NeverBuild && chart.IsChart(dir) {
		return dir
	}
	return ""
}

// replaceWithRendering renders the chart in dir, and returns the sources with what Helm installs in place of the chart's files.
// If the chart does not render, its files stay among the sources, unless its entry is more than a path.
func (l *loader) replaceWithRendering(ctx context.Context, sources []Source, dir string) ([]Source, error) {
	paths := l.set.Paths
	var entry config.Shipped
	if i := slices.IndexFunc(l.Charts, func(entry config.Shipped) bool { return entry.Path == dir }); i >= 0 {
		entry = l.Charts[i]
	}
	rendered, err := chart.Render(ctx, dir, entry.Values, l.Overlay)
	failure, isInChart := errors.AsType[*chart.Error](err)
	switch {
	case isInChart && !entry.IsPlain():
		return nil, fmt.Errorf("cannot render the chart in %s: %s\ncorrect that, or put what the chart needs in a file, and list it under values in the chart's entry of shipped",
			paths.Display(dir), failure.Describe(paths))
	case isInChart:
		l.set.Skipped.Add(notRendered, paths.Display(dir)+" ("+failure.Describe(paths)+")")
		return sources, nil
	case err != nil:
		return nil, err
	}
	l.set.chart = &rendered
	for _, name := range rendered.Unvendored {
		l.set.Skipped.Add(notVendored, name+" of "+paths.Display(dir))
	}
	sources = lists.Filter(sources, func(s Source) bool {
		isOther := slices.ContainsFunc(rendered.Files, func(file chart.File) bool { return file.Path == s.Name && file.Role == chart.Other })
		return s.Named || !strings.HasPrefix(s.Name, dir+string(filepath.Separator)) || l.Builds == BuildAndReadRest && l.Kinds == nil && (isOther || yamldoc.IsMarkdown(s.Name))
	})
	includesFiles := slices.ContainsFunc(rendered.Files, func(file chart.File) bool {
		return file.Role == chart.Template && strings.Contains(offText(file), ".Files")
	})
	for _, file := range rendered.Files {
		switch {
		case file.Output != nil:
			sources = append(sources, Source{Name: file.Path, Named: true, content: file.Output, inChart: &file})
		case file.Role == chart.CRD && !file.IsDisabled:
			sources = append(sources, Source{Name: file.Path, Named: true, content: file.Text, inChart: &file})
		}
		if l.Kinds != nil && !file.IsPacked && mayHoldSwitchedOffCRD(file, includesFiles) {
			sources = append(sources, Source{Name: file.Path, content: file.Text, isSwitchedOff: true})
		}
	}
	return sources, nil
}

// mayHoldSwitchedOffCRD reports whether other values might install a CRD from a file of a chart. includesFiles says whether a part
// of a template that is switched off reads other files.
func mayHoldSwitchedOffCRD(file chart.File, includesFiles bool) bool {
	if file.Role == chart.Template {
		return strings.Contains(offText(file), "kind: "+CRDKind)
	}
	return bytes.Contains(file.Text, []byte(CRDKind)) && (file.Role == chart.CRD && file.IsDisabled || file.Role == chart.Other && includesFiles)
}

// offText returns the lines of a template that the values switch off.
func offText(file chart.File) string {
	if file.OffLines == nil {
		return ""
	}
	lines := strings.Split(string(file.Text), "\n")
	return strings.Join(lists.Map(file.OffLines, func(number int) string { return lines[number-1] }), "\n")
}

// asInstalledByHelm returns a file that Helm installs. text is the output of a template, or a file of the crds folder. It
// returns nil for one that Helm cannot install.
func (l *loader) asInstalledByHelm(text *yamldoc.File, from *chart.File) *File {
	switch {
	case from.IsPacked:
		// An archive has no lines to show.
		text.RenderedFrom(withText(text, nil), []int{1})
	case from.Role == chart.Template:
		text.RenderedFrom(withText(text, from.Text), from.OutputLines)
	default:
		if at, hasAction := unrenderedAction(text); hasAction {
			l.set.ChartProblems = append(l.set.ChartProblems, FileProblem(InvalidCRD, at,
				"Helm never renders the crds folder, so this template action is invalid YAML, and the chart cannot be installed",
				"take the action out, or move the file to the templates folder"))
			return nil
		}
	}
	return &File{File: text, IsPacked: from.IsPacked}
}

// unrenderedAction returns the position of a template action that makes a file invalid YAML. Braces inside a string are text.
func unrenderedAction(text *yamldoc.File) (at report.Position, found bool) {
	if !bytes.Contains(text.Text, []byte("{{")) {
		return at, false
	}
	for _, document := range text.Documents() {
		if !bytes.Contains(document.Text(), []byte("{{")) {
			continue
		}
		if document.Decode(); document.Err == nil {
			continue
		}
		// The parser notices an action at its own line, or at the next one.
		for line := max(document.Err.At.Line-1, 1); text.Line(line) != nil; line++ {
			if column := bytes.Index(text.Line(line), []byte("{{")); column >= 0 && bareAction.Match(text.Line(line)) {
				return report.Position{File: text.Name, Line: line, Column: column + 1, Length: len("{{")}, true
			}
		}
	}
	return at, false
}

// addSwitchedOffCRDs adds the CRDs in a file that the values leave out, unless the chart installs another CRD of the same name.
func (s *Set) addSwitchedOffCRDs(file *File) {
	own := &Set{Paths: s.Paths}
	own.addFile(file)
	isUnreadable := !file.IsReadable()
	for _, d := range own.Definitions() {
		switch {
		case d.CRD == nil || IsTemplated(d.CRD.Name):
			isUnreadable = true
		case !slices.ContainsFunc(s.Objects, func(o *Object) bool { return o.IsCRD() && o.GetName() == d.CRD.Name }):
			s.Objects = append(s.Objects, d.From)
		}
	}
	if s.Files = append(s.Files, file); isUnreadable {
		s.Skipped.Add(switchedOffCRD, s.Paths.Display(file.Name))
	}
}
