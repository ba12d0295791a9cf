package gitref

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// This file asks git about files of the work tree. Outside of a work tree, or without git, the answers are empty.

// IsIgnored reports whether git ignores a file or folder.
func IsIgnored(ctx context.Context, path string) bool {
	_, err := gitOutput(ctx, filepath.Dir(path), "check-ignore", "--quiet", "--", "./"+filepath.Base(path))
	return err == nil
}

// LogEntry is a commit in the history of some files.
type LogEntry struct {
	Subject string

	hash, dir string
}

// LastCommits returns the newest commits that have changed any of some files, which are given by absolute paths.
func LastCommits(ctx context.Context, files []string, count int) (commits []LogEntry) {
	dir := filepath.Dir(files[0])
	log, _ := gitOutput(ctx, dir, slices.Concat([]string{"--literal-pathspecs", "log", "--no-show-signature", "--format=%H %s", "--max-count=" + strconv.Itoa(count), "--"}, files)...)
	for line := range strings.Lines(log) {
		hash, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, LogEntry{subject, hash, dir})
	}
	return commits
}

// Changes reports whether the commit has changed any of some files.
func (e LogEntry) Changes(ctx context.Context, files []string) bool {
	names, _ := gitOutput(ctx, e.dir, slices.Concat([]string{"--literal-pathspecs", "diff-tree", "-r", "--root", "--no-commit-id", "--name-only", e.hash, "--"}, files)...)
	return names != ""
}
