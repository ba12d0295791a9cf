package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/meta"
)

const baselineVersion = 1

// Baseline counts accepted findings by rule and declaration, so that it survives moved lines and reworded messages.
type Baseline map[baselineKey]int

type baselineKey struct {
	Rule        string `json:"rule"`
	Declaration string `json:"declaration"`
}

// baselineEntry is one entry of a baseline file, without its count.
type baselineEntry struct {
	baselineKey
	// File is the path of a manifest, relative to the baseline. It is not used to match findings. It only decides whether
	// --write-baseline may remove the entry, which depends on whether the run checked that file.
	File string `json:"file,omitempty"`
}

type countedEntry struct {
	baselineEntry
	Count int `json:"count"`
}

// Scope describes what one command checked. --write-baseline removes an entry only if it is within the scope and was not found
// again.
type Scope struct {
	// Rules names the rules that the command can run, whether or not they are enabled.
	Rules []string
	// Parts has one Coverage for each input of the run.
	Parts []Coverage
}

// Coverage knows what was checked of one input.
type Coverage interface {
	// Covers reports whether the run looked at the subject of an earlier finding, or knows that it no longer exists.
	Covers(report.BaselineSubject) bool
}

func (s Scope) covers(subject report.BaselineSubject) bool {
	return slices.ContainsFunc(s.Parts, func(part Coverage) bool { return part.Covers(subject) })
}

// ReadBaseline reads a file that WriteBaseline wrote.
func ReadBaseline(path string) (Baseline, error) {
	file, err := yamldoc.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the baseline %s does not exist; create it with --write-baseline", path)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the baseline %s: %w; name a file that --write-baseline wrote", path, err)
	}
	entries, err := parseBaseline(path, file.Raw)
	baseline := Baseline{}
	for entry, count := range entries {
		baseline[entry.baselineKey] += count
	}
	return baseline, err
}

func parseBaseline(path string, content []byte) (map[baselineEntry]int, error) {
	var file struct {
		Version  int            `json:"version"`
		Findings []countedEntry `json:"findings"`
	}
	err := json.Unmarshal(bytes.TrimPrefix(content, []byte(report.BOM)), &file)
	switch {
	case file.Version > baselineVersion:
		return nil, fmt.Errorf("the baseline %s has version %d, and this crdlint reads up to %d; use a newer crdlint", path, file.Version, baselineVersion)
	case err == nil && (file.Version < 1 || file.Findings == nil):
		err = errors.New("it lacks its version or its findings")
	case err == nil && slices.ContainsFunc(file.Findings, func(e countedEntry) bool { return e.Rule == "" || e.Count < 1 }):
		err = errors.New("an entry lacks its rule or its count")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a crdlint baseline: %w; restore it, or delete it and run crdlint with --write-baseline", path, err)
	}
	entries := map[baselineEntry]int{}
	for _, entry := range file.Findings {
		entries[entry.baselineEntry] += entry.Count
	}
	return entries, nil
}

// WriteBaseline records a report's findings in the baseline file, and removes them from the report. It keeps the existing
// entries for rules and code that are outside all of the scopes, so that all commands, and runs on parts of a project, can share
// one file.
func (p *Policy) WriteBaseline(ctx context.Context, path string, r *report.Report, scopes ...Scope) error {
	unlock, err := task.Await(ctx, func() (func(), error) { return safefile.Lock(path) })
	if err != nil {
		return err
	}
	defer unlock()
	entries := map[baselineEntry]int{}
	content, err := safefile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot update the baseline: %w", err)
	}
	if len(bytes.TrimSpace(content)) > 0 {
		if entries, err = parseBaseline(path, content); err != nil {
			return err
		}
	}
	found := entriesOf(r, filepath.Dir(path))
	p.dropFixedEntries(entries, found, filepath.Dir(path), r, scopes)
	maps.Copy(entries, found)
	if _, err := safefile.Write(path, encodeBaseline(entries)); err != nil {
		return err
	}
	markAllBaselined(r)
	return nil
}

// EncodeNewBaseline returns the content of a baseline file in dir that has exactly the report's findings, and removes them from
// the report.
func EncodeNewBaseline(dir string, r *report.Report) []byte {
	content := encodeBaseline(entriesOf(r, dir))
	markAllBaselined(r)
	return content
}

