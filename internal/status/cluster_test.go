package status_test

import (
	"cmp"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/status"
)

const currentDigest = "current"

var (
	applyFailure    = plan.Issue{Reason: addonsv1.ApplyFailedReason, Message: "the request is forbidden", Failed: true}
	dependencyIssue = plan.Issue{Reason: addonsv1.WaitingForDependencyReason, Message: "the dependency is not Ready"}
	progressIssue   = plan.Issue{Reason: addonsv1.ProgressingReason, Message: "0/1 replicas are available"}
)

// newReconciledBinding returns a binding whose status reports result.
func newReconciledBinding(result status.BindingResult) *addonsv1.ResourceSetBinding {
	if result.PausedMessage == "" {
		result.Health = cmp.Or(result.Health, &status.HealthResult{})
	}
	binding := &addonsv1.ResourceSetBinding{}
	binding.Status = status.ComputeBindingStatus(binding, result)
	return binding
}

func TestClusterStateRules(t *testing.T) {
	var (
		ready       = newReconciledBinding(status.BindingResult{Digest: currentDigest})
		unhealthy   = newReconciledBinding(status.BindingResult{Digest: currentDigest, Health: &status.HealthResult{Issues: []plan.Issue{progressIssue}}})
		waiting     = newReconciledBinding(status.BindingResult{Digest: currentDigest, Issues: []plan.Issue{dependencyIssue}})
		failed      = newReconciledBinding(status.BindingResult{Digest: currentDigest, Issues: []plan.Issue{applyFailure}})
		staleReady  = newReconciledBinding(status.BindingResult{Digest: "stale"})
		staleFailed = newReconciledBinding(status.BindingResult{Digest: "stale", Issues: []plan.Issue{applyFailure}})
	)
	type input = status.ClusterInput
	oldRevision, newRevision := status.Expectation{RolloutRevision: "old"}, status.Expectation{RolloutRevision: "new"}
	for name, c := range map[string]struct {
		input           input
		phase           status.Phase
		reason, message string
	}{
		"ready":                          {input{Selected: true, Binding: ready}, status.PhaseReady, addonsv1.ReadyReason, ""},
		"unhealthy":                      {input{Selected: true, Binding: unhealthy}, status.PhaseApplied, progressIssue.Reason, progressIssue.Message},
		"waiting":                        {input{Selected: true, Binding: waiting}, status.PhaseWaiting, dependencyIssue.Reason, dependencyIssue.Message},
		"failed":                         {input{Selected: true, Binding: failed}, status.PhaseFailed, applyFailure.Reason, applyFailure.Message},
		"no binding":                     {input{Selected: true}, status.PhaseWaiting, addonsv1.ApplyingReason, ""},
		"no status":                      {input{Selected: true, Binding: &addonsv1.ResourceSetBinding{}}, status.PhaseWaiting, addonsv1.ApplyingReason, ""},
		"a stale Ready condition":        {input{Selected: true, Binding: staleReady}, status.PhaseWaiting, addonsv1.ApplyingReason, ""},
		"a stale failure":                {input{Selected: true, Binding: staleFailed}, status.PhaseWaiting, addonsv1.ApplyingReason, ""},
		"paused while ready":             {input{Selected: true, Binding: ready, PausedMessage: "paused"}, status.PhaseWaiting, addonsv1.PausedReason, "paused"},
		"paused with unknown selection":  {input{Binding: failed, SelectionUnknown: true, UnknownReason: "moved", PausedMessage: "paused"}, status.PhaseWaiting, addonsv1.PausedReason, "paused"},
		"unknown selection with reason":  {input{Binding: ready, SelectionUnknown: true, UnknownReason: "moved"}, status.PhaseWaiting, addonsv1.WaitingForClusterReason, "moved"},
		"unknown selection":              {input{Binding: failed, SelectionUnknown: true}, status.PhaseWaiting, addonsv1.RemovingReason, "the Cluster is missing"},
		"deselected with a stale status": {input{Binding: staleFailed}, status.PhaseWaiting, addonsv1.RemovingReason, ""},
		"deselected while ready":         {input{Binding: ready}, status.PhaseWaiting, addonsv1.RemovingReason, ""},
		"deselected and failed":          {input{Binding: failed}, status.PhaseFailed, applyFailure.Reason, applyFailure.Message},
		"ready on the current revision":  {input{Selected: true, Binding: ready, Expected: newRevision}, status.PhaseReady, addonsv1.ReadyReason, ""},
		"ready on an old revision":       {input{Selected: true, Binding: ready, Expected: oldRevision}, status.PhaseWaiting, addonsv1.WaitingForRolloutReason, "revision old"},
		"failed on an old revision":      {input{Selected: true, Binding: failed, Expected: oldRevision}, status.PhaseFailed, applyFailure.Reason, applyFailure.Message},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			c.input.Expected.Digest, c.input.SetRevision = currentDigest, "new"
			state := status.ComputeClusterState(c.input)
			phase, reason, message := state.Summarize()
			g.Expect(phase).To(Equal(c.phase))
			g.Expect(reason).To(Equal(c.reason))
			g.Expect(message).To(ContainSubstring(c.message))
			isReady := state.Ready.Status == metav1.ConditionTrue
			g.Expect(isReady).To(Equal(c.phase == status.PhaseReady))
			g.Expect(state.Ready.Reason).To(Equal(c.reason))
			hasFailures := len(state.Failures) > 0
			g.Expect(hasFailures).To(Equal(c.phase == status.PhaseFailed))
			g.Expect(state.Deselected).To(Equal(!c.input.Selected))
		})
	}
}

func TestEmptyExpectationIsNeverMet(t *testing.T) {
	g := NewWithT(t)
	g.Expect(status.Expectation{}.IsMetBy(newReconciledBinding(status.BindingResult{}))).To(BeFalse())
	g.Expect(status.ExpectAsReported(nil).IsMetBy(nil)).To(BeFalse())
}

func TestExpectAsReportedHasRevisionOnlyUnderRollout(t *testing.T) {
	g, binding := NewWithT(t), newReconciledBinding(status.BindingResult{Digest: currentDigest})
	binding.Spec.Revision = "old"
	g.Expect(status.ExpectAsReported(binding)).To(Equal(status.Expectation{Digest: currentDigest}))
	binding.Spec.FromRollout = true
	g.Expect(status.ExpectAsReported(binding)).To(Equal(status.Expectation{Digest: currentDigest, RolloutRevision: "old"}))
}

func computeCurrentState(result status.BindingResult) status.ClusterState {
	result.Digest = currentDigest
	return status.ComputeClusterState(status.ClusterInput{Selected: true, Binding: newReconciledBinding(result), Expected: status.Expectation{Digest: currentDigest}})
}

func TestReadyPhaseMentionsDroppedFields(t *testing.T) {
	g := NewWithT(t)
	phase, _, message := computeCurrentState(status.BindingResult{DroppedFields: []string{"spec.unknown"}}).Summarize()
	g.Expect(phase).To(Equal(status.PhaseReady))
	g.Expect(message).To(ContainSubstring("spec.unknown"))
}

func TestClusterStateCountsUnlistedFailures(t *testing.T) {
	g, issues := NewWithT(t), make([]plan.Issue, 23)
	for i := range issues {
		issues[i] = plan.Issue{Reason: addonsv1.ApplyFailedReason, Message: fmt.Sprint(i), Failed: true}
	}
	state := computeCurrentState(status.BindingResult{Issues: issues})
	g.Expect(state.Failures).To(HaveLen(20))
	g.Expect(state.UnlistedFailureCount).To(Equal(3))
}
