package controllers

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/internal/retry"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/status"
)

const (
	// abortedSyncThreshold is the number of consecutive aborted syncs from which the error is reported in status.
	abortedSyncThreshold = 4
	// watchSyncTimeout limits how long a reconcile waits for the watches that it has started.
	watchSyncTimeout = time.Second
)

// reconcileSync connects to the cluster, and applies or uninstalls the set.
func (r *ResourceSetBindingReconciler) reconcileSync(ctx context.Context, s *bindingScope) (ctrl.Result, error) {
	stored, sources := r.shared.bindings.GetRecord(s.target.Key), s.resolver.Sources
	s.state.reachableSince = cmp.Or(getReachableSince(s.target.Cluster), s.state.reachableSince)
	if idle := s.state.idleFingerprint; idle != "" && idle == r.computeIdleFingerprint(s, s.resolver.ComputeDesiredState(s.target, stored, "")) {
		return ctrl.Result{}, sources.Err()
	}
	s.state.idleFingerprint = ""

	// The sources are parsed while the connection opens.
	waitForConnection := r.startConnecting(ctx, s)
	desired := s.resolver.ComputeDesiredState(s.target, stored, "")
	conn, connectIssue := waitForConnection()
	switch {
	case sources.Err() != nil:
		return ctrl.Result{}, sources.Err()
	case !r.isTargetUnchanged(ctx, s):
		// The change has enqueued another reconcile.
		return ctrl.Result{}, nil
	case s.binding == nil && !slices.Contains(s.target.Set.GetFinalizers(), addonsv1.Finalizer):
		// Deleting the set now would orphan the binding. Adding the finalizer enqueues another reconcile.
		return ctrl.Result{}, nil
	case connectIssue != nil && desired.State.Uninstall && stored.WorkloadUID == "":
		// The cluster was never reached, so there is nothing to uninstall.
		return ctrl.Result{}, r.deleteBinding(ctx, s)
	case connectIssue != nil:
		return ctrl.Result{}, r.saveRecordAndReportIssue(ctx, s, stored, desired.Digest, *connectIssue)
	case conn == nil:
		return ctrl.Result{}, nil
	}
	result, err := r.syncCluster(ctx, s, conn, stored, desired)
	if err != nil && errors.Is(err, conn.Err()) {
		// The pool probes the cluster, and enqueues this binding with the result.
		return ctrl.Result{}, nil
	}
	if seconds, found := apierrors.SuggestsClientDelay(err); found && remote.IsNotSent(err) {
		return ctrl.Result{RequeueAfter: time.Duration(seconds) * time.Second}, nil
	}
	return result, err
}

// syncCluster runs the engine over an open connection.
func (r *ResourceSetBindingReconciler) syncCluster(ctx context.Context, s *bindingScope, conn *remote.Connection, stored addonsv1.Record, desired desiredstate.Result) (ctrl.Result, error) {
	set := s.target.Key.Set
	if stored.WorkloadUID != "" && stored.WorkloadUID != conn.ClusterUID {
		// This must precede the new record, or dependents would take the old status to describe it.
		if err := r.updateStatus(ctx, s, status.NewRebuiltResult()); err != nil {
			return ctrl.Result{}, err
		}
	}
	r.shared.locks.joinCluster(s.lockHolder, conn.ClusterUID)
	record, err := s.state.sync.LoadRecord(ctx, conn, set, s.target.Key.Cluster.String(), stored)
	if err == nil && desired.Blocked != nil {
		record.Revision, err = s.identifyRevision(ctx, record)
	}
	if err == nil {
		err = s.refreshServerVersion(ctx, conn, desired)
	}
	if err != nil {
		return ctrl.Result{}, r.handleSyncError(ctx, s, conn, desired, err)
	}
	version := desiredstate.ResolveKubernetesVersion(s.target.Cluster, record.KubernetesVersion, conn.Version())
	if record.Revision != stored.Revision || version != desired.State.KubernetesVersion {
		desired = s.resolver.ComputeDesiredState(s.target, record, conn.Version())
	}
	if desired.Blocked != nil {
		conn.SetWatches(set.FieldManager(), nil, nil)
		record.KubernetesVersion = desired.State.KubernetesVersion
		return ctrl.Result{}, r.saveRecordAndReportIssue(ctx, s, record, desired.Digest, *desired.Blocked)
	}
	request, err := r.newSyncRequest(ctx, s, desired, record, conn)
	if err != nil {
		return ctrl.Result{}, err
	}

	startTime := time.Now()
	synced, err := s.state.sync.Sync(ctx, request)
	r.shared.metrics.countRepairs(s.target.Key.SetKey(), synced.RepairedCount)
	if err != nil {
		return ctrl.Result{}, r.handleSyncError(ctx, s, conn, desired, err)
	}
	if synced.Deferred || !r.isTargetUnchanged(ctx, s) {
		// The holder of the lock, or the change that stopped this sync, enqueues another reconcile.
		return ctrl.Result{}, nil
	}
	s.state.abortedSyncCount = 0
	r.observeApplyDuration(ctx, s, synced, startTime)
	if synced.DriftCheckPending {
		// Keeping the worker slot limits the rate at which watches start, as after a restart.
		defer conn.WaitForSync(ctx, set.FieldManager(), watchSyncTimeout)
	}
	return r.saveSyncResult(ctx, s, request, desired, synced)
}

