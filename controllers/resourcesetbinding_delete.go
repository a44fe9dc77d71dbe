package controllers

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/status"
)

const (
	// orphanTimeout is how long a deleted set that orphans its objects keeps its binding, for a peer to take them over or
	// for the cluster to accept the record.
	orphanTimeout = 10 * time.Second
	// finalRecordRetryDelay is the delay after a failure to store the record of a deselected cluster.
	finalRecordRetryDelay = 2 * time.Second
)

// deleteBinding deletes the binding. It changes nothing in the workload cluster.
func (r *ResourceSetBindingReconciler) deleteBinding(ctx context.Context, s *bindingScope) error {
	if err := r.newBindingWriter(s).Delete(ctx, s.binding); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("Deleted binding", "ResourceSetBinding", klog.KObj(s.binding))
	r.dropState(s)
	r.enqueueSetAndPeers(s.binding, scheduler.PriorityHigh)
	return nil
}

// reconcileOrphanPolicy deletes the binding of a deselected cluster, once no peer needs its record to take objects over
// and the workload cluster has that record.
func (r *ResourceSetBindingReconciler) reconcileOrphanPolicy(ctx context.Context, s *bindingScope) (ctrl.Result, error) {
	s.state.idleFingerprint = ""
	allSets, err := r.cachedReader.ListSets(ctx, s.target.Key.Cluster.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}
	record := s.binding.Spec.Record
	peerSets, err := s.resolver.FindPeerSets(ctx, s.target, allSets, desiredstate.Workload{UID: record.WorkloadUID})
	if err != nil {
		return ctrl.Result{}, err
	}
	peers, deletionTime := peerSets.ListResolved(), s.target.Set.GetDeletionTimestamp()
	var remaining time.Duration
	if deletionTime != nil {
		remaining = orphanTimeout - time.Since(deletionTime.Time)
	}
	if pendingOwner, found := plan.FindPendingOwningPeer(record, peers); found && remaining >= 0 {
		r.releaseConnection(s)
		return ctrl.Result{RequeueAfter: remaining}, r.reportRemovalWait(ctx, s, pendingOwner+" to take over the objects that both contain")
	}
	isSaved, issue := r.saveFinalRecord(ctx, s, peers)
	switch {
	case !r.isTargetUnchanged(ctx, s):
		return ctrl.Result{}, nil
	case isSaved, deletionTime != nil && (remaining < 0 || (issue != nil && !issue.Transient)):
		return ctrl.Result{}, r.deleteBinding(ctx, s)
	case issue == nil:
		return ctrl.Result{RequeueAfter: finalRecordRetryDelay}, nil
	}
	return ctrl.Result{RequeueAfter: finalRecordRetryDelay}, r.reportRemovalWait(ctx, s, "the cluster to store its record: "+issue.Message)
}

func (r *ResourceSetBindingReconciler) reportRemovalWait(ctx context.Context, s *bindingScope, awaited string) error {
	return r.updateStatus(ctx, s, status.BindingResult{
		Digest: s.resolver.ComputeDesiredState(s.target, s.binding.Spec.Record, "").Digest,
		Issues: []plan.Issue{{Reason: addonsv1.RemovingReason, Message: "the set is waiting for " + awaited}},
	})
}

// reconcileUnknownSelection keeps the binding unless there is evidence that its set or Cluster has been deleted.
// A restore can create a binding before either of them.
func (r *ResourceSetBindingReconciler) reconcileUnknownSelection(ctx context.Context, s *bindingScope) error {
	r.dropState(s)
	set := s.target.Set
	switch {
	case set != nil && (management.IsBeingMoved(set) || !r.cachedReader.MatchesWatchFilter(set)):
		return nil
	case set == nil && r.shared.deletedWithoutFinalizer.has(s.target.Key.SetKey()):
		return r.deleteBinding(ctx, s)
	case s.target.UnknownReason != "" && !s.target.IsPaused():
		return r.updateStatus(ctx, s, status.BindingResult{Issues: []plan.Issue{{Reason: addonsv1.WaitingForClusterReason, Message: s.target.UnknownReason}}})
	case !isBindingObsolete(s.target, s.binding):
		return nil
	case s.target.Cluster == nil:
		// The cache may only be lagging.
		if cluster, err := r.apiReader.GetCluster(ctx, s.target.Key.Cluster); err != nil || cluster != nil {
			return err
		}
	}
	return r.deleteBinding(ctx, s)
}

// isBindingObsolete decides whether to delete a binding whose selection is unknown, and whose set, if it exists,
// belongs to this shard.
func isBindingObsolete(target management.SetCluster, binding *addonsv1.ResourceSetBinding) bool {
	isSetDeleting := target.Set != nil && target.Set.GetDeletionTimestamp() != nil && !management.IsPaused(target.Set)
	if target.Cluster != nil {
		// If the Cluster is in another shard, that shard ignores this set, so only this one can release it.
		return isSetDeleting && !management.IsBeingMoved(target.Cluster) && target.Set.SetSpec().DeletionPolicy != addonsv1.DeletionDelete
	}
	// An owner reference shows that the Cluster existed here. The garbage collector would delete the binding too.
	isClusterReference := func(owner metav1.OwnerReference) bool { return owner.Kind == clusterv1.ClusterKind }
	return isSetDeleting || slices.ContainsFunc(binding.OwnerReferences, isClusterReference)
}
