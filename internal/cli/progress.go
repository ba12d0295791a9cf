package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/crdlint/crdlint/internal/report"
)

// quietPeriod is how long a run lasts before the progress line appears.
const quietPeriod = 2 * time.Second

const eraseLine = "\r\x1b[K"

// progress keeps one line on a terminal up to date with the stage of a slow run.
type progress struct {
	out io.Writer

	mutex          sync.Mutex
	stage          string
	shown, stopped bool
}

func startProgress(out io.Writer, onTerminal bool) *progress {
	p := &progress{out: out}
	if onTerminal {
		time.AfterFunc(quietPeriod, p.show)
	}
	return p
}

func (p *progress) show() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.shown = !p.stopped
	p.draw()
}

func (p *progress) setStage(stage string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stage = stage
	p.draw()
}

// announce prints a line that stays, also where there is no terminal.
func (p *progress) announce(sentence string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
	fmt.Fprintln(p.out, "crdlint:", report.Printable(sentence))
	p.draw()
}

func (p *progress) draw() {
	if p.shown {
		fmt.Fprintf(p.out, "%scrdlint: %s...", eraseLine, report.Printable(p.stage))
	}
}

// stop erases the progress line, and keeps it from being shown again.
func (p *progress) stop() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
	p.shown, p.stopped = false, true
}