// identifyRevision returns the name of the revision in record. That of the current content may have changed with its
// salt, in a move that left the history behind.
func (s *bindingScope) identifyRevision(ctx context.Context, record addonsv1.Record) (string, error) {
	if !record.FromRollout {
		return record.Revision, nil
	}
	current, _ := s.resolver.GetCurrentSnapshot(s.target.Set)
	if current == nil || !current.HasSecret() || current.Name == record.Revision {
		return record.Revision, nil
	}
	if isCurrent, err := s.state.sync.HasRevisionDigest(ctx, record, current.Digest); !isCurrent {
		return record.Revision, err
	}
	return current.Name, nil
}

func (r *ResourceSetBindingReconciler) newSyncRequest(ctx context.Context, s *bindingScope, result desiredstate.Result, record addonsv1.Record, conn *remote.Connection) (engine.SyncRequest, error) {
	desired := result.State
	allSets, err := r.cachedReader.ListSets(ctx, s.target.Key.Cluster.Namespace)
	if err != nil {
		return engine.SyncRequest{}, err
	}
	peers, err := s.resolver.FindPeerSets(ctx, s.target, allSets, desiredstate.Workload{UID: conn.ClusterUID, ServerVersion: conn.Version()})
	if err != nil {
		return engine.SyncRequest{}, err
	}
	if !desired.Uninstall {
		desired.DependencyBlock = peers.CheckDependencies()
	}
	return engine.SyncRequest{
		Desired:        desired,
		Record:         record,
		Cluster:        s.target.Key.Cluster.String(),
		OnSlowWrites:   func(ctx context.Context, issues []plan.Issue) { r.reportSlowWrites(ctx, s, result.Digest, issues) },
		Peers:          peers.ListUnresolved(),
		WaitForKubeadm: s.target.Cluster.Spec.ControlPlaneRef.Kind == "KubeadmControlPlane",
		OnChange:       r.newEnqueueFunc(s.target.Key, scheduler.PriorityWatchEvent),
		Store:          bindingRecordStore{reconciler: r, scope: s},
		PeerResolver:   peers,
		Coordinator:    syncCoordinator{locks: &r.shared.locks, scope: s},
		Guard:          &syncGuard{reconciler: r, scope: s, plannedSets: allSets},
	}, s.resolver.Sources.Err()
}

// bindingRecordStore implements engine.RecordStore.
type bindingRecordStore struct {
	reconciler *ResourceSetBindingReconciler
	scope      *bindingScope
}

func (b bindingRecordStore) SaveRecord(ctx context.Context, record addonsv1.Record) error {
	return b.reconciler.saveRecord(ctx, b.scope, record)
}

// syncCoordinator implements engine.Coordinator.
type syncCoordinator struct {
	locks *objectLocks
	scope *bindingScope
}

func (c syncCoordinator) TryLockObjects(objects plan.AffectedObjects) bool {
	return c.locks.tryLock(c.scope.lockHolder, objects)
}

func (c syncCoordinator) ReleaseWorker() { c.scope.request.ReleaseWorker() }

// handleSyncError returns cause for a retry. If the error persists it also reports it, or an outdated status would remain.
func (r *ResourceSetBindingReconciler) handleSyncError(ctx context.Context, s *bindingScope, conn *remote.Connection, desired desiredstate.Result, cause error) error {
	if remote.IsNotSent(cause) {
		return cause
	}
	s.state.abortedSyncCount++
	// The message may differ each time, so it is reported only when the count is a power of two.
	if count := s.state.abortedSyncCount; count >= abortedSyncThreshold && bits.OnesCount(count) == 1 {
		issue := plan.Issue{Reason: addonsv1.InternalErrorReason, Message: cause.Error(), Failed: true, Transient: isTransientError(conn, cause)}
		if conn.Err() != nil {
			issue.Reason, issue.Message = addonsv1.ClusterUnreachableReason, "the connection fails repeatedly: "+cause.Error()
		}
		_ = r.saveRecordAndReportIssue(ctx, s, r.shared.bindings.GetRecord(s.target.Key), desired.Digest, issue) // Returning cause requeues the binding.
	}
	return cause
}

