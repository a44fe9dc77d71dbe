package setup

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// defaultGCPercent is low because most of the heap is idle watches, and Go's default of 100 would double it.
	defaultGCPercent = 35
	// minGarbageBytes raises the percentage in a small heap, where frequent collections would take a quarter of the CPU.
	minGarbageBytes = 6 << 20
	// maxGCPercent is the percentage at which Go's minimum heap size, which grows with it, equals minGarbageBytes.
	maxGCPercent = 150
	// Above largeHeapBytes collections are less frequent, because marking is slower once the heap exceeds the CPU caches.
	largeHeapBytes, largeHeapGCPercent = 128 << 20, 55
)

// TuneGC sets the garbage collection percentage by the size of the live heap, now and after each collection.
func TuneGC() { adjustGCPercent(0) }

func adjustGCPercent(previousPercent int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	percent := computeGCPercent(samples[0].Value.Uint64())
	if percent != previousPercent {
		debug.SetGCPercent(percent) // It stops the world.
	}
	// The cleanup runs after the next collection. The object contains a pointer, so that the allocator does not combine
	// it with one that stays reachable.
	runtime.AddCleanup(new(*byte), adjustGCPercent, percent)
}

func computeGCPercent(liveBytes uint64) int {
	if liveBytes >= largeHeapBytes {
		return largeHeapGCPercent
	}
	return int(min(max(100*minGarbageBytes/max(liveBytes, 1), defaultGCPercent), maxGCPercent))
}
