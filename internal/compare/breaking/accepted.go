package breaking

import (
	"regexp"
	"slices"
	"strings"
)

// namePattern takes the name of a change apart: its subject with the keyword, the old value and the new one.
var namePattern = regexp.MustCompile(`(?s)^(.*?: (\S+) )(.*) -> (.*)$`)

// IsAccepted reports whether the change with a name is among the accepted ones, or is the sum of several of them. A project
// accepts each step in its pull request, and may later compare with a release from before all of them.
func IsAccepted(name string, accepted []string) bool {
	whole := namePattern.FindStringSubmatch(name)
	if whole == nil || slices.Contains(accepted, name) {
		return slices.Contains(accepted, name)
	}
	var steps []Delta
	for _, other := range accepted {
		if step := namePattern.FindStringSubmatch(other); step != nil && step[1] == whole[1] {
			steps = append(steps, Delta{step[2], step[3], step[4]})
		}
	}
	if whole[2] == "enum" {
		return enumStepsCover(Delta{Before: whole[3], After: whole[4]}, steps)
	}
	reached := []string{whole[3]}
	for i := 0; i < len(reached); i++ {
		for _, step := range steps {
			if step.Before == reached[i] && !slices.Contains(reached, step.After) {
				reached = append(reached, step.After)
			}
		}
	}
	return slices.Contains(reached[1:], whole[4])
}

// enumStepsCover is IsAccepted for an enum, whose changes name only the values that were lost or gained.
func enumStepsCover(whole Delta, steps []Delta) bool {
	var lost, gained []string
	for _, step := range steps {
		if step.After == none {
			lost = append(lost, strings.Split(step.Before, ";")...)
		} else if step.Before == none {
			gained = append(gained, strings.Split(step.After, ";")...)
		}
	}
	areAllIn := func(values string, allowed []string) bool {
		return !slices.ContainsFunc(strings.Split(values, ";"), func(value string) bool { return !slices.Contains(allowed, value) })
	}
	switch {
	case whole.After == none:
		return areAllIn(whole.Before, lost)
	case whole.Before == none:
		return areAllIn(whole.After, gained)
	}
	// The enum is new. It was accepted with some values, and each of those is either still there or was given up.
	return slices.ContainsFunc(steps, func(step Delta) bool {
		return whole.Before == anyValue && step.Before == anyValue && areAllIn(step.After, slices.Concat(lost, strings.Split(whole.After, ";")))
	})
}
