// Package config reads a project's settings file, .crdlint.yaml, into plain data.
//
// Find locates the file, and Read returns its Settings, or the first error with its line and column. Each setting is one
// row of the table in keys.go, with its name, its description, its JSON Schema and the function that reads it. The reader
// (reader.go) and the schema for editors (jsonschema.go) both use that table, so a new setting needs only a new row and a
// field in Settings.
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

// Settings is the content of a settings file. File names in it are absolute. Some values, such as rule names, can only be
// validated by the package that uses them. Those have the type Value, which keeps their position for error messages.
type Settings struct {
	// File is the settings file, and Dir is its folder. Both are "" if there is none.
	File, Dir string
	API
	// APIs holds the entries of apis, each with what it inherits.
	APIs []API
	// Generators holds those of the settings deepCopy, rbac and webhooks that are on.
	Generators []Generator
	// Samples holds the files and folders of manifests to validate.
	Samples         []string
	Baseline        string
	KubeVersion     Value
	FailOn          string
	Enable, Disable []Value
	Severities      []Severity
	Ignores         []Ignore
	House           []HouseRule
	AcceptedBreaks  []AcceptedBreak
}

// AcceptedBreak is a breaking change that the project accepts, named as crdlint breaking prints it.
type AcceptedBreak struct{ Change, Reason string }

// Entries returns the entries of apis or, if there are none, the API of the top level.
func (s *Settings) Entries() []API {
	if s.APIs == nil {
		return []API{s.API}
	}
	return s.APIs
}

// API is the settings that describe one set of packages and its CRDs.
type API struct {
	Packages, Tags []string
	Shipped        []Shipped
	Outputs        Outputs
	CRDOptions     Value
	ControllerGen  Value
	SkipKinds      []string
}

// Outputs maps the name of a setting, such as outputDir, to the path that crdlint generate writes that output to. An
// output that is turned off has no entry.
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

// Value is the text of a setting, and its position in the form .crdlint.yaml:3:14.
type Value struct{ Text, At string }

// WrapError prefixes an error with the position of the value. It returns nil for a nil error.
func (v Value) WrapError(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", v.At, cause)
}

// Severity overrides the severity of a rule or group. Level is empty if the file gives none.
type Severity struct {
	Rule  Value
	Level string
}

// Ignore hides the findings of Rules (rules or groups) in the files that match the globs in Paths. An empty list matches
// everything.
type Ignore struct {
	Rules []Value
	Paths []string
}

func defaultNames() []string { return []string{".crdlint.yaml", ".crdlint.yml"} }

// IsDefaultName reports whether Find would take a file of that name.
func IsDefaultName(name string) bool { return slices.Contains(defaultNames(), name) }

// Find returns the nearest settings file between a folder and the top of its repository, or "".
func Find(dir, top string) (string, error) {
	for ; ; dir = filepath.Dir(dir) {
		var found []string
		for _, name := range defaultNames() {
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

// Read returns the settings in a file. Error messages refer to the file as displayName.
func Read(file, displayName string) (*Settings, error) { return ReadAs(file, file, displayName) }

// ReadAs is Read for a copy of a settings file. The paths in it are relative to the file itself, and not to the copy.
func ReadAs(copied, file, displayName string) (*Settings, error) {
	content, err := yamldoc.ReadFile(copied)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings in %s: %w; name a settings file with --config, or leave the flag out", displayName, err)
	}
	r := &reader{Settings: &Settings{File: file, Dir: filepath.Dir(file)}, name: displayName}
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
