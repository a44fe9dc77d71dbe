package status_test

import (
	"cmp"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/status"
)

func TestBindingIsNotReadyWhileHealthCheckIsPending(t *testing.T) {
	for name, c := range map[string]struct {
		result         status.BindingResult
		applied, ready metav1.ConditionStatus
		readyReason    string
	}{
		"no issue":       {status.BindingResult{}, metav1.ConditionTrue, metav1.ConditionFalse, addonsv1.CheckingHealthReason},
		"a health issue": {status.BindingResult{Health: &status.HealthResult{Issues: []plan.Issue{progressIssue}}}, metav1.ConditionTrue, metav1.ConditionFalse, progressIssue.Reason},
		"a wait":         {status.BindingResult{Issues: []plan.Issue{dependencyIssue}}, metav1.ConditionUnknown, metav1.ConditionUnknown, dependencyIssue.Reason},
		"a failure":      {status.BindingResult{Issues: []plan.Issue{applyFailure}}, metav1.ConditionFalse, metav1.ConditionFalse, applyFailure.Reason},
	} {
		g := NewWithT(t)
		c.result.Health = cmp.Or(c.result.Health, &status.HealthResult{})
		c.result.Health.Pending = true
		conditions := newReconciledBinding(c.result).Status.Conditions
		g.Expect(status.GetCondition(conditions, addonsv1.ResourcesAppliedCondition).Status).To(Equal(c.applied), name)
		g.Expect(status.GetCondition(conditions, addonsv1.ReadyCondition)).To(And(HaveField("Status", c.ready), HaveField("Reason", c.readyReason)), name)
	}
}

func TestPausedResultKeepsMovedBindingRecognizable(t *testing.T) {
	const message = "the Cluster is paused"
	for isMovedOrRestored, expectedDigest := range map[bool]string{false: "paused", true: ""} {
		g, reported := NewWithT(t), newReconciledBinding(status.NewPausedResult(message, isMovedOrRestored)).Status
		g.Expect(reported.Observed).To(Equal(expectedDigest))
		g.Expect(reported.Failures).To(BeEmpty())
		g.Expect(reported.Conditions).To(HaveEach(And(HaveField("Reason", addonsv1.PausedReason), HaveField("Message", message))))
		g.Expect(status.GetCondition(reported.Conditions, addonsv1.PausedCondition).Status).To(Equal(metav1.ConditionTrue))
		g.Expect(status.GetCondition(reported.Conditions, addonsv1.ReadyCondition).Status).To(Equal(metav1.ConditionUnknown))
	}
}
