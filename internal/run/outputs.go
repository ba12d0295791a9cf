package run

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/emit/jsonschema"
	"github.com/crdlint/crdlint/internal/emit/reference"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schema"
)

// outputPlan is all that generate is to write. Several APIs may share a folder or a reference.
type outputPlan struct {
	folders []emit.Folder
	notes   []string
}

func (j Job) planOutputs(apis []*judged, crds map[*judged][]emit.File) (*outputPlan, error) {
	plan := &outputPlan{}
	for _, sort := range []struct {
		holds emit.Content
		dir   func(Outputs) string
		files func(*judged) ([]emit.File, error)
	}{
		{emit.CRDs, func(o Outputs) string { return o.OutputDir }, func(d *judged) ([]emit.File, error) { return crds[d], nil }},
		{emit.JSONSchemas, func(o Outputs) string { return o.JSONSchemaDir }, (*judged).jsonSchemas},
	} {
		for _, sharing := range byOutput(apis, sort.dir) {
			dir := sort.dir(sharing[0].job.Outputs)
			files, err := collect(sharing, sort.files)
			if err == nil {
				err = checkDistinct(files)
			}
			if err != nil {
				return nil, err
			}
			isPartial := slices.ContainsFunc(j.leftOut, func(o Outputs) bool { return sort.dir(o) == dir })
			plan.folders = append(plan.folders, emit.Folder{Dir: dir, Holds: sort.holds, Files: slices.Concat(files...), Belongs: func(group, kind string) bool {
				return isPartial || slices.ContainsFunc(apis, func(d *judged) bool { return d.Options.Skips(group, kind) })
			}})
		}
	}
	for _, sharing := range byOutput(apis, func(o Outputs) string { return o.Reference }) {
		plan.addReference(j, sharing)
	}
	return plan, nil
}

// byOutput groups the APIs that write to the same place. It leaves out those that have none.
func byOutput(apis []*judged, place func(Outputs) string) (groups [][]*judged) {
	index := map[string]int{}
	for _, d := range apis {
		name := place(d.job.Outputs)
		if name == "" {
			continue
		}
		if _, known := index[name]; !known {
			index[name], groups = len(groups), append(groups, nil)
		}
		groups[index[name]] = append(groups[index[name]], d)
	}
	return groups
}

func checkDistinct(byAPI [][]emit.File) error {
	writer := map[string]int{}
	for i, files := range byAPI {
		for _, file := range files {
			if other, taken := writer[file.Name]; taken && other != i {
				return fmt.Errorf("two entries of apis would write %s; put all versions of a kind in one entry, or give each its own folder", file.Name)
			}
			writer[file.Name] = i
		}
	}
	return nil
}

func (d *judged) jsonSchemas() (files []emit.File, err error) {
	for _, kind := range d.Kinds {
		for _, v := range kind.Versions {
			if !v.Served() {
				continue
			}
			content, err := jsonschema.Encode(v)
			if err != nil {
				return nil, fmt.Errorf("cannot write a JSON Schema for %s: %w", kind.Name, err)
			}
			files = append(files, d.fileOf(kind, schema.File{Name: jsonschema.FileName(v), Content: content}))
		}
	}
	return files, nil
}

func (d *judged) fileOf(kind *api.Kind, file schema.File) emit.File {
	return emit.File{File: file, Kind: kind, Origin: d.Position(kind.Main().Type.Place())}
}

func (p *outputPlan) addReference(j Job, apis []*judged) {
	var kinds []*api.Kind
	for _, d := range apis {
		kinds = append(kinds, d.Kinds...)
	}
	path, page := apis[0].job.Reference, reference.Page(kinds)
	if note := j.keepsReference(path, page, apis); note != "" {
		p.notes = append(p.notes, note)
		return
	}
	file := apis[0].fileOf(kinds[0], schema.File{Name: filepath.Base(path), Content: page})
	p.folders = append(p.folders, emit.Folder{Dir: filepath.Dir(path), Holds: emit.Reference, Files: []emit.File{file}})
}
