package child_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/crdlint/crdlint/internal/base/child"
)

func job() child.Job[string, string] {
	return child.Job[string, string]{Name: "test", MaxHeap: 32 << 20, OverMaxHeap: "too much memory", Do: func(request string) string {
		var kept [][]byte
		for request == "grow" {
			kept = append(kept, make([]byte, 1<<10))
		}
		runtime.KeepAlive(kept)
		if request == "panic" {
			panic("on request")
		}
		fmt.Println("this must not get into the response")
		return request + ", with the PATH " + os.Getenv("PATH")
	}}
}

func TestMain(m *testing.M) {
	job().Serve()
	m.Run()
}

func TestRunReturnsTheResponse(t *testing.T) {
	t.Parallel()
	if got, err := job().Run(t.Context(), "hello"); got != "hello, with the PATH " || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRunSaysWhyTheChildStopped(t *testing.T) {
	t.Parallel()
	for request, want := range map[string]child.Stopped{"grow": "too much memory", "panic": "panic: on request"} {
		if _, err := job().Run(t.Context(), request); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", request, err, want)
		}
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := job().Run(ctx, "hello"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