func isTransientError(conn *remote.Connection, err error) bool {
	return conn.Err() != nil || retry.IsTransient(err) || apierrors.IsConflict(err) || errors.Is(err, context.DeadlineExceeded)
}

// saveSyncResult updates the binding and the workload cluster's copy of the record, or deletes both after an uninstall.
func (r *ResourceSetBindingReconciler) saveSyncResult(ctx context.Context, s *bindingScope, request engine.SyncRequest, desired desiredstate.Result, synced engine.SyncResult) (ctrl.Result, error) {
	if desired.State.Uninstall && len(synced.Record.Objects) == 0 && len(synced.Issues) == 0 {
		if err := s.state.sync.SaveRemoteRecord(ctx, request, synced.Record); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, r.deleteBinding(ctx, s)
	}
	if err := r.saveRecord(ctx, s, synced.Record); err != nil {
		return ctrl.Result{}, err
	}
	statusDelay, err := r.reportSyncResult(ctx, s, desired, synced)
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := s.state.sync.SaveRemoteRecord(ctx, request, synced.Record); err != nil {
		return ctrl.Result{}, err
	}
	if synced.RemoteRecordRejected {
		// The next sync removes the warning.
		statusDelay = minProgressInterval
	}
	if deadline := status.GetUpdateDeadline(s.binding.Status); !deadline.IsZero() {
		synced.RequeueAfter = retry.ShortestDelay(synced.RequeueAfter, time.Until(deadline))
	}
	if synced.Idle && statusDelay == 0 {
		s.state.idleFingerprint = r.computeIdleFingerprint(s, desired)
		r.releaseConnection(s)
	}
	return ctrl.Result{RequeueAfter: retry.ShortestDelay(synced.RequeueAfter, statusDelay)}, nil
}

// computeIdleFingerprint covers every input whose change could require a sync of an idle binding.
func (r *ResourceSetBindingReconciler) computeIdleFingerprint(s *bindingScope, desired desiredstate.Result) string {
	if s.binding == nil {
		return "no binding"
	}
	cluster := s.target.Key.Cluster
	fingerprint := fmt.Sprintln(desired.Digest, s.binding.ResourceVersion, s.target.Cluster.Labels[clusterv1.WatchLabel])
	// A cluster that a peer or Cluster API has lost and reached again may have been restored or rebuilt.
	fingerprint += fmt.Sprintln(r.pool.CountReconnects(cluster), s.state.reachableSince.Unix())
	fingerprint += s.computeKubeconfigFingerprint()
	if s.needsServerVersion(desired) {
		fingerprint += fmt.Sprintln("", s.target.Cluster.ResourceVersion)
	}
	for _, peer := range r.shared.bindings.KeysForCluster(cluster) {
		peerRecord := r.shared.bindings.GetRecord(peer)
		if peerRecord.WorkloadUID != "" && peerRecord.WorkloadUID != s.binding.Spec.WorkloadUID {
			// A peer has found that the Cluster now refers to a different workload cluster.
			fingerprint += fmt.Sprintln("", peerRecord.WorkloadUID)
		}
		if desired.State.Spec.RootOwner {
			fingerprint += fmt.Sprintln("", peer.Set, peerRecord.Sequence)
		}
	}
	return fingerprint
}

// observeApplyDuration measures the time from the first sync that changes an object to the first without issues.
func (r *ResourceSetBindingReconciler) observeApplyDuration(ctx context.Context, s *bindingScope, synced engine.SyncResult, syncStartTime time.Time) {
	if synced.ChangedCount > 0 && s.state.applyStartTime.IsZero() {
		s.state.applyStartTime = syncStartTime
	}
	if len(synced.Issues) > 0 || s.state.applyStartTime.IsZero() {
		return
	}
	duration := time.Since(s.state.applyStartTime)
	s.state.applyStartTime = time.Time{}
	r.shared.metrics.applyDuration.Observe(duration.Seconds())
	ctrl.LoggerFrom(ctx).V(2).Info("Applied revision", "revision", synced.Record.Revision, "duration", duration)
}
