package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// Expectation identifies the desired state that a binding's status has to describe.
type Expectation struct {
	// Digest is the expected value of status.observed.
	Digest string
	// RolloutRevision is the revision that a rollout assigns to the cluster, or empty if there is no rollout.
	RolloutRevision string
}

// ExpectAsReported returns the expectation that binding meets, for a caller that does not read the set's sources.
// binding may be nil.
func ExpectAsReported(binding *addonsv1.ResourceSetBinding) Expectation {
	if binding == nil {
		return Expectation{}
	}
	expected := Expectation{Digest: binding.Status.Observed}
	if binding.Spec.FromRollout {
		expected.RolloutRevision = binding.Spec.Revision
	}
	return expected
}

// IsMetBy reports whether the status of binding describes the expected desired state. binding may be nil.
func (e Expectation) IsMetBy(binding *addonsv1.ResourceSetBinding) bool {
	return binding != nil && e.Digest != "" && binding.Status.Observed == e.Digest
}

// ClusterInput is what the state of a set on one cluster depends on.
type ClusterInput struct {
	Name string
	// Binding is nil if there is none.
	Binding *addonsv1.ResourceSetBinding
	// Selected is false for a cluster from which the set has yet to be removed.
	Selected bool
	// SelectionUnknown is true if the controller cannot tell whether the set selects the cluster.
	SelectionUnknown bool
	// UnknownReason explains SelectionUnknown if the user has to act.
	UnknownReason string
	// PausedMessage is not empty if the set or the Cluster is paused.
	PausedMessage string
	Expected      Expectation
	// SetRevision is the revision of the set's current content.
	SetRevision string
}

// ClusterState is the state of a set's current content on one cluster.
type ClusterState struct {
	Name string
	// Deselected is true for a cluster from which the set has yet to be removed.
	Deselected     bool
	Applied, Ready metav1.Condition
	// Healthy describes whichever revision the cluster has.
	Healthy              metav1.Condition
	DifferingObjectCount int
	Failures             []addonsv1.Failure
	// UnlistedFailureCount is the number of failures beyond those in Failures.
	UnlistedFailureCount int
}

// ComputeClusterState returns the binding's conditions if they describe the set's current content, and otherwise
// Unknown conditions with the reason.
func ComputeClusterState(input ClusterInput) ClusterState {
	state := ClusterState{Name: input.Name, Deselected: !input.Selected}
	if reason, message := findWaitReason(input); reason != "" {
		state.Applied = metav1.Condition{Status: metav1.ConditionUnknown, Reason: reason, Message: message}
		state.Ready, state.Healthy = state.Applied, state.Applied
		if input.Binding != nil && input.Selected && input.PausedMessage == "" {
			state.Healthy = getHealthyCondition(input.Binding.Status)
		}
		return state
	}
	reported := input.Binding.Status
	state.Applied = GetCondition(reported.Conditions, addonsv1.ResourcesAppliedCondition)
	state.Ready = GetCondition(reported.Conditions, addonsv1.ReadyCondition)
	state.Healthy, state.DifferingObjectCount = getHealthyCondition(reported), int(reported.DifferingObjectCount)
	state.Failures, state.UnlistedFailureCount = reported.Failures, max(0, int(reported.FailureCount)-len(reported.Failures))
	return state
}

func getHealthyCondition(reported addonsv1.ResourceSetBindingStatus) metav1.Condition {
	if healthy := GetCondition(reported.Conditions, addonsv1.HealthyCondition); healthy.Status != "" {
		return healthy
	}
	return metav1.Condition{Status: metav1.ConditionUnknown, Reason: addonsv1.CheckingHealthReason, Message: "the binding has not reported on health yet"}
}

// findWaitReason returns why the binding's conditions do not describe the set's current content, or empty strings.
func findWaitReason(input ClusterInput) (reason, message string) {
	isCurrent := input.Expected.IsMetBy(input.Binding)
	isApplied := isCurrent && GetCondition(input.Binding.Status.Conditions, addonsv1.ResourcesAppliedCondition).Status == metav1.ConditionTrue
	switch revision := input.Expected.RolloutRevision; {
	case input.PausedMessage != "":
		return addonsv1.PausedReason, input.PausedMessage
	case input.UnknownReason != "":
		return addonsv1.WaitingForClusterReason, input.UnknownReason
	case input.SelectionUnknown:
		return addonsv1.RemovingReason, "the Cluster is missing, being moved, or has another watch-filter label"
	case !input.Selected && (!isCurrent || isApplied):
		return addonsv1.RemovingReason, "the set is being removed from the cluster"
	case !isCurrent:
		return addonsv1.ApplyingReason, "the set is being applied"
	case isApplied && revision != "" && revision != input.SetRevision:
		return addonsv1.WaitingForRolloutReason, "the cluster is on revision " + revision
	}
	return "", ""
}

// Phase summarizes a ClusterState in one word.
type Phase string

// Values of Phase.
const (
	PhaseFailed Phase = "Failed"
	// PhaseUnhealthy means that an object has failed or has lost its readiness, on whichever revision.
	PhaseUnhealthy Phase = "Unhealthy"
	PhaseWaiting   Phase = "Waiting"
	// PhaseApplied means applied, and not healthy yet.
	PhaseApplied Phase = "Applied"
	PhaseReady   Phase = "Ready"
)

// Summarize returns the phase, and the reason and message that explain it.
func (s ClusterState) Summarize() (phase Phase, reason, message string) {
	switch {
	case s.Applied.Status == metav1.ConditionFalse:
		return PhaseFailed, s.Applied.Reason, s.Applied.Message
	case s.Healthy.Status == metav1.ConditionFalse:
		return PhaseUnhealthy, s.Healthy.Reason, s.Healthy.Message
	case s.Applied.Status != metav1.ConditionTrue:
		return PhaseWaiting, s.Applied.Reason, s.Applied.Message
	case s.Ready.Status != metav1.ConditionTrue:
		return PhaseApplied, s.Ready.Reason, s.Ready.Message
	}
	// Ready has no message. That of ResourcesApplied mentions dropped fields and outdated ApplyOnce sources.
	return PhaseReady, s.Ready.Reason, s.Applied.Message
}
