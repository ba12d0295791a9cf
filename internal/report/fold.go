package report

import (
	"cmp"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// Fold makes a finding a part of a larger one. Findings with the same Key count as one in the summary, and every format writes
// them as one, with the other places among its related places. That happens only when the report is written, so suppressions,
// baselines and fixes still apply to each place.
type Fold struct {
	Key string
	// Subject describes this place in the list of related places. If it is "", the message does.
	Subject string
	// IsSecondary means that this finding follows from another part, which is then the one that is shown.
	IsSecondary bool
	// Message, Hint and Change, if set, describe the whole in place of those of the part that is shown.
	Message, Hint, Change string
}

// folded returns the findings with those of each Fold joined, in the order of the parts that are shown.
func folded(findings []Finding) []Finding {
	parts := map[string][]int{}
	for i, f := range findings {
		if f.Fold != nil {
			parts[f.Fold.Key] = append(parts[f.Fold.Key], i)
		}
	}
	if len(parts) == 0 {
		return findings
	}
	for _, indexes := range parts {
		slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(findings[a].rankInFold(), findings[b].rankInFold()) })
	}
	var all []Finding
	for i, f := range findings {
		if f.Fold == nil {
			all = append(all, f)
		} else if indexes := parts[f.Fold.Key]; indexes[0] == i {
			all = append(all, join(lists.Map(indexes, func(i int) Finding { return findings[i] })))
		}
	}
	return all
}

// rankInFold is lowest for the part that best stands for the whole: a cause rather than what follows from it, an error rather
// than a warning, and one with an example.
func (f Finding) rankInFold() (rank int) {
	for _, isWorse := range []bool{f.Fold.IsSecondary, f.Severity != Error, f.Example == nil} {
		if rank *= 2; isWorse {
			rank++
		}
	}
	return rank
}

// join returns the first of some parts, with the places of the others.
func join(parts []Finding) Finding {
	whole := parts[0]
	whole.Related, whole.Cause = slices.Clone(whole.Related), SharedCause{}
	if len(parts) == 1 && whole.Fold.Message == "" {
		return parts[0]
	}
	if whole.Fold.Message != "" {
		whole.Related = append(whole.Related, Related{whole.Position, whole.Fold.Subject})
	}
	whole.Message, whole.Hint, whole.Change = cmp.Or(whole.Fold.Message, whole.Message), cmp.Or(whole.Fold.Hint, whole.Hint), cmp.Or(whole.Fold.Change, whole.Change)
	for _, part := range parts[1:] {
		whole.Related, whole.Fix = append(whole.Related, Related{part.Position, cmp.Or(part.Fold.Subject, part.Message)}), joinFixes(whole.Fix, part.Fix)
		if part.Change != "" && part.Change != whole.Change && whole.Fold.Change == "" && !part.Fold.IsSecondary {
			whole.MoreChanges = append(whole.MoreChanges, part.Change)
		}
		if part.Severity == Error {
			whole.Severity = Error
		}
	}
	return whole
}

// joinFixes returns a fix that does what both do, or nil if one is missing.
func joinFixes(a, b *Fix) *Fix {
	if a == nil || b == nil {
		return nil
	}
	return &Fix{Safe: a.Safe && b.Safe, Effect: cmp.Or(a.Effect, b.Effect), Edits: slices.Concat(a.Edits, lists.Without(b.Edits, a.Edits))}
}

// firstRelated returns at most limit of a finding's related places, and a sentence about the rest, which may be "".
func (f Finding) firstRelated(limit int) (shown []Related, rest string) {
	if len(f.Related) <= limit {
		return f.Related, ""
	}
	return f.Related[:limit], "and " + Quantity(len(f.Related)-limit, "more place") + ", which --format json lists"
}
