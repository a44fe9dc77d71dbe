package setup

import (
	"runtime"
	"runtime/metrics"
	"testing"

	. "github.com/onsi/gomega"
)

func TestGCPercentFollowsHeapSizeUpAndDown(t *testing.T) {
	g := NewWithT(t)
	readPercentAfterGC := func() uint64 {
		runtime.GC()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(percent)
		return percent[0].Value.Uint64()
	}
	TuneGC()
	for size, percent := range map[int]int{10 * minGarbageBytes: defaultGCPercent, largeHeapBytes: largeHeapGCPercent} {
		liveData := make([]byte, size)
		g.Eventually(readPercentAfterGC, "10s").Should(BeEquivalentTo(percent))
		runtime.KeepAlive(liveData)
	}
	g.Eventually(readPercentAfterGC, "10s").Should(BeNumerically(">", 2*defaultGCPercent))
}
