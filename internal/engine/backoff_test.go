package engine

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

func TestComputeBackoff(t *testing.T) {
	// Each list has the delays in milliseconds from the first attempt up to the maximum delay.
	for class, delays := range map[changeset.ErrorClass][]int64{
		changeset.Transient:        {100, 200, 400, 800, 1600, 3200, 5000},
		changeset.Blocked:          {100, 200, 400, 800, 1600, 3200, 5000},
		changeset.Waiting:          {100, 200, 400, 800, 1600, 2000},
		changeset.Denied:           {1000, 2000, 4000, 5000},
		changeset.SchemaMismatch:   {250, 1000, 4000, 16000, 60000},
		changeset.NamespaceMissing: {250, 1000, 4000, 16000, 60000},
		changeset.Invalid:          {10000, 20000, 40000, 60000},
	} {
		g := NewWithT(t)
		for i, expected := range delays {
			g.Expect(computeBackoff(class, i+1).Milliseconds()).To(Equal(expected), "class %d, attempt %d", class, i+1)
		}
		g.Expect(computeBackoff(class, 1_000_000).Milliseconds()).To(Equal(delays[len(delays)-1]), "class %d must not overflow", class)
	}
}

func TestWriteIsSkippedUntilItsBackoffExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newFixture()
		f.serverErr = &changeset.ApplyError{Class: changeset.Denied, Message: "denied"}
		for i, backoff := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
			g.Expect(f.simulateSync(t).RequeueAfter).To(Equal(backoff))
			g.Expect(f.requestCount).To(Equal(i + 1))

			time.Sleep(backoff - 10*time.Millisecond)
			result := f.simulateSync(t)
			g.Expect(f.requestCount).To(Equal(i+1), "no request may be sent during the backoff")
			g.Expect(result.RequeueAfter).To(Equal(10*time.Millisecond), "a skipped write must not extend the backoff")
			g.Expect(result.Issues).To(ConsistOf(plan.Issue{Reason: addonsv1.ApplyFailedReason, Message: "ConfigMap/default/a: denied", Failed: true}))
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func TestSuccessResetsTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f, denied := NewWithT(t), newFixture(), &changeset.ApplyError{Class: changeset.Denied}
		f.serverErr = denied
		time.Sleep(f.simulateSync(t).RequeueAfter)
		f.serverErr = nil
		g.Expect(f.simulateSync(t)).To(Equal(SyncResult{ChangedCount: 1}))
		f.serverErr = denied
		g.Expect(f.simulateSync(t).RequeueAfter).To(Equal(time.Second))
	})
}

func TestRetryAfter(t *testing.T) {
	for retryAfter, expected := range map[time.Duration]time.Duration{
		time.Millisecond: 100 * time.Millisecond,
		20 * time.Second: 20 * time.Second,
		time.Hour:        time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			g, f := NewWithT(t), newFixture()
			f.serverErr = &changeset.ApplyError{Class: changeset.Transient, RetryAfter: retryAfter}
			g.Expect(f.simulateSync(t).RequeueAfter).To(Equal(expected), "Retry-After %s", retryAfter)
			time.Sleep(expected - time.Nanosecond)
			f.simulateSync(t)
			g.Expect(f.requestCount).To(Equal(1))
			time.Sleep(time.Nanosecond)
			f.simulateSync(t)
			g.Expect(f.requestCount).To(Equal(2))
		})
	}
}

func TestChangedInputResetsTheBackoff(t *testing.T) {
	for name, tc := range map[string]struct {
		change        func(*fixture)
		expectedReset bool
	}{
		"manifest":           {func(f *fixture) { f.write.Object.Hash = "changed" }, true},
		"live UID":           {func(f *fixture) { f.write.Live.UID = "replaced" }, true},
		"deletion timestamp": {func(f *fixture) { f.write.Live.Terminating = true }, true},
		"deleted object":     {func(f *fixture) { f.write.Live = nil }, true},
		"unknownFields":      {func(f *fixture) { f.desired.Spec.UnknownFields = addonsv1.UnknownFieldsDrop }, true},
		"onImmutableChange":  {func(f *fixture) { f.desired.Spec.OnImmutableChange = addonsv1.ImmutableRecreate }, true},
		"reapply annotation": {func(f *fixture) { f.desired.Reapply.Binding = "1" }, true},
		"Kubernetes version": {func(f *fixture) { f.desired.KubernetesVersion = "v1.37.0" }, true},
		"resource version":   {func(f *fixture) { f.write.Live.ResourceVersion = "2" }, false},
		"prune":              {func(f *fixture) { f.desired.Spec.Prune = true }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, f := NewWithT(t), newFixture()
				f.write.Live, f.serverErr = &live.State{UID: "original"}, &changeset.ApplyError{Class: changeset.Invalid}
				time.Sleep(f.simulateSync(t).RequeueAfter)
				g.Expect(f.simulateSync(t).RequeueAfter).To(Equal(20 * time.Second))
				tc.change(f)
				expectedDelay, expectedRequestCount := 20*time.Second, 2
				if tc.expectedReset {
					expectedDelay, expectedRequestCount = 10*time.Second, 3
				}
				g.Expect(f.simulateSync(t).RequeueAfter).To(Equal(expectedDelay))
				g.Expect(f.requestCount).To(Equal(expectedRequestCount))
			})
		})
	}
}

