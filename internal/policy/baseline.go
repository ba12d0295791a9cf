package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/safefile"
)

const baselineVersion = 1

// Baseline counts accepted findings by rule and declaration, so that it survives moved lines and reworded messages.
type Baseline map[baselineKey]int

type baselineKey struct {
	Rule        string `json:"rule"`
	Declaration string `json:"declaration"`
}

type baselineEntry struct {
	baselineKey
	Count int `json:"count"`
}

// ReadBaseline reads a file that WriteBaseline wrote.
func ReadBaseline(path string) (Baseline, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the baseline %s does not exist; create it with --write-baseline", path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the baseline: %w", err)
	}
	return parseBaseline(path, content)
}

func parseBaseline(path string, content []byte) (Baseline, error) {
	var file struct {
		Version  int             `json:"version"`
		Findings []baselineEntry `json:"findings"`
	}
	err := json.Unmarshal(bytes.TrimPrefix(content, []byte(report.BOM)), &file)
	switch {
	case file.Version > baselineVersion:
		return nil, fmt.Errorf("the baseline %s has version %d, and this crdlint reads up to %d; use a newer crdlint", path, file.Version, baselineVersion)
	case err == nil && (file.Version < 1 || file.Findings == nil):
		err = errors.New("it lacks its version or its findings")
	case err == nil && slices.ContainsFunc(file.Findings, func(e baselineEntry) bool { return e.Rule == "" || e.Count < 1 }):
		err = errors.New("an entry lacks its rule or its count")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a crdlint baseline: %w; restore it, or delete it and run crdlint with --write-baseline", path, err)
	}
	baseline := Baseline{}
	for _, entry := range file.Findings {
		baseline[entry.baselineKey] += entry.Count
	}
	return baseline, nil
}

// WriteBaseline accepts a report's findings. It keeps the file's entries for rules that the report did not check,
// so that all commands can share one baseline.
func (p *Policy) WriteBaseline(path string, r *report.Report) error {
	baseline := Baseline{}
	if content, err := os.ReadFile(path); err == nil && len(bytes.TrimSpace(content)) > 0 {
		if baseline, err = parseBaseline(path, content); err != nil {
			return err
		}
	}
	found := Baseline{}
	for _, f := range r.Findings {
		found[baselineKey{f.Rule, f.Declaration}]++
	}
	before := len(baseline)
	maps.DeleteFunc(baseline, func(key baselineKey, _ int) bool { return found[key] == 0 && p.ran(key.Rule, r.Checked) })
	if dropped := before - len(baseline); dropped > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("the baseline no longer holds %s that this run did not find; if it covered only a part of the project, write it again for the whole",
			report.Quantity(dropped, "finding")))
	}
	maps.Copy(baseline, found)
	if _, err := safefile.Write(path, baseline.encode()); err != nil {
		return err
	}
	r.Summary.Baselined, r.Findings = len(r.Findings), nil
	return nil
}

// ran reports whether a rule, or any rule of a group, is on and among those checked.
func (p *Policy) ran(name string, checked report.Catalog) bool {
	return slices.ContainsFunc(checked, func(rule report.Rule) bool { return rule.Answers(name) && p.Enabled(rule.Name) })
}

// encode puts each entry on a line of its own, which keeps diffs short.
func (b Baseline) encode() []byte {
	out := fmt.Appendf(nil, "{\n  \"version\": %d,\n  \"findings\": [", baselineVersion)
	for i, key := range slices.SortedFunc(maps.Keys(b), func(x, y baselineKey) int {
		return cmp.Or(cmp.Compare(x.Declaration, y.Declaration), cmp.Compare(x.Rule, y.Rule))
	}) {
		if i > 0 {
			out = append(out, ',')
		}
		line, _ := json.Marshal(baselineEntry{key, b[key]}) // strings and numbers always encode
		out = fmt.Appendf(out, "\n    %s", line)
	}
	return append(out, "\n  ]\n}\n"...)
}

func (b Baseline) subtract(findings []report.Finding) []report.Finding {
	used := Baseline{}
	return slices.DeleteFunc(findings, func(f report.Finding) bool {
		key := baselineKey{f.Rule, f.Declaration}
		used[key]++
		return used[key] <= b[key]
	})
}
