package engine

import (
	"context"
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// removeHolders prunes early the stale objects whose addresses a write needs: otherwise the write and the pruning would
// wait for each other. It changes the errors of those writes in results to waits.
func (s *syncScope) removeHolders(ctx context.Context, phase *plan.ApplyPhase, results []changeset.Result) {
	if !phase.HasContestedWrites(results) {
		return
	}
	s.resolveAllPeers()
	removals := phase.PlanHolderRemovals(results, s.request.Peers)
	if len(removals.Operations) == 0 {
		return
	}
	if s.request.DryRun {
		s.assumeWritesSucceed(ctx, phase.Writes, results)
		return
	}
	isBeingDeleted := map[manifest.Key]bool{}
	for i, result := range s.applier.RemoveObjects(ctx, removals.Operations, removals.RetainedUIDs) {
		key := removals.Operations[i].Key
		phase.RecordHolderRemoval(key, result)
		isBeingDeleted[key] = result.Action == changeset.Deleted || result.Err != nil
		if result.Err != nil {
			s.recordRetryableError(addonsv1.RemoveFailedReason, key, result.Err)
		}
	}
	for i, result := range results {
		if err := result.Err; err != nil && len(err.Holders) > 0 && !slices.ContainsFunc(err.Holders, func(key manifest.Key) bool { return !isBeingDeleted[key] }) {
			results[i].Err = &changeset.ApplyError{Class: changeset.Waiting, Message: err.Message + ", which is being pruned"}
			delete(s.previousRetries, phase.Writes[i].Key)
		}
	}
}

// assumeWritesSucceed replaces the errors in results, because a dry run frees no address.
func (s *syncScope) assumeWritesSucceed(ctx context.Context, writes []changeset.Write, results []changeset.Result) {
	for i, write := range writes {
		if results[i].Err == nil {
			continue
		}
		results[i] = changeset.Result{Action: changeset.Created, DryRunBody: write.Object.Encode(manifest.EncodeOptions{})}
		if write.UID != "" {
			results[i].Action = changeset.Configured
		}
		s.request.Observer.ObserveResult(ctx, write.Target, results[i])
	}
}
