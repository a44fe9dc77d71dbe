package status

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// These values of status.observed match no desired state. An empty one would identify the binding as moved or restored.
const (
	pausedDigest  = "paused"
	rebuiltDigest = "rebuilt"
)

// BindingResult is the part of a reconcile's result that a binding's status shows.
type BindingResult struct {
	// Digest identifies the desired state that was reconciled.
	Digest string
	// Issues describe why the desired state is not applied.
	Issues []plan.Issue
	// Health is nil if the objects could not be observed.
	Health *HealthResult
	// IsInterim is true for a report during a sync, which leaves the last health as it is.
	IsInterim bool
	// AwaitsAdmission is true if a change of an input whose name varies by cluster is waiting for the rollout.
	AwaitsAdmission bool
	// DifferingObjects lists the objects that ApplyOnce found with other content.
	DifferingObjects []string
	// DroppedFields lists the unknown fields that were omitted from writes.
	DroppedFields []string
	// Warnings describe manifests that are not applied as their author may expect.
	Warnings []string
	// OutdatedSources lists the ApplyOnce sources that have changed since they were applied.
	OutdatedSources []string
	// PausedMessage is not empty if the set or the Cluster is paused.
	PausedMessage string
}

// NewPausedResult returns the result for a paused binding. One that was moved or restored stays recognizable as such.
func NewPausedResult(message string, isMovedOrRestored bool) BindingResult {
	result := BindingResult{PausedMessage: message, Issues: []plan.Issue{{Reason: addonsv1.PausedReason, Message: message}}}
	if !isMovedOrRestored {
		result.Digest = pausedDigest
	}
	return result
}

// NewRebuiltResult returns the result for a binding whose Cluster now points at another workload cluster.
func NewRebuiltResult() BindingResult {
	return BindingResult{Digest: rebuiltDigest, Issues: []plan.Issue{{Reason: addonsv1.ApplyingReason, Message: "the set is being applied to a new workload cluster"}}}
}

// ComputeBindingStatus returns the status of binding after a reconcile.
func ComputeBindingStatus(binding *addonsv1.ResourceSetBinding, result BindingResult) addonsv1.ResourceSetBindingStatus {
	issues := sortIssues(result.Issues)
	applied := metav1.Condition{Status: metav1.ConditionTrue, Reason: addonsv1.AppliedReason, Message: formatAppliedMessage(result)}
	if len(issues) > 0 {
		applied = summarizeIssues(issues)
	}
	healthy, lastHealthy := GetCondition(binding.Status.Conditions, addonsv1.HealthyCondition), binding.Status.LastHealthy
	switch {
	case result.Health != nil:
		healthy = computeHealthyCondition(binding.Status, *result.Health)
		if healthy.Status == metav1.ConditionTrue && lastHealthy == "" && !hasAllObjects(applied) {
			healthy = metav1.Condition{Status: metav1.ConditionUnknown, Reason: applied.Reason, Message: "some objects have yet to be applied"}
		}
		if healthy.Status == metav1.ConditionTrue {
			lastHealthy = result.Health.WorkloadDigest
		}
	case !result.IsInterim || healthy.Status == "":
		healthy = metav1.Condition{Status: metav1.ConditionUnknown, Reason: applied.Reason, Message: applied.Message}
	}
	if result.Digest == rebuiltDigest {
		lastHealthy = ""
	}
	ready := applied
	if len(issues) == 0 {
		ready = computeReadyCondition(healthy)
	}
	status := addonsv1.ResourceSetBindingStatus{
		Observed: result.Digest, LastHealthy: lastHealthy, AwaitsAdmission: result.AwaitsAdmission, OutdatedSources: truncateList(result.OutdatedSources),
		DifferingObjects: truncateList(result.DifferingObjects), DifferingObjectCount: int32(len(result.DifferingObjects)),
		Conditions: setConditions(binding.Status.Conditions, binding.Generation,
			withType(addonsv1.ResourcesAppliedCondition, applied), withType(addonsv1.ReadyCondition, ready),
			newPausedCondition(result.PausedMessage), withType(addonsv1.HealthyCondition, healthy)),
	}
	if healthy.Reason == addonsv1.ProgressingReason && result.Health != nil &&
		GetCondition(binding.Status.Conditions, addonsv1.HealthyCondition).Reason != healthy.Reason {
		// updateDeadline is measured from here, although the condition may have been Unknown before.
		meta.FindStatusCondition(status.Conditions, addonsv1.HealthyCondition).LastTransitionTime = metav1.NewTime(result.Health.Time)
	}
	for _, issue := range issues {
		if issue.Failed {
			status.Failures = truncateList(append(status.Failures, addonsv1.Failure{Reason: issue.Reason, Message: issue.Message, Transient: issue.Transient}))
			status.FailureCount++
		}
	}
	for _, field := range truncateList(result.DroppedFields) {
		status.DroppedFields = append(status.DroppedFields, TruncateMessage(field))
	}
	for _, warning := range truncateList(result.Warnings) {
		status.Warnings = append(status.Warnings, TruncateMessage(warning))
	}
	return status
}

func formatAppliedMessage(result BindingResult) string {
	var notes []string
	if sources := result.OutdatedSources; len(sources) > 0 {
		notes = append(notes, "these sources have changed, but the ApplyOnce strategy does not apply changes: "+joinMessages(sources, len(sources)))
	}
	if objects := result.DifferingObjects; len(objects) > 0 {
		notes = append(notes, "these objects exist with other content, which the ApplyOnce strategy does not change: "+joinMessages(objects, len(objects)))
	}
	if fields := result.DroppedFields; len(fields) > 0 {
		notes = append(notes, "unknown fields were dropped: "+joinMessages(fields, len(fields)))
	}
	if warnings := result.Warnings; len(warnings) > 0 {
		notes = append(notes, "warning: "+joinMessages(warnings, len(warnings)))
	}
	return TruncateMessage(strings.Join(notes, "; "))
}

// summarizeIssues returns a False condition for the failures among the sorted issues or, if there are none, an Unknown
// condition for the waits.
func summarizeIssues(issues []plan.Issue) metav1.Condition {
	first := issues[0]
	if i := slices.IndexFunc(issues, func(issue plan.Issue) bool { return issue.Failed != first.Failed }); i >= 0 {
		issues = issues[:i]
	}
	messages := make([]string, len(issues))
	for i, issue := range issues {
		messages[i] = issue.Message
	}
	condition := metav1.Condition{Status: metav1.ConditionUnknown, Reason: first.Reason, Message: joinMessages(messages, len(messages))}
	if first.Failed {
		condition.Status = metav1.ConditionFalse
	}
	return condition
}
