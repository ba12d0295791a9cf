package lists

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestFilterLeavesItsArgumentAlone(t *testing.T) {
	t.Parallel()
	numbers := []int{1, 2, 3, 4}
	even := Filter(numbers, func(n int) bool { return n%2 == 0 })
	if !slices.Equal(even, []int{2, 4}) || !slices.Equal(numbers, []int{1, 2, 3, 4}) {
		t.Errorf("got %v from %v", even, numbers)
	}
	if rest := Without(even, numbers); rest != nil {
		t.Errorf("got %#v, want nil", rest)
	}
}

func TestTryMapStopsAtTheFirstError(t *testing.T) {
	t.Parallel()
	texts := Map([]int{1, 2}, strconv.Itoa)
	if numbers, err := TryMap(texts, strconv.Atoi); err != nil || !slices.Equal(numbers, []int{1, 2}) {
		t.Errorf("got %v, %v", numbers, err)
	}
	if numbers, err := TryMap([]string{"1", "x", "y"}, strconv.Atoi); numbers != nil || !strings.Contains(fmt.Sprint(err), `"x"`) {
		t.Errorf("got %v, %v", numbers, err)
	}
}
