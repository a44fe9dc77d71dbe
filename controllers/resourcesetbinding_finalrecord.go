package controllers

import (
	"context"
	"slices"
	"time"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// finalRecordTimeout limits one attempt to update the record of a cluster that the set is leaving.
const finalRecordTimeout = 5 * time.Second

// saveFinalRecord updates the workload cluster's copy of the record, which is about to become the only one. It marks
// that of a deleted ApplyOnce set. If isSaved is false, issue has the cause, unless a probe is still to report.
func (r *ResourceSetBindingReconciler) saveFinalRecord(ctx context.Context, s *bindingScope, peers []plan.Peer) (isSaved bool, issue *plan.Issue) {
	key, stored, spec := s.target.Key, s.binding.Spec.Record, s.target.Set.SetSpec()
	needsMark := s.target.Set.GetDeletionTimestamp() != nil && spec.HasApplyOnceSource()
	isTwin := func(peer plan.Peer) bool { return peer.Set == key.Set }
	if stored.Sequence == 0 || slices.ContainsFunc(peers, isTwin) || (!needsMark && s.state.sync.HasSavedRemoteRecord(stored)) {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, finalRecordTimeout)
	defer cancel()
	conn, issue := r.startConnecting(ctx, s)()
	if conn == nil {
		return false, issue
	}
	record, err := s.state.sync.LoadRecord(ctx, conn, key.Set, key.Cluster.String(), stored)
	if needsMark && record.Sequence > 0 && !record.SetDeleted {
		record.SetDeleted = true
		record.Sequence++
	}
	if err == nil {
		request := engine.SyncRequest{Desired: plan.DesiredState{Set: key.Set, Spec: spec}, Cluster: key.Cluster.String()}
		err = s.state.sync.SaveRemoteRecord(ctx, request, record)
	}
	if err != nil {
		return false, &plan.Issue{Reason: addonsv1.InternalErrorReason, Message: err.Error(), Transient: isTransientError(conn, err)}
	}
	return true, nil
}
