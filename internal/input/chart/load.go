package chart

import (
	"bytes"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/report"
)

// load reads a chart with Helm's loader, which applies .helmignore and follows symlinks, and then applies the overlay.
func load(dir string, overlay map[string][]byte) (*helm.Chart, error) {
	chart, err := loader.LoadDir(dir)
	// Without a Chart.yaml the loader fails, but only after it has read all files.
	lacksMetadata := err != nil && chart != nil && chart.Raw != nil && chart.Metadata == nil
	if !lacksMetadata && (err != nil || len(overlay) == 0) {
		return chart, err
	}
	var files []*archive.BufferedFile
	if lacksMetadata {
		files = append(files, &archive.BufferedFile{Name: metadataFile, Data: []byte("{apiVersion: v2, name: chart, version: 0.0.0, appVersion: 0.0.0}")})
	}
	folders := map[string]bool{"crds": true}
	for _, file := range chart.Raw {
		data := file.Data
		if replaced := overlay[safefile.RealPath(filepath.Join(dir, file.Name))]; replaced != nil {
			data = bytes.TrimPrefix(replaced, []byte(report.BOM))
		}
		files, folders[path.Dir(file.Name)] = append(files, &archive.BufferedFile{Name: file.Name, Data: data}), true
	}
	for _, name := range slices.Sorted(maps.Keys(overlay)) {
		if _, err := os.Stat(name); err == nil {
			continue
		}
		for _, folder := range slices.Sorted(maps.Keys(folders)) {
			inChart := path.Join(folder, filepath.Base(name))
			if safefile.RealPath(filepath.Join(dir, folder)) == filepath.Dir(name) && !isIgnored(dir, inChart) {
				files = append(files, &archive.BufferedFile{Name: inChart, Data: overlay[name]})
			}
		}
	}
	return loader.LoadFiles(files)
}

// isIgnored reports whether a chart's .helmignore leaves out a file that does not exist yet.
func isIgnored(dir, name string) bool {
	rules, err := ignore.ParseFile(filepath.Join(dir, ignore.HelmIgnore))
	// The rules only ask whether the name is that of a folder, so any file will do.
	info, statErr := os.Stat(filepath.Join(dir, ignore.HelmIgnore))
	return err == nil && statErr == nil && rules.Ignore(name, info)
}

// unvendored returns the dependencies of a chart and its subcharts that are not in their charts folders.
func unvendored(chart *helm.Chart) (names []string) {
	for _, wanted := range chart.Metadata.Dependencies {
		if !slices.ContainsFunc(chart.Dependencies(), func(sub *helm.Chart) bool { return sub.Name() == wanted.Name }) {
			names = append(names, wanted.Name)
		}
	}
	for _, sub := range chart.Dependencies() {
		names = append(names, unvendored(sub)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// subchartPath returns the folder or the archive of a subchart, relative to its parent. Helm keeps only the subchart's name, which
// the folder need not have.
func subchartPath(parent, sub *helm.Chart) string {
	for _, file := range parent.Raw {
		isThisFile := func(own *common.File) bool { return own.Name == metadataFile && bytes.Equal(own.Data, file.Data) }
		if isOfSubchart, _ := path.Match("charts/*/"+metadataFile, file.Name); isOfSubchart && slices.ContainsFunc(sub.Raw, isThisFile) {
			return path.Dir(file.Name)
		}
	}
	return "charts/" + sub.Name() + "-" + sub.Metadata.Version + ".tgz" // as helm dependency build names it
}
