// Package gitref reads the Go code of a git commit, and touches neither the work tree, the index nor any ref.
package gitref

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Commit is a commit of the repository around a folder.
type Commit struct {
	// Top is the root of the work tree, with symlinks resolved.
	Top string
	// hash is empty for the HEAD of a repository that has no commit yet.
	hash string
}

// Resolve finds the commit that a ref names.
func Resolve(ctx context.Context, dir, ref string) (*Commit, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("--against needs git, which is not on PATH; install it, or compare with CRD files through --against-crds")
	}
	top, err := output(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("--against needs a git work tree: %w; run crdlint inside one, or compare with CRD files through --against-crds", err)
	}
	c := &Commit{}
	if c.Top, err = filepath.EvalSymlinks(top); err != nil {
		return nil, err
	}
	if c.hash, err = output(ctx, dir, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}"); err == nil {
		return c, nil
	}
	if ref == "HEAD" && ctx.Err() == nil {
		return c, nil
	}
	if shallow, _ := output(ctx, dir, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return nil, fmt.Errorf("this shallow clone has no commit %q; fetch it with git fetch --unshallow, or set fetch-depth: 0 in actions/checkout", ref)
	}
	return nil, fmt.Errorf("git knows no commit %q; name a branch, tag or commit, such as origin/main, and git fetch it if it is only on the remote", ref)
}

func command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	// Inside a hook these point at the top of the work tree, and would mislead git in any other folder.
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"}, name)
	})
	return cmd
}

func output(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := command(ctx, dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", errors.New(string(bytes.TrimPrefix(bytes.TrimSpace(exit.Stderr), []byte("fatal: "))))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
