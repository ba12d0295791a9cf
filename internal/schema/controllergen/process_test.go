//go:build unix

package controllergen

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
)

func TestAGeneratorsChildrenEndWithIt(t *testing.T) {
	t.Parallel()
	fromChild, child, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", "(printf started >&3; sleep 30; printf survived >&3) & wait")
	cmd.ExtraFiles = []*os.File{child}
	done := make(chan error)
	go func() { done <- errors.Join(run(cmd, io.Discard), child.Close()) }()

	if _, err := io.ReadFull(fromChild, make([]byte, len("started"))); err != nil {
		t.Fatal(err)
	}
	cancel()
	if <-done == nil {
		t.Error("a generator that was stopped has succeeded")
	}
	// The pipe ends once no process holds it.
	if rest, err := io.ReadAll(fromChild); err != nil || len(rest) > 0 {
		t.Errorf("the child went on: %q, %v", rest, err)
	}
}
