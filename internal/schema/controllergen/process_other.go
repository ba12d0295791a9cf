//go:build !unix

package controllergen

import (
	"os/exec"
	"strconv"
)

// stopWithChildren makes cancelling cmd's context kill cmd's child processes too, such as go list.
func stopWithChildren(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
}
