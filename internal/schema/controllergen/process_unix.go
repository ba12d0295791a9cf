//go:build unix

package controllergen

import (
	"os/exec"
	"syscall"
)

// stopWithChildren makes cancelling cmd's context kill cmd's child processes too, such as go list.
func stopWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
