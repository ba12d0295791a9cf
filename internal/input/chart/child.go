package chart

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/crdlint/crdlint/internal/base/child"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// This file holds the code that runs in the child process that Render starts.

type (
	request struct {
		Dir       string
		Values    []string
		Overlay   map[string][]byte
		TimeLimit time.Duration
	}
	response struct {
		Rendered Rendered
		Err      *Error
	}
)

func renderJob() child.Job[request, response] {
	return child.Job[request, response]{Name: "Helm", Do: renderInTime, MaxHeap: 1 << 30, OverMaxHeap: "its templates need over 1 GiB of memory"}
}

//nolint:gochecknoinits // Any binary that can call Render must also be able to be its child. That includes test binaries.
func init() { renderJob().Serve() }

func renderInTime(in request) response {
	// Helm logs each symlink. Setting the default logger also redirects package log, which has to be undone.
	slog.SetDefault(slog.New(slog.NewTextHandler(io.Discard, nil)))
	log.SetOutput(os.Stderr)

	r := &renderer{request: in, files: map[*common.File]*tracedFile{}}
	done := make(chan response, 1)
	go func() { done <- r.render() }()
	select {
	case result := <-done:
		return result
	case <-time.After(in.TimeLimit):
		at := report.Position{File: in.Dir}
		if file := r.running.Load(); file != nil {
			at.File = file.Path
		}
		return response{Err: &Error{at, fmt.Sprintf("it has not finished after %s", in.TimeLimit)}}
	}
}

type renderer struct {
	request
	// ordered holds the files of the chart and its subcharts, and files finds them by Helm's value for each.
	ordered []*tracedFile
	files   map[*common.File]*tracedFile
	// running is the template that was started last.
	running atomic.Pointer[tracedFile]
}

func (r *renderer) render() response {
	chart, err := load(r.Dir, r.Overlay)
	if err != nil {
		return response{Err: &Error{report.Position{File: r.Dir}, "Helm cannot load it: " + err.Error()}}
	}
	values, failure := readValues(r.Values)
	if failure != nil {
		return response{Err: failure}
	}
	rendered := Rendered{Unvendored: unvendored(chart)}
	r.addFiles(chart, r.Dir, false)
	output, err := r.execute(chart, values, &rendered)
	if err != nil {
		return response{Err: r.locate(chart, err, rendered.Unvendored)}
	}
	for name, file := range enabledFiles(chart) {
		if traced := r.files[file]; traced != nil {
			traced.IsDisabled = false
			traced.addOutput(output[name])
		}
	}
	for _, file := range r.ordered {
		file.OffLines, file.AlternativeLines = file.offLines()
		rendered.Files = append(rendered.Files, file.File)
	}
	return response{Rendered: rendered}
}

func readValues(names []string) (map[string]any, *Error) {
	merged := map[string]any{}
	for _, name := range names {
		file, err := yamldoc.ReadFile(name)
		var values map[string]any
		if err == nil {
			values, err = loader.LoadValues(bytes.NewReader(file.Text))
		}
		if err != nil {
			return nil, &Error{report.Position{File: name}, "these values cannot be read: " + err.Error()}
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

// addFiles records the files of a chart and its subcharts, and adds the tracing calls to its templates. place is the chart's
// folder, or the archive that it is in.
func (r *renderer) addFiles(chart *helm.Chart, place string, isPacked bool) {
	for _, file := range slices.Concat(chart.Files, chart.Templates) {
		traced := &tracedFile{File: File{Path: place, IsPacked: isPacked, Text: file.Data, IsDisabled: true}}
		if !isPacked {
			traced.Path = filepath.Join(place, filepath.FromSlash(file.Name))
		}
		switch {
		case strings.HasSuffix(file.Name, "NOTES.txt"):
			continue
		case strings.HasPrefix(file.Name, "templates/"):
			traced.Role = Template
			file.Data = traced.withCalls(len(r.ordered))
		case !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name))):
			continue
		case strings.HasPrefix(file.Name, "crds/"):
			traced.Role = CRD
		}
		r.files[file], r.ordered = traced, append(r.ordered, traced)
	}
	byName := func(a, b *helm.Chart) int { return strings.Compare(a.Name(), b.Name()) }
	for _, sub := range slices.SortedFunc(slices.Values(chart.Dependencies()), byName) {
		name := subchartPath(chart, sub)
		if isPacked {
			name = "."
		}
		r.addFiles(sub, filepath.Join(place, name), isPacked || path.Ext(name) == ".tgz")
	}
}

