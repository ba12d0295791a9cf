package report

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
)

type gitLabIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// writeGitLab writes a code quality report.
func (r *Report) writeGitLab(w io.Writer, style WriteOptions) error {
	issues := make([]gitLabIssue, len(r.Findings))
	fingerprints := r.fingerprints(style.Paths)
	for i, f := range r.FindingsOnDisk() {
		issue := gitLabIssue{
			Description: f.Message + "; " + strings.Join(f.Explanation(), "; "),
			CheckName:   f.Rule,
			Fingerprint: fingerprints[i],
			Severity:    "minor",
		}
		if f.Fold != nil {
			for _, related := range f.Related {
				issue.Description += fmt.Sprintf("; see %s:%d: %s", style.Paths.RelativeToRoot(related.File), related.Line, related.Message)
			}
		}
		if f.Severity == Error {
			issue.Severity = "major"
		}
		issue.Location.Path = style.Paths.RelativeToRoot(f.File)
		issue.Location.Lines.Begin = f.Line
		issues[i] = issue
	}
	return EncodeJSON(w, issues)
}

// fingerprints returns an identifier for each finding that stays the same when code moves to another line. All identifiers
// are distinct, because GitLab merges findings that have the same one.
func (r *Report) fingerprints(paths Paths) []string {
	seen := map[string]int{}
	fingerprints := make([]string, len(r.Findings))
	for i, f := range r.Findings {
		key := fmt.Sprintf("%q %q %q", f.Rule, paths.RelativeToRoot(f.File), f.Declaration)
		seen[key]++
		fingerprints[i] = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, key, seen[key])))
	}
	return fingerprints
}
