//go:build hack && unix

package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// command is a run to time. prepare runs before it, off the clock, and status is its expected exit status.
type command struct {
	dir     string
	args    []string
	prepare func() error
	status  int
}

// cost is wall time, and the peak resident memory of the process or its largest child.
type cost struct{ seconds, mebibytes float64 }

func (c cost) String() string { return fmt.Sprintf("%.2f s, %.0f MiB", c.seconds, c.mebibytes) }

func (c cost) over(base cost) (time, memory float64) {
	return c.seconds / base.seconds, c.mebibytes / base.mebibytes
}

// medians runs the commands in turns, so that a busy moment of the machine falls on all alike.
func medians(rounds int, commands ...command) ([]cost, error) {
	seconds, memory := make([][]float64, len(commands)), make([][]float64, len(commands))
	for round := range rounds + 1 {
		for i, c := range commands {
			measured, err := c.measure()
			if err != nil {
				return nil, err
			}
			if round > 0 { // the first fills the caches of the go command and the file system
				seconds[i], memory[i] = append(seconds[i], measured.seconds), append(memory[i], measured.mebibytes)
			}
		}
	}
	results := make([]cost, len(commands))
	for i := range results {
		slices.Sort(seconds[i])
		slices.Sort(memory[i])
		results[i] = cost{seconds[i][rounds/2], memory[i][rounds/2]}
	}
	return results, nil
}

func (c command) measure() (cost, error) {
	if err := c.prepare(); err != nil {
		return cost{}, err
	}
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir = c.dir
	// The report is not kept: a child starts with the memory of this process, which would count as its peak.
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	err := cmd.Run()
	elapsed := time.Since(start)
	if cmd.ProcessState.ExitCode() != c.status {
		return cost{}, fmt.Errorf("%v: want exit status %d, got %w\n%.2000s", c.args, c.status, err, &stderr)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024 // which counts bytes
	}
	return cost{elapsed.Seconds(), peak}, nil
}
