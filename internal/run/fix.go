package run

import (
	"context"
	"maps"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/emit/fix"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
)

// maxFixRounds bounds the rounds of --fix, each of which may uncover more findings.
const maxFixRounds = 16

// Fix applies the fixes of Check to copies of the files, and checks those again until nothing more changes. It returns the
// findings that are left, and the copies.
func Fix(ctx context.Context, p *Plan, unsafe bool) (*Outcome, *fix.Draft, error) {
	p = p.withOwnOverlay()
	compilers, err := p.listedCompilers(ctx)
	if err != nil {
		return nil, nil, err
	}
	return fixInRounds(p.Overlay, unsafe, func() (*Outcome, error) { return check(ctx, p, compilers) })
}

// withOwnOverlay returns a copy of the plan whose overlay may be changed.
func (p *Plan) withOwnOverlay() *Plan {
	copied := *p
	copied.Overlay = maps.Collect(maps.All(p.Overlay))
	return &copied
}

// fixInRounds repeatedly calls the function check and applies its fixes to the overlay, until no fix is left or
// maxFixRounds is reached. That function must read files through the overlay, so that it sees the fixes of earlier
// rounds.
func fixInRounds(overlay load.Overlay, unsafe bool, check func() (*Outcome, error)) (*Outcome, *fix.Draft, error) {
	draft := &fix.Draft{}
	var fixed []report.Finding
	for round := 0; ; round++ {
		maps.Copy(overlay, draft.Overlay())
		outcome, err := check()
		if err != nil {
			return nil, nil, err
		}
		// A safe fix may make an unsafe one needless, so the safe ones go first.
		fixable := lists.Filter(outcome.Findings, func(f report.Finding) bool { return f.Fix != nil && f.Fix.Safe })
		if fixable == nil && unsafe {
			fixable = lists.Filter(outcome.Findings, func(f report.Finding) bool { return f.Fix != nil })
		}
		if fixable == nil || round == maxFixRounds {
			outcome.Fixed = fixed
			return outcome, draft, nil
		}
		applied, err := draft.Apply(fixable, outcome.Sources.Source)
		if err != nil {
			return nil, nil, err
		}
		fixed = append(fixed, applied...)
	}
}
