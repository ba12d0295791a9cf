// Package config reads a project's settings file, .crdlint.yaml, into plain data.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// Settings is what a settings file says. File names in it are absolute. The stages check the values that only they
// understand, which is why those keep their place.
type Settings struct {
	// Dir is the folder of the file, or "" if there is none.
	Dir string
	API
	// APIs holds the entries of apis, each with what it inherits.
	APIs            []API
	Baseline        string
	KubeVersion     Value
	FailOn          string
	Enable, Disable []Value
	Severities      []Severity
	Ignores         []Ignore
	House           []HouseRule
	// AcceptedBreaks holds the names of changes.
	AcceptedBreaks []string
}

// API is the settings that describe one set of packages and its CRDs.
type API struct {
	Packages, Tags, Shipped []string
	Outputs                 Outputs
	CRDOptions              Value
	ControllerGen           Value
	SkipKinds               []string
}

// Outputs holds the paths that crdlint generate writes to, by the names of their settings. An output that is off has no entry.
type Outputs map[string]string

// With returns a copy in which one output has another path. The path "" turns it off.
func (o Outputs) With(setting, path string) Outputs {
	changed := Outputs{}
	maps.Copy(changed, o)
	if changed[setting] = path; path == "" {
		delete(changed, setting)
	}
	return changed
}

// OutputDir is the setting for the folder of the CRDs. It is the only output whose path may be "-", for standard output.
const OutputDir = "outputDir"

// Value is a setting's text, and its place, as in .crdlint.yaml:3:14.
type Value struct{ Text, At string }

// Refuse returns an error about the value, or nil if cause is nil.
func (v Value) Refuse(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", v.At, cause)
}

// Severity is another level for a rule or group. Level is empty if the file gives none.
type Severity struct {
	Rule  Value
	Level string
}

// Ignore hides the findings of some rules and groups, in the files that some globs match. An empty list means all.
type Ignore struct {
	Rules []Value
	Paths []string
}

// Find returns the nearest settings file between a folder and the top of its repository, or "".
func Find(dir, top string) (string, error) {
	for ; ; dir = filepath.Dir(dir) {
		var found []string
		for _, name := range []string{".crdlint.yaml", ".crdlint.yml"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				found = append(found, filepath.Join(dir, name))
			}
		}
		switch {
		case len(found) > 1:
			return "", fmt.Errorf("both .crdlint.yaml and .crdlint.yml exist in %s; keep the first", dir)
		case len(found) == 1:
			return found[0], nil
		case dir == top || dir == filepath.Dir(dir):
			return "", nil
		}
	}
}

// Read returns the settings in a file, which errors call by the name shown.
func Read(file, shown string) (*Settings, error) {
	content, err := yamldoc.ReadFile(file)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings in %s: %w; name a settings file with --config, or leave the flag out", shown, err)
	}
	r := &reader{Settings: &Settings{Dir: filepath.Dir(file)}, name: shown}
	return r.Settings, r.read(content.Raw)
}

func severities() []string { return []string{"error", "warning"} }

// CheckSeverity returns an error unless the text is "error" or "warning".
func CheckSeverity(text string) error {
	if !slices.Contains(severities(), text) {
		return fmt.Errorf("%q is not a severity; use error or warning", text)
	}
	return nil
}
