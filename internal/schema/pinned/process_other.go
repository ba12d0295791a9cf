//go:build !unix

package pinned

import (
	"os/exec"
	"strconv"
)

// stopWithChildren makes the end of a command's context also end the processes that it has started, such as go list.
func stopWithChildren(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run() }
}