// execute returns the output of each template, and records the values in rendered.
func (r *renderer) execute(chart *helm.Chart, values map[string]any, rendered *Rendered) (map[string]string, error) {
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{Name: chart.Name(), Namespace: Namespace, Revision: 1, IsInstall: true}
	// The schema of the values is not checked, because it may refer to a URL.
	top, err := commonutil.ToRenderValuesWithSchemaValidation(chart, values, release, nil, true)
	if err != nil {
		return nil, err
	}
	rendered.Values, _ = json.Marshal(top["Values"]) // they were decoded from YAML
	functions := repeatableFunctions()
	functions[traceFunction] = func(file, piece int) string {
		if piece == startOfFile {
			r.running.Store(r.ordered[file])
		}
		r.ordered[file].record(piece)
		return ""
	}
	return engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(context.Background(), chart, top)
}

// repeatableFunctions replaces the functions that put a random word or the time into a name. A finding would otherwise differ
// from run to run, and never match its baseline entry.
func repeatableFunctions() template.FuncMap {
	repeat := func(letter string) func(int) string {
		return func(count int) string { return strings.Repeat(letter, count) }
	}
	return template.FuncMap{
		"randAlpha": repeat("x"), "randAlphaNum": repeat("x"), "randAscii": repeat("x"), "randNumeric": repeat("1"),
		"uuidv4": func() string { return "aaaaaaaa-aaaa-4aaa-aaaa-aaaaaaaaaaaa" },
		"now":    func() time.Time { return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC) },
	}
}

// enabledFiles returns the files of a chart and of the subcharts that the values leave on, by the name that the engine uses.
func enabledFiles(chart *helm.Chart) map[string]*common.File {
	files := map[string]*common.File{}
	for _, file := range slices.Concat(chart.Files, chart.Templates) {
		files[path.Join(chart.ChartFullPath(), file.Name)] = file
	}
	for _, sub := range chart.Dependencies() {
		maps.Copy(files, enabledFiles(sub))
	}
	return files
}

var (
	// errorPlace matches a template's name and line in an error of the engine, with the words around them that say nothing more.
	errorPlace = regexp.MustCompile(`(?:(?:execution|parse) error at \(|template: )?([^\s(]+/templates/[^\s:]+):(\d+)(?::\d+)?\)?:?\s*(?:executing "[^"]*" )?`)
	// firstValue matches the first value that a line of a template reads.
	firstValue = regexp.MustCompile(`\.Values(?:\.\w+)+`)
)

// locate returns an error of the engine at the last template that it names, which is the innermost one.
func (r *renderer) locate(chart *helm.Chart, cause error, unvendored []string) *Error {
	text := strings.Join(strings.Fields(cause.Error()), " ")
	located := &Error{report.Position{File: r.Dir}, text}
	files := enabledFiles(chart)
	for _, match := range errorPlace.FindAllStringSubmatchIndex(text, -1) {
		file := r.files[files[text[match[2]:match[3]]]]
		if file == nil {
			continue
		}
		located = &Error{report.Position{File: file.Path}, text[match[1]:]}
		if line, _ := strconv.Atoi(text[match[4]:match[5]]); !file.IsPacked {
			located.At.Line = line
			located.Problem += requiredValueOn(file.Text, line, located.Problem)
		}
	}
	if unvendored != nil && strings.Contains(text, "no template") {
		located.Problem += "; it may be in " + report.Series(unvendored, "or") + ", which helm dependency build fetches"
	}
	return located
}

// requiredValueOn names the value that a line of a template requires, unless the problem does. The message of the function
// required is the chart's own, and often leaves that out.
func requiredValueOn(text []byte, line int, problem string) string {
	lines := strings.Split(string(text), "\n")
	source := lines[min(line, len(lines))-1]
	_, arguments, isRequired := strings.Cut(source, "required")
	value := strings.TrimPrefix(cmp.Or(firstValue.FindString(arguments), firstValue.FindString(source)), ".Values.")
	if !isRequired || strings.Contains(problem, value) {
		return ""
	}
	return " (the value " + value + " is required)"
}
