// Package child runs a function in a child process of the running program. That is the only way to stop library code that
// never returns, to bound its memory, and to keep its messages off the user's terminal.
//
// A package declares a Job, calls its Serve method from an init function, and calls Run wherever it needs the result. The
// request and the response travel as gob values over the child's standard input and output.
package child

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"
)

// jobVariable is set in the environment of a child process, to the name of its job.
const jobVariable = "CRDLINT_CHILD"

// Job is a function that runs in a child process.
type Job[Request, Response any] struct {
	// Name tells the job from the program's others, and is used in errors.
	Name string
	Do   func(Request) Response
	// MaxHeap is the heap size in bytes at which the child gives up, and OverMaxHeap is what it then says.
	MaxHeap     uint64
	OverMaxHeap string
}

// Stopped means that the child process exited without a response. Its text is the child's last words.
type Stopped string

func (s Stopped) Error() string { return string(s) }

// Serve does the job and exits, if this process was started for it. Otherwise it returns at once.
func (j Job[Request, Response]) Serve() {
	if os.Getenv(jobVariable) != j.Name {
		return
	}
	log.SetFlags(0)
	// The process is short-lived, so collecting garbage less often saves time. The memory limit makes the collector run
	// early enough that garbage alone does not push the heap over MaxHeap.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(int64(j.MaxHeap / 2))
	go j.exitAboveMaxHeap()

	var request Request
	if err := gob.NewDecoder(os.Stdin).Decode(&request); err != nil {
		log.Fatal(err)
	}
	out := os.Stdout
	os.Stdout = os.Stderr // nothing that the job prints may get into the response
	if err := gob.NewEncoder(out).Encode(j.Do(request)); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func (j Job[Request, Response]) exitAboveMaxHeap() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(20 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > j.MaxHeap {
			log.Fatal(j.OverMaxHeap)
		}
	}
}

// Run does the job in a child process. The child has an empty environment, and so no PATH on which to find other programs.
func (j Job[Request, Response]) Run(ctx context.Context, request Request) (response Response, err error) {
	self, err := os.Executable()
	if err != nil {
		return response, fmt.Errorf("cannot find crdlint's own binary, which runs %s: %w", j.Name, err)
	}
	var in bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(request); err != nil {
		return response, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stdin = []string{jobVariable + "=" + j.Name, "PATH="}, &in
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return response, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return response, whyStopped(exit)
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(out)).Decode(&response)
	}
	if err != nil {
		return response, fmt.Errorf("cannot run %s: %w", j.Name, err)
	}
	return response, nil
}

// whyStopped returns the message that the child process printed in a crash or log.Fatal, or else its exit status.
func whyStopped(exit *exec.ExitError) Stopped {
	why := exit.String()
	for line := range strings.Lines(string(exit.Stderr)) {
		why = strings.TrimSpace(line)
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			break // a stack trace follows
		}
	}
	return Stopped(why)
}
