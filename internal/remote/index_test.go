package remote

import (
	"fmt"
	"math/rand/v2"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/internal/live"
)

func TestIndexKeepsTheNewestStateInAnyEventOrder(t *testing.T) {
	for seed := range uint64(500) {
		g, random := NewWithT(t), rand.New(rand.NewPCG(seed, 0))
		history := make([]live.State, 1+random.IntN(12))
		for i := range history {
			history[i] = live.State{Name: "a", ResourceVersion: fmt.Sprint(i + 5), Generation: int64(i), NotFound: random.IntN(3) == 0}
		}
		var index objectIndex
		index.replaceStates(nil, "4")
		index.startSync()
		for _, i := range random.Perm(len(history)) {
			index.storeState(history[i])
		}
		// A snapshot that was taken before the last write must not undo it.
		index.replaceStates(nil, fmt.Sprint(3+len(history)))

		newest := history[len(history)-1]
		state, known := index.getState("", "a")
		g.Expect(known).To(BeTrue())
		g.Expect(state).To(Equal(newest), "seed %d", seed)
		g.Expect(index.status.ObjectCount).To(Equal(map[bool]int{true: 0, false: 1}[newest.NotFound]), "seed %d", seed)
	}
}

func TestIndexReportsAMissingObjectAsUnknownBeforeSync(t *testing.T) {
	var index objectIndex
	_, known := index.getState("", "a")
	NewWithT(t).Expect(known).To(BeFalse())
}

func TestSnapshotReplacesNewerStatesAfterARestore(t *testing.T) {
	var index objectIndex
	index.startSync()
	index.replaceStates([]live.State{{Name: "edited", ResourceVersion: "90"}, {Name: "added", ResourceVersion: "91"}}, "100")
	restored := live.State{Name: "edited", ResourceVersion: "40"}
	index.startSync()
	index.replaceStates([]live.State{restored}, "50")
	NewWithT(t).Expect(index.objects).To(ConsistOf(restored))
}
