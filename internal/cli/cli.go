// Package cli defines crdlint's commands, their flags and the exit statuses. The work itself is done by package run.
//
// Main builds the cobra commands, most of which have a file of their own. A typical command registers the shared flags
// with newFlags (flags.go), and does its work inside flags.runWithPlan (run.go), which merges the settings file and the
// flags into a run.Plan and applies the time limit. The command passes the plan to a function of package run, and passes
// the outcome to invocation.finish, which prints the report and returns the error that decides the exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
)

// The exit statuses.
const (
	exitClean    = 0
	exitFindings = 1
	exitFailure  = 2
)

// errFindings makes crdlint exit with status 1 and no further message, because the report has already been printed.
var errFindings = errors.New("problems were found")

// errNotDone does the same with status 2.
var errNotDone = errors.New("a part of the job could not be done")

// Main runs crdlint and returns its exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if os.Getenv("GOGC") == "" {
		tuneGC()
	}
	ctx, stop := signal.NotifyContext(context.Background(), shutdownSignals()...)
	defer stop()
	root := newRootCommand(catalog.All())
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitClean
	case errors.Is(err, errFindings):
		return exitFindings
	case errors.Is(err, errNotDone):
		return exitFailure
	case ctx.Err() != nil:
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "crdlint:", report.Printable(err.Error()))
	return exitFailure
}

// shutdownSignals returns the signals on which crdlint cleans up and exits. It leaves out SIGHUP if that signal is being
// ignored, as it is under nohup.
func shutdownSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func newRootCommand(all rules.Catalog) *cobra.Command {
	root := checkCommand(all)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Args = checkMistypedCommand
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if mistyped := checkMistypedCommand(cmd, cmd.Flags().Args()); mistyped != nil {
			return mistyped
		}
		return explainFlagError(cmd, err)
	})
	root.Version = version()
	root.SetVersionTemplate(versionText())
	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	addGroup("Set up a project:", initCommand(), installGeneratorCommand(), lspCommand(), completionCommand())
	addGroup("Work on an API and its operator:", generateCommand(all), testCommand(all), validateCommand(all), controllersCommand(all))
	addGroup("Check a pull request:", ciCommand(all))
	addGroup("Release and upgrade:", breakingCommand(all), migrateCommand(all))
	addGroup("Look something up:", rulesCommand(all), explainCommand(all), versionCommand())
	root.SetHelpCommandGroupID("Look something up:")
	return root
}

// checkMistypedCommand returns an error if the first argument looks like a mistaken subcommand, and is not an existing path.
func checkMistypedCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.HasParent() || strings.ContainsAny(args[0], `./\`) {
		return nil
	}
	if _, err := os.Stat(args[0]); err == nil {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	cmd.SuggestionsMinimumDistance = 2
	near := append(cmd.SuggestionsFor(args[0]), suggest.Closest(args[0], names))
	switch {
	case near[0] != "":
		return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
	case args[0] == "check" || args[0] == "lint" || args[0] == "run":
		return fmt.Errorf("unknown command %q; to check an API, run crdlint ./api/... with no command", args[0])
	case args[0] == "fix" || args[0] == "diff":
		return fmt.Errorf("unknown command %q; that is a flag, as in crdlint --%[1]s", args[0])
	}
	return nil
}
