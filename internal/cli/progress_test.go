package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsOnlyOnASlowRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		onTerminal bool
		takes      time.Duration
		want       string
	}{
		{true, quietPeriod / 2, ""},
		{false, 2 * quietPeriod, ""},
		{true, 2 * quietPeriod, eraseLine + "crdlint: first..." + eraseLine + "crdlint: second..." + eraseLine},
	} {
		synctest.Test(t, func(t *testing.T) { // whose clock is simulated
			var out strings.Builder
			p := startProgress(&out, c.onTerminal)
			p.setStage("first")
			time.Sleep(c.takes)
			p.setStage("second")
			p.stop()
			time.Sleep(2 * quietPeriod)
			p.setStage("too late")
			if out.String() != c.want {
				t.Errorf("after %s: got %q", c.takes, out.String())
			}
		})
	}
}
