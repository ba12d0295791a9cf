package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/policy"
)

// invocation is one run of a command: its plan, its flags and its output streams.
type invocation struct {
	*run.Plan
	flags          *flags
	stdout, stderr io.Writer
	progress       *progress
}

func (f *flags) withTimeLimit() (context.Context, context.CancelFunc) {
	if f.timeout <= 0 {
		return context.WithCancel(f.cmd.Context())
	}
	return context.WithTimeoutCause(f.cmd.Context(), f.timeout, fmt.Errorf("timed out after %s; allow more with --timeout, or name fewer packages", f.timeout))
}

// runWithPlan resolves the settings, and does a command's work under its time limit.
func (f *flags) runWithPlan(packages []string, work func(context.Context, *invocation) error) error {
	ctx, cancel := f.withTimeLimit()
	defer cancel()
	// Reading the plan is under the time limit too, because the settings, baseline or header file may be a pipe that
	// blocks forever.
	plan, err := task.Await(ctx, func() (*run.Plan, error) { return f.buildPlan(packages) })
	if err != nil {
		return err
	}
	r := &invocation{Plan: plan, flags: f, stdout: f.cmd.OutOrStdout(), stderr: f.cmd.ErrOrStderr()}
	r.progress = startProgress(r.stderr, isTerminal(r.stderr))
	defer r.progress.stop()
	defer r.Installer.Close()
	r.Stage, r.Announce = r.progress.setStage, r.progress.announce
	return work(ctx, r)
}

// finish ends a command. It writes the baseline if --write-baseline asks for one, and writes the report to w unless
// result is nil. It returns runErr if that is set, errFindings if the findings fail the run, and otherwise any error
// about input that could not be checked.
func (r *invocation) finish(ctx context.Context, w io.Writer, result *run.Outcome, runErr error) error {
	r.progress.stop()
	if result == nil {
		return runErr
	}
	switch {
	case runErr != nil || r.flags.writeBaseline == "":
	case r.flags.writeBaseline == standardStream:
		if err := r.print(ctx, string(policy.EncodeNewBaseline(r.Paths.Dir, result.Report))); err != nil {
			return err
		}
		w = r.stderr
	default:
		if err := r.Policy.WriteBaseline(ctx, r.flags.writeBaseline, result.Report, result.Scopes...); err != nil {
			return err
		}
		if !safefile.IsInside(r.Paths.Root, r.flags.writeBaseline) {
			r.note("crdlint: wrote the baseline outside the repository, to %s", r.Paths.DisplayDestination(r.flags.writeBaseline))
		}
	}
	if runErr == nil && !result.Fails(r.FailOn) {
		runErr = result.Unchecked
	}
	result.Summary.Incomplete = result.Summary.Incomplete || runErr != nil
	for _, note := range slices.Concat(r.flags.uncheckedRuleNotes(result.CheckedRules()), result.Notes) {
		r.note("crdlint: %s", note)
	}
	style := report.WriteOptions{
		Format: report.Format(r.flags.format), Color: isTerminal(w) && os.Getenv("NO_COLOR") == "",
		Paths: r.Paths, Rules: r.Policy.Catalog.Help, Version: version(),
	}
	err := task.Run(ctx, func() error { return result.Write(w, style) })
	switch {
	case runErr != nil:
		return runErr
	case err != nil:
		return fmt.Errorf("cannot write the report: %w", err)
	case result.Fails(r.FailOn):
		return errFindings
	}
	return nil
}

// note tells the user something on standard error.
func (r *invocation) note(format string, args ...any) {
	r.progress.stop()
	fmt.Fprintln(r.stderr, report.Printable(fmt.Sprintf(format, args...)))
}

// print writes content, such as a diff or YAML, to standard output unchanged. Only if standard output is a terminal are
// control characters escaped.
func (r *invocation) print(ctx context.Context, content string) error {
	r.progress.stop()
	if isTerminal(r.stdout) {
		content = report.Printable(content)
	}
	return task.Run(ctx, func() error {
		_, err := io.WriteString(r.stdout, content)
		return err
	})
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
