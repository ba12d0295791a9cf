package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector trades memory for time while the heap is small, since the process keeps most of what it allocates and
// is soon over, and time for memory as the heap nears 2 GiB. A memory limit would do that too, but makes the collector
// run without pause once the live data pass it.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	// The cleanup of an object that nothing refers to runs after the next collection.
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceCollector() }, struct{}{})
}

// gcPercent returns by how much a heap with so many live bytes may grow before the next collection.
func gcPercent(live uint64) int {
	const smallestHeap, largestHeap, least, usual = 32 << 20, 1200 << 20, 25, 300
	// The runtime takes a heap of under 4 MiB for one of that size.
	to := func(heap uint64) int { return int(heap*100/max(live, 4<<20)) - 100 }
	return min(max(usual, to(smallestHeap)), max(least, to(largestHeap)))
}