func TestTransientErrorBecomesAFailureAtTheFifthAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newFixture()
		f.serverErr = &changeset.ApplyError{Class: changeset.Transient}
		isWait := ConsistOf(And(HaveField("Reason", addonsv1.WaitingForObjectReason), HaveField("Failed", false)))
		for range 4 {
			g.Expect(f.simulateSync(t).Issues).To(isWait)
			// A sync during the backoff is not an attempt.
			result := f.simulateSync(t)
			g.Expect(result.Issues).To(isWait)
			time.Sleep(result.RequeueAfter)
		}
		g.Expect(f.simulateSync(t).Issues).To(ConsistOf(And(HaveField("Reason", addonsv1.ApplyFailedReason), HaveField("Failed", true))))
	})
}

func TestHandleWriteError(t *testing.T) {
	failure, wait := plan.Issue{Reason: addonsv1.ApplyFailedReason, Failed: true}, plan.Issue{Reason: addonsv1.WaitingForObjectReason}
	for class, expected := range map[changeset.ErrorClass]struct {
		issue   plan.Issue
		watches []live.WatchScope
	}{
		changeset.Transient:        {issue: wait},
		changeset.Waiting:          {issue: wait},
		changeset.Blocked:          {issue: plan.Issue{Reason: addonsv1.WaitingForObjectReason, Secondary: true}},
		changeset.Denied:           {issue: failure},
		changeset.Invalid:          {issue: failure},
		changeset.SchemaMismatch:   {issue: failure, watches: []live.WatchScope{allCRDs}},
		changeset.NamespaceMissing: {issue: failure, watches: []live.WatchScope{allNamespaces}},
	} {
		g, f := NewWithT(t), newFixture()
		s := f.newScope()
		s.handleWriteError(f.write, &changeset.ApplyError{Class: class, Message: "error"})
		expected.issue.Message = "ConfigMap/default/a: error"
		g.Expect(s.result.Issues).To(ConsistOf(expected.issue), "class %d", class)
		g.Expect(s.retryWatches).To(Equal(expected.watches), "class %d", class)
		hasNoBackoff := s.result.RequeueAfter == 0
		g.Expect(hasNoBackoff).To(Equal(class == changeset.Blocked), "only a blocked write has no backoff; class %d", class)
	}
}

func TestLiveReadIsOmittedOnlyAfterARejection(t *testing.T) {
	for class, expected := range map[changeset.ErrorClass]bool{changeset.Transient: true, changeset.Denied: false} {
		f := newFixture()
		f.write.NeedsLiveRead, f.serverErr = true, &changeset.ApplyError{Class: class}
		f.simulateSync(t)
		f.newScope().prepareWrite(&f.write, nil)
		NewWithT(t).Expect(f.write.NeedsLiveRead).To(Equal(expected), "class %d", class)
	}
}

func TestNeedsDiscoveryRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, f := NewWithT(t), newFixture()
		withWrite := &plan.ApplyPhase{Writes: []changeset.Write{f.write}}
		withUnserved := &plan.ApplyPhase{Unserved: []plan.UnservedObject{{Object: f.write.Object}}}
		s := f.newScope()
		g.Expect(s.needsDiscoveryRefresh(withWrite)).To(BeFalse())
		g.Expect(s.needsDiscoveryRefresh(withUnserved)).To(BeTrue())

		s.handleWriteError(f.write, &changeset.ApplyError{Class: changeset.SchemaMismatch, NotFound: true})
		delay := s.result.RequeueAfter
		s = f.newScope()
		g.Expect(s.needsDiscoveryRefresh(withWrite)).To(BeFalse())
		g.Expect(s.needsDiscoveryRefresh(withUnserved)).To(BeFalse())
		time.Sleep(delay)
		g.Expect(s.needsDiscoveryRefresh(withWrite)).To(BeTrue())
		g.Expect(s.needsDiscoveryRefresh(withUnserved)).To(BeTrue())
	})
}
