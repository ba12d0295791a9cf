//go:build hack && unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// residentMebibytes returns the memory that a process has now.
func residentMebibytes(pid string) (int, error) {
	status, err := os.ReadFile("/proc/" + pid + "/statm")
	if err != nil {
		return 0, fmt.Errorf("the memory of a process is read from Linux's /proc: %w", err)
	}
	pages, err := strconv.Atoi(strings.Fields(string(status))[1])
	return pages * os.Getpagesize() >> 20, err
}

// mediansOfAllProcesses is medians with the memory from peakOfAllProcesses. crdlint runs several processes at once, so the largest
// of them alone would understate its memory.
func mediansOfAllProcesses(rounds int, commands []command) ([]cost, error) {
	results, err := medians(rounds, commands...)
	if err != nil {
		return nil, err
	}
	for i, c := range commands {
		if results[i].mebibytes, err = c.peakOfAllProcesses(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// peakOfAllProcesses runs the command, and returns the highest sum of the memory of it and its descendants. Looking
// that up slows the command down, so such a run is not timed.
func (c command) peakOfAllProcesses() (mebibytes float64, err error) {
	if err := c.prepare(); err != nil {
		return 0, err
	}
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir = c.dir
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for peak := 0; ; {
		select {
		case err := <-done:
			return float64(peak), err
		case <-time.After(5 * time.Millisecond):
			sum := 0
			for _, pid := range withDescendants(strconv.Itoa(cmd.Process.Pid)) {
				sum += proportionalKibibytes(pid)
			}
			peak = max(peak, sum>>10)
		}
	}
}

// proportionalKibibytes returns the resident memory of a process, with each shared page divided among those that share it. It
// returns 0 if the process has ended.
func proportionalKibibytes(pid string) (kibibytes int) {
	totals, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, rest, _ := strings.Cut(string(totals), "\nPss:")
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes
}

// withDescendants leaves out a child that still has its parent's command line. It is about to start another program, and until
// then shares the memory of its parent.
func withDescendants(pid string) []string {
	read := func(path string) string {
		text, _ := os.ReadFile(path) // the process may have ended meanwhile
		return string(text)
	}
	all := []string{pid}
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		for child := range strings.FieldsSeq(read(thread)) {
			if read("/proc/"+child+"/cmdline") != read("/proc/"+pid+"/cmdline") {
				all = append(all, withDescendants(child)...)
			}
		}
	}
	return all
}
