// Package task runs work on other goroutines, so that a panic becomes an error and a signal or timeout ends the wait.
//
// Await and Run wait for one function, or until the context is canceled. Group and Each run many functions concurrently,
// and choose the error to return independently of timing. memo.go has three caches that are safe for concurrent use:
// Memo, LatestCache and RecentCache.
package task

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

// Await runs the step function on another goroutine and returns its result. If the context ends first, Await returns at
// once and the step keeps running, because type checkers, parsers and blocked pipes cannot be interrupted. For that
// reason, a step must not write files.
func Await[T any](ctx context.Context, step func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		done <- CatchPanic(func() (err error) {
			result, err = step()
			return err
		})
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return result, err
		}
	case <-ctx.Done():
	}
	return none, context.Cause(ctx)
}

// Run is Await for a step that returns only an error.
func Run(ctx context.Context, step func() error) error {
	_, err := Await(ctx, func() (struct{}, error) { return struct{}{}, step() })
	return err
}

// CatchPanic runs a step on this goroutine, and returns its panic as an error.
func CatchPanic(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v; please report it to crdlint's maintainers, with this trace:\n%s", cause, debug.Stack())
		}
	}()
	return step()
}

// Group runs steps at the same time. Its zero value is ready for use.
type Group struct {
	running sync.WaitGroup
	mutex   sync.Mutex
	err     error
}

// Go starts a step.
func (g *Group) Go(step func() error) {
	g.running.Go(func() {
		err := CatchPanic(step)
		g.mutex.Lock()
		defer g.mutex.Unlock()
		if err != nil && (g.err == nil || err.Error() < g.err.Error()) {
			g.err = err
		}
	})
}

// Wait waits for all steps. If several fail, it returns the error whose message sorts first, so that the result does not
// depend on timing.
func (g *Group) Wait() error {
	g.running.Wait()
	return g.err
}

// Each calls step for each item, on as many goroutines as there are processors, until the context ends.
func Each[T any](ctx context.Context, items []T, step func(index int, item T) error) error {
	var group Group
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, item := range items {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			defer func() { <-slots }()
			return step(i, item)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
