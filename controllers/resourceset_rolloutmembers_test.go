package controllers

import (
	"cmp"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/rollout"
	"github.com/capi-resourceset/resourceset/internal/status"
)

// newSelectedMember returns a member whose binding reports result for the expected digest.
func newSelectedMember(result status.BindingResult) setMember {
	result.Digest, result.Health = "current", cmp.Or(result.Health, &status.HealthResult{})
	binding := &addonsv1.ResourceSetBinding{}
	binding.Status = status.ComputeBindingStatus(binding, result)
	target := management.SetCluster{Key: keyA, Set: newSet("a"), Cluster: newCluster(), Selection: management.Selected}
	return setMember{member: management.Member{Target: target, Binding: binding}, expected: status.Expectation{Digest: result.Digest}}
}

// extractHealth returns only the fields of member that describe its health.
func extractHealth(member rollout.Member) rollout.Member {
	return rollout.Member{Ready: member.Ready, Failed: member.Failed, Unhealthy: member.Unhealthy, HealthUnknown: member.HealthUnknown, Unreachable: member.Unreachable}
}

func TestRolloutMemberHealth(t *testing.T) {
	type result = status.BindingResult
	newWait := func(reason string) []plan.Issue { return []plan.Issue{{Reason: reason}} }
	newFailure := func(reason string) []plan.Issue { return []plan.Issue{{Reason: reason, Failed: true}} }
	pendingMessage := newRolloutMember(newSelectedMember(result{Health: &status.HealthResult{Pending: true}}), labels.Nothing()).Message
	for name, c := range map[string]struct {
		result   result
		expected rollout.Member
	}{
		"ready":                           {result{}, rollout.Member{Ready: true}},
		"a pending health check":          {result{Health: &status.HealthResult{Pending: true}}, rollout.Member{HealthUnknown: true}},
		"a paused status":                 {status.NewPausedResult("paused", false), rollout.Member{HealthUnknown: true}},
		"progressing":                     {result{Health: &status.HealthResult{Issues: newWait(addonsv1.ProgressingReason)}}, rollout.Member{Unhealthy: true}},
		"unhealthy":                       {result{Health: &status.HealthResult{Issues: newFailure(addonsv1.UnhealthyReason)}}, rollout.Member{Unhealthy: true, Failed: true}},
		"a failed apply":                  {result{Issues: newFailure(addonsv1.ApplyFailedReason)}, rollout.Member{Unhealthy: true, Failed: true}},
		"a transient failure":             {result{Issues: []plan.Issue{{Reason: addonsv1.ApplyFailedReason, Failed: true, Transient: true}}}, rollout.Member{Unhealthy: true}},
		"a delete that a peer holds back": {result{Issues: newWait(addonsv1.RemovingReason)}, rollout.Member{Ready: true}},
		"waiting for the rollout":         {result{Issues: newWait(addonsv1.WaitingForRolloutReason)}, rollout.Member{}},
		"waiting for the cluster":         {result{Issues: newWait(addonsv1.WaitingForClusterReason)}, rollout.Member{Unreachable: true, Unhealthy: true}},
		"unreachable":                     {result{Issues: newFailure(addonsv1.ClusterUnreachableReason)}, rollout.Member{Unreachable: true, Unhealthy: true, Failed: true}},
		"a rejected kubeconfig":           {result{Issues: newFailure(addonsv1.KubeconfigRefusedReason)}, rollout.Member{Unreachable: true, Unhealthy: true, Failed: true}},
		"the reason CheckingHealth with another message": {
			result{Health: &status.HealthResult{Issues: []plan.Issue{{Reason: addonsv1.CheckingHealthReason, Message: "another message"}}}}, rollout.Member{HealthUnknown: true},
		},
		"a pending health check as release f64124d stored it": {
			result{Health: &status.HealthResult{Issues: []plan.Issue{{Reason: addonsv1.ProgressingReason, Message: "health is being checked"}}}}, rollout.Member{HealthUnknown: true},
		},
		"the message of CheckingHealth with another reason": {
			result{Health: &status.HealthResult{Issues: []plan.Issue{{Reason: addonsv1.ProgressingReason, Message: pendingMessage}}}}, rollout.Member{Unhealthy: true},
		},
	} {
		g, member := NewWithT(t), newSelectedMember(c.result)
		g.Expect(extractHealth(newRolloutMember(member, labels.Nothing()))).To(Equal(c.expected), name)

		member.expected.Digest = "newer"
		c.expected.Ready, c.expected.Failed = false, false
		g.Expect(extractHealth(newRolloutMember(member, labels.Nothing()))).To(Equal(c.expected), "%s, with a stale status", name)
	}
}

func TestRolloutMemberWithoutBindingHasUnknownHealth(t *testing.T) {
	m := newSelectedMember(status.BindingResult{})
	m.member.Binding = nil
	NewWithT(t).Expect(extractHealth(newRolloutMember(m, labels.Nothing()))).To(Equal(rollout.Member{HealthUnknown: true}))
}

func TestOnlySelectedRolloutMemberHasRevision(t *testing.T) {
	g, m := NewWithT(t), newSelectedMember(status.BindingResult{})
	m.member.Binding.Spec.Record = addonsv1.Record{Revision: "r1", FromRollout: true}
	m.member.Target.Set.SetSpec().DeletionPolicy = addonsv1.DeletionDelete
	canaries := labels.SelectorFromSet(m.member.Target.Cluster.Labels)
	g.Expect(newRolloutMember(m, labels.Nothing()).First).To(BeFalse())
	g.Expect(newRolloutMember(m, canaries)).To(And(
		HaveField("Name", "team-a/prod"), HaveField("First", true), HaveField("Revision", "r1"), HaveField("FromRollout", true), HaveField("Uninstall", false)))

	m.member.Target.Selection = management.Deselected
	g.Expect(newRolloutMember(m, canaries)).To(And(HaveField("First", false), HaveField("Revision", ""), HaveField("Uninstall", true)))

	m.member.Target.PausedMessage = "the set is paused"
	g.Expect(newRolloutMember(m, canaries)).To(And(HaveField("Paused", true), HaveField("Message", "the set is paused")))
}

func TestRolloutMemberOmitsStaleMessage(t *testing.T) {
	const message = "0/1 replicas are available"
	g, m := NewWithT(t), newSelectedMember(status.BindingResult{Health: &status.HealthResult{Issues: []plan.Issue{{Reason: addonsv1.ProgressingReason, Message: message}}}})
	g.Expect(newRolloutMember(m, labels.Nothing()).Message).To(Equal(message))
	m.expected.Digest = "newer"
	g.Expect(newRolloutMember(m, labels.Nothing()).Message).To(ContainSubstring("has not reported"))
}
