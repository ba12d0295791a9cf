// Package lists has the functions on slices that the standard library lacks. None changes its argument.
package lists

import "slices"

// Filter returns the items for which keep is true, or nil if there are none.
func Filter[List ~[]Item, Item any](list List, keep func(Item) bool) List {
	var kept List
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Without returns the items of a list that are not among the unwanted ones, or nil if there are none.
func Without[List ~[]Item, Item comparable](list, unwanted List) List {
	return Filter(list, func(item Item) bool { return !slices.Contains(unwanted, item) })
}

// Map returns the result of convert for each item, or nil if there are none.
func Map[Item, Result any](list []Item, convert func(Item) Result) []Result {
	var results []Result
	for _, item := range list {
		results = append(results, convert(item))
	}
	return results
}

// TryMap is Map for a conversion that can fail. It stops at the first error.
func TryMap[Item, Result any](list []Item, convert func(Item) (Result, error)) ([]Result, error) {
	var results []Result
	for _, item := range list {
		result, err := convert(item)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}
