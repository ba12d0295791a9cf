package report

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// The types below are the part of SARIF 2.1.0 that a report fills.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations,omitempty"`
		ColumnKind  string            `json:"columnKind"`
		Results     []sarifResult     `json:"results"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   Severity  `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
		Configuration    struct {
			Level Severity `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifText struct {
		Text     string `json:"text"`
		Markdown string `json:"markdown,omitempty"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        Severity          `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Related      []sarifLocation   `json:"relatedLocations,omitempty"`
		Fingerprints map[string]string `json:"partialFingerprints"`
		Fixes        []sarifFix        `json:"fixes,omitempty"`
	}
	sarifLocation struct {
		ID       int `json:"id,omitempty"`
		Physical struct {
			Artifact sarifArtifact `json:"artifactLocation"`
			Region   sarifRegion   `json:"region"`
		} `json:"physicalLocation"`
		Message *sarifText `json:"message,omitempty"`
	}
	sarifArtifact struct {
		URI    string `json:"uri"`
		BaseID string `json:"uriBaseId,omitempty"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndLine     int `json:"endLine"`
		EndColumn   int `json:"endColumn"`
	}
	sarifFix struct {
		Description sarifText     `json:"description"`
		Changes     []sarifChange `json:"artifactChanges"`
	}
	sarifChange struct {
		Artifact     sarifArtifact      `json:"artifactLocation"`
		Replacements []sarifReplacement `json:"replacements"`
	}
	sarifReplacement struct {
		Deleted  sarifRegion `json:"deletedRegion"`
		Inserted sarifText   `json:"insertedContent"`
	}
)

type sarifWriter struct {
	paths Paths
	lines *lineIndex
}

func (r *Report) writeSARIF(w io.Writer, style WriteOptions) error {
	run := sarifRun{ColumnKind: "utf16CodeUnits", Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "crdlint", Version: style.Version, Rules: []sarifRule{}}
	run.Invocations = r.sarifInvocations()
	rules := style.Rules()
	for _, rule := range rules {
		described := sarifRule{
			ID:               rule.Name,
			ShortDescription: sarifText{Text: rule.Summary},
			FullDescription:  sarifText{Text: rule.Details},
			Help:             sarifText{Text: rule.Text, Markdown: rule.Markdown},
		}
		described.Configuration.Level = rule.Severity
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, described)
	}
	s := sarifWriter{paths: style.Paths, lines: r.newLineIndex()}
	fingerprints := r.fingerprints(style.Paths)
	for i, f := range r.FindingsOnDisk() {
		result := sarifResult{
			RuleID:       f.Rule,
			RuleIndex:    slices.IndexFunc(rules, func(rule RuleHelp) bool { return rule.Name == f.Rule }),
			Level:        f.Severity,
			Message:      sarifMessage(f.Message + "\n" + strings.Join(f.Explanation(), "\n")),
			Locations:    []sarifLocation{s.location(f.Position)},
			Fingerprints: map[string]string{"declaration/v1": fingerprints[i]},
		}
		for j, related := range f.Related {
			location := s.location(related.Position)
			location.ID, location.Message = j+1, new(sarifMessage(related.Message))
			result.Related = append(result.Related, location)
		}
		if f.Fix != nil {
			result.Fixes = []sarifFix{s.fix(f)}
		}
		run.Results = append(run.Results, result)
	}
	return EncodeJSON(w, sarifLog{
		Schema:  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		Version: "2.1.0",
		Runs:    []sarifRun{run},
	})
}

// sarifInvocations tells a reader which parts of crdlint ci could not be done, so that it does not take their earlier findings
// to be fixed.
func (r *Report) sarifInvocations() []sarifInvocation {
	if r.Parts == nil {
		return nil
	}
	var failures []sarifNotification
	for _, part := range r.Parts {
		if part.Err != nil {
			failures = append(failures, sarifNotification{Error, sarifMessage(part.Name + " could not be done: " + part.Err.Error())})
		}
	}
	return []sarifInvocation{{Successful: failures == nil, Notifications: failures}}
}

// sarifMessage keeps viewers from reading {0} as a placeholder, or [text](target) as a link.
func sarifMessage(text string) sarifText {
	text = strings.NewReplacer("{", "{{", "}", "}}").Replace(text)
	if strings.Contains(text, "](") {
		text = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(text)
	}
	return sarifText{Text: text}
}

func (s sarifWriter) artifact(file string) sarifArtifact {
	path := s.paths.RelativeToRoot(file)
	if filepath.IsAbs(path) {
		return sarifArtifact{URI: (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()}
	}
	return sarifArtifact{URI: (&url.URL{Path: path}).String(), BaseID: "%SRCROOT%"}
}

func (s sarifWriter) location(at Position) sarifLocation {
	var location sarifLocation
	start, end := s.lines.utf16Columns(at)
	location.Physical.Artifact = s.artifact(at.File)
	location.Physical.Region = sarifRegion{StartLine: at.Line, StartColumn: start, EndLine: at.Line, EndColumn: end}
	return location
}

func (s sarifWriter) fix(f Finding) sarifFix {
	fix := sarifFix{Description: sarifMessage(f.Hint)}
	if !f.Fix.Safe {
		fix.Description = sarifMessage("unsafe: " + f.Fix.Effect)
	}
	for _, edit := range f.Fix.Edits {
		artifact := s.artifact(edit.File)
		i := slices.IndexFunc(fix.Changes, func(c sarifChange) bool { return c.Artifact == artifact })
		if i < 0 {
			i, fix.Changes = len(fix.Changes), append(fix.Changes, sarifChange{Artifact: artifact})
		}
		start, end := s.lines.position(edit.File, edit.Start), s.lines.position(edit.File, edit.End)
		region := sarifRegion{StartLine: start.Line, EndLine: end.Line}
		region.StartColumn, _ = s.lines.utf16Columns(start)
		region.EndColumn, _ = s.lines.utf16Columns(end)
		fix.Changes[i].Replacements = append(fix.Changes[i].Replacements,
			sarifReplacement{Deleted: region, Inserted: sarifText{Text: edit.Text}})
	}
	return fix
}
