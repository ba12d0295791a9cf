// Package gitref copies the files of a git commit into a folder, so that crdlint breaking can load an old version of an
// API. It runs the git program, and never changes the work tree, the index or a ref.
//
// Resolve turns a ref into a Commit. Commit.Export writes the commit's files into a folder, called the export, and
// adjusts symlinks and go.mod replace directives for the new location. Commit.AddUntracked then adds the go.work and
// vendor folders that the go command needs but git does not track.
package gitref

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Commit is one commit of a local git repository.
type Commit struct {
	// Top is the root of the work tree, with symlinks resolved.
	Top string
	// Diverged means that the commit is not an ancestor of HEAD, so it has changes that HEAD lacks.
	Diverged bool
	// Unfetched maps the folder of a submodule to a commit hash that Export needed but did not find in the clone. Export
	// has used the current files of those submodules instead.
	Unfetched map[string]string
	// hash is empty for the HEAD of a repository that has no commit yet.
	hash string
}

// Resolve finds the commit that ref names in the repository that contains dir. As in git diff, A...B names the merge base
// of A and B, and an omitted side means HEAD.
func Resolve(ctx context.Context, dir, ref string) (*Commit, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("--against needs git, which is not on PATH; install it, or compare with CRD files through --against-crds")
	}
	top, err := gitOutput(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("--against needs a git work tree: %w; run crdlint inside one, or compare with CRD files through --against-crds", err)
	}
	c := &Commit{Unfetched: map[string]string{}}
	if c.Top, err = filepath.EvalSymlinks(top); err != nil {
		return nil, err
	}
	c.hash, err = c.hashOf(ctx, ref)
	base, tip, isRange := strings.Cut(ref, "...")
	switch {
	case err == nil:
		_, err := gitOutput(ctx, c.Top, "merge-base", "--is-ancestor", c.hash, "HEAD")
		c.Diverged = err != nil
		return c, nil
	case ref == "HEAD" && ctx.Err() == nil:
		return c, nil
	case isRange:
		c.hash, err = c.mergeBase(ctx, cmp.Or(base, "HEAD"), cmp.Or(tip, "HEAD"))
	case strings.Contains(ref, ".."):
		err = fmt.Errorf("%q is a range of commits; write %s, with three dots, to compare with the merge base", ref, strings.Replace(ref, "..", "...", 1))
	}
	return c, err
}

// fetchAdvice says how to get the commits that a clone lacks, or returns "" if it has all branches and their history.
func (c *Commit) fetchAdvice(ctx context.Context) string {
	isShallow := c.IsShallow(ctx)
	branches, _ := gitOutput(ctx, c.Top, "config", "--get-all", "remote.origin.fetch") // this only chooses between messages

	command := "git fetch --tags"
	if isShallow {
		command = "git fetch --unshallow --tags"
	}
	switch isSingleBranch := branches != "" && !strings.Contains(branches, "*"); {
	case isSingleBranch:
		command = `git remote set-branches origin "*" && ` + command
	case !isShallow:
		return ""
	}
	return "set fetch-depth: 0 in actions/checkout, or run " + command
}

func (c *Commit) hashOf(ctx context.Context, ref string) (string, error) {
	hash, err := gitOutput(ctx, c.Top, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err == nil && !strings.HasPrefix(hash, "^") {
		return hash, nil
	}
	if advice := c.fetchAdvice(ctx); advice != "" {
		return "", fmt.Errorf("this clone has only a part of the history, and no commit %q; %s", ref, advice)
	}
	return "", fmt.Errorf("git knows no commit %q; name a branch, tag or commit, such as origin/main, and git fetch it if it is only on the remote", ref)
}

func (c *Commit) mergeBase(ctx context.Context, base, tip string) (string, error) {
	args := []string{"merge-base"}
	for _, ref := range []string{base, tip} {
		hash, err := c.hashOf(ctx, ref)
		if err != nil {
			return "", err
		}
		args = append(args, hash)
	}
	hash, err := gitOutput(ctx, c.Top, args...)
	if err == nil {
		return hash, nil
	}
	if advice := c.fetchAdvice(ctx); advice != "" {
		return "", fmt.Errorf("this clone has only a part of the history, and lacks the merge base of %s and %s; %s", base, tip, advice)
	}
	return "", fmt.Errorf("%s and %s have no commit in common; leave out the dots to compare with %[1]s itself", base, tip)
}

func gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	// Git sets these variables when it runs a hook. They are meant for the top of the work tree, and would mislead git in
	// any other folder.
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"}, name)
	})
	return cmd
}

func gitOutput(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := gitCommand(ctx, dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", errors.New(string(bytes.TrimPrefix(bytes.TrimSpace(exit.Stderr), []byte("fatal: "))))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
