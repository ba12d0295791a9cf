package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/crdlint/crdlint/internal/lint"
	"github.com/crdlint/crdlint/internal/report"
)

// run is one command at work.
type run struct {
	lint.Job
	flags          *flags
	stdout, stderr io.Writer
	progress       *progress
}

// run resolves the settings, and does a command's work under its time limit.
func (f *flags) run(packages []string, work func(context.Context, *run) error) error {
	settings, err := f.settings(packages)
	if err != nil {
		return err
	}
	ctx := f.cmd.Context()
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("timed out after %s; allow more with --timeout, or name fewer packages", f.timeout))
		defer cancel()
	}
	r := &run{flags: f, stdout: f.cmd.OutOrStdout(), stderr: f.cmd.ErrOrStderr()}
	r.progress = startProgress(r.stderr, isTerminal(r.stderr))
	defer r.progress.stop()
	r.Job = lint.Job{Settings: settings, Stage: r.progress.set}
	return work(ctx, r)
}

// conclude writes a report, if there is one, and returns the job's error or else what the report calls for.
func (r *run) conclude(w io.Writer, result *report.Report, jobErr error) error {
	r.progress.stop()
	if result == nil {
		return jobErr
	}
	if r.flags.writeBaseline != "" && jobErr == nil {
		if err := r.Policy.WriteBaseline(r.flags.writeBaseline, result); err != nil {
			return err
		}
	}
	for _, note := range result.Notes {
		r.note("crdlint: %s", note)
	}
	err := result.Write(w, report.Style{
		Format: report.Format(r.flags.format), Color: isTerminal(w) && os.Getenv("NO_COLOR") == "",
		Paths: r.Paths, Rules: r.Policy.Catalog, Version: version(),
	})
	switch {
	case jobErr != nil:
		return jobErr
	case err != nil:
		return fmt.Errorf("cannot write the report: %w", err)
	case result.Fails(r.FailOn):
		return errFindings
	}
	return nil
}

// note tells the user something on standard error.
func (r *run) note(format string, args ...any) {
	r.progress.stop()
	fmt.Fprintln(r.stderr, report.Printable(fmt.Sprintf(format, args...)))
}

// print writes content that other programs read byte for byte. A terminal gets it with control characters spelled out.
func (r *run) print(content string) error {
	r.progress.stop()
	if isTerminal(r.stdout) {
		content = report.Printable(content)
	}
	_, err := io.WriteString(r.stdout, content)
	return err
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
