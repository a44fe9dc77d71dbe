package engine

import (
	"context"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// removeStaleObjects deletes or releases the objects that the set no longer specifies.
func (s *syncScope) removeStaleObjects(ctx context.Context, phase *plan.PrunePhase) (*plan.FinalPhase, error) {
	if !phase.CheckPreconditions() {
		return phase.RecordRemovalResults(nil), nil
	}
	if err := s.conn.RefreshDiscovery(ctx); err != nil {
		return nil, err
	}
	s.resolveAllPeers()
	removals := phase.PlanRemovals(s.request.Peers)
	s.needsRequeue = s.needsRequeue || removals.WaitsForAPIService
	results := s.applier.RemoveObjects(ctx, removals.Operations, removals.RetainedUIDs)
	for i, result := range results {
		if result.Err != nil {
			s.recordRetryableError(addonsv1.RemoveFailedReason, removals.Operations[i].Key, result.Err)
		} else {
			s.result.ChangedCount++
		}
	}
	return phase.RecordRemovalResults(results), nil
}
