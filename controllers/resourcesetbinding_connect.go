package controllers

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// newEnqueueFunc returns a callback that enqueues key. It does not reference a scope, which it would outlive.
func (r *ResourceSetBindingReconciler) newEnqueueFunc(key management.BindingKey, priority scheduler.Priority) func() {
	return func() { r.shared.bindingQueue.Add(priority, key) }
}

// startConnecting acquires the cluster's connection. waitForConnection returns the connection, or the issue that
// prevents it. It returns neither while a failure is unconfirmed or a Retry-After delay runs; the pool then enqueues
// the binding later.
func (r *ResourceSetBindingReconciler) startConnecting(ctx context.Context, s *bindingScope) (waitForConnection func() (*remote.Connection, *plan.Issue)) {
	key := s.target.Key
	config, err := s.resolver.Sources.ReadKubeconfig(key.Cluster)
	if err != nil {
		r.releaseConnection(s)
		issue := &plan.Issue{Reason: addonsv1.KubeconfigRefusedReason, Message: err.Error(), Failed: true}
		if errors.Is(err, source.ErrNotFound) {
			issue = s.newUnreachableIssue(err)
		}
		return func() (*remote.Connection, *plan.Issue) { return nil, issue }
	}
	priority := scheduler.PriorityHigh
	if s.hasConnectedBefore() {
		// After an outage all clusters reconnect, and a new cluster must not wait behind them.
		priority = scheduler.PriorityFanOut
	}
	waitForProbe := r.pool.Acquire(key.Cluster, config, remote.Subscriber{
		Name: key.Set.FieldManager(), OnChange: r.newEnqueueFunc(key, priority), Prefetch: engine.InventoryRequest(key.Set),
		ExpectsReachable: s.isKnownToHaveBeenUp(),
		// Idle bindings have no subscription, and a short outage changes no status that would enqueue them.
		OnReconnect: func() {
			r.shared.bindingQueue.Add(scheduler.PriorityLow, r.shared.bindings.KeysForCluster(key.Cluster)...)
		},
	})
	return func() (*remote.Connection, *plan.Issue) {
		conn, err := waitForProbe(ctx)
		if err != nil {
			return nil, s.newUnreachableIssue(err)
		}
		return conn, nil
	}
}

// releaseConnection stops the set's watches, and closes the connection if no other set uses it.
func (r *ResourceSetBindingReconciler) releaseConnection(s *bindingScope) {
	r.pool.Release(s.target.Key.Cluster, s.target.Key.Set.FieldManager())
	s.state.sync.Reset()
}

func (s *bindingScope) hasConnectedBefore() bool {
	return s.binding != nil && s.binding.Spec.WorkloadUID != ""
}

func (s *bindingScope) isKnownToHaveBeenUp() bool {
	return isControlPlaneInitialized(s.target.Cluster) || s.hasConnectedBefore()
}

// computeKubeconfigFingerprint changes if the kubeconfig may lead to another cluster, and not with a new token.
func (s *bindingScope) computeKubeconfigFingerprint() string {
	cluster := s.target.Key.Cluster
	secret, err := s.resolver.Sources.GetObject(source.KubeconfigID(cluster))
	if err != nil {
		return ""
	}
	config, err := s.resolver.Sources.ReadKubeconfig(cluster)
	if err != nil {
		return secret.GetResourceVersion()
	}
	return string(secret.GetUID()) + remote.HashConfig(config)
}

// newUnreachableIssue returns a failure for a cluster that is known to have been up, and otherwise a wait.
func (s *bindingScope) newUnreachableIssue(cause error) *plan.Issue {
	message := "the API server is unreachable: " + cause.Error()
	if s.isKnownToHaveBeenUp() {
		return &plan.Issue{Reason: addonsv1.ClusterUnreachableReason, Message: message, Failed: true}
	}
	return &plan.Issue{Reason: addonsv1.WaitingForClusterReason, Message: message}
}

func isControlPlaneInitialized(cluster *clusterv1.Cluster) bool {
	initialized := cluster.Status.Initialization.ControlPlaneInitialized
	return (initialized != nil && *initialized) || meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterControlPlaneInitializedCondition)
}

// getReachableSince returns when Cluster API's own probe of cluster began to succeed, or zero unless it does.
func getReachableSince(cluster *clusterv1.Cluster) time.Time {
	probe := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterRemoteConnectionProbeCondition)
	if probe == nil || probe.Status != metav1.ConditionTrue {
		return time.Time{}
	}
	return probe.LastTransitionTime.Time
}

// needsServerVersion reports whether the desired state depends on a version that only the API server reports.
func (s *bindingScope) needsServerVersion(desired desiredstate.Result) bool {
	return desired.DependsOnVersion && !desiredstate.HasReportedVersion(s.target.Cluster)
}

// refreshServerVersion requests the version once after each change of the Cluster, if it is needed.
func (s *bindingScope) refreshServerVersion(ctx context.Context, conn *remote.Connection, desired desiredstate.Result) error {
	if !s.needsServerVersion(desired) || s.state.versionCheckedAt == s.target.Cluster.ResourceVersion {
		return nil
	}
	if err := conn.RefreshVersion(ctx); err != nil {
		return err
	}
	s.state.versionCheckedAt = s.target.Cluster.ResourceVersion
	return nil
}
