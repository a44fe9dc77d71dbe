package engine

import (
	"context"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// setOwnerReferences creates the root owner if it is needed, and adds and removes the references to it.
func (s *syncScope) setOwnerReferences(ctx context.Context, phase *plan.OwnerPhase) (*plan.PrunePhase, error) {
	if s.request.DryRun {
		return phase.RecordPatchResults(nil), nil
	}
	if phase.NeedsRootOwner() {
		uid, applyErr := s.applier.EnsureRootOwner(ctx)
		if applyErr != nil {
			s.recordRetryableError(addonsv1.ApplyFailedReason, changeset.RootOwnerTarget(s.applier.FieldManager).Key, applyErr)
			return phase.RecordPatchResults(nil), nil
		}
		if err := s.saveRecord(ctx, phase.RecordRootOwner(uid)); err != nil {
			return nil, err
		}
	}
	patches := phase.PlanPatches()
	results := s.applier.SetOwnerReferences(ctx, patches)
	for i, result := range results {
		if result.Err != nil {
			s.recordRetryableError(addonsv1.ApplyFailedReason, patches[i].Key, result.Err)
		}
	}
	return phase.RecordPatchResults(results), nil
}

// deleteRootOwner deletes the root owner once it is no longer needed.
func (s *syncScope) deleteRootOwner(ctx context.Context, phase *plan.FinalPhase) {
	if s.request.DryRun || !phase.ShouldDeleteRootOwner() {
		return
	}
	if applyErr := s.applier.DeleteRootOwner(ctx); applyErr != nil {
		s.recordRetryableError(addonsv1.RemoveFailedReason, changeset.RootOwnerTarget(s.applier.FieldManager).Key, applyErr)
		return
	}
	phase.RecordRootOwnerDeleted()
}
