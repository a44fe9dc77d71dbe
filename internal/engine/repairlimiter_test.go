package engine

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

var repeatedDriftIssue = plan.Issue{
	Reason: addonsv1.DriftedReason, Failed: true,
	Message: "ConfigMap/default/a: the object was changed; the drift recurs, so repair is limited to once every 30s",
}

// newExhaustedFixture returns a fixture whose object has used its burst of repairs, and has drifted again.
func newExhaustedFixture(t *testing.T) *fixture {
	t.Helper()
	f := newFixture()
	f.drift = &plan.Drift{Description: "the object was changed"}
	for range 8 {
		NewWithT(t).Expect(f.simulateSync(t)).To(Equal(SyncResult{RepairedCount: 1}))
	}
	return f
}

func TestRepairIsLimitedToOnePerIntervalAfterTheBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newExhaustedFixture(t)
		for range 3 {
			for _, remaining := range []time.Duration{30 * time.Second, 15 * time.Second} {
				result := f.simulateSync(t)
				g.Expect(result.RepairedCount).To(BeZero())
				g.Expect(result.RequeueAfter).To(BeNumerically("~", remaining, time.Millisecond))
				g.Expect(result.Issues).To(ConsistOf(repeatedDriftIssue, HaveField("Secondary", true)))
				time.Sleep(15 * time.Second)
			}
			g.Expect(f.simulateSync(t).RepairedCount).To(Equal(1))
		}
	})
}

func TestDriftedIsClearedOnceARepairIsStable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newExhaustedFixture(t)
		time.Sleep(f.simulateSync(t).RequeueAfter)
		g.Expect(f.simulateSync(t)).To(Equal(SyncResult{RepairedCount: 1, Issues: []plan.Issue{repeatedDriftIssue}, RequeueAfter: 5 * time.Second}))
		f.isConverged = true
		time.Sleep(4 * time.Second)
		g.Expect(f.simulateSync(t)).To(Equal(SyncResult{Issues: []plan.Issue{repeatedDriftIssue}, RequeueAfter: time.Second}))
		time.Sleep(time.Second)
		g.Expect(f.simulateSync(t)).To(BeZero())
	})
}

func TestDriftedIsClearedIfTheDriftEndsWithoutARepair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newExhaustedFixture(t)
		g.Expect(f.simulateSync(t).Issues).To(ContainElement(repeatedDriftIssue))
		f.isConverged = true
		g.Expect(f.simulateSync(t)).To(BeZero())
	})
}

func TestRepairLimiterIsDroppedOnlyWhenItIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newExhaustedFixture(t)
		f.isConverged = true
		time.Sleep(repairBurst*repairInterval - time.Second)
		f.simulateSync(t)
		g.Expect(f.state.repairLimiters).To(HaveLen(1))
		time.Sleep(2 * time.Second)
		f.simulateSync(t)
		g.Expect(f.state.repairLimiters).To(BeEmpty())
	})
}

func TestRepairLimitDoesNotApplyToOtherWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newExhaustedFixture(t)
		g.Expect(f.newScope().limitRepair(manifest.Key{Kind: "ConfigMap", Name: "other"}, *f.drift)).To(Succeed())
		f.drift = nil
		g.Expect(f.simulateSync(t).ChangedCount).To(Equal(1))
	})
}

func TestRetryOfAFailedRepairTakesNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		f.drift, f.serverErr = &plan.Drift{}, &changeset.ApplyError{Class: changeset.Waiting}
		for range 2 * repairBurst {
			result := f.simulateSync(t)
			NewWithT(t).Expect(result.Issues).NotTo(ContainElement(HaveField("Reason", addonsv1.DriftedReason)))
			time.Sleep(result.RequeueAfter)
		}
	})
}
