package breaking

import (
	"regexp"
	"slices"
	"strings"
)

// namePattern takes the name of a change apart: its subject with the keyword, the old value and the new one.
var namePattern = regexp.MustCompile(`(?s)^(.*?: (\S+) )(.*) -> (.*)$`)

// AcceptedBy returns the entries of accepted that cover the change with a name: the change itself, or the steps that it is the
// sum of. It returns nil if the change is not accepted. A project accepts each step in its pull request, and may later compare
// with a release from before all of them.
func AcceptedBy(name string, accepted []string) (entries []string) {
	if slices.Contains(accepted, name) {
		return []string{name}
	}
	whole := namePattern.FindStringSubmatch(name)
	if whole == nil {
		return nil
	}
	var steps []Delta
	for _, other := range accepted {
		if step := namePattern.FindStringSubmatch(other); step != nil && step[1] == whole[1] {
			steps, entries = append(steps, Delta{step[2], step[3], step[4]}), append(entries, other)
		}
	}
	if !stepsCover(Delta{whole[2], whole[3], whole[4]}, steps) {
		return nil
	}
	return entries
}

func stepsCover(whole Delta, steps []Delta) bool {
	if whole.Keyword == "enum" {
		return enumStepsCover(whole, steps)
	}
	reached := []string{whole.Before}
	for i := 0; i < len(reached); i++ {
		for _, step := range steps {
			if step.Before == reached[i] && !slices.Contains(reached, step.After) {
				reached = append(reached, step.After)
			}
		}
	}
	return slices.Contains(reached[1:], whole.After)
}

// enumStepsCover is stepsCover for an enum, whose changes name only the values that were lost or gained.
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
