// Package emit produces the files that crdlint generate writes, and writes them or compares them with those on disk.
//
// Each sort of file, such as the CRDs or the roles, is an Output. Those that are made from the Go types of an API are an
// APIOutput. To add one, implement that interface in a file of its own, list it in Outputs, and give it a setting in package
// config. Its flag, the protection of other files, atomic writing and --check then work without further changes. The outputs
// of controller-gen's other generators are in generators.go.
package emit

import (
	"cmp"
	"fmt"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

// Outputs returns every sort of file that is made from an API, in the order in which they are written.
func Outputs() []APIOutput { return []APIOutput{crdFiles{}, jsonSchemas{}, referencePage{}} }

// Output is one sort of generated file.
type Output interface {
	About() About
	// IsOwn reports whether text, which was read from disk, is an earlier version of file, and so can safely be
	// overwritten.
	IsOwn(text []byte, file File) bool
}

// APIOutput is an Output that is made from the Go types of an API.
type APIOutput interface {
	Output
	// Generate returns the files that belong at a destination. If it must leave the destination as it is, it returns no
	// files, and a note that says why.
	Generate(Destination) (files []File, note string, err error)
}

// perKindOutput is an Output with a file for each kind, so that a file may be left over when its kind is gone.
type perKindOutput interface {
	// pattern returns a glob that matches the output's files, relative to the folder.
	pattern() string
	// kindIn returns the kind that a file was generated for, or "" if it is some other file.
	kindIn(content []byte) (group, kind string)
}

// About describes an output to the user.
type About struct {
	// Setting is the output's key in .crdlint.yaml.
	Setting string
	// Flag, Shorthand and Help define the flag of an APIOutput for crdlint generate. Shorthand may be empty.
	Flag, Shorthand, Help string
	// Noun is what messages call one file of the output, such as "CRD file".
	Noun string
	// Source is what the files are generated from. Replaces describes the files for which IsOwn is true, and OtherPath tells
	// the user how to write elsewhere. An APIOutput leaves all three empty, and gets the usual words.
	Source, Replaces, OtherPath string
	// IsFile means that the configured path is a single file, and not a folder.
	IsFile bool
	// HasGroupFolders means that the files go in one subfolder per API group.
	HasGroupFolders bool
}

const goTypes = "the Go types"

// otherPathHint tells the user how to write the output elsewhere.
func (a About) otherPathHint() string {
	flag := "--" + a.Flag
	if a.Shorthand != "" {
		flag = "-" + a.Shorthand
	}
	return cmp.Or(a.OtherPath, "name another path with "+flag+", or with "+a.Setting+" in the settings")
}

// API is what the outputs are generated from.
type API struct {
	Model *api.API
	// CRDs holds the files of the CRDs, as the project's controller-gen writes them.
	CRDs    []File
	Outputs config.Outputs
	// Repository is used to find the project's API packages that this run did not load.
	Repository *load.Repository
}

// Destination is a path, and the APIs that write one output there.
type Destination struct {
	Path  string
	APIs  []*API
	Paths report.Paths
	// IsPartial means that another API, which this run does not include, writes to the same path.
	IsPartial bool
}

// File is a generated file, and what it comes from. Kind is nil unless the file is of an APIOutput.
type File struct {
	schema.File
	Kind   *api.Kind
	Origin report.Position
	// Pinned means that the project has chosen the release of controller-gen that wrote it.
	Pinned bool
}

// NewFile attaches to a generated file the kind that it was generated from, and the position of that kind's Go type.
func NewFile(model *api.API, kind *api.Kind, file schema.File) File {
	return File{File: file, Kind: kind, Origin: model.Position(kind.MainVersion().Type.Place())}
}

// collectFiles joins the files of the APIs that share a folder. It fails if two of them would write the same file.
func (d Destination) collectFiles(filesOf func(*API) ([]File, error)) (all []File, note string, err error) {
	writer := map[string]*API{}
	for _, one := range d.APIs {
		files, err := filesOf(one)
		if err != nil {
			return nil, "", err
		}
		for _, file := range files {
			if other := writer[file.Name]; other != nil && other != one {
				return nil, "", fmt.Errorf("two entries of apis would write %s; put all versions of a kind in one entry, or give each its own folder", file.Name)
			}
			writer[file.Name] = one
		}
		all = append(all, files...)
	}
	return all, "", nil
}
