package setup

import (
	"runtime/debug"
	"testing"

	. "github.com/onsi/gomega"
)

func TestSetMemoryLimit(t *testing.T) {
	g := NewWithT(t)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	g.Expect(SetMemoryLimit("4000000000")).To(Succeed())
	for _, invalid := range []string{"4Gi", "0", "-1"} {
		g.Expect(SetMemoryLimit(invalid)).To(MatchError(ContainSubstring(MemoryLimitVariable)))
	}
	g.Expect(debug.SetMemoryLimit(-1)).To(BeEquivalentTo(3_600_000_000))
}
