package gitref

import (
	"context"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// This file searches a commit and its ancestors. Each function takes pathspecs in git's syntax, relative to the top of the
// repository.

// Glob returns the pathspec for a pattern in which ** crosses folders.
func Glob(pattern string) string { return ":(glob)" + pattern }

// Except returns the pathspec that leaves out what a pattern matches.
func Except(pattern string) string { return ":(glob,exclude)" + pattern }

// Literal returns the pathspec for one file.
func Literal(name string) string { return ":(literal)" + name }

// ShortHash returns the start of the commit's hash, for messages.
func (c *Commit) ShortHash() string { return c.hash[:min(len(c.hash), 9)] }

// IsShallow reports whether the clone lacks older commits.
func (c *Commit) IsShallow(ctx context.Context) bool {
	shallow, _ := gitOutput(ctx, c.Top, "rev-parse", "--is-shallow-repository") // Resolve has shown that git works here
	return shallow == "true"
}

// IsPartial reports whether the clone lacks the content of older files. To search those, git would download them one by one.
func (c *Commit) IsPartial(ctx context.Context) bool {
	// git config fails if no such setting exists.
	_, err := gitOutput(ctx, c.Top, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`)
	return err == nil
}

// FilesWith returns the commit's files that contain a text.
func (c *Commit) FilesWith(ctx context.Context, text string, pathspecs ...string) []string {
	// git grep fails if it finds nothing.
	out, _ := gitOutput(ctx, c.Top, slices.Concat([]string{"grep", "--no-color", "-lzF", "-e", text, c.hash, "--"}, pathspecs)...)
	return lists.Map(splitAtZeros(out), func(name string) string { return strings.TrimPrefix(name, c.hash+":") })
}

// FilesThatEverHad returns the files that contain a text in the commit, or did in one of its ancestors.
func (c *Commit) FilesThatEverHad(ctx context.Context, text string, pathspecs ...string) ([]string, error) {
	out, err := c.log(ctx, []string{"--format=", "--name-only", "-S" + text}, pathspecs)
	return slices.Compact(slices.Sorted(slices.Values(splitAtZeros(out)))), err
}

// AncestorsThatChanged returns the ancestors that added or removed a line that matches a POSIX regular expression, newest first.
// The commit itself may be one of them.
func (c *Commit) AncestorsThatChanged(ctx context.Context, line string, pathspecs ...string) ([]*Commit, error) {
	out, err := c.log(ctx, []string{"--format=%H", "-G" + line}, pathspecs)
	return lists.Map(splitAtZeros(out), func(hash string) *Commit { return &Commit{Top: c.Top, Unfetched: map[string]string{}, hash: hash} }), err
}

func (c *Commit) log(ctx context.Context, options, pathspecs []string) (string, error) {
	// The settings of the user or the repository must neither change the output nor run a program.
	plain := []string{"-c", "log.showRoot=true", "log", "-z", "--no-show-signature", "--no-renames", "--no-follow", "--no-textconv", "--no-ext-diff"}
	return gitOutput(ctx, c.Top, slices.Concat(plain, options, []string{c.hash, "--"}, pathspecs)...)
}

func splitAtZeros(text string) []string {
	return lists.Without(strings.Split(text, "\x00"), []string{""})
}
