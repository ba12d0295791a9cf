package cli

import (
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// version returns the version that the go command recorded in the binary, from the module version or the git checkout. A
// version set through linker flags would be missing under pre-commit and go install, which pass none.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func versionText() string {
	return fmt.Sprintf("crdlint %s\ncontroller-tools %s\nKubernetes %s (k8s.io %s)\n",
		version(), schema.ToolsVersion(), apiserver.Newest(), schema.APIServerModuleVersion())
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of crdlint, controller-tools and Kubernetes",
		Example: "  crdlint version",
		Args:    wantArgs(0, "version takes no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), versionText())
			return err
		},
	}
}
