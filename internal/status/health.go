package status

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// updateDeadline is how long an update of objects that were healthy may take before it counts as an outage. It is the
// default progress deadline of a Deployment, which other kinds lack.
const updateDeadline = 10 * time.Minute

// HealthResult is the health of the applied objects.
type HealthResult struct {
	// Issues describe why objects are not healthy.
	Issues []plan.Issue
	// Pending is true if Issues may be incomplete.
	Pending bool
	// WorkloadDigest identifies the content that Issues are about.
	WorkloadDigest string
	Time           time.Time
}

// computeHealthyCondition returns the Healthy condition that follows previous.
func computeHealthyCondition(previous addonsv1.ResourceSetBindingStatus, result HealthResult) metav1.Condition {
	switch {
	case len(result.Issues) == 0 && result.Pending:
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: addonsv1.CheckingHealthReason, Message: "the health of the objects is being checked"}
	case len(result.Issues) == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: addonsv1.HealthyReason}
	}
	condition := summarizeIssues(sortIssues(result.Issues))
	isProgressing := slices.ContainsFunc(result.Issues, func(issue plan.Issue) bool { return issue.Reason == addonsv1.ProgressingReason })
	deadline := GetUpdateDeadline(previous)
	isOutage := previous.LastHealthy == result.WorkloadDigest || (!deadline.IsZero() && !result.Time.Before(deadline)) ||
		GetCondition(previous.Conditions, addonsv1.HealthyCondition).Reason == addonsv1.DegradedReason
	if condition.Status != metav1.ConditionFalse && isProgressing && isOutage && previous.LastHealthy != "" {
		condition.Status, condition.Reason = metav1.ConditionFalse, addonsv1.DegradedReason
	}
	return condition
}

// GetUpdateDeadline returns when objects that are Progressing become Degraded, or zero if they never do.
func GetUpdateDeadline(status addonsv1.ResourceSetBindingStatus) time.Time {
	healthy := GetCondition(status.Conditions, addonsv1.HealthyCondition)
	if status.LastHealthy == "" || healthy.Reason != addonsv1.ProgressingReason {
		return time.Time{}
	}
	return healthy.LastTransitionTime.Add(updateDeadline)
}

// computeReadyCondition returns the Ready condition of a binding whose desired state is applied.
func computeReadyCondition(healthy metav1.Condition) metav1.Condition {
	switch {
	case healthy.Status == metav1.ConditionTrue:
		healthy.Reason = addonsv1.ReadyReason
	case healthy.Reason != addonsv1.OutcomeUnknownReason:
		healthy.Status = metav1.ConditionFalse
	}
	return healthy
}

// IsHealthCheckPending reports whether a binding's Ready condition means that its health is not known yet. The second
// form is stored by release f64124d, and remains until the binding's first status update after an upgrade.
func IsHealthCheckPending(ready metav1.Condition) bool {
	return ready.Reason == addonsv1.CheckingHealthReason ||
		(ready.Reason == addonsv1.ProgressingReason && ready.Message == "health is being checked")
}

// HasAllObjects reports whether the binding of a selected cluster has applied every object. It may still be waiting for
// another set in order to delete some.
func HasAllObjects(status addonsv1.ResourceSetBindingStatus) bool {
	return hasAllObjects(GetCondition(status.Conditions, addonsv1.ResourcesAppliedCondition))
}

func hasAllObjects(applied metav1.Condition) bool {
	return applied.Status == metav1.ConditionTrue || applied.Reason == addonsv1.RemovingReason
}

// IsOperational is Ready for a rollout and for dependents, which another set's hold on deletes must not affect.
func IsOperational(status addonsv1.ResourceSetBindingStatus) bool {
	isTrue := func(conditionType string) bool {
		return GetCondition(status.Conditions, conditionType).Status == metav1.ConditionTrue
	}
	return isTrue(addonsv1.ReadyCondition) || (HasAllObjects(status) && isTrue(addonsv1.HealthyCondition))
}

// SatisfiesDependents is also true for a healthy binding that only waits for its rollout to admit an input update.
func SatisfiesDependents(status addonsv1.ResourceSetBindingStatus) bool {
	return IsOperational(status) || (status.AwaitsAdmission && GetCondition(status.Conditions, addonsv1.HealthyCondition).Status == metav1.ConditionTrue &&
		GetCondition(status.Conditions, addonsv1.ResourcesAppliedCondition).Reason == addonsv1.WaitingForRolloutReason)
}

// HasPermanentFailure reports whether a binding has failed in a way that a retry is not expected to resolve.
func HasPermanentFailure(status addonsv1.ResourceSetBindingStatus) bool {
	return slices.ContainsFunc(status.Failures, func(failure addonsv1.Failure) bool { return !failure.Transient }) ||
		GetCondition(status.Conditions, addonsv1.ReadyCondition).Reason == addonsv1.UnhealthyReason
}
