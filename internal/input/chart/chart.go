// Package chart renders a Helm chart from local files, with Helm's own engine. Render takes a folder and values files, and
// returns the chart's files with the output of each template, or an Error with a file and line.
//
// A template is a program that may never finish, so the engine runs in a child process of crdlint itself (child.go), with
// limits on time and memory. It is given no cluster, no DNS and no repository.
//
// Helm does not say which line of a template a line of output comes from, nor which parts of a template the values switch off.
// trace.go finds out both, by adding calls that print nothing to each template.
package chart

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/crdlint/crdlint/internal/base/child"
	"github.com/crdlint/crdlint/internal/report"
)

// Namespace is the namespace of the rendered release, as with helm template. The release has the name of the chart, since
// that is what most instructions tell users to type, and some charts rely on it.
const Namespace = "default"

// timeLimit is about two hundred times what a large chart needs.
const timeLimit = 10 * time.Second

const metadataFile = "Chart.yaml"

// IsChart reports whether a folder is a chart.
func IsChart(dir string) bool { return MainFile(dir) != "" }

// MainFile returns the Chart.yaml in a folder, or "" if the folder is no chart. Some projects write that file only at release
// time. Their charts are known by a templates folder and a values.yaml, which is then the result.
func MainFile(dir string) string {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	switch {
	case has(metadataFile):
		return filepath.Join(dir, metadataFile)
	case has("values.yaml") && has("templates"):
		return filepath.Join(dir, "values.yaml")
	}
	return ""
}

// Around returns the outermost chart below top that a path is in, or "".
func Around(path, top string) (outermost string) {
	for dir := filepath.Dir(path); len(dir) >= len(top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if IsChart(dir) {
			outermost = dir
		}
	}
	return outermost
}

var tplOfFile = regexp.MustCompile(`\btpl\b.*\.Files\b|\.Files\b.*\btpl\b`)

// RendersOtherFiles reports whether a template passes other files of its chart to tpl, which makes them templates too.
func RendersOtherFiles(template []byte) bool { return tplOfFile.Match(template) }

// Rendered is a chart with its subcharts, after rendering.
type Rendered struct {
	Files []File
	// Unvendored names the dependencies that are not in the charts folder. They are left out.
	Unvendored []string
	// Values holds the values that the templates were given, as JSON.
	Values []byte
}

// Role says what Helm does with a file.
type Role int

// The roles of files.
const (
	// Other is a YAML file that Helm installs only if a template includes it.
	Other Role = iota
	// Template is a file in the templates folder, including a helper such as _helpers.tpl.
	Template
	// CRD is a file in the crds folder, which Helm installs as it is.
	CRD
)

// File is one file of a chart.
type File struct {
	// Path is the file on disk. For a file of a packed subchart, that is the archive, and IsPacked is set.
	Path     string
	IsPacked bool
	Role     Role
	Text     []byte
	// IsDisabled means that the values switch off the file's whole subchart.
	IsDisabled bool

	// Output is what a template renders to, with each "---" on a line of its own. OutputLines holds, for each of its lines, the
	// number of the template's line that wrote it.
	Output      []byte
	OutputLines []int
	// OffLines holds the numbers of the template's lines that were never reached, in ascending order. AlternativeLines holds
	// those of them that are in an if with an else, whose other branch was reached.
	OffLines, AlternativeLines []int
}

// Error is why a chart does not render.
type Error struct {
	// At is the position of the problem. Its line is 0 if only the file or the chart is known.
	At      report.Position
	Problem string
}

func (e *Error) Error() string { return e.Describe(report.Paths{}) }

// Describe returns the place and the problem, with the file named as the user would name it.
func (e *Error) Describe(paths report.Paths) string {
	if e.At.Line == 0 {
		return paths.Display(e.At.File) + ": " + e.Problem
	}
	return fmt.Sprintf("%s:%d: %s", paths.Display(e.At.File), e.At.Line, e.Problem)
}

// Render is like "helm template --include-crds" on the chart in dir, with the values files applied in order. The overlay holds
// content to use in place of files on disk, keyed by file name with symlinks resolved, and may add files. If the problem is in
// the chart or its values, the error is an *Error.
func Render(ctx context.Context, dir string, values []string, overlay map[string][]byte) (Rendered, error) {
	return render(ctx, request{Dir: dir, Values: values, Overlay: overlay, TimeLimit: timeLimit})
}

func render(ctx context.Context, in request) (Rendered, error) {
	result, err := renderJob().Run(ctx, in)
	if why, ok := errors.AsType[child.Stopped](err); ok {
		return Rendered{}, &Error{At: report.Position{File: in.Dir}, Problem: "Helm stopped: " + string(why)}
	}
	if err == nil && result.Err != nil {
		return Rendered{}, result.Err
	}
	return result.Rendered, err
}
