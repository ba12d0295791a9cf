// Package config reads a project's settings file, .crdlint.yaml.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/policy"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
)

// Settings is what a project asks for. File names in it are absolute.
type Settings struct {
	// Paths is the working directory and its repository.
	Paths       report.Paths
	Packages    load.Config
	OutputDir   string
	CRDOptions  schema.Options
	KubeVersion apiserver.Release
	Policy      *policy.Policy
	House       []rules.HouseRule
	Baseline    string
	FailOn      report.Severity
}

// Load returns the settings in a file. If file is "", they are those of the nearest .crdlint.yaml between the working
// directory and the top of its repository, or the defaults.
func Load(paths report.Paths, file string, catalog report.Catalog) (*Settings, error) {
	s := &Settings{
		Paths: paths, Packages: load.Config{Dir: paths.Dir}, KubeVersion: apiserver.Newest(),
		Policy: policy.New(catalog), FailOn: report.Error,
	}
	if file == "" {
		var err error
		if file, err = find(paths); file == "" {
			return s, err
		}
	}
	content, err := os.ReadFile(file)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the settings in %s: %w; name a settings file with --config, or leave the flag out", paths.Display(file), pathErr.Err)
	}
	r := &reader{Settings: s, dir: filepath.Dir(file), name: paths.Display(file)}
	if err := r.read(content); err != nil {
		return nil, err
	}
	return s, nil
}

func find(paths report.Paths) (string, error) {
	for dir := paths.Dir; ; dir = filepath.Dir(dir) {
		var found []string
		for _, name := range []string{".crdlint.yaml", ".crdlint.yml"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				found = append(found, filepath.Join(dir, name))
			}
		}
		switch {
		case len(found) > 1:
			return "", fmt.Errorf("both %s and %s exist; keep the first", paths.Display(found[0]), paths.Display(found[1]))
		case len(found) == 1:
			return found[0], nil
		case dir == paths.Root || dir == filepath.Dir(dir):
			return "", nil
		}
	}
}

// ParseSeverity reads "error" or "warning".
func ParseSeverity(text string) (report.Severity, error) {
	if severity := report.Severity(text); severity == report.Error || severity == report.Warning {
		return severity, nil
	}
	return "", fmt.Errorf("%q is not a severity; use error or warning", text)
}
