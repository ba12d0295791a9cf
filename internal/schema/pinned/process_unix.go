//go:build unix

package pinned

import (
	"os/exec"
	"syscall"
)

// stopWithChildren makes the end of a command's context also end the processes that it has started, such as go list.
func stopWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
