// Command crdlint checks Go API types, and the CRDs that they generate, before a cluster does.
package main

import (
	"os"

	"github.com/crdlint/crdlint/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
