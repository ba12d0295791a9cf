// Package driver lets crdlint answer for go list in a program that it starts, such as controller-gen.
//
// go/packages runs the program that GOPACKAGESDRIVER names in place of go list. Env names crdlint's own binary there, together
// with a file that holds the answer. Started in that way, crdlint prints the file and exits. This package imports almost
// nothing, so that it is initialized, and exits, before the Kubernetes libraries spend time on their own start-up.
package driver

import "os"

const (
	driverVariable = "GOPACKAGESDRIVER"
	answerVariable = "CRDLINT_PACKAGES_ANSWER"
)

// Env returns the environment variables that make go/packages take its packages from a file, which holds a
// packages.DriverResponse as JSON.
func Env(answerFile string) ([]string, error) {
	self, err := os.Executable()
	return []string{driverVariable + "=" + self, answerVariable + "=" + answerFile}, err
}

// GeneratorArgument is the first argument of a copy of crdlint that is to act as controller-gen. That process has the
// environment from Env, which it passes on to the driver, but it must not be the driver itself.
const GeneratorArgument = "--act-as-controller-gen"

//nolint:gochecknoinits // Any binary that can call Env must also be able to be the driver. That includes test binaries.
func init() {
	isGenerator := len(os.Args) > 1 && os.Args[1] == GeneratorArgument
	if os.Getenv(answerVariable) == "" || isGenerator {
		return
	}
	answer, err := os.ReadFile(os.Getenv(answerVariable))
	if err == nil {
		_, err = os.Stdout.Write(answer)
	}
	if err != nil {
		_, _ = os.Stderr.WriteString(err.Error() + "\n") // there is nowhere else to report it
		os.Exit(1)
	}
	os.Exit(0)
}
