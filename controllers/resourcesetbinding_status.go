package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/scheduler"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// minProgressInterval is the minimum time between two status updates that differ only in their messages and counts.
const minProgressInterval = time.Second

func (r *ResourceSetBindingReconciler) newBindingWriter(s *bindingScope) management.BindingWriter {
	return management.BindingWriter{
		Client: r.client, APIReader: r.apiReader.Client, Cache: r.shared.bindings,
		Limiter: priorityLimiter{semaphore: r.writeSemaphore, priority: s.request.Priority},
	}
}

// priorityLimiter implements management.WriteLimiter for one priority.
type priorityLimiter struct {
	semaphore *scheduler.PrioritySemaphore
	priority  scheduler.Priority
}

func (l priorityLimiter) Acquire() (release func()) {
	l.semaphore.Acquire(l.priority)
	return l.semaphore.Release
}

// saveRecord writes record to the binding, which it creates if there is none.
func (r *ResourceSetBindingReconciler) saveRecord(ctx context.Context, s *bindingScope, record addonsv1.Record) error {
	binding, err := r.newBindingWriter(s).SaveRecord(ctx, s.target, s.binding, record)
	if err != nil {
		return err
	}
	s.binding = binding
	return nil
}

// saveRecordAndReportIssue saves record, and reports the one issue that prevents a sync.
func (r *ResourceSetBindingReconciler) saveRecordAndReportIssue(ctx context.Context, s *bindingScope, record addonsv1.Record, digest string, issue plan.Issue) error {
	if err := r.saveRecord(ctx, s, record); err != nil {
		return err
	}
	return r.updateStatus(ctx, s, status.BindingResult{Digest: digest, Issues: []plan.Issue{issue}})
}

// reportSyncResult updates the status after a sync. If it postpones the update, it returns the delay.
func (r *ResourceSetBindingReconciler) reportSyncResult(ctx context.Context, s *bindingScope, desired desiredstate.Result, synced engine.SyncResult) (time.Duration, error) {
	if !isReportable(synced, desired.Expectation().IsMetBy(s.binding)) {
		return 0, nil
	}
	result := status.BindingResult{
		Digest: desired.Digest, Issues: synced.Issues, AwaitsAdmission: synced.AwaitsAdmission, DifferingObjects: synced.DifferingObjects,
		Health:        &status.HealthResult{Issues: synced.HealthIssues, Pending: synced.HealthCheckPending, WorkloadDigest: synced.WorkloadDigest, Time: time.Now()},
		DroppedFields: synced.DroppedFields, OutdatedSources: synced.OutdatedSources, Warnings: synced.Warnings,
	}
	delay := minProgressInterval - time.Since(s.state.lastStatusUpdate)
	if delay > 0 && differsOnlyInProgress(s.binding.Status, status.ComputeBindingStatus(s.binding, result)) {
		return delay, nil
	}
	return 0, r.updateStatus(ctx, s, result)
}

// reportSlowWrites names the objects that a sync is waiting for. The result of the sync replaces this status.
func (r *ResourceSetBindingReconciler) reportSlowWrites(ctx context.Context, s *bindingScope, digest string, issues []plan.Issue) {
	if s.binding == nil {
		return
	}
	if err := r.updateStatus(ctx, s, status.BindingResult{Digest: digest, Issues: issues, IsInterim: true}); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Failed to report slow writes")
	}
}

// isReportable reports whether synced should replace the binding's status. While a watch syncs, a current status is
// kept, so that a restart writes none.
func isReportable(synced engine.SyncResult, isStatusCurrent bool) bool {
	if synced.WatchFailed || (!synced.DriftCheckPending && !synced.HealthCheckPending) {
		return true
	}
	return !isStatusCurrent && (!synced.DriftCheckPending || len(synced.Issues) > 0)
}

// differsOnlyInProgress is true for a change such as a new count of ready pods.
func differsOnlyInProgress(before, after addonsv1.ResourceSetBindingStatus) bool {
	return before.Observed == after.Observed && status.HaveSameStatusAndReason(before.Conditions, after.Conditions) &&
		!equality.Semantic.DeepEqual(before, after)
}

// updateStatus patches the binding's status if it has changed, and emits an Event for a new failure.
func (r *ResourceSetBindingReconciler) updateStatus(ctx context.Context, s *bindingScope, result status.BindingResult) error {
	// A source whose request failed must not be reported as missing.
	if err := s.resolver.Sources.Err(); err != nil {
		return err
	}
	before := s.binding
	after, err := r.newBindingWriter(s).PatchStatus(ctx, before, status.ComputeBindingStatus(before, result))
	if err != nil || after == before {
		return err
	}
	s.binding, s.state.lastStatusUpdate = after, time.Now()
	r.enqueueSetAndPeers(after, s.request.Priority)
	if applied, changed := getAppliedChange(before.Status.Conditions, after.Status.Conditions); changed && applied.Status == metav1.ConditionFalse {
		r.shared.metrics.countFailure(s.target.Key.SetKey(), applied.Reason)
		r.recorder.Eventf(after, nil, corev1.EventTypeWarning, applied.Reason, "Apply", "%s", status.TruncateMessage(applied.Message))
		ctrl.LoggerFrom(ctx).Info("Failed to apply the set", "reason", applied.Reason, "message", applied.Message)
	}
	if healthy, isLost := getHealthLoss(before.Status.Conditions, after.Status.Conditions); isLost {
		r.shared.metrics.countFailure(s.target.Key.SetKey(), healthy.Reason)
		r.recorder.Eventf(after, nil, corev1.EventTypeWarning, healthy.Reason, "CheckHealth", "%s", status.TruncateMessage(healthy.Message))
		ctrl.LoggerFrom(ctx).Info("Objects are unhealthy", "reason", healthy.Reason, "message", healthy.Message)
	}
	return nil
}

// getAppliedChange returns the ResourcesApplied condition of after, and whether its status or message has changed.
func getAppliedChange(before, after []metav1.Condition) (applied metav1.Condition, changed bool) {
	previous := status.GetCondition(before, addonsv1.ResourcesAppliedCondition)
	applied = status.GetCondition(after, addonsv1.ResourcesAppliedCondition)
	return applied, previous.Status != applied.Status || previous.Message != applied.Message
}

// getHealthLoss returns the Healthy condition of after, and whether it has just become False.
func getHealthLoss(before, after []metav1.Condition) (healthy metav1.Condition, isLost bool) {
	healthy = status.GetCondition(after, addonsv1.HealthyCondition)
	return healthy, healthy.Status == metav1.ConditionFalse && status.GetCondition(before, addonsv1.HealthyCondition).Status != metav1.ConditionFalse
}