// canBeBaselined is false for an outdated generated file. A baseline entry would hide every later change to that file too, and
// crdlint generate fixes it.
func canBeBaselined(f report.Finding) bool { return f.Rule != meta.CRDDrift }

func markAllBaselined(r *report.Report) {
	left := lists.Filter(r.Findings, func(f report.Finding) bool { return !canBeBaselined(f) })
	r.Summary.Baselined, r.Findings = len(r.Findings)-len(left), left
	if left != nil {
		r.Notes = append(r.Notes, "a baseline does not accept "+meta.CRDDrift+"; run crdlint generate to fix that")
	}
}

func entriesOf(r *report.Report, dir string) map[baselineEntry]int {
	entries := map[baselineEntry]int{}
	for _, f := range r.Findings {
		if !canBeBaselined(f) {
			continue
		}
		entry := baselineEntry{baselineKey: baselineKey{f.Rule, f.Declaration}}
		if relative, err := filepath.Rel(dir, f.File); f.IsUniqueOnlyInFile && err == nil {
			entry.File = filepath.ToSlash(relative)
		}
		entries[entry]++
	}
	return entries
}

// dropFixedEntries removes the baseline entries that this run checked and did not find again. It adds notes that say how many
// were removed, and how many were kept because the run did not check them.
func (p *Policy) dropFixedEntries(entries, found map[baselineEntry]int, dir string, r *report.Report, scopes []Scope) {
	stillThere := Baseline{}
	for entry, count := range found {
		stillThere[entry.baselineKey] += count
	}
	dropped, kept := 0, 0
	for entry, count := range entries {
		ranTheRule := lists.Filter(scopes, func(scope Scope) bool { return p.didRun(entry.Rule, scope.Rules) })
		if found[entry] > 0 || ranTheRule == nil {
			continue
		}
		subject := report.BaselineSubject{Declaration: entry.Declaration}
		if entry.File != "" {
			subject.File = safefile.AbsolutePath(dir, filepath.FromSlash(entry.File))
		}
		if !slices.ContainsFunc(ranTheRule, func(scope Scope) bool { return scope.covers(subject) }) {
			kept += count
			continue
		}
		delete(entries, entry)
		dropped += max(count-stillThere[entry.baselineKey], 0)
	}
	if dropped > 0 {
		r.Notes = append(r.Notes, "the baseline no longer holds "+report.Quantity(dropped, "finding")+" that this run did not find")
	}
	if kept > 0 {
		r.Notes = append(r.Notes, "the baseline keeps "+report.Quantity(kept, "finding")+" in what this run did not load")
	}
}

// encodeBaseline puts each entry on a line of its own, which keeps diffs short.
func encodeBaseline(entries map[baselineEntry]int) []byte {
	out := fmt.Appendf(nil, "{\n  \"version\": %d,\n  \"findings\": [", baselineVersion)
	for i, entry := range slices.SortedFunc(maps.Keys(entries), func(x, y baselineEntry) int {
		return cmp.Or(cmp.Compare(x.Declaration, y.Declaration), cmp.Compare(x.Rule, y.Rule), cmp.Compare(x.File, y.File))
	}) {
		if i > 0 {
			out = append(out, ',')
		}
		line, _ := json.Marshal(countedEntry{entry, entries[entry]}) // strings and numbers always encode
		out = fmt.Appendf(out, "\n    %s", line)
	}
	return append(out, "\n  ]\n}\n"...)
}

// subtract removes the findings that the baseline accepts, up to each entry's count. An entry also matches the findings of
// a rule that was split from the entry's rule.
func (b Baseline) subtract(findings []report.Finding, byName map[string]rules.Rule) []report.Finding {
	used := Baseline{}
	return slices.DeleteFunc(findings, func(f report.Finding) bool {
		for _, name := range append([]string{f.Rule}, byName[f.Rule].SplitFrom...) {
			if key := (baselineKey{name, f.Declaration}); used[key] < b[key] {
				used[key]++
				return true
			}
		}
		return false
	})
}
