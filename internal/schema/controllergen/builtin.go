package controllergen

import (
	"errors"
	"fmt"
	"os"

	"sigs.k8s.io/controller-tools/pkg/deepcopy"
	"sigs.k8s.io/controller-tools/pkg/genall"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"
	"sigs.k8s.io/controller-tools/pkg/webhook"

	"github.com/crdlint/crdlint/internal/input/load/driver"
)

// This file holds the code of the child process that stands for the built-in controller-gen. It takes the same arguments and
// prints the same errors as the real command, whose main package cannot be imported.

//nolint:gochecknoinits // Any binary that can run the built-in Program must also be able to be it. That includes test binaries.
func init() {
	if len(os.Args) < 2 || os.Args[1] != driver.GeneratorArgument {
		return
	}
	generators, err := parseArguments(os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if hadErrors := generators.Run(); hadErrors {
		os.Exit(1)
	}
	os.Exit(0)
}

func parseArguments(args []string) (*genall.Runtime, error) {
	options := &ctmarkers.Registry{}
	err := genall.RegisterOptionsMarkers(options)
	for name, generator := range map[string]genall.Generator{objectGenerator: deepcopy.Generator{}, rbacGenerator: rbac.Generator{}, webhookGenerator: webhook.Generator{}} {
		err = errors.Join(err,
			options.Define(name, ctmarkers.DescribesPackage, generator),
			options.Define("output:"+name+":dir", ctmarkers.DescribesPackage, genall.OutputToDirectory("")),
			options.Define("output:"+name+":artifacts", ctmarkers.DescribesPackage, genall.OutputArtifacts{}))
	}
	if err != nil {
		return nil, err
	}
	return genall.FromOptions(options, args)
}
