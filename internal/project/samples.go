package project

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/model/api"
)

var (
	samplesFolder = regexp.MustCompile(`(?i)^(?:samples?|examples?)$`)
	// notForUsers matches the folders whose objects are not offered to users, and may be invalid on purpose.
	notForUsers = regexp.MustCompile(`(?i)^(?:third.?party|hack|e2e.*|testdata|tests?|.*[-_]tests?|fixtures?|snapshots?|golden)$`)
	// mainSample matches the name that operator-sdk's first layout gave to a sample, as in deploy/cr.yaml or widget_cr.yaml.
	mainSample = regexp.MustCompile(`(?:^|[-_])cr[-_.]`)
)

// findSamples returns the paths for the setting samples: each outermost folder that is named like samples or examples and has an
// object of the project's own kinds, and each such object's file that is named like cr.yaml.
func findSamples(top string, packages []api.PackageOutline) (samples []string) {
	isSkipped := func(folder filetree.Entry) bool {
		return notOwn.MatchString(folder.Name()) || notForUsers.MatchString(folder.Name()) || oldRelease.MatchString(folder.Name()) || chart.IsChart(folder.Path)
	}
	for file := range filetree.Files(top, isSkipped) {
		sample := samplesPathOf(top, file)
		if sample != "" && isManifest(file) && !slices.Contains(samples, sample) && hasObjectOf(file, packages) {
			samples = append(samples, sample)
		}
	}
	return samples
}

// samplesPathOf returns the entry of samples that would cover a file, or "" if the file's path does not suggest a sample.
func samplesPathOf(top, file string) string {
	relative, _ := filepath.Rel(top, file) // the file is below top
	elements := strings.Split(relative, string(filepath.Separator))
	if i := slices.IndexFunc(elements, samplesFolder.MatchString); i >= 0 {
		return filepath.Join(top, filepath.Join(elements[:i+1]...))
	}
	if mainSample.MatchString(filepath.Base(file)) {
		return file
	}
	return ""
}

func hasObjectOf(file string, packages []api.PackageOutline) bool {
	text, err := yamldoc.ReadFile(file)
	// A template may parse as YAML, but validate skips it.
	if err != nil || bytes.Contains(text.Text, []byte("{{")) {
		return false
	}
	return slices.ContainsFunc(objects.Parse(text).Objects, func(o *objects.Object) bool {
		kind := &api.Kind{Group: o.GroupVersionKind().Group, Name: o.GetKind()}
		return slices.ContainsFunc(packages, func(pkg api.PackageOutline) bool { return pkg.Declares(kind) })
	})
}
