package task

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestAPanicBecomesAnError(t *testing.T) {
	t.Parallel()
	var group Group
	group.Go(func() error { panic("boom") })
	for name, err := range map[string]error{
		"Run":   Run(t.Context(), func() error { panic("boom") }),
		"Group": group.Wait(),
		"Each":  Each(t.Context(), []int{1, 2, 3}, func(int, int) error { panic("boom") }),
	} {
		if err == nil || !strings.HasPrefix(err.Error(), "internal error: boom") {
			t.Errorf("%s returns %v", name, err)
		}
	}
}

func TestABlockedStepIsLeftBehind(t *testing.T) {
	t.Parallel()
	cause, release := errors.New("timed out"), make(chan struct{})
	defer close(release)
	ctx, cancel := context.WithCancelCause(t.Context())
	err := Run(ctx, func() error {
		cancel(cause)
		<-release
		return nil
	})
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestTheSameErrorWinsOnEveryRun(t *testing.T) {
	t.Parallel()
	err := Each(t.Context(), []string{"c", "a", "b"}, func(_ int, text string) error { return errors.New(text) })
	if err == nil || err.Error() != "a" {
		t.Errorf("got %v", err)
	}
}
