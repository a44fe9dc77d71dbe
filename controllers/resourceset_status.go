package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// validateSet reports the issues that do not depend on a cluster, and sets s.validSnapshot.
func (r *ResourceSetReconciler) validateSet(ctx context.Context, s *setScope) error {
	if management.IsPaused(s.set) {
		s.summary.PausedMessage = management.SetPausedMessage
		s.summary.Issues = append(s.summary.Issues, plan.Issue{Reason: addonsv1.PausedReason, Message: management.SetPausedMessage})
	}
	if s.set.GetDeletionTimestamp() != nil {
		return nil
	}
	allSets, err := r.cachedReader.ListSets(ctx, s.set.GetNamespace())
	if err != nil {
		return err
	}
	s.addFailure(addonsv1.DependencyFailedReason, desiredstate.ValidateDependencies(s.set, allSets))
	_, _, err = management.ParseSelectors(s.set)
	s.addFailure(addonsv1.InvalidSpecReason, err)
	if policy := s.set.SetSpec().Rollout; policy != nil {
		_, err = metav1.LabelSelectorAsSelector(policy.First)
		s.addFailure(addonsv1.InvalidSpecReason, errors.Wrap(err, "spec.rollout.first"))
	}
	snapshot, err := s.resolver.GetCurrentSnapshot(s.set)
	s.addFailure(addonsv1.InvalidSpecReason, err)
	if snapshot == nil {
		return nil
	}
	s.summary.Revision = snapshot.Name
	for _, err := range snapshot.Template.Validate(s.resolver.Sources.NewReader(s.set.SourceNamespace())) {
		s.addFailure(addonsv1.SourceFailedReason, err)
	}
	invalidatesContent := func(issue plan.Issue) bool { return issue.Failed && issue.Reason != addonsv1.DependencyFailedReason }
	if !slices.ContainsFunc(s.summary.Issues, invalidatesContent) {
		s.validSnapshot = snapshot
	}
	return s.resolver.Sources.Err()
}

// setMember is a member of the set, and the desired state that its binding should report.
type setMember struct {
	member   management.Member
	expected status.Expectation
}

func (m setMember) isStatusCurrent() bool { return m.expected.IsMetBy(m.member.Binding) }

func (r *ResourceSetReconciler) loadMembers(ctx context.Context, s *setScope) error {
	startTime := time.Now()
	members, err := r.cachedReader.ListMembers(ctx, s.set)
	if err != nil {
		return err
	}
	s.members = make([]setMember, len(members))
	for i, expected := range s.state.digests.ComputeExpectations(s.resolver, s.set, members) {
		s.members[i] = setMember{member: members[i], expected: expected}
	}
	s.memberDuration = time.Since(startTime)
	return nil
}

// updateStatus aggregates the members, and patches the status if it has changed. It debounces changes of progress alone.
func (r *ResourceSetReconciler) updateStatus(ctx context.Context, s *setScope) (addonsv1.ClusterCounts, error) {
	// A source whose request failed must not be reported as missing.
	if err := s.resolver.Sources.Err(); err != nil {
		return addonsv1.ClusterCounts{}, err
	}
	s.summary.Clusters = make([]status.ClusterState, len(s.members))
	for i, m := range s.members {
		s.summary.Clusters[i] = m.member.ComputeState(m.expected, s.summary.Revision)
	}
	before, after := *s.set.SetStatus(), status.ComputeSetStatus(s.set, s.summary)
	r.shared.metrics.recordStatus(management.KeyOfSet(s.set), after)
	if equality.Semantic.DeepEqual(before, after) {
		return after.Clusters, nil
	}
	isOnlyProgress := after.Clusters.Waiting > 0 && before.Revision == after.Revision && before.ObservedGeneration == after.ObservedGeneration &&
		status.HaveSameStatusAndReason(before.Conditions, after.Conditions)
	if delay := minProgressInterval - time.Since(s.state.lastStatusUpdate); delay > 0 && isOnlyProgress {
		s.requeueAfter(delay)
		return after.Clusters, nil
	}
	return after.Clusters, r.patchStatus(ctx, s, after)
}

// patchStatus writes the status, and emits an Event for a loss of health, for a rollout that stops, and if
// ResourcesApplied has changed to True or False.
func (r *ResourceSetReconciler) patchStatus(ctx context.Context, s *setScope, after addonsv1.ResourceSetStatus) error {
	patch, err := management.NewStatusPatch(after)
	if err != nil {
		return err
	}
	patched := s.copySet()
	if err := r.client.Status().Patch(ctx, patched, patch); err != nil {
		return errors.Wrap(client.IgnoreNotFound(err), "failed to patch the status")
	}
	s.state.lastStatusUpdate = time.Now()
	if healthy, isLost := getHealthLoss(s.set.SetStatus().Conditions, after.Conditions); isLost {
		r.recorder.Eventf(patched, nil, corev1.EventTypeWarning, healthy.Reason, "CheckHealth", "%s", status.TruncateMessage(healthy.Message))
	}
	if failure, isNew := findNewRolloutStop(*s.set.SetStatus(), after); isNew {
		r.recorder.Eventf(patched, nil, corev1.EventTypeWarning, failure.Reason, "Rollout", "%s", failure.Message)
		return nil
	}
	applied, changed := getAppliedChange(s.set.SetStatus().Conditions, after.Conditions)
	if !changed || applied.Status == metav1.ConditionUnknown {
		return nil
	}
	eventType := corev1.EventTypeNormal
	if applied.Status == metav1.ConditionFalse {
		eventType = corev1.EventTypeWarning
	}
	r.recorder.Eventf(patched, nil, eventType, applied.Reason, "Apply", "%s", status.TruncateMessage(applied.Message))
	return nil
}

// findNewRolloutStop returns the halt or rollback in after, and whether before lacks it.
func findNewRolloutStop(before, after addonsv1.ResourceSetStatus) (failure addonsv1.Failure, isNew bool) {
	i := slices.IndexFunc(after.Failures, func(failure addonsv1.Failure) bool {
		return failure.Reason == addonsv1.RolloutHaltedReason || failure.Reason == addonsv1.RolledBackReason
	})
	if i < 0 {
		return addonsv1.Failure{}, false
	}
	return after.Failures[i], !slices.Contains(before.Failures, after.Failures[i])
}
