package cli

import (
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/schema"
)

// stampedVersion is set by the linker in make dist, and by nothing else.
var stampedVersion string

// version returns the stamp, else the version that the go command derived from the module or its git checkout.
func version() string {
	if stampedVersion != "" {
		return stampedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func versionText() string {
	return fmt.Sprintf("crdlint %s\ncontroller-tools %s\nKubernetes %s (apiextensions-apiserver %s)\n",
		version(), schema.ToolsVersion(), apiserver.Newest(), schema.ModuleVersion("k8s.io/apiextensions-apiserver"))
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
