package engine

import (
	"testing"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// fixture simulates consecutive syncs of a plan that has one write. It sends no request.
type fixture struct {
	state   SyncState
	desired plan.DesiredState
	write   changeset.Write
	// drift, if set, makes the write a repair.
	drift *plan.Drift
	// isConverged omits the write from the plan.
	isConverged bool
	// serverErr is the result of each write that is not skipped, and requestCount counts those writes.
	serverErr    *changeset.ApplyError
	requestCount int
}

func newFixture() *fixture {
	key := manifest.Key{Kind: "ConfigMap", Namespace: "default", Name: "a"}
	return &fixture{
		desired: plan.DesiredState{Spec: &addonsv1.ResourceSetSpec{}},
		write:   changeset.Write{Target: changeset.Target{Key: key}, Object: &manifest.Object{Key: key, Hash: "original"}},
	}
}

// newScope starts a sync, with the retry state that the previous one left.
func (f *fixture) newScope() *syncScope {
	s := &syncScope{state: &f.state, request: SyncRequest{Desired: f.desired}, conn: &remote.Connection{}, previousRetries: f.state.retries}
	f.state.retries = map[manifest.Key]retryState{}
	return s
}

// simulateSync runs the steps of a sync that precede and follow the request.
func (f *fixture) simulateSync(t *testing.T) SyncResult {
	t.Helper()
	s, phase := f.newScope(), &plan.ApplyPhase{}
	if !f.isConverged {
		phase.Writes = []changeset.Write{f.write}
		if f.drift != nil {
			phase.Repairs = map[manifest.Key]plan.Drift{f.write.Key: *f.drift}
		}
		s.prepareWrite(&phase.Writes[0], phase.Repairs)
		result := changeset.Result{Err: phase.Writes[0].SkipReason}
		if result.Err == nil {
			result.Err = f.serverErr
			f.requestCount++
		}
		s.handleWriteResults(t.Context(), phase, []changeset.Result{result})
	}
	s.reportRepeatedDrift(phase.Repairs)
	return s.result
}
