package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC sets the garbage collector's target from the size of the live heap, and runs again after every collection. While
// the heap is small it collects rarely, because the process is short-lived and keeps most of what it allocates. As the
// heap nears 2 GiB it collects more often, to save memory. debug.SetMemoryLimit would have a similar effect, but makes
// the collector run constantly once the live data exceed the limit.
func tuneGC() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	// Attach a cleanup to an unreachable object, so that this function runs again after the next collection.
	runtime.AddCleanup(new([64]byte), func(struct{}) { tuneGC() }, struct{}{})
}

// gcPercent returns the GOGC value for a heap with the given live bytes: the percentage by which the heap may grow before
// the next collection.
func gcPercent(live uint64) int {
	const smallestHeap, largestHeap, minPercent, usualPercent = 32 << 20, 1200 << 20, 25, 300
	// percentToReach returns the percentage that lets the heap grow to the given size. The runtime treats a live heap
	// under 4 MiB as 4 MiB.
	percentToReach := func(heap uint64) int { return int(heap*100/max(live, 4<<20)) - 100 }
	return min(max(usualPercent, percentToReach(smallestHeap)), max(minPercent, percentToReach(largestHeap)))
}
